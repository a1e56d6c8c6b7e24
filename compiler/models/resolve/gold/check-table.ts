import { isTime } from "../../../core/types/index.js";
import { fitsIdentifier, MAX_IDENTIFIER_BYTES } from "../../../sql/index.js";
import { type Diagnostic, suggest } from "../../../syntax/diagnostics/index.js";
import { type Column, refuse } from "../../core/index.js";
import { type GoldTable, QUALITY_MART } from "../../read/index.js";
import { martTable } from "./mart.js";

/** The name and the partitioning of a mart or a rollup. `columns` are those that it may be partitioned by, if known. */
export function checkTable(table: GoldTable, columns: ReadonlyMap<string, Column> | undefined): readonly Diagnostic[] {
  const diagnostics: Diagnostic[] = [];
  const problem = (message: string, help: string | undefined, place = table.partitionBy[0] ?? table): void => {
    diagnostics.push(refuse("GuardrailError", place, message, help));
  };
  const { name } = martTable(table.name);
  if (table.name === QUALITY_MART)
    problem(`\`${name}\` is the table that ferryc reports quality in`, "rename it", table);
  if (!fitsIdentifier(name)) problem(`\`${name}\` is longer than ${MAX_IDENTIFIER_BYTES} bytes`, "rename it", table);
  if (table.materialization === "incremental_by_partition" && table.partitionBy.length === 0) {
    problem("`incremental_by_partition` has no partitions to replace", "add `partition_by`");
  }
  for (const partition of columns ? table.partitionBy : []) {
    const { column, bucket } = partition.value;
    const found = columns?.get(column);
    if (!found) {
      problem(`\`${table.name}\` has no column \`${column}\``, suggest(column, columns?.keys() ?? []), partition);
    } else if (bucket && !isTime(found.type)) {
      problem(
        `\`${column}\` is not a date or a timestamp, so it has no ${bucket}s`,
        "name the column alone",
        partition,
      );
    }
  }
  return diagnostics;
}
