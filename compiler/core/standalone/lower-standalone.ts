import { join, type Sql, sql, trusted } from "../../sql/index.js";
import { type Dialect, TIME_UNITS } from "../dialects/index.js";
import { hasSome, type Operation, type Operator, type Typed } from "../typed/index.js";
import { convert, type Evaluation, type Value } from "./convert.js";
import { call, standaloneCall } from "./standalone-call.js";
import { lowerCase, lowerInTurn, type Part } from "./watched.js";

/** The expression as whole SQL, given whole SQL for each column that it reads. */
export function lowerStandalone(typed: Typed, column: (name: string) => Sql, evaluation: Evaluation): Sql {
  const { dialect, watch } = evaluation;
  const lower = (operand: Typed): Sql => lowerStandalone(operand, column, evaluation);
  const valueOf = (operand: Typed): Value => ({ sql: lower(operand), type: operand.type });
  const part =
    (operand: Typed): Part =>
    (own) =>
      lowerStandalone(operand, column, { ...evaluation, watch: own });
  switch (typed.kind) {
    case "literal":
      return dialect.literal(typed.literal, typed.type);
    case "field":
      return column(typed.field.column);
    case "member":
      throw new Error("a model's expression has no paths");
    case "convert":
      return convert(evaluation, valueOf(typed.value), typed.type);
    case "call": {
      const values = typed.untilNotNull
        ? lowerInTurn(typed.args.map(part), watch, (value) => sql`${value} IS NULL`)
        : typed.args.map(lower);
      return standaloneCall(typed, values, dialect);
    }
    case "case": {
      const { subject, arms, otherwise } = typed;
      const parts = arms.map(({ when, result }) => ({ when: part(when), result: part(result) }));
      return lowerCase(subject && lower(subject), otherwise ? [...parts, { result: part(otherwise) }] : parts, watch);
    }
    case "operation": {
      const { operator, type, args } = typed;
      if (operator === "true" || operator === "false") return trusted(operator);
      if (operator === "null") return type.kind === "null" ? sql`NULL` : dialect.cast(sql`NULL`, type);
      if (operator === "and" || operator === "or") {
        const decisive = operator === "or" ? sql`true` : sql`false`;
        const sides = lowerInTurn(args.map(part), watch, (value) => sql`(${value} IS DISTINCT FROM ${decisive})`);
        return sql`(${join(sides, ` ${operator.toUpperCase()} `)})`;
      }
      const [lowering, values] = [OPERATORS[operator], args.map(valueOf)];
      if (!lowering || !hasSome(values)) throw new Error(`\`${operator}\` is not an operator of models`);
      return lowering(values, dialect, typed);
    }
  }
}

type Lowering = (args: readonly [Value, ...Value[]], dialect: Dialect, operation: Operation) => Sql;

function not({ negated }: Operation): Sql {
  return negated ? sql`NOT ` : sql``;
}

function infix(symbol: Sql): Lowering {
  return ([a, b = a]) => sql`(${a.sql} ${symbol} ${b.sql})`;
}

function ordered(value: Value, dialect: Dialect): Sql {
  return dialect.ordered(value.sql, value.type);
}

function ordering(symbol: Sql): Lowering {
  return ([a, b = a], dialect) => sql`(${ordered(a, dialect)} ${symbol} ${ordered(b, dialect)})`;
}

// Trino has no IS TRUE.
function truthTest(truth: Sql): Lowering {
  return ([x], _, { negated }) => sql`(${x.sql} IS ${negated ? sql`` : sql`NOT `}DISTINCT FROM ${truth})`;
}

const like: Lowering = ([text, pattern = text], dialect, operation) => {
  const side = (value: Value): Sql => (operation.operator === "ilike" ? call(dialect, "lower", value.sql) : value.sql);
  const escape = dialect.string(operation.options?.[0] ?? "\\");
  return sql`(${side(text)} ${not(operation)}LIKE ${side(pattern)} ESCAPE ${escape})`;
};

const unchanged: Lowering = ([x]) => x.sql;

const OPERATORS: Partial<Record<Operator, Lowering>> = {
  "+": infix(sql`+`),
  "-": infix(sql`-`),
  "*": ([a, b = a], dialect, { type }) => dialect.multiply(a.sql, b.sql, type),
  "/": ([a, b = a], dialect) => dialect.divide(a.sql, b.sql),
  "%": ([a, b = a]) => sql`(${a.sql} % NULLIF(${b.sql}, 0))`,
  negate: ([x]) => sql`(- ${x.sql})`,
  "||": infix(sql`||`),
  add_days: ([date, days = date], dialect) => dialect.addDays(date.sql, days.sql),
  days_between: ([from, to = from], dialect) => dialect.daysBetween(from.sql, to.sql),
  add_interval([time], dialect, { type, options: [count, name] = [] }) {
    return dialect.addPeriods(time.sql, Number(count), TIME_UNITS.find((unit) => unit === name) ?? "day", type);
  },

  "==": infix(sql`=`),
  "!=": infix(sql`<>`),
  "<": ordering(sql`<`),
  "<=": ordering(sql`<=`),
  ">": ordering(sql`>`),
  ">=": ordering(sql`>=`),
  distinct: ([a, b = a], _, operation) => sql`(${a.sql} IS ${not(operation)}DISTINCT FROM ${b.sql})`,
  in: ([x, ...list], _, operation) => sql`(${x.sql} ${not(operation)}IN (${join(list.map((item) => item.sql))}))`,
  between: ([x, low = x, high = x], dialect, operation) =>
    sql`(${ordered(x, dialect)} ${not(operation)}BETWEEN ${ordered(low, dialect)} AND ${ordered(high, dialect)})`,
  like,
  ilike: like,

  not: ([x]) => sql`(NOT ${x.sql})`,
  is_null: ([x], _, operation) => sql`(${x.sql} IS ${not(operation)}NULL)`,
  is_true: truthTest(sql`true`),
  is_false: truthTest(sql`false`),

  cast: ([x], dialect, { type }) => dialect.cast(x.sql, type),
  to_text: ([x], dialect) => dialect.toText(x.sql, x.type),
  // These keep a flow's SQL from raising, or settle what the lowerings above settle for themselves.
  exact: unchanged,
  by_code_point: unchanged,
  like_pattern: unchanged,
  pad_width: unchanged,
  nonzero: unchanged,
};
