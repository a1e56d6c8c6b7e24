import type { DataType } from "../../../../runtime/plan/index.js";
import { isNumber, isScalar, isTime, literalText, modelTypeName, sameType } from "../../../core/types/index.js";
import { type Condition, type FilterValue, isPatternOperator, showValue } from "../../read/index.js";

const EXAMPLES: Partial<Record<DataType["kind"], string>> = {
  utf8: 'quoted text, such as "web"',
  int: "a whole number without quotes",
  decimal: 'a number, such as 10 or "10.50"',
  bool: "true or false",
  date: 'a real date, such as "2025-01-31"',
  timestamp: 'a real time, such as "2025-01-31T09:30:00Z"',
};

export function areComparable(a: DataType, b: DataType): boolean {
  return sameType(a, b) || (isNumber(a) && isNumber(b)) || (isTime(a) && isTime(b));
}

/** The value as `Dialect.literal` takes it, if it is one of the type. Nothing is cast: `1` is not text, nor `"1"` an int. */
export function fitValue(value: FilterValue, type: DataType): string | undefined {
  if (value.kind === "bool") return type.kind === "bool" ? String(value.value) : undefined;
  if (value.kind === "number") return isNumber(type) ? literalText(withoutExponent(value.text), type) : undefined;
  return type.kind === "int" || type.kind === "bool" ? undefined : literalText(value.text, type);
}

/** Why a condition cannot test a column of this type, if it cannot. */
export function conditionMisfit(condition: Condition, type: DataType): { message: string; help: string } | undefined {
  const column = `\`${condition.dimension}\` is ${modelTypeName(type)}`;
  if (!isScalar(type)) {
    return { message: `${column}, which cannot be filtered`, help: "map the part that you need to a field of its own" };
  }
  if (isPatternOperator(condition.op) && type.kind !== "utf8") {
    return { message: `${column}, and \`${condition.op}\` matches only text`, help: "use `eq`, `in` or a range" };
  }
  const misfit = condition.op !== "is_null" && condition.values.find((value) => fitValue(value, type) === undefined);
  return misfit
    ? { message: `${column}, and ${showValue(misfit)} is not`, help: `write ${EXAMPLES[type.kind]}` }
    : undefined;
}

// JSON allows 1e-7, and JavaScript prints small and large numbers that way.
function withoutExponent(text: string): string {
  const [, sign, whole = "", fraction = "", exponent] = /^(-?)(\d+)(?:\.(\d+))?e([+-]?\d{1,3})$/i.exec(text) ?? [];
  if (exponent === undefined) return text;
  const point = whole.length + Number(exponent);
  const digits = "0".repeat(Math.max(1 - point, 0)) + (whole + fraction).padEnd(point, "0");
  const at = Math.max(point, 1);
  return `${sign}${digits.slice(0, at)}${at < digits.length ? "." : ""}${digits.slice(at)}`;
}
