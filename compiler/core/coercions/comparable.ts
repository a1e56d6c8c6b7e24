import type { DataType } from "../../../runtime/plan/index.js";
import { isProblem, nullOf, operation, type Typed } from "../typed/index.js";
import {
  DECIMAL,
  FLOAT64,
  INSTANT,
  isHeldAsJsonb,
  isInstant,
  isNumber,
  isText,
  isTime,
  JSON_TYPE,
  ONLY_NULL,
} from "../types/index.js";
import { commonType, isOrdinaryFloat } from "./common-type.js";
import { convertValue, toJson, toText } from "./convert-value.js";

const WITHOUT_EQUALITY = /^(point|polygon|path|box|circle|xml|json|jsonpath|refcursor|\w+_snapshot)(\[\])?$/i;

/** False for those of Postgres's types that have no `=`, or one that does not compare values. They compare as text. */
export function hasEquality(type: DataType): boolean {
  return type.kind !== "native" || !WITHOUT_EQUALITY.test(type.name);
}

/** Both values in a form where Postgres's `=` is the language's equality; undefined if their types never compare. */
export function comparable(a: Typed, b: Typed): [Typed, Typed] | undefined {
  const [left, right] = allComparable([a, b]) ?? [];
  return left && right && [left, right];
}

/** Like `comparable`, for any number of values. It adds no check, and leaves a value as it is where it can. */
export function allComparable(values: readonly Typed[]): readonly Typed[] | undefined {
  const known = values.filter((value) => value.type.kind !== "null");
  const prepare = preparation(known);
  if (!prepare) return undefined;
  const type = known[0] ? prepare(known[0]).type : ONLY_NULL;
  return values.map((value) => (value.type.kind === "null" ? nullOf(type, [value]) : prepare(value)));
}

function preparation(values: readonly Typed[]): ((value: Typed) => Typed) | undefined {
  const types = values.map((value) => value.type);
  if (types.some((type) => type.kind === "json")) return canonicalJson;
  if (types.every(isNumber)) {
    if (types.every((type) => type.kind === "int")) return (value) => value;
    const type = types.some(({ kind }) => kind === "float") && values.every(isExactAsFloat) ? FLOAT64 : DECIMAL;
    return (value) => (value.literal !== undefined || value.type.kind === type.kind ? value : widened(value, type));
  }
  if (types.some(isText) && types.every((type) => isText(type) || type.kind === "uuid")) return toText;
  const common = types.reduce<DataType | undefined>((all, type) => all && commonType(all, type), ONLY_NULL);
  if (!common) return undefined;
  if (!hasEquality(common)) return toText;
  const differ = types.some((type) => JSON.stringify(type) !== JSON.stringify(common));
  return isHeldAsJsonb(common) || (common.kind === "list" && differ) ? toJson : (value) => widened(value, common);
}

// A float32 is compared as the decimal that it prints as, or it would never equal `0.1`.
function isExactAsFloat({ type, literal }: Typed): boolean {
  if (literal !== undefined)
    return type.kind === "int" ? Number.isSafeInteger(Number(literal)) : isOrdinaryFloat(literal);
  return type.kind === "float" ? type.bits === 64 : type.kind === "int" && type.bits < 64;
}

function widened(value: Typed, type: DataType): Typed {
  const converted = convertValue(value, type, "");
  return isProblem(converted) ? value : converted;
}

function canonicalJson(value: Typed): Typed {
  const { type } = value;
  const json = toJson(isTime(type) && !isInstant(type) ? widened(value, INSTANT) : value);
  if (type.kind !== "json" && (type.kind !== "decimal" || value.literal !== undefined)) return json;
  return operation("comparable_json", JSON_TYPE, [json], { nullable: true });
}
