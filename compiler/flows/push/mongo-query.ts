import type { DataType, MongoQuery } from "../../../runtime/plan/index.js";
import type { Typed } from "../../core/typed/index.js";
import { integerRange } from "../../core/types/index.js";
import type { Staging } from "../ir/index.js";
import { all, any, type Condition, type FieldTest, holds, isNever, NEVER, translated } from "./condition.js";

/** A name that a query takes as it is. */
const QUERYABLE = /^(?!__proto__$)[^$.\0][^.\0]*$/;
const OBJECT_ID = /^[0-9a-f]{24}$/;
/** A query cannot tell other text from bytes that are not UTF-8, which would not fit. */
const ASCII = { $regularExpression: { pattern: String.raw`\A[\x01-\x7f]*\z`, options: "" } };
/** A `Decimal128` has 34 digits. */
const SHORT_DECIMAL = /^-?(?=[\d.]{1,34}$)\d+(\.\d+)?$/;
const MILLISECONDS = /^(\d{4}-\d\d-\d\d) (\d\d:\d\d:\d\d(?:\.\d{1,3})?)0*(?:\+00)?$/;
const ORDERS = { "<": "$lt", "<=": "$lte", ">": "$gt", ">=": "$gte" } as const;

/** The condition as a query in Extended JSON; undefined if it holds for no document. */
export function mongoQuery(condition: Condition, staging: Staging): MongoQuery | undefined {
  const tests = translated(condition, (test) => {
    const { source } = test.field.field;
    const path = source?.table === staging ? source.path : [];
    return path.length > 0 && path.every(isQueryable) ? queryOf(test, path) : NEVER;
  });
  return isNever(tests) ? undefined : joinedTests(tests);
}

function isQueryable(step: unknown): step is string {
  return typeof step === "string" && QUERYABLE.test(step);
}

function joinedTests(condition: Condition<MongoQuery>): MongoQuery {
  if (condition.kind === "test") return condition.test;
  return { [condition.kind === "all" ? "$and" : "$or"]: condition.parts.map(joinedTests) };
}

/** Every field has a test that it `fits`, so the others need not mind arrays, or values of other types. */
function queryOf(test: FieldTest, path: readonly string[]): Condition<MongoQuery> {
  const is = (operators: unknown) => holds({ [path.join(".")]: operators });
  switch (test.kind) {
    case "null":
      return is(null);
    case "not null":
      return is({ $ne: null });
    case "fits":
      return all(path.map((_, nth) => fitsAt(path.slice(0, nth + 1), nth + 1 === path.length && test.field.type)));
    case "compare": {
      const { operator, field, constants } = test;
      const values = constants.map((constant) => valueOf(constant, field.type));
      if (values.includes(undefined)) return NEVER;
      if (operator !== "==" && operator !== "!=") return is({ [ORDERS[operator]]: values[0] });
      // Text is also staged from an ObjectId.
      const ids = values.flatMap((text) => (typeof text === "string" && OBJECT_ID.test(text) ? { $oid: text } : []));
      return is(operator === "==" ? { $in: [...values, ...ids] } : { $nin: [null, ...values, ...ids] });
    }
  }
}

/** The field is there at most once, and is missing, null, or else a value of `type`, or without one a document. */
function fitsAt(path: readonly string[], type: DataType | false): Condition<MongoQuery> {
  const is = (operators: unknown) => holds({ [path.join(".")]: operators });
  const forms = type ? formsOf(type) : [{ $type: "object" }];
  const above = path.length > 1 ? `$${path.slice(0, -1).join(".")}` : "$$ROOT";
  const document = path.length > 1 ? { $cond: [{ $eq: [{ $type: above }, "object"] }, above, {}] } : above;
  const named = { $filter: { input: { $objectToArray: document }, cond: { $eq: ["$$this.k", path.at(-1)] } } };
  return all<MongoQuery>([
    is({ $not: { $type: "array" } }),
    any([{ $exists: false }, { $type: "null" }, ...forms].map(is)),
    holds({ $expr: { $lt: [{ $size: named }, 2] } }),
  ]);
}

/** Tests for values that certainly fit the type. No range holds a NaN, which the two databases order differently. */
function formsOf(type: DataType): readonly unknown[] {
  switch (type.kind) {
    case "bool":
      return [{ $type: "bool" }];
    case "utf8":
      return [{ $type: "string", $in: [ASCII] }, { $type: "objectId" }];
    case "int": {
      const [least, greatest] = integerRange(type);
      const most = greatest < 2n ** 63n ? greatest : 2n ** 63n - 1n;
      return [{ $type: ["int", "long"], $gte: { $numberLong: `${least}` }, $lte: { $numberLong: `${most}` } }];
    }
    case "float":
      return type.bits === 64 ? [{ $type: ["int", "double"], $gte: { $numberDouble: "-Infinity" } }] : [];
    case "decimal":
      return type.digits ? [] : [{ $type: ["int", "long", "decimal"], $gt: -1e30, $lt: 1e30 }];
    case "timestamp":
      return [{ $gte: dateOf("0001-01-01T00:00:00"), $lte: dateOf("9999-12-31T23:59:59") }];
    default:
      return [];
  }
}

/** The BSON value that compares with a field of `type` as the constant does in Postgres, if there is one. */
function valueOf(constant: Typed, type: DataType): unknown {
  if (constant.kind === "operation") return type.kind === "bool" ? constant.operator === "true" : undefined;
  const { literal = "" } = constant;
  switch (type.kind) {
    case "utf8":
      return /\p{Cs}/u.test(literal) ? undefined : literal;
    case "int":
    case "decimal":
      if (constant.type.kind === "int") return { $numberLong: `${BigInt(literal)}` };
      return SHORT_DECIMAL.test(literal) ? { $numberDecimal: literal } : undefined;
    case "float":
      return { $numberDouble: `${Number(literal)}` };
    case "timestamp": {
      const [, day, time] = MILLISECONDS.exec(literal) ?? [];
      return day && dateOf(`${day}T${time}`);
    }
    default:
      return undefined;
  }
}

function dateOf(utc: string): unknown {
  return { $date: { $numberLong: `${Date.parse(`${utc}Z`)}` } };
}
