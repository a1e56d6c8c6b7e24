import type { Ancestor, LeftBehind, Survey, SurveyedTable } from "../../runtime/plan/index.js";

/**
 * Reading a table also reads those that inherit from it, so to copy both would store their rows twice. A table with no
 * rows of its own gives way to its heirs, which keep all their columns. Any other is copied in their place.
 */
export function withoutRepeatedRows(survey: Survey, ancestors: readonly Ancestor[]): Survey {
  const tables = new Map(survey.tables.map((table) => [table.name, table]));
  const leftBehind: LeftBehind[] = [...survey.leftBehind];
  const leave = (name: string, reason: string): void => {
    if (tables.delete(name)) leftBehind.push({ kind: "table", name, reason });
  };
  const surveyed = new Set(tables.keys());
  /** From an heir to the table with which its rows are copied. */
  const copiedWith = new Map<string, string>();
  // A table has more heirs than any of its heirs, so it comes before them.
  for (const { name, heirs, hasOwnRows } of ancestors.toSorted((a, b) => b.heirs.length - a.heirs.length)) {
    const table = tables.get(name);
    if (!table) continue;
    const shared = heirs.find((heir) => copiedWith.has(heir));
    if (!hasOwnRows && heirs.every((heir) => surveyed.has(heir))) {
      leave(name, `it has no rows but those of ${heirs.join(", ")}, which inherit from it`);
    } else if (shared !== undefined) {
      leave(name, `it would repeat the rows of ${shared}, which are copied into ${copiedWith.get(shared)}`);
    } else {
      for (const heir of heirs) {
        copiedWith.set(heir, name);
        leave(heir, `its rows are copied into ${name}, from which it inherits${lostColumns(tables.get(heir), table)}`);
      }
    }
  }
  return { ...survey, tables: [...tables.values()], leftBehind };
}

function lostColumns(heir: SurveyedTable | undefined, ancestor: SurveyedTable): string {
  const inherited = new Set(ancestor.schema.fields.map(({ name }) => name));
  const own = heir?.schema.fields.map(({ name }) => name).filter((name) => !inherited.has(name)) ?? [];
  return own.length > 0 ? `, without ${own.join(", ")}` : "";
}
