import { TIME_UNITS, type TimeUnit } from "../../core/dialects/index.js";
import { DATE, WALL_CLOCK } from "../../core/types/index.js";
import type { CallExpr, Expr } from "../../syntax/grammar/index.js";
import { PERIODS } from "../core/index.js";
import { expectType, type Term, TermError } from "./term.js";

// Six digits of quarters are still a number of months that every engine takes.
const INTERVAL = /^ *([+-]?\d{1,6}) +([a-z]+?)s? *$/;

function isInterval(expr: Expr): expr is CallExpr {
  return expr.kind === "call" && expr.name === "interval";
}

/** A date or timestamp plus or minus an interval; nothing for any other operation. */
export function intervalTerm(expr: Extract<Expr, { kind: "binary" }>, inner: (child: Expr) => Term): Term | undefined {
  const { operator, left, right } = expr;
  const [start, interval] = operator === "+" && isInterval(left) ? [right, left] : [left, right];
  if (!isInterval(interval) || (operator !== "+" && operator !== "-")) return undefined;
  const { count, unit } = lengthOf(interval);
  const time = expectType(inner(start), WALL_CLOCK, DATE);
  const type = time.type?.kind === "date" && PERIODS.some((period) => period === unit) ? DATE : WALL_CLOCK;
  return {
    expr,
    type,
    lower(to) {
      const from = time.type?.kind === type.kind ? time.lower(to) : to.dialect.cast(time.lower(to), type);
      return to.dialect.addPeriods(from, operator === "-" ? -count : count, unit, type);
    },
  };
}

function lengthOf(interval: CallExpr): { count: number; unit: TimeUnit } {
  const [text, ...others] = interval.args;
  const [, count, name] = INTERVAL.exec(text?.kind === "string" ? text.value.toLowerCase() : "") ?? [];
  const unit = TIME_UNITS.find((known) => known === name);
  if (unit && others.length === 0) return { count: Number(count), unit };
  const help = `write one such as \`interval '3 days'\`; the units are ${TIME_UNITS.join(", ")}`;
  throw new TermError(interval, "an interval is a whole number of up to six digits, and one unit", help);
}
