import { quoteText, type Session } from "../connect/index.js";

const NAME = "`((?:[^`]|``)+)`";
/** The server prints a view's query in one form: each table has its database, and follows `from` or `join`. */
const TABLE = new RegExp(`(?:from|join) \\(*(?=${NAME}\\.${NAME})`, "gi");
/** Only a stored function's name is quoted. It may read any table. */
const STORED_FUNCTION = /`\(/;

/**
 * Whether a snapshot is sure to cover all that a table or a view reads. A view reads with its definer's rights, so that is
 * not so if this role is not shown its query, or one of its tables.
 */
export async function readsOnlyInnodb(session: Session, database: string, name: string): Promise<boolean> {
  const names = new Map([[JSON.stringify([database, name]), [database, name] as const]]);
  // A map visits what is added as it goes.
  for (const [schema, table] of names.values()) {
    const about = async (view: string, column: string): Promise<string | null | undefined> => {
      const rows = await session.query(`SELECT table_schema, table_name, ${column} FROM information_schema.${view}
        WHERE table_schema = ${quoteText(schema)} AND table_name = ${quoteText(table)}`);
      return rows.find((row) => row[0] === schema && row[1] === table)?.[2];
    };
    if ((await about("tables", "engine")) === "InnoDB") continue;
    const query = await about("views", "view_definition");
    if (!query || STORED_FUNCTION.test(query)) return false;
    for (const [, ...quoted] of query.matchAll(TABLE)) {
      const [first = "", second = ""] = quoted.map((part) => part.replaceAll("``", "`"));
      names.set(JSON.stringify([first, second]), [first, second]);
    }
  }
  return true;
}
