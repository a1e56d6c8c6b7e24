import { EXIT, FerryError } from "../../../common/index.js";
import { errorNumber, isTransient, quoteName, quoteText, type Session } from "../connect/index.js";
import { type Column, describeColumn } from "./columns.js";
import { type Constraints, NO_CONSTRAINTS, readConstraints } from "./constraints.js";

export interface ListedTable {
  readonly name: string;
  /** `BASE TABLE`, `VIEW`, or in MariaDB `SYSTEM VERSIONED` or `SEQUENCE`. */
  readonly type: string;
  readonly engine: string | null;
}

export interface Index {
  readonly name: string;
  readonly isUnique: boolean;
  /** Such as `BTREE` or `FULLTEXT`. */
  readonly method: string;
  /** A part that is an expression has no column. */
  readonly parts: readonly { readonly column?: Column; readonly isPrefix: boolean; readonly descending: boolean }[];
}

export interface Table extends ListedTable, Constraints {
  /** Its quoted name. */
  readonly sql: string;
  readonly columns: readonly Column[];
  readonly key: readonly Column[];
  /** The primary key's is among them, as `PRIMARY`. */
  readonly indexes: readonly Index[];
  /** The server's estimate, which may be far out. */
  readonly rows: number;
  /** The next value of its `AUTO_INCREMENT` column. */
  readonly counter?: bigint;
  readonly isMariadb: boolean;
  readonly isPartitioned: boolean;
  readonly hasComment: boolean;
}

/** The catalog of a connection's database. */
export class Catalog {
  readonly #connection: string;
  readonly #holdsUtf8: readonly unknown[];

  /** `holdsUtf8` is the connection's option of that name. */
  constructor(connection: string, holdsUtf8: unknown) {
    this.#connection = connection;
    this.#holdsUtf8 = Array.isArray(holdsUtf8) ? holdsUtf8 : [];
  }

  /** By name. */
  async list(session: Session): Promise<ListedTable[]> {
    const rows = await session.query(
      "SELECT table_name, table_type, engine FROM information_schema.tables WHERE table_schema = DATABASE()",
    );
    const tables = rows.map(([name, type, engine = null]) => ({ name: name!, type: type!, engine }));
    return tables.sort((a, b) => (a.name < b.name ? -1 : 1));
  }

  async table(session: Session, name: string): Promise<Table> {
    // The catalog may ignore case where the names of tables do not.
    const about = async (view: string, columns: string, order = "NULL") => {
      const rows = await session.query(`SELECT table_name, ${columns} FROM information_schema.${view}
        WHERE table_schema = DATABASE() AND table_name = ${quoteText(name)} ORDER BY ${order}`);
      return rows.filter(([table]) => table === name).map((row) => row.slice(1));
    };
    const [found] = await about(
      "tables",
      "table_type, engine, table_rows, auto_increment, create_options, table_comment",
    );
    if (!found) throw await this.#unknown(session, name);
    const [type, engine = null, rows, counter, options, comment] = found;
    const constraints = type === "VIEW" ? NO_CONSTRAINTS : await constraintsOf(session, name);

    const traits = `column_name, data_type, column_type, is_nullable, character_set_name, collation_name, column_default,
      extra, column_comment, privileges`;
    const columns = (await about("columns", traits, "ordinal_position")).map(
      ([
        column,
        dataType,
        columnType,
        nullable,
        charset = null,
        collation = null,
        initial = null,
        extra,
        note,
        rights,
      ]) =>
        describeColumn(name, {
          name: column!,
          dataType: constraints.jsonColumns.includes(column!) ? "json" : dataType!,
          columnType: columnType!,
          nullable: nullable === "YES",
          charset,
          collation,
          default: initial,
          extra: extra ?? "",
          hasComment: Boolean(note),
          readable: rights?.includes("select") ?? false,
          holdsUtf8: charset === "latin1" && this.#holdsUtf8.includes(`${name}.${column}`),
        }),
    );

    const indexes = new Map<string, Index>();
    const listed = "index_name, non_unique, index_type, column_name, sub_part, collation";
    for (const [index, mayRepeat, method, column, prefix, order] of await about("statistics", listed, "seq_in_index")) {
      // MariaDB adds this to the unique keys of a table that keeps its history.
      if (type === "SYSTEM VERSIONED" && column === "row_end" && !columns.some((each) => each.name === column))
        continue;
      const part = {
        column: columns.find((each) => each.name === column),
        isPrefix: prefix !== null,
        descending: order === "D",
      };
      const parts = [...(indexes.get(index!)?.parts ?? []), part];
      indexes.set(index!, { name: index!, isUnique: mayRepeat === "0", method: method!, parts });
    }
    const key = indexes.get("PRIMARY")?.parts.map(({ column }) => column) ?? [];
    return {
      name,
      type: type!,
      engine,
      ...constraints,
      sql: quoteName(name),
      columns,
      key: key.every((column) => column !== undefined) ? key : [],
      indexes: [...indexes.values()].sort((a, b) => (a.name < b.name ? -1 : 1)),
      rows: Number(rows ?? 0),
      counter: counter ? BigInt(counter) : undefined,
      isMariadb: session.isMariadb,
      isPartitioned: options?.includes("partitioned") ?? false,
      hasComment: Boolean(comment),
    };
  }

  /** Refuses an entry of `holds_utf8` that names no latin1 column, since a misspelt one would repair nothing. */
  async checkOptions(session: Session): Promise<void> {
    if (this.#holdsUtf8.length === 0) return;
    const rows = await session.query(`SELECT table_name, column_name FROM information_schema.columns
      WHERE table_schema = DATABASE() AND character_set_name = 'latin1'`);
    const candidates = rows.map((row) => row.join("."));
    const name = this.#holdsUtf8.map(String).find((each) => !candidates.includes(each));
    if (name === undefined) return;
    const message = `connections[${this.#connection}].holds_utf8: \`${name}\` is no latin1 column`;
    const help = "write each as `table.column`";
    throw new FerryError({ code: "F0406", exit: EXIT.refused, message, help, unknown: { name, candidates } });
  }

  async #unknown(session: Session, name: string): Promise<FerryError> {
    return new FerryError({
      code: "F0406",
      exit: EXIT.refused,
      message: `\`${this.#connection}\` has no table or view \`${name}\``,
      help: "check the database in its `url`, and that its user may select from that table",
      unknown: { name, candidates: (await this.list(session)).map((table) => table.name) },
    });
  }
}

async function constraintsOf(session: Session, table: string): Promise<Constraints> {
  const definition = await showCreateTable(session, table);
  return definition === undefined ? { ...NO_CONSTRAINTS, areHidden: true } : readConstraints(definition);
}

/** A role that may select only some of a table's columns is not shown its definition. */
export async function showCreateTable(session: Session, table: string): Promise<string | undefined> {
  try {
    return (await session.query(`SHOW CREATE TABLE ${quoteName(table)}`))[0]?.[1] ?? "";
  } catch (error) {
    if (errorNumber(error) === undefined || isTransient(error)) throw error;
    return undefined;
  }
}

export function columnsNamed(table: Table, names: readonly string[]): Column[] {
  return names.map((name) => {
    const column = table.columns.find((each) => each.name === name);
    if (!column) throw new Error(`column \`${name}\` is gone`);
    return column;
  });
}
