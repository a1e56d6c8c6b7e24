// What a statement that is logged as text may have done to tables' rows. In doubt, it may have done anything.

export interface TableName {
  readonly database: string;
  /** Absent for all of the database's. */
  readonly table?: string;
}

export type Effect =
  | { readonly kind: "none" }
  /** Through triggers, views and functions, a statement that writes rows can reach any table. */
  | { readonly kind: "unknown" }
  | { readonly kind: "rewritten"; readonly tables: readonly TableName[] }
  | { readonly kind: "replaced"; readonly tables: readonly TableName[]; readonly how: string };

/** What a versioned comment holds is run, so only its marks are passed over. */
const TOKEN =
  /\/\*M?!\d*|\*\/|\/\*.*?\*\/|(?:#|--\s)[^\n]*|(`(?:[^`]|``)*`|"(?:[^"\\]|""|\\.)*"|'(?:[^'\\]|''|\\.)*'|[\w$\u0080-\uffff]+|\S)/gs;
const CHANGES_NO_ROWS =
  /^(CREATE|ALTER|DROP|RENAME|GRANT|REVOKE|FLUSH|ANALYZE( LOCAL| NO_WRITE_TO_BINLOG)? TABLES?|OPTIMIZE|SAVEPOINT|RELEASE|ROLLBACK|(UN)?INSTALL|SET (PASSWORD|DEFAULT ROLE))\b/;
/** Such as the heartbeat of a managed server. */
const WRITES_OWN_TABLE = /^((INSERT|REPLACE) INTO|DELETE FROM) MYSQL \. /;

/** `database` is the one that its session was using. */
export function effectOf(statement: string, database: string): Effect {
  let tokens = [...statement.matchAll(TOKEN)].flatMap(([, token]) => token ?? []);
  let words = tokens.map((token) => token.toUpperCase());
  const start = words[0] === "SET" && words[1] === "STATEMENT" ? words.indexOf("FOR") + 1 : 0;
  [tokens, words] = [tokens.slice(start), words.slice(start)];
  const head = words.slice(0, 8).join(" ");

  const nameAt = (at: number): TableName =>
    tokens[at + 1] === "."
      ? { database: unquoted(tokens[at]), table: unquoted(tokens[at + 2]) }
      : { database, table: unquoted(tokens[at]) };
  const pastCondition = (at: number): number => (words[at] === "IF" ? words.indexOf("EXISTS", at) + 1 : at);
  const namesAfter = (...marks: string[]): TableName[] =>
    words.flatMap((word, at) => (marks.includes(word) ? nameAt(pastCondition(at + 1)) : []));
  const listed = (): TableName[] => namesAfter("TABLE", "TABLES", ",", "TO");

  if (/^(DROP|CREATE OR REPLACE) (DATABASE|SCHEMA) /.test(head)) {
    const name = tokens[pastCondition(words[0] === "DROP" ? 2 : 4)];
    return { kind: "replaced", tables: [{ database: unquoted(name) }], how: "was dropped" };
  }
  if (/^DROP TABLES? /.test(head)) return { kind: "replaced", tables: listed(), how: "was dropped" };
  if (/^RENAME TABLES? /.test(head)) return { kind: "replaced", tables: listed(), how: "was renamed or swapped" };
  if (head.startsWith("CREATE OR REPLACE TABLE "))
    return { kind: "replaced", tables: namesAfter("TABLE"), how: "was made anew" };
  if (words[0] === "TRUNCATE") return { kind: "rewritten", tables: [nameAt(words[1] === "TABLE" ? 2 : 1)] };
  if (words[0] === "REPAIR") return { kind: "rewritten", tables: listed() };
  // An `ALTER` names a second table to exchange a partition with it, or to take its name.
  if (/^(CREATE|ALTER( ONLINE| IGNORE)*) TABLE /.test(head))
    return {
      kind: "rewritten",
      tables: namesAfter("TABLE", ...(words.includes("RENAME") ? ["RENAME", "TO", "AS"] : [])),
    };
  return { kind: CHANGES_NO_ROWS.test(head) || WRITES_OWN_TABLE.test(head) ? "none" : "unknown" };
}

function unquoted(token = ""): string {
  const [quote = ""] = /^[`"]/.exec(token) ?? [];
  return quote ? token.slice(1, -1).replaceAll(quote + quote, quote) : token;
}
