import type { Sql } from "../sql/index.js";

/** The path and text of a script of what flows cannot say; none without statements. */
export function afterScript(name: string, about: string, statements: readonly Sql[]): [string, string][] {
  const heading = `-- ${about} It runs once the checks have passed.\n-- \`ferryc init\` wrote it. If you rename a table or a column in a flow, do so here too.`;
  return statements.length > 0 ? [[`sql/after/${name}.sql`, `${[heading, ...statements].join("\n\n")}\n`]] : [];
}
