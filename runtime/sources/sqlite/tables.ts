import { type DatabaseFile, quoteName } from "./database-file.js";

/** The storage class that SQLite turns a column's values into, where it can. */
export type Affinity = "integer" | "text" | "blob" | "real" | "numeric";

export interface Column {
  readonly name: string;
  /** Its quoted name. */
  readonly sql: string;
  /** Its type as it was written, in capitals. It may be empty. */
  readonly declared: string;
  readonly affinity: Affinity;
  readonly notNull: boolean;
  /** As SQL. */
  readonly default: string | null;
  readonly isGenerated: boolean;
}

export interface ListedTable {
  readonly name: string;
  /** `table`, `view` or `virtual`. */
  readonly type: string;
  readonly hasRowid: boolean;
}

export interface Table extends ListedTable {
  readonly sql: string;
  readonly columns: readonly Column[];
  readonly key: readonly Column[];
  /** The `INTEGER PRIMARY KEY`, which is the rowid under another name. */
  readonly counter?: Column;
  /** SQL for the values in whose order the rows are stored. A view has none. */
  readonly order: readonly string[];
}

const ROWID_NAMES = ["rowid", "_rowid_", "oid"];
/** `hidden` in `table_xinfo`: 1 is for a virtual table's own columns, and more for generated ones. */
const HIDDEN = 1n;

/** Not SQLite's own tables, nor those in which a virtual table keeps its data. */
export function listTables(file: DatabaseFile): readonly ListedTable[] {
  return file
    .all(`SELECT name, type, wr FROM pragma_table_list
      WHERE schema = 'main' AND name NOT LIKE 'sqlite\\_%' ESCAPE '\\' ORDER BY name`)
    .filter(([name, type]) => type !== "shadow" || isOnlyNamedLikeShadow(file, String(name)))
    .map(([name, listedType, without]) => {
      const type = listedType === "shadow" ? "table" : String(listedType);
      return { name: String(name), type, hasRowid: type === "table" && !without };
    });
}

/** The tables that are taken for those in which a virtual table keeps its data. */
export function shadowsOf(file: DatabaseFile, virtualTable: string): readonly string[] {
  return file
    .all("SELECT name FROM pragma_table_list WHERE schema = 'main' AND type = 'shadow' ORDER BY name")
    .map(([name]) => String(name))
    .filter((name) => findNamed([{ name: virtualTable }], name.slice(0, name.lastIndexOf("_"))))
    .filter((name) => !isOnlyNamedLikeShadow(file, name));
}

/** The columns of the tables that a full-text index makes only under some options, by the end of their names. */
const OPTIONAL_SHADOWS = new Map([
  ["content", /^(id(,[cl]\d+)+|docid(,c\d.*)?)$/s],
  ["docsize", /^(id,sz(,origin)?|docid,size)$/],
  ["stat", /^id,value$/],
]);

/** SQLite goes by the name alone, so beside a full-text index `notes` it takes a user's `notes_content` for the index's. */
function isOnlyNamedLikeShadow(file: DatabaseFile, name: string): boolean {
  const cut = name.lastIndexOf("_");
  const [owner, ending] = [name.slice(0, cut), name.slice(cut + 1).toLowerCase()];
  const ownColumns = OPTIONAL_SHADOWS.get(ending);
  if (!ownColumns) return false;
  const createOwner = file.value(
    "SELECT sql FROM sqlite_schema WHERE type = 'table' AND name = ? COLLATE NOCASE",
    owner,
  );
  const readsAnotherTable = /[(,]\s*content\s*=(?!\s*(''|"")\s*[,)])/i.test(String(createOwner));
  if (ending === "content" && readsAnotherTable) return true;
  return !ownColumns.test(file.all("SELECT name FROM pragma_table_xinfo(?) ORDER BY cid", name).join(","));
}

/** SQLite ignores the case of ASCII letters in a name, and of no others. */
export function findNamed<T extends { readonly name: string }>(items: readonly T[], name: string): T | undefined {
  const folded = (text: string): string => text.replace(/[A-Z]+/g, (letters) => letters.toLowerCase());
  return items.find((item) => item.name === name) ?? items.find((item) => folded(item.name) === folded(name));
}

export function readTable(file: DatabaseFile, listed: ListedTable): Table {
  const rows = file
    .all(`SELECT name, type, "notnull", dflt_value, hidden, pk FROM pragma_table_xinfo(?) ORDER BY cid`, listed.name)
    .filter((row) => row[4] !== HIDDEN);
  const columns = rows.map(([name, type, notNull, initial, hidden]): Column => {
    const declared = String(type).toUpperCase();
    return {
      name: String(name),
      sql: quoteName(String(name)),
      declared,
      affinity: affinityOf(declared),
      notNull: Boolean(notNull),
      default: initial === null ? null : String(initial),
      isGenerated: Boolean(hidden),
    };
  });
  const key = columns
    .map((column, at) => ({ column, position: Number(rows[at]![5]) }))
    .filter(({ position }) => position > 0)
    .sort((a, b) => a.position - b.position)
    .map(({ column }) => column);
  // Any key but the rowid has an index.
  const keyIsRowid =
    listed.hasRowid && !file.value("SELECT 1 FROM pragma_index_list(?) WHERE origin = 'pk'", listed.name);
  const rowid = ROWID_NAMES.find((name) => listed.hasRowid && !findNamed(columns, name));
  const order = rowid ? [rowid] : listed.hasRowid ? [] : key.map(({ sql }) => sql);
  return { ...listed, sql: quoteName(listed.name), columns, key, counter: keyIsRowid ? key[0] : undefined, order };
}

/** SQLite's rules, in its order. `ANY` is a strict table's column without a type. */
function affinityOf(declared: string): Affinity {
  if (declared.includes("INT")) return "integer";
  if (/CHAR|CLOB|TEXT/.test(declared)) return "text";
  if (/BLOB|^$|^ANY$/.test(declared)) return "blob";
  return /REAL|FLOA|DOUB/.test(declared) ? "real" : "numeric";
}

/** The largest id that the table has given out. `AUTOINCREMENT` remembers those of deleted rows, once it has had a row. */
export function lastId(file: DatabaseFile, table: Table, counter: Column): bigint {
  const remembers = file.value("SELECT 1 FROM sqlite_schema WHERE name = 'sqlite_sequence'");
  const ids = [
    file.value(`SELECT max(${counter.sql}) FROM ${table.sql}`),
    remembers && file.value("SELECT max(CAST(seq AS INTEGER)) FROM sqlite_sequence WHERE name = ?", table.name),
  ];
  return ids.reduce<bigint>((most, id) => (typeof id === "bigint" && id > most ? id : most), 0n);
}
