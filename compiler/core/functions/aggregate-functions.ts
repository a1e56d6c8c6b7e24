import type { DataType } from "../../../runtime/plan/index.js";
import { sql } from "../../sql/index.js";
import { writePath } from "../../syntax/grammar/index.js";
import { unwrap, unwrapEach } from "../coercions/index.js";
import { ELEMENT, floatToDecimal, rowsOf } from "../conversions/index.js";
import { byCodePoint, call, constant, type Fragment, fragment, subquery } from "../fragments/index.js";
import { article, functionCall, isProblem, type Operand, operation, type Problem, quote } from "../typed/index.js";
import { BOOL, DECIMAL, FLOAT64, INT64, isHeldAsJsonb, isNumber, isScalar, isText, isTime } from "../types/index.js";
import { type Argument, type Behaviour, type FunctionGroup, REJECTED } from "./function-spec.js";

/** What an aggregate needs of a list's elements. */
interface Elements {
  readonly phrase: string;
  accepts(type: DataType): boolean;
  /** What an element that is `json` must hold. */
  readonly kind: "number" | "bool";
}

const NUMBERS: Elements = { phrase: "numbers", accepts: isNumber, kind: "number" };
const BOOLS: Elements = { phrase: "bools", accepts: (type) => type.kind === "bool", kind: "bool" };
const ORDERED: Elements = {
  phrase: "values that have an order",
  accepts: (type) => isScalar(type) && type.kind !== "native",
  kind: "number",
};

function elementOf({ type }: { readonly type: DataType }): DataType {
  if (type.kind !== "list") throw new Error("an aggregate takes a list");
  return type.element;
}

function usageOf(name: string, field: string, ofSeveral?: string): string {
  const usage = `write \`${name}(items${field && `[*].${field}`})\` for a list, or name a \`many\` join`;
  return ofSeveral === undefined ? usage : `${usage}; for several values, write \`${ofSeveral}\``;
}

/** The argument as a list, and as a Postgres array if its `elements` matter. */
function listIn(given: Operand, name: string, usage: string, elements?: Elements): Operand | Problem {
  const list = unwrap(given, "list", `\`${name}\``);
  if (isProblem(list)) return { ...list, help: usage };
  const element = elementOf(list);
  if (!elements || elements.accepts(element)) return list;
  if (element.kind === "json" || element.kind === "null") return unwrapEach(list, elements.kind);
  const { expr } = given;
  const problem = `\`${name}\` needs ${elements.phrase}, but each of \`${quote(expr.text)}\` is ${article(element)}`;
  if (expr.kind !== "path" || isScalar(element)) return { problem, at: expr };
  const each = expr.steps.some((step) => typeof step === "object") ? "" : "[*]";
  const field = element.kind === "struct" ? element.fields.find(({ type }) => elements.accepts(type)) : undefined;
  const inner = element.kind === "list" ? "[*]" : `.${writePath([field?.name ?? "field"])}`;
  return { problem, help: `go on into each, as in \`${name}(${quote(expr.text)}${each}${inner})\``, at: expr };
}

function over(list: Argument, selected: Fragment, ...clauses: readonly Fragment[]): Fragment {
  return subquery(fragment`SELECT ${selected}`, fragment`FROM ${rowsOf(list, list.type)} AS ${ELEMENT}`, ...clauses);
}

// A total is worked out as a decimal, which neither overflows nor depends on the order, and is then narrowed.
function total(name: "sum" | "avg"): Behaviour {
  const usage = usageOf(name, "qty", name === "sum" ? "a + b" : undefined);
  return {
    parameters: { list: "any" },
    usage,
    returns([given], { text }) {
      const list = listIn(given, name, usage, NUMBERS);
      if (isProblem(list)) return list;
      const { kind } = elementOf(list);
      const decimal = functionCall(name, DECIMAL, [list], { nullable: true });
      if (kind === "float")
        return operation("to_float64", FLOAT64, [decimal], { rejects: `${text}: overflows float64` });
      if (kind === "decimal" || name === "avg") return decimal;
      return operation("to_int64", INT64, [decimal], { rejects: `${text}: overflows int64` });
    },
    lower: ([list]) => over(list, call(name, elementOf(list).kind === "float" ? floatToDecimal(ELEMENT) : ELEMENT)),
  };
}

function extreme(name: "min" | "max"): Behaviour {
  const usage = usageOf(name, "qty", name === "min" ? "least(a, b)" : "greatest(a, b)");
  return {
    parameters: { list: "any" },
    usage,
    returns([given]) {
      const list = listIn(given, name, usage, ORDERED);
      return isProblem(list) ? list : { type: elementOf(list), args: [list], nullable: true, fromBson: list.fromBson };
    },
    lower([list], { type }) {
      if (isNumber(type) || isTime(type)) return over(list, call(name, ELEMENT));
      // Postgres has no `min` of bools, UUIDs or bytes, and that of text would keep the collation.
      const order = name === "min" ? sql`` : sql` DESC NULLS LAST`;
      return over(list, ELEMENT, fragment`ORDER BY ${isText(type) ? byCodePoint(ELEMENT) : ELEMENT}${order} LIMIT 1`);
    },
  };
}

function quantifier(name: "any" | "all"): Behaviour {
  const usage = usageOf(name, "paid", name === "any" ? "a or b" : "a and b");
  return {
    parameters: { list: "any" },
    usage,
    returns([given]) {
      const list = listIn(given, name, usage, BOOLS);
      return isProblem(list) ? list : { type: BOOL, args: [list], nullable: true };
    },
    lower: ([list]) => over(list, call(name === "any" ? "bool_or" : "bool_and", ELEMENT)),
  };
}

const COUNT_USAGE = usageOf("count", "");

export const AGGREGATE_FUNCTIONS: FunctionGroup = {
  count: {
    parameters: { list: "any" },
    usage: COUNT_USAGE,
    returns([given]) {
      const list = listIn(given, "count", COUNT_USAGE);
      return isProblem(list) ? list : { type: INT64, args: [list], nullable: false };
    },
    lower: ([list]) =>
      over(list, call("count", isHeldAsJsonb(list.type) ? call("nullif", ELEMENT, constant("null")) : ELEMENT)),
    doc: "The number of elements that are not null, and 0 for a null list. Each [aggregate](expressions.md#aggregates) skips nulls, and also takes a `many` join.",
    examples: { "count(array(5, null))": "1", "count(address.rooms)": "0", "count(address)": REJECTED },
  },
  sum: {
    ...total("sum"),
    doc: "The total: an `int64` of integers, a `float64` of floats, and otherwise a `decimal`. Null if there is nothing to add.",
    examples: {
      "sum(array(1, null, 2))": "3",
      "sum(array(float(1e20), 1, -1e20))": "1",
      "sum(array())": null,
      "sum(array(9223372036854775807, 1))": REJECTED,
      "sum(as_array(address.city))": REJECTED,
    },
  },
  avg: {
    ...total("avg"),
    doc: "The mean: a `float64` of floats, and otherwise a `decimal`, as `/` gives it.",
    examples: { "avg(array(1, null, 2))": "1.5000000000000000" },
  },
  min: {
    ...extreme("min"),
    doc: "The smallest element, or null if there is none.",
    examples: { "min(array(3, null, 2))": "2", "min(array('a', 'B'))": "B" },
  },
  max: {
    ...extreme("max"),
    doc: "The largest element, or null if there is none.",
    examples: { "max(array('a', null, 'B'))": "a" },
  },
  any: {
    ...quantifier("any"),
    doc: "Whether one of the bools is true, or null if there is none.",
    examples: { "any(array(false, null))": "f", "any(array())": null },
  },
  all: {
    ...quantifier("all"),
    doc: "Whether each of the bools is true, or null if there is none.",
    examples: { "all(array(true, null))": "t" },
  },
};
