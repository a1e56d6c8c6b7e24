import type { ExistingColumn, ProposedConversion } from "../../../runtime/plan/index.js";
import { DATE, isNumber, isTime, UTF8 } from "../../core/types/index.js";
import type { Operand } from "./convert.js";

/** A CSV file's text as the number, time or bool that it spells, if the column is for one. */
export function inFormat(text: Operand, format: ProposedConversion | undefined, { type }: ExistingColumn): Operand {
  const expr = format?.expr?.(text.expr) ?? text.expr;
  // Whole numbers are still text, for an exact conversion to read.
  const isDigits = format?.exact === true;
  if (type.kind === "bool" && (isDigits || !format?.expr)) {
    // As databases export their bools.
    const arms = "when '1' then 'true' when '0' then 'false' when 't' then 'true' when 'f' then 'false'";
    return { expr: `case ${expr} ${arms} else ${expr} end`, type: UTF8 };
  }
  if (!format?.expr || !(isNumber(type) || isTime(type) || type.kind === "bool" || type.kind === "uuid")) return text;
  if (!isDigits) return { expr, type: format.gives };
  if (type.kind === "date") return { expr: `parse_date(${expr}, '%Y%m%d')`, type: DATE };
  return isNumber(type) ? { ...text, expr } : { expr: `int(${expr})`, type: format.gives };
}
