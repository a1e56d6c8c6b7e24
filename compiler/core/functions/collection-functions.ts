import type { DataType } from "../../../runtime/plan/index.js";
import { hasEquality, toJson, unify, unwrap } from "../coercions/index.js";
import {
  arrayOf,
  bind,
  call,
  caseWhen,
  cast,
  constant,
  type Fragment,
  helper,
  infix,
  is,
  PRECEDENCE,
} from "../fragments/index.js";
import {
  allOf,
  exact,
  functionCall,
  isProblem,
  literalOf,
  operation,
  type Problem,
  quote,
  type Typed,
} from "../typed/index.js";
import { formatType, INT64, isHeldAsJsonb, isScalar, JSON_TYPE, ONLY_NULL, UTF8 } from "../types/index.js";
import { type Arguments, type FunctionGroup, REJECTED, type Result, type WrittenCall } from "./function-spec.js";

const ENTRY: DataType = {
  kind: "struct",
  fields: [
    { name: "k", type: UTF8, nullable: false },
    { name: "v", type: JSON_TYPE, nullable: true },
  ],
};

function listOf(element: DataType): DataType {
  return { kind: "list", element };
}

function objectOf(args: Arguments, { text }: WrittenCall): Result | Typed | Problem {
  if (args.length % 2 === 1) {
    return { problem: "this key has no value", help: "write `object('a', x, 'b', y)`", at: args.at(-1)?.expr };
  }
  const keys = allOf(args.filter((_, nth) => nth % 2 === 0).map((key) => unwrap(key, "text", "a key of `object`")));
  if (isProblem(keys)) return keys;
  const names = new Set<string>();
  for (const { literal, expr } of keys) {
    if (expr.kind === "null") return { problem: "a key of `object` cannot be null", at: expr };
    if (literal === undefined) continue;
    if (names.has(literal)) return { problem: `the key ${quote(expr.text)} is there twice`, at: expr };
    names.add(literal);
  }
  const values = args.filter((_, nth) => nth % 2 === 1).map(toJson);
  if (names.size === keys.length) {
    return operation("object", JSON_TYPE, values, { options: [...names], nullable: false });
  }
  // As two lists, which are never null, so that the keys are checked whatever the values are.
  const lists = [
    functionCall("array", listOf(UTF8), keys, { nullable: false }),
    functionCall("array", listOf(JSON_TYPE), values, { nullable: false }),
  ];
  return { type: JSON_TYPE, args: lists, rejects: `${text}: a key is null or repeated` };
}

export const COLLECTION_FUNCTIONS: FunctionGroup = {
  cardinality: {
    parameters: { list: "list" },
    returns: INT64,
    lower: ([list]) => cast(call(isHeldAsJsonb(list.type) ? "jsonb_array_length" : "cardinality", list), INT64),
    doc: "The number of elements.",
    examples: { "cardinality(array(5, null))": "2", "cardinality(address)": REJECTED },
  },
  split: {
    parameters: { s: "text", separator: "text" },
    returns: listOf(UTF8),
    lower: (args) => (args[1]?.nullable ? helper("split", ...args) : call("string_to_array", ...args)),
    doc: "The parts between separators. Empty text gives an empty list.",
    examples: { "split('a,,b', ',')": '{a,"",b}', "split('', ',')": "{}" },
  },
  as_array: {
    parameters: { x: "any" },
    returns: ([x]) => ({ type: x.type.kind === "list" ? x.type : listOf(x.type), args: [exact(x)], nullable: false }),
    lower([x]) {
      if (isHeldAsJsonb(x.type)) return helper("as_array", x);
      if (x.type.kind === "list") return call("coalesce", x, constant("{}"));
      return bind(x, (given) => caseWhen([[is(given, "NULL"), constant("{}")]], arrayOf([given])));
    },
    doc: "A list as it is, an empty list for null, and a list of one for anything else.",
    examples: { "as_array('a')": "{a}", "as_array(address.city)": '["Oslo"]', "as_array(null)": "[]" },
  },
  array: {
    parameters: { "a…": "any" },
    returns(args) {
      const unified = unify(args, "`array`");
      if (isProblem(unified)) return unified;
      const { type, values } = unified;
      return { type: listOf(type), args: isScalar(type) ? values : values.map(toJson), nullable: false };
    },
    lower: (items, { type }) => (isHeldAsJsonb(type) ? call("to_jsonb", arrayOf(items)) : arrayOf(items)),
    empty: exact(literalOf("[]", listOf(ONLY_NULL))),
    doc: "A list of the arguments, which must have a type in common.",
    examples: { "array(1, 2.5, null)": "{1,2.5,NULL}" },
  },
  array_distinct: {
    parameters: { list: "list" },
    returns([list]) {
      const element = list.type.kind === "list" ? list.type.element : list.type;
      if (hasEquality(element)) return { type: list.type, fromBson: list.fromBson };
      return { problem: `Postgres cannot compare ${formatType(element)}`, help: "cast the list to `text[]` first" };
    },
    lower: ([list]) => helper(isHeldAsJsonb(list.type) ? "json_distinct" : "array_distinct", list),
    doc: "The first occurrence of each element, in order. Elements compare as with `==`, and one null is kept.",
    examples: { "array_distinct(array(2, 1.5, 2.0, null, null))": "{2,1.5,NULL}" },
  },
  object: {
    parameters: { "key, value…": "any" },
    maxArguments: Infinity,
    returns: objectOf,
    lower: (args) => helper("object_of", ...args),
    empty: exact(literalOf("{}", JSON_TYPE)),
    doc: "A `json` object of these keys and values. A null value is kept. A key is text, and is rejected if null or repeated.",
    examples: {
      "object('n', 1, 'city', address.city, 'zip', null)": '{"n": 1, "zip": null, "city": "Oslo"}',
      "object(address.city, true)": '{"Oslo": true}',
      "object(address.zip, true)": REJECTED,
    },
  },
  entries: {
    parameters: { object: "object" },
    returns: listOf(ENTRY),
    lower: (args) => helper("entries", ...args),
    doc: "An object's fields as a list of `{k, v}`, in code-point order of `k`. `v` is `json`.",
    examples: { "entries(address)": '[{"k": "city", "v": "Oslo"}, {"k": "floor", "v": null}]' },
  },
  without: {
    parameters: { object: "object", key: "text", "keys…": "text" },
    returns: (args) => ({ type: JSON_TYPE, args: args.map(exact) }),
    lower: ([object, ...keys]) => keys.reduce<Fragment>((rest, key) => infix(rest, "-", key, PRECEDENCE.sum), object),
    doc: "The object as `json`, less those keys.",
    examples: { "without(address, 'floor')": '{"city": "Oslo"}' },
  },
};
