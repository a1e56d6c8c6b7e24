import { TO_FILL_IN } from "../compiler/config/index.js";
import { escapeControls } from "../compiler/init/index.js";
import type { Mapping, Remark } from "../compiler/init/into/index.js";

/** What `init --into` says of the sink's side, as titles with their lines. What the user must do comes last. */
export function mappingSections(mapping: Mapping): readonly (readonly [string, readonly string[]])[] {
  const lines = (remarks: readonly Remark[]): readonly string[] =>
    remarks.map(({ name, reason }) => escapeControls(reason ? `${name}: ${reason}` : name));
  return [
    ["Tables that found no entity, and stay as they are:", lines(mapping.unusedTables)],
    ["Columns that found no field, and get null or their default:", lines(mapping.unusedColumns)],
    ["Check these columns:", lines(mapping.toCheck)],
    [
      `Columns that need a value, or a way to read theirs. Nothing runs until you replace each \`${TO_FILL_IN}\` in the flows:`,
      lines(mapping.toFillIn),
    ],
  ];
}

/** The same, for `--format json`. */
export function mappingJson({ unusedTables, unusedColumns, toCheck, toFillIn }: Mapping): object {
  return { unused_tables: unusedTables, unused_columns: unusedColumns, to_check: toCheck, to_fill_in: toFillIn };
}
