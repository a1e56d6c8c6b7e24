import * as bson from "../records/bson/index.js";
import { isObject } from "./validator.js";

/** Stands for a value that lies inside an array, where a query may match any element. */
export const IN_ARRAY = Symbol("in an array");

/** The value that a dotted path names in a document, if it has one. */
export function valueAt(document: bson.Value, steps: readonly string[]): bson.Value | typeof IN_ARRAY | undefined {
  let value: bson.Value | undefined = document;
  for (const step of steps) {
    value = value?.type === bson.DOCUMENT ? bson.fieldOf(value.bytes, value.at, step) : undefined;
    if (value?.type === bson.ARRAY) return IN_ARRAY;
  }
  return value;
}

/** Undefined where it cannot be told. */
type Answer = boolean | undefined;

const all = (answers: readonly Answer[]): Answer =>
  answers.includes(undefined) ? undefined : !answers.includes(false);
const any = (answers: readonly Answer[]): Answer => (answers.includes(undefined) ? undefined : answers.includes(true));

/** Whether a partial index covers a document. */
export function covers(filter: unknown, document: bson.Value): Answer {
  if (!isObject(filter)) return undefined;
  return all(
    Object.entries(filter).map(([name, wanted]) => {
      if (name.startsWith("$")) {
        const parts = Array.isArray(wanted) ? wanted.map((part) => covers(part, document)) : [undefined];
        return name === "$and" ? all(parts) : name === "$or" ? any(parts) : undefined;
      }
      const value = valueAt(document, name.split("."));
      if (value === IN_ARRAY) return undefined;
      const tests = isObject(wanted) ? Object.entries(wanted) : [["$eq", wanted] as const];
      return tests.length > 0 ? all(tests.map(([operator, operand]) => passes(value, operator, operand))) : undefined;
    }),
  );
}

const TYPES: Readonly<Record<string, readonly number[]>> = {
  string: [bson.STRING],
  objectId: [bson.OBJECT_ID],
  bool: [bson.BOOLEAN],
  date: [bson.DATE],
  null: [bson.NULL],
  binData: [bson.BINARY],
  object: [bson.DOCUMENT],
  number: [bson.INT32, bson.INT64, bson.DOUBLE, bson.DECIMAL],
};

/** The results of a comparison that each operator accepts. */
const ORDERS: Readonly<Record<string, readonly number[]>> = {
  $eq: [0],
  $gt: [1],
  $gte: [0, 1],
  $lt: [-1],
  $lte: [-1, 0],
};

function passes(value: bson.Value | undefined, operator: string, operand: unknown): Answer {
  if (operator === "$exists") return (value !== undefined) === Boolean(operand);
  if (operator === "$type") {
    const types =
      operand === bson.STRING ? TYPES.string : Object.entries(TYPES).find(([name]) => name === operand)?.[1];
    return types?.includes(value?.type ?? bson.MISSING);
  }
  if (operator === "$in")
    return Array.isArray(operand) ? any(operand.map((one) => passes(value, "$eq", one))) : undefined;
  const order = compare(value, operand);
  return order === undefined || !Object.hasOwn(ORDERS, operator) ? undefined : ORDERS[operator]!.includes(order);
}

/** NaN for values of different kinds, which no comparison accepts. */
function compare(value: bson.Value | undefined, operand: unknown): number | undefined {
  if (operand === null)
    return value === undefined || value.type === bson.NULL || value.type === bson.UNDEFINED ? 0 : Number.NaN;
  if (typeof operand === "object" || value?.type === bson.DECIMAL) return undefined;
  if (value === undefined) return Number.NaN;
  const { bytes, type, at } = value;
  if (typeof operand === "string" && type === bson.STRING) {
    return Buffer.compare(Buffer.from(bson.stringAt(bytes, at)), Buffer.from(operand));
  }
  if (typeof operand === "boolean" && type === bson.BOOLEAN) return Math.sign(bytes[at]! - Number(operand));
  if (typeof operand !== "number" || !TYPES.number!.includes(type)) return Number.NaN;
  const number =
    type === bson.DOUBLE ? bytes.readDoubleLE(at) : (type === bson.INT32 ? bson.int32At : bson.int64At)(bytes, at);
  return Math.sign(number - operand);
}
