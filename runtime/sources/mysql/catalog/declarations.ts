// What tables declare, in the words of `SHOW CREATE TABLE`, which a user who may only select is shown too.
import { type Declarations, sha256, TRIGGER_LINE } from "../../../plan/index.js";
import type { Declared } from "../../../records/index.js";
import { quoteName, type Session } from "../connect/index.js";
import { QUOTED } from "./constraints.js";
import { lackedPrivileges } from "./grants.js";
import { type Catalog, showCreateTable } from "./tables.js";

const TRIGGERS = `SELECT event_object_table, trigger_name, action_timing, event_manipulation, action_statement
  FROM information_schema.triggers WHERE trigger_schema = DATABASE()`;

/** A column's name, and all that follows its type. */
const COLUMN = /^(#\d+) .*?( (?:NOT NULL|DEFAULT|AUTO_INCREMENT|ON UPDATE|GENERATED|CHECK)\b.*)?$/;
/** What says nothing of which rows a table takes. Rebuilding a table may change the character set before a literal. */
const IDLE = / COMMENT #\d+| DEFAULT NULL\b|\b_[a-z\d]+(?=#)/g;

export async function declarationsOf(session: Session, catalog: Catalog, names: readonly string[]): Promise<Declared> {
  const hidesTriggers = (await lackedPrivileges(session, ["TRIGGER"])).length > 0;
  const triggers = hidesTriggers ? [] : await session.query(TRIGGERS);
  const wanted = new Set(names);
  const tables: Declarations[number][] = [];
  for (const { name: table, type } of await catalog.list(session)) {
    if (!wanted.has(table) || type === "VIEW") continue;
    const definition = await showCreateTable(session, table);
    const own = triggers
      .filter(([owner]) => owner === table)
      .map(
        ([, name, timing, event, body]) =>
          `${TRIGGER_LINE}${quoteName(name!)} ${timing} ${event}, digest ${sha256(body ?? "").slice(-8)}`,
      );
    const lines = definition === undefined ? ["a definition that the user may not see"] : linesOf(definition);
    tables.push({ table, lines: [...lines, ...own] });
  }
  return { tables, hidesTriggers };
}

/** The table's options and partitions, with its counter, come after its closing bracket, and are left out. */
function linesOf(createTable: string): string[] {
  // With each name and string replaced by its number, nothing that a user wrote can pass for syntax.
  const quoted: string[] = [];
  const [, ...rest] = createTable.replace(QUOTED, (text) => `#${quoted.push(text) - 1}`).split("\n");
  const members = rest.slice(
    0,
    rest.findIndex((line) => line.startsWith(")")),
  );
  const required: string[] = [];
  const lines = members.flatMap((member) => {
    const line = member.trim().replace(/,$/, "").replace(IDLE, "");
    const [, column, traits = ""] = COLUMN.exec(line) ?? [];
    // The names of keys are not copied, and tools that alter a table online change them.
    if (column === undefined) return line.replace(/^CONSTRAINT #\d+ (?=FOREIGN KEY)|(?<=KEY )#\d+ /, "");
    const others = traits.replace(/^ NOT NULL/, "");
    if (others !== traits) required.push(column);
    return others === "" ? [] : `COLUMN ${column}${others}`;
  });
  const unmasked = (line: string): string => line.replace(/#(\d+)/g, (_, number: string) => quoted[Number(number)]!);
  const notNull = required.length > 0 ? [`NOT NULL (${required.map(unmasked).sort().join(", ")})`] : [];
  return [...lines.map(unmasked), ...notNull];
}
