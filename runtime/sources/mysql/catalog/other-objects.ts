// What a database holds besides its tables.
import { counted } from "../../../common/index.js";
import type { LeftBehind } from "../../../plan/index.js";
import type { Session } from "../connect/index.js";
import { lackedPrivileges } from "./grants.js";
import type { Table } from "./tables.js";

const QUERIES = [
  "SELECT 'trigger', CONCAT(event_object_table, '.', trigger_name) FROM information_schema.triggers WHERE trigger_schema = DATABASE()",
  "SELECT LOWER(routine_type), routine_name FROM information_schema.routines WHERE routine_schema = DATABASE()",
  "SELECT 'event', event_name FROM information_schema.events WHERE event_schema = DATABASE()",
];

/** The catalog lists these only for a user who has that privilege. */
const HIDDEN: Readonly<Record<string, string>> = { TRIGGER: "triggers", EVENT: "events", EXECUTE: "routines" };

export async function otherObjects(session: Session): Promise<LeftBehind[]> {
  const objects: LeftBehind[] = [];
  for (const query of QUERIES) {
    for (const [kind, name] of await session.query(`${query} ORDER BY 1, 2`))
      objects.push({ kind: kind!, name: name! });
  }
  const lacking = await lackedPrivileges(session, Object.keys(HIDDEN));
  if ((await lackedPrivileges(session, ["SELECT"])).length > 0) {
    const reason = "it lacks SELECT on the whole database, so there may be some";
    objects.push({ kind: "tables", name: "that the user cannot see", reason });
  }
  const reason = `the user lacks ${lacking.join(", ")} on the whole database, and so cannot see whether there are any`;
  const unseen = { kind: "any", name: lacking.map((name) => HIDDEN[name]).join(", "), reason };
  return lacking.length > 0 ? [...objects, unseen] : objects;
}

/** One entry for each collation under which texts that differ can be equal, naming the unique columns that have it. */
export function lostCollations(tables: readonly Table[]): LeftBehind[] {
  const columns = tables.flatMap((table) =>
    table.columns
      .filter(({ collation, field }) => field.type.kind === "utf8" && /_(ci|ai_cs)$/.test(collation ?? ""))
      .map((column) => ({
        name: `${table.name}.${column.name}`,
        collation: column.collation!,
        isUnique: table.indexes.some(({ isUnique, parts }) => isUnique && parts.some((part) => part.column === column)),
      })),
  );
  return [...new Set(columns.map(({ collation }) => collation))].sort().map((name) => {
    const own = columns.filter(({ collation }) => collation === name);
    const unique = own.filter(({ isUnique }) => isUnique).map((column) => column.name);
    const also = unique.length > 0 ? `, also for the uniqueness of ${unique.join(", ")}` : "";
    return {
      kind: "collation",
      name,
      reason: `case and accents will matter in ${counted(own.length, "column")}${also}`,
    };
  });
}

/** One entry that names the unsigned columns, but for those that only ever get a counter's or another table's numbers. */
export function lostLowerBounds(tables: readonly Table[]): LeftBehind[] {
  const names = tables.flatMap(({ name: table, columns, foreignKeys }) =>
    columns
      .filter(
        ({ columnType, extra }) => /^\w+(\([\d,]+\))? unsigned/.test(columnType) && !extra.includes("auto_increment"),
      )
      .filter(({ name }) => !foreignKeys.some((key) => key.columns.includes(name)))
      .map(({ name }) => `${table}.${name}`),
  );
  const reason = "Postgres has no unsigned types, and will take a negative number";
  return names.length > 0 ? [{ kind: "UNSIGNED of", name: names.join(", "), reason }] : [];
}
