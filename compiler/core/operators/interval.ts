import type { CallExpr, Expr } from "../../syntax/grammar/index.js";
import type { Semantics } from "../coercions/index.js";
import { PERIODS, TIME_UNITS } from "../dialects/index.js";
import { isProblem, type Operand, operation, type Problem, type Typed } from "../typed/index.js";
import { DATE, WALL_CLOCK } from "../types/index.js";

// Six digits of quarters are still a number of months that every engine takes.
const INTERVAL = /^ *([+-]?\d{1,6}) +([a-z]+?)s? *$/;

/** A time plus or minus an interval, which only models can write. */
export interface Shift {
  readonly time: Expr;
  readonly interval: CallExpr;
  readonly sign: 1 | -1;
}

function isInterval(expr: Expr): expr is CallExpr {
  return expr.kind === "call" && expr.name === "interval";
}

export function shiftIn(expr: Expr): Shift | undefined {
  if (expr.kind !== "binary" || (expr.operator !== "+" && expr.operator !== "-")) return undefined;
  const { operator, left, right } = expr;
  const [time, interval] = operator === "+" && isInterval(left) ? [right, left] : [left, right];
  return isInterval(interval) ? { time, interval, sign: operator === "+" ? 1 : -1 } : undefined;
}

export function shifted(operand: Operand, { interval, sign }: Shift, semantics: Semantics): Typed | Problem {
  const [text, ...others] = interval.args;
  const [, count, name] = INTERVAL.exec(text?.kind === "string" ? text.value.toLowerCase() : "") ?? [];
  const unit = TIME_UNITS.find((known) => known === name);
  if (!unit || others.length > 0) {
    const help = `write one such as \`interval '3 days'\`; the units are ${TIME_UNITS.join(", ")}`;
    return { problem: "an interval is a whole number of up to six digits, and one unit", help, at: interval };
  }
  const time = semantics.expect(operand, "time", "an interval");
  if (isProblem(time)) return time;
  const type = time.type.kind === "date" && PERIODS.some((period) => period === unit) ? DATE : WALL_CLOCK;
  const start = time.type.kind === type.kind ? time : operation("cast", type, [time]);
  return operation("add_interval", type, [start], { options: [String(sign * Number(count)), unit] });
}
