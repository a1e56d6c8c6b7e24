import type { DocumentTable, PathStep } from "./input.js";

type FieldPath = readonly string[];

/** The paths of field names, without array steps, that a staging table and those below it hold. */
export function stagedPaths(
  table: DocumentTable,
  above: FieldPath = [],
): { columns: FieldPath[]; arrays: FieldPath[] } {
  const pathTo = (steps: readonly PathStep[]): FieldPath => [...above, ...steps.filter((s) => typeof s === "string")];
  const below = table.arrays.map(({ path, staging }) => stagedPaths(staging, pathTo(path)));
  const own = table.columns.filter(({ read }) => read === "value" || read === "kind").map(({ path }) => pathTo(path));
  return {
    columns: [...own, ...below.flatMap(({ columns }) => columns)],
    arrays: [...table.arrays.map(({ path }) => pathTo(path)), ...below.flatMap(({ arrays }) => arrays)],
  };
}
