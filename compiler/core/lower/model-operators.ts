import type { DataType } from "../../../runtime/plan/index.js";
import { type Code, code, sql, trusted } from "../../sql/index.js";
import { TIME_UNITS, whenThen } from "../dialects/index.js";
import { atom, type Fragment, fragment, is, NULL, operand, PRECEDENCE } from "../fragments/index.js";
import type { Argument, LoweredArguments } from "../functions/index.js";
import { hasSome, type Operation, type Operator } from "../typed/index.js";
import { DECIMAL } from "../types/index.js";
import { attempt, type Evaluation, parseTime } from "./model-casts.js";
import { binary, type Lowering, match, negative, OPERATORS } from "./operators.js";
import { call } from "./standalone-call.js";

type ModelLowering = (args: LoweredArguments, operation: Operation, evaluation: Evaluation) => Fragment;

/** A value as a dialect takes it: with no bare operator. */
export function whole(value: Argument): { sql: Code; type: DataType } {
  return { sql: operand(value).code, type: value.type };
}

/** An operator that its dialect writes, from whole operands to a whole result. */
function byDialect(
  write: (operands: readonly [Code, ...Code[]], operation: Operation, evaluation: Evaluation) => Code,
): ModelLowering {
  return ([first, ...rest], ...context) => ({
    code: write([whole(first).sql, ...rest.map((value) => whole(value).sql)], ...context),
  });
}

/** Each operand is given its order, since another may name a collation of its own. */
function ordering(lowering: Lowering): ModelLowering {
  return ([first, ...rest], operation, { dialect }) => {
    if (first.type.kind !== "utf8") return lowering([first, ...rest], operation);
    // Postgres takes COLLATE on the lower bound of BETWEEN only inside parentheses.
    const precedence = operation.operator === "between" ? PRECEDENCE.match : undefined;
    const ordered = (text: Argument): Argument => ({
      ...text,
      code: dialect.ordered(whole(text).sql, text.type),
      precedence,
    });
    return lowering([ordered(first), ...rest.map(ordered)], operation);
  };
}

// Trino has no IS TRUE.
function truthTest(truth: "true" | "false"): Lowering {
  return ([x], { negated }) => is(x, `${negated ? "" : "NOT "}DISTINCT FROM ${truth}`);
}

const like: ModelLowering = ([text, pattern = text, computed], operation, { dialect }) => {
  const side = (value: Argument): Fragment =>
    operation.operator === "ilike" ? { code: call(dialect, "lower", whole(value).sql) } : operand(value);
  const escape = computed ? operand(computed) : dialect.string(operation.options?.[0] ?? "\\");
  return match(side(text), "LIKE", fragment`${side(pattern)} ESCAPE ${escape}`, operation);
};

const unchanged: Lowering = ([x]) => x;

const MODEL_OPERATORS: Partial<Record<Operator, ModelLowering>> = {
  ...OPERATORS,
  "+": binary("+", PRECEDENCE.sum),
  "-": binary("-", PRECEDENCE.sum),
  "*": ([a, b = a], { type }, { dialect }) => ({ code: dialect.multiply(whole(a), whole(b), type) }),
  "/": byDialect(([a, b = a], { options }, { dialect }) => dialect.divide(a, b, options && Number(options[0]))),
  "%": byDialect(([a, b = a]) => code`(${a} % NULLIF(${b}, 0))`),
  negate: ([x]) => negative(x),
  add_days: byDialect(([date, days = date], _, { dialect }) => dialect.addDays(date, days)),
  days_between: byDialect(([from, to = from], _, { dialect }) => dialect.daysBetween(from, to)),
  add_interval: byDialect(([time], { type, options: [count, name] = [] }, { dialect }) =>
    dialect.addPeriods(time, Number(count), TIME_UNITS.find((unit) => unit === name) ?? "day", type),
  ),

  "<": ordering(OPERATORS["<"]),
  "<=": ordering(OPERATORS["<="]),
  ">": ordering(OPERATORS[">"]),
  ">=": ordering(OPERATORS[">="]),
  between: ordering(OPERATORS.between),
  like,
  ilike: like,
  is_true: truthTest("true"),
  is_false: truthTest("false"),

  cast: ([x], { type }, { dialect }) => ({ code: dialect.cast(x.code, type) }),
  to_text: ([x], _, { dialect }) => ({ code: dialect.toText(whole(x).sql, x.type) }),
  // These keep a flow's SQL from raising, or settle what the lowerings above settle for themselves.
  exact: unchanged,
  by_code_point: unchanged,
  like_pattern: unchanged,
  pad_width: unchanged,
  nonzero: unchanged,

  once: byDialect(([x], _, evaluation) => evaluation.once(x)),
  parse_time: byDialect(([text], { type, options: [format = ""] = [] }, evaluation) =>
    parseTime(evaluation, text, format, type),
  ),
  to_utc: byDialect(([time], { options: [zone = ""] = [] }, { dialect }) => dialect.toUtc(time, zone)),
  json_at: byDialect(([json], { options = [] }, { dialect }) => dialect.jsonAt(json, options, "variant")),
  regex_group: byDialect(([text], { options: [regex = "", group] = [] }, { dialect }) =>
    dialect.regexExtract(text, regex, Number(group)),
  ),
  at_rate: ([amount, rate = amount, sought = amount], _, evaluation) => ({
    code: attempt(evaluation, whole(amount), DECIMAL, (value) => code`(${value} * ${rate.code})`, {
      words: "there is no exchange rate from ",
      about: (value) => whenThen([[code`${value} IS NOT NULL`, sought.code]]),
    }),
  }),
};

export function lowerModelOperation(operation: Operation, args: readonly Argument[], evaluation: Evaluation): Fragment {
  const { operator, type } = operation;
  if (operator === "true" || operator === "false") return atom(trusted(operator));
  if (operator === "null") return type.kind === "null" ? NULL : { code: evaluation.dialect.cast(sql`NULL`, type) };
  const lowering = MODEL_OPERATORS[operator];
  if (!lowering || !hasSome(args)) throw new Error(`\`${operator}\` is not an operator of models`);
  return lowering(args, operation, evaluation);
}
