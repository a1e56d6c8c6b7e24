import { type Code, code, type Sql, sql, trusted } from "../../sql/index.js";
import { type Dialect, infix, commaList, TIME_UNITS, type Value } from "../dialects/index.js";
import { hasSome, type Operation, type Operator, type Typed } from "../typed/index.js";
import { convert, type Evaluation } from "./convert.js";
import { call, standaloneCall } from "./standalone-call.js";
import { lowerCase, lowerInTurn, type Part } from "./watched.js";

/** The expression as whole SQL, given whole SQL for each column that it reads. */
export function lowerStandalone(typed: Typed, column: (name: string) => Code, evaluation: Evaluation): Code {
  const { dialect, watch } = evaluation;
  const lower = (operand: Typed): Code => lowerStandalone(operand, column, evaluation);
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
        ? lowerInTurn(typed.args.map(part), watch, (value) => code`${value} IS NULL`)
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
        const sides = lowerInTurn(args.map(part), watch, (value) => code`(${value} IS DISTINCT FROM ${decisive})`);
        return infix(sides, trusted(operator.toUpperCase()));
      }
      const [lowering, values] = [OPERATORS[operator], args.map(valueOf)];
      if (!lowering || !hasSome(values)) throw new Error(`\`${operator}\` is not an operator of models`);
      return lowering(values, dialect, typed);
    }
  }
}

type Lowering = (args: readonly [Value, ...Value[]], dialect: Dialect, operation: Operation) => Code;

function not({ negated }: Operation): Code {
  return negated ? sql`NOT ` : sql``;
}

function binary(symbol: Sql): Lowering {
  return ([a, b = a]) => infix([a.sql, b.sql], symbol);
}

function ordered(value: Value, dialect: Dialect): Code {
  return dialect.ordered(value.sql, value.type);
}

function ordering(symbol: Code): Lowering {
  return ([a, b = a], dialect) => code`(${ordered(a, dialect)} ${symbol} ${ordered(b, dialect)})`;
}

// Trino has no IS TRUE.
function truthTest(truth: Code): Lowering {
  return ([x], _, { negated }) => code`(${x.sql} IS ${negated ? sql`` : sql`NOT `}DISTINCT FROM ${truth})`;
}

const like: Lowering = ([text, pattern = text, computed], dialect, operation) => {
  const side = (value: Value): Code => (operation.operator === "ilike" ? call(dialect, "lower", value.sql) : value.sql);
  const escape = computed?.sql ?? dialect.string(operation.options?.[0] ?? "\\");
  return code`(${side(text)} ${not(operation)}LIKE ${side(pattern)} ESCAPE ${escape})`;
};

const unchanged: Lowering = ([x]) => x.sql;

const OPERATORS: Partial<Record<Operator, Lowering>> = {
  "+": binary(sql`+`),
  "-": binary(sql`-`),
  "*": ([a, b = a], dialect, { type }) => dialect.multiply(a, b, type),
  "/": ([a, b = a], dialect) => dialect.divide(a.sql, b.sql),
  "%": ([a, b = a]) => code`(${a.sql} % NULLIF(${b.sql}, 0))`,
  negate: ([x]) => code`(- ${x.sql})`,
  "||": binary(sql`||`),
  add_days: ([date, days = date], dialect) => dialect.addDays(date.sql, days.sql),
  days_between: ([from, to = from], dialect) => dialect.daysBetween(from.sql, to.sql),
  add_interval([time], dialect, { type, options: [count, name] = [] }) {
    return dialect.addPeriods(time.sql, Number(count), TIME_UNITS.find((unit) => unit === name) ?? "day", type);
  },

  "==": binary(sql`=`),
  "!=": binary(sql`<>`),
  "<": ordering(sql`<`),
  "<=": ordering(sql`<=`),
  ">": ordering(sql`>`),
  ">=": ordering(sql`>=`),
  distinct: ([a, b = a], _, operation) => code`(${a.sql} IS ${not(operation)}DISTINCT FROM ${b.sql})`,
  in: ([x, ...list], _, operation) => code`(${x.sql} ${not(operation)}IN (${commaList(list.map((item) => item.sql))}))`,
  between([x, low = x, high = x], dialect, operation) {
    // Postgres takes COLLATE on the lower bound only inside parentheses.
    const from = low.type.kind === "utf8" ? code`(${ordered(low, dialect)})` : low.sql;
    return code`(${ordered(x, dialect)} ${not(operation)}BETWEEN ${from} AND ${ordered(high, dialect)})`;
  },
  like,
  ilike: like,

  not: ([x]) => code`(NOT ${x.sql})`,
  is_null: ([x], _, operation) => code`(${x.sql} IS ${not(operation)}NULL)`,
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
