import type { DataType } from "../../../runtime/plan/index.js";
import { scanRegex } from "../../core/dialects/index.js";
import { BOOL, DATE, DECIMAL, decimal, INT64, UTF8, WALL_CLOCK } from "../../core/types/index.js";
import { type Sql, sql, trusted } from "../../sql/index.js";
import { suggest } from "../../syntax/diagnostics/index.js";
import type { CallExpr } from "../../syntax/grammar/index.js";
import { PERIODS } from "../core/index.js";
import { call } from "../values/index.js";
import { binaryTerm } from "./binary-term.js";
import { asText, expectType, type Lowering, ordered, type Term, TermError, unify } from "./term.js";
import { lowerInTurn } from "./watched.js";

type Parameter = readonly [DataType, ...DataType[]];

interface Signature {
  readonly params: readonly Parameter[];
  /** How many may be left off the end. */
  readonly optional?: number;
  /** It joins any number of scalars, as text. */
  readonly variadic?: boolean;
  /** Without it, an `int` for an int and otherwise a `decimal`. */
  readonly gives?: DataType;
}

const TEXT: Parameter = [UTF8];
const WHOLE: Parameter = [INT64];
const NUMBER: Parameter = [INT64, DECIMAL];
const TIME: Parameter = [WALL_CLOCK, DATE];

function each(names: string, signature: Signature): [string, Signature][] {
  return names.split(" ").map((name) => [name, signature]);
}

/** What a model may call, in a model's types. Those that `special` does not lower are the shared table's. */
const SIGNATURES: ReadonlyMap<string, Signature> = new Map([
  ...each("abs ceil ceiling floor sign signum", { params: [NUMBER] }),
  ...each("round trunc", { params: [NUMBER, WHOLE], optional: 1 }),
  ...each("power pow", { params: [NUMBER, NUMBER], gives: DECIMAL }),
  ...each("mod", { params: [NUMBER, NUMBER] }),
  ...each("sqrt", { params: [NUMBER], gives: DECIMAL }),
  ...each("lower upper reverse", { params: [TEXT], gives: UTF8 }),
  ...each("trim btrim ltrim rtrim", { params: [TEXT, TEXT], optional: 1, gives: UTF8 }),
  ...each("concat", { params: [TEXT], variadic: true, gives: UTF8 }),
  ...each("concat_ws", { params: [TEXT, TEXT], variadic: true, gives: UTF8 }),
  ...each("replace translate", { params: [TEXT, TEXT, TEXT], gives: UTF8 }),
  ...each("starts_with ends_with contains", { params: [TEXT, TEXT], gives: BOOL }),
  ...each("length char_length character_length octet_length", { params: [TEXT], gives: INT64 }),
  ...each("substr substring", { params: [TEXT, WHOLE, WHOLE], optional: 1, gives: UTF8 }),
  ...each("left right repeat", { params: [TEXT, WHOLE], gives: UTF8 }),
  ...each("lpad rpad", { params: [TEXT, WHOLE, TEXT], optional: 1, gives: UTF8 }),
  ...each("split_part", { params: [TEXT, TEXT, WHOLE], gives: UTF8 }),
  ...each("strpos", { params: [TEXT, TEXT], gives: INT64 }),
  ...each("date_part", { params: [TEXT, TIME], gives: INT64 }),
  ...each("date_trunc", { params: [TEXT, TIME], gives: WALL_CLOCK }),
  ...each("regexp_like", { params: [TEXT, TEXT], gives: BOOL }),
]);

const CHOICES = ["coalesce", "greatest", "least", "nullif"];
const AGGREGATES = ["sum", "count", "avg", "min", "max", "median"];
const DATE_PARTS = ["year", "quarter", "month", "week", "day", "hour", "minute"];

const MODEL_FUNCTIONS: readonly string[] = [...CHOICES, ...SIGNATURES.keys()].sort();

export function callTerm(expr: CallExpr, args: readonly Term[]): Term {
  const { name } = expr;
  if (CHOICES.includes(name)) {
    checkCount(expr, name === "nullif" ? 2 : 1, name === "nullif" ? 2 : Infinity);
    const { type, terms } = unify(args);
    const operands = name === "greatest" || name === "least" ? terms.map(ordered) : terms;
    const values = (to: Lowering): Sql[] =>
      name === "coalesce"
        ? lowerInTurn(operands, to, (value) => sql`${value} IS NULL`)
        : operands.map((term) => term.lower(to));
    return { expr, type, lower: (to) => call(to.dialect, name, ...values(to)) };
  }
  if (name === "interval")
    throw new TermError(expr, "an interval can only be added to a date or timestamp, or taken from one");
  const signature = SIGNATURES.get(name);
  if (!signature) {
    const help = AGGREGATES.includes(name)
      ? "an `expr` is computed for one row; a metric's `agg` aggregates"
      : suggest(name, MODEL_FUNCTIONS);
    throw new TermError(expr, `a model has no function \`${name}\``, help);
  }
  const { params, optional = 0, variadic } = signature;
  checkCount(expr, params.length - optional, variadic ? Infinity : params.length);
  const terms = args.map((arg, at) => (variadic ? asText(arg) : expectType(arg, ...(params[at] ?? TEXT))));
  const type = signature.gives ?? (terms[0]?.type?.kind === "int" ? INT64 : DECIMAL);
  const lower = (to: Lowering): Sql => {
    const value = call(to.dialect, name, ...terms.map((term, at) => argument(term, params[at], to)));
    return type.kind === "int" ? to.dialect.cast(value, INT64) : value;
  };
  return special(expr, terms) ?? { expr, type, lower };
}

function argument(term: Term, parameter: Parameter | undefined, to: Lowering): Sql {
  const value = term.lower(to);
  // Postgres would round or raise an int through a float, and counts characters in 32 bits.
  if (parameter === NUMBER && term.type?.kind === "int") return to.dialect.cast(value, decimal(19, 0));
  return parameter === WHOLE && term.expr.kind !== "number" ? sql`CAST(${value} AS integer)` : value;
}

function checkCount(expr: CallExpr, least: number, most: number): void {
  if (expr.args.length >= least && expr.args.length <= most) return;
  const count = least === most ? least : most === Infinity ? `at least ${least}` : `${least} or ${most}`;
  throw new TermError(expr, `\`${expr.name}\` takes ${count} argument(s), and is given ${expr.args.length}`);
}

function quoted(term: Term): string {
  if (term.expr.kind !== "string") throw new TermError(term.expr, "expected a quoted literal here");
  return term.expr.value;
}

function unitOf<Unit extends string>(term: Term, units: readonly Unit[]): Unit {
  const unit = units.find((known) => known === quoted(term).toLowerCase());
  if (!unit) throw new TermError(term.expr, `${term.expr.text} is not a unit here`, suggest(quoted(term), units));
  return unit;
}

/** The calls with a literal that must be checked, and those that flows do not have. */
function special(expr: CallExpr, [first, second]: readonly Term[]): Term | undefined {
  if (first && expr.name === "sqrt") {
    return { expr, type: DECIMAL, lower: (to) => to.dialect.cast(sql`sqrt(${argument(first, NUMBER, to)})`, DECIMAL) };
  }
  if (!first || !second) return undefined;
  switch (expr.name) {
    case "mod":
      return binaryTerm(
        { ...expr, kind: "binary", operator: "%", left: first.expr, right: second.expr },
        first,
        second,
      );
    case "regexp_like": {
      const regex = quoted(second);
      const { problem } = scanRegex(regex, { anchored: false, captures: true });
      if (problem) throw new TermError(second.expr, problem);
      return { expr, type: BOOL, lower: (to) => sql`(${to.dialect.matches(first.lower(to), regex)})` };
    }
    case "date_trunc": {
      const [unit, type] = [unitOf(first, ["hour", ...PERIODS] as const), second.type ?? WALL_CLOCK];
      return { expr, type, lower: (to) => to.dialect.truncate(unit, second.lower(to), type) };
    }
    case "date_part": {
      const unit = trusted(unitOf(first, DATE_PARTS));
      return {
        expr,
        type: INT64,
        lower: (to) =>
          to.dialect.cast(sql`extract(${unit} FROM ${to.dialect.cast(second.lower(to), WALL_CLOCK)})`, INT64),
      };
    }
    default:
      return undefined;
  }
}
