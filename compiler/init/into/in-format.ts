import type { ExistingColumn, ProposedConversion } from "../../../runtime/plan/index.js";
import { DATE, isNumber, isTime, UTF8 } from "../../core/types/index.js";
import type { FlowDraft } from "../draft.js";
import type { Operand } from "./convert.js";
import type { Placement } from "./placement.js";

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

/** The typed fields of CSV files that go to a column of another kind, which must get `TRUE` or `.5` as it is written. */
export function misfitCsvFields(placements: readonly Placement[]): ReadonlyMap<FlowDraft, readonly string[]> {
  const names = new Map<FlowDraft, string[]>();
  for (const { flow, columns } of placements) {
    for (const [{ type: to }, filling] of flow.schema.csv ? columns : []) {
      if (filling.kind !== "field") continue;
      const { type: from, path } = filling.value;
      const isAlike = from.kind === to.kind || (isNumber(from) && isNumber(to)) || (isTime(from) && isTime(to));
      if (from.kind !== "utf8" && !isAlike && path.length > 0) names.set(flow, [...(names.get(flow) ?? []), ...path]);
    }
  }
  return names;
}

export function lockedAsText(flow: FlowDraft, names: readonly string[] = []): FlowDraft {
  const fields = flow.schema.fields.map((field) =>
    names.includes(field.name) ? { ...field, type: UTF8, format: undefined } : field,
  );
  return { ...flow, schema: { ...flow.schema, fields } };
}
