import type { HelperName } from "#generated/expression-helpers.js";
import { ident, sql } from "../../sql/index.js";
import type { Kind } from "../coercions/index.js";
import { asJson, asText, changeSign, floatToDecimal, mapList, readHeld } from "../conversions/index.js";
import {
  atom,
  byCodePoint,
  call,
  cast,
  constant,
  type Fragment,
  fragment,
  GIVEN,
  helper,
  infix,
  is,
  joined,
  NULL,
  operand,
  PRECEDENCE,
} from "../fragments/index.js";
import { type Argument, identity } from "../functions/index.js";
import { hasSome, type Operation, type Operator, type ModelOperator } from "../typed/index.js";
import { enumTypeOf, postgresType } from "../types/index.js";
import { type Lowering, match, negative, not, OPERATORS } from "./operators.js";

const ARITHMETIC = {
  "+": { checked: "add", precedence: PRECEDENCE.sum },
  "-": { checked: "subtract", precedence: PRECEDENCE.sum },
  "*": { checked: "multiply", precedence: PRECEDENCE.product },
  "/": { checked: "divide", precedence: PRECEDENCE.product },
  "%": { checked: undefined, precedence: PRECEDENCE.product },
} as const;

function arithmetic(operator: keyof typeof ARITHMETIC): Lowering {
  const { checked, precedence } = ARITHMETIC[operator];
  return ([a, b = a], { type, options, rejects }) => {
    if (type.kind === "float") {
      if (operator !== "%") return helper("float_math", a, constant(operator), b);
      return helper("to_float64", call("mod", floatToDecimal(a), nonzero(floatToDecimal(b))));
    }
    if (checked && options?.includes("may overflow")) return helper(checked, a, b);
    return infix(a, operator, rejects === undefined ? b : nonzero(b), precedence);
  };
}

function nonzero(number: Fragment): Fragment {
  return call("nullif", number, constant(0));
}

function like(word: string, side: (text: Fragment) => Fragment): Lowering {
  return ([text, pattern = text], operation) => {
    const [escape] = operation.options ?? [];
    const rest = escape === undefined ? side(pattern) : fragment`${side(pattern)} ESCAPE ${constant(escape)}`;
    return match(side(text), word, rest, operation);
  };
}

const UNWRAP: ReadonlyMap<string, HelperName> = new Map(
  Object.entries({
    text: "json_text",
    number: "json_number",
    bool: "json_bool",
    time: "json_instant",
    list: "json_list",
    object: "json_fields",
  } satisfies Record<Kind, HelperName>),
);

function unwrapped(json: Fragment, { options: [kind = ""] = [] }: Operation): Fragment {
  const name = UNWRAP.get(kind);
  if (!name) throw new Error(`\`${kind}\` is not a kind of json`);
  return helper(name, json);
}

/** The operators that read no operand. A null may still have one, for its checks. */
const CONSTANTS = {
  true: () => atom(sql`true`),
  false: () => atom(sql`false`),
  null: ({ type }) => cast(NULL, type),
  untyped_null: () => NULL,
  given: ({ options: [name] = [] }) => (name === undefined ? GIVEN : atom(ident(name))),
  now: () => call("now"),
  run_id: () => call("current_setting", constant("ferry.run_id")),
  run_start: ({ type }) => cast(call("current_setting", constant("ferry.started_at")), type),
} satisfies Partial<Record<Operator, (operation: Operation) => Fragment>>;

const FLOW_OPERATORS: Partial<Record<Operator, Lowering>> = {
  ...OPERATORS,
  "+": arithmetic("+"),
  "-": arithmetic("-"),
  "*": arithmetic("*"),
  "/": arithmetic("/"),
  "%": arithmetic("%"),
  negate: ([x]) => changeSign(x, x.type, negative),

  like: like("LIKE", (text) => operand(text, PRECEDENCE.match)),
  ilike: like("ILIKE", (text) => fragment`${operand(text)} COLLATE "und-x-icu"`),

  is_true: ([x], operation) => is(x, `${not(operation)}TRUE`),
  is_false: ([x], operation) => is(x, `${not(operation)}FALSE`),

  // Digits with a point are a `numeric` already.
  exact: ([x], { args }) => (x.type.kind === "decimal" && args[0]?.literal?.includes(".") ? x : cast(x, x.type)),
  cast: ([x], { type }) => cast(x, type),
  unwrap: ([json], operation) => unwrapped(json, operation),
  unwrap_each([list], operation) {
    const { type } = operation;
    return mapList(
      list,
      list.type,
      type.kind === "list" ? type.element : type,
      (json) => unwrapped(json, operation),
      true,
    );
  },
  read_held: ([held]) => readHeld(held, held.type),
  without_json_null: ([json]) => call("nullif", json, constant("null")),
  comparable_json: ([json]) => helper("comparable", json),
  json_order: (args) => helper("json_order", ...args),
  to_text: ([x]) => asText(x, x.type),
  to_json: ([x]) => asJson(x, x.type),
  to_jsonb: ([x]) => call("to_jsonb", x),
  to_enum: ([x], { type }) => fragment`${operand(x)}::${enumTypeOf(type) ?? postgresType(type)}`,
  to_int64: ([x]) => helper(x.type.kind === "float" ? "float_to_int" : "to_int", x),
  to_float64: ([x]) => helper("to_float64", x),
  to_count: ([x]) => helper("to_count", x),
  by_code_point: ([text]) => byCodePoint(text),
  like_pattern: ([pattern], { options = [] }) => helper("like_pattern", pattern, ...options.map(constant)),
  pad_width: ([width]) => helper("width", width),
  nonzero: ([n]) => nonzero(n),

  json_array: (items) => call("jsonb_build_array", ...items),
  identity_text: ([x]) => identity(x),
  worked_out: ([column]) => column,
  hashed_uuid: (parts) => helper("hashed_uuid", ...parts),
} satisfies Record<Exclude<Operator, keyof typeof CONSTANTS | ModelOperator | "object" | "try">, Lowering>;

export function lowerOperation(operation: Operation, args: readonly Argument[]): Fragment {
  const { operator, options = [] } = operation;
  if (isConstant(operator)) return CONSTANTS[operator](operation);
  if (operator === "object") return jsonObject(args.map((value, nth) => ({ name: options[nth] ?? "", value })));
  const lowering = FLOW_OPERATORS[operator];
  if (!hasSome(args) || !lowering) throw new Error(`\`${operator}\` cannot be lowered from these operands`);
  return lowering(args, operation);
}

function isConstant(operator: Operator): operator is keyof typeof CONSTANTS {
  return Object.hasOwn(CONSTANTS, operator);
}

// A Postgres function takes 100 arguments.
const MAX_PAIRS = 50;

/** A `jsonb` object of these members. */
export function jsonObject(members: readonly { readonly name: string; readonly value: Argument }[]): Fragment {
  const pairs = members.map(({ name, value }) => fragment`${constant(name)}, ${asJson(value, value.type)}`);
  const objects = Array.from({ length: Math.ceil(pairs.length / MAX_PAIRS) || 1 }, (_, nth) =>
    call("jsonb_build_object", ...pairs.slice(nth * MAX_PAIRS, (nth + 1) * MAX_PAIRS)),
  );
  return objects.length > 1 ? fragment`(${joined(objects, " || ")})` : joined(objects);
}
