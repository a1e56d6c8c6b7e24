import type {
  ForeignKeyAction,
  LeftBehind,
  ProposedConversion,
  Survey,
  SurveyedForeignKey,
  SurveyedTable,
} from "../../plan/index.js";
import type { SurveyOptions } from "../../records/index.js";
import { defaultOf } from "./column-default.js";
import { schemaOf, typeColumn } from "./column-types.js";
import { type Counts, countValues } from "./count-values.js";
import { readClauses, type TableClauses } from "./create-table.js";
import type { DatabaseFile } from "./database-file.js";
import { isRefusedStatement } from "./errors.js";
import { type Column, findNamed, listTables, readTable, shadowsOf, type Table } from "./tables.js";

/** Postgres refuses an index entry of more than about 2,700 bytes. */
const LONGEST_INDEXED = 2000;
const ACTIONS: Readonly<Record<string, ForeignKeyAction>> = {
  CASCADE: "cascade",
  "SET NULL": "set_null",
  "SET DEFAULT": "set_default",
  RESTRICT: "restrict",
};

type Leave = (kind: string, part: string | undefined, reason?: string) => void;

/** The file's tables as flows can copy them, and all that those would leave behind. */
export function surveyFile(file: DatabaseFile, { sample, onEntity }: SurveyOptions): Survey {
  const [leftBehind, remarks]: [LeftBehind[], LeftBehind[]] = [[], []];
  const counted = new Map<Table, readonly Counts[]>();
  for (const listed of listTables(file)) {
    const { name, type } = listed;
    if (type !== "table") {
      const shadows = shadowsOf(file, name).join(", ");
      const reason = `its rows are copied only by a flow of your own${shadows && `; these tables are taken for its storage, and are not copied: ${shadows}`}`;
      leftBehind.push(type === "view" ? { kind: "view", name } : { kind: "virtual table", name, reason });
      continue;
    }
    onEntity?.(name);
    try {
      const table = readTable(file, listed);
      counted.set(table, countValues(file, table, sample));
    } catch (error) {
      if (!isRefusedStatement(error)) throw error;
      leftBehind.push({ kind: "table", name, reason: error.message });
    }
  }

  const readable = [...counted.keys()];
  const tables = [...counted].map(([table, counts]): SurveyedTable => {
    const { name } = table;
    const leave: Leave = (kind, part, reason) =>
      leftBehind.push({ kind, name: part ? `${name}.${part}` : name, reason });
    const schema = schemaOf(table, counts);
    const conversions: ProposedConversion[] = [];
    const defaults = table.columns.flatMap((column, at) => {
      const { type, conversion, remark } = typeColumn(table, column, counts[at]!);
      const nullable = schema.fields[at]!.nullable ? undefined : false;
      if (conversion) conversions.push({ ...conversion, column: column.name, nullable });
      if (remark) remarks.push({ kind: "column", name: `${name}.${column.name}`, reason: remark });
      if (column.isGenerated)
        leave("generated column", column.name, "its values are copied, and its expression is not");
      const value = column === table.counter ? "none" : defaultOf(column.default, conversion?.gives ?? type);
      if (value === undefined) leave("default", column.name, column.default ?? undefined);
      return value === undefined || value === "none" ? [] : [{ column: column.name, value }];
    });
    const clauses = readClauses(
      String(file.value("SELECT sql FROM sqlite_schema WHERE type = 'table' AND name = ?", name)),
    );
    for (const check of clauses.checks) leave("check", undefined, check);
    for (const collation of clauses.collations)
      leave("collation of", undefined, `Postgres compares text exactly, and not by ${collation}`);
    if (clauses.resolvesConflicts) leave("ON CONFLICT of", undefined, "in Postgres, each INSERT says that");
    return {
      name,
      entity: name,
      schema: { fields: schema.fields, key: schema.key, relation: schema.relation },
      references: [],
      foreignKeys: foreignKeysOf(file, table, readable, clauses, sample === undefined),
      ...indexesOf(file, table, leave, sample),
      identities: table.counter ? [table.counter.name] : [],
      defaults,
      conversions,
    };
  });

  for (const [name] of file.all("SELECT name FROM sqlite_schema WHERE type = 'trigger' ORDER BY name")) {
    leftBehind.push({ kind: "trigger", name: String(name) });
  }
  // Applications keep the number of their last migration in the first.
  for (const name of ["user_version", "application_id"]) {
    const value = file.value(`PRAGMA ${name}`);
    if (value) leftBehind.push({ kind: "pragma", name, reason: `it is ${String(value)}` });
  }
  return { schema: "", tables, leftBehind, remarks };
}

function foreignKeysOf(
  file: DatabaseFile,
  table: Table,
  tables: readonly Table[],
  { deferred }: TableClauses,
  countsOrphans: boolean,
): SurveyedForeignKey[] {
  const rows = file.all(
    `SELECT id, "table", "from", "to", on_delete, on_update FROM pragma_foreign_key_list(?) ORDER BY id DESC, seq`,
    table.name,
  );
  return [...new Set(rows.map(([id]) => id))].map((id) => {
    const parts = rows.filter((row) => row[0] === id);
    const [, written, , , onDelete, onUpdate] = parts[0]!;
    const parent = findNamed(tables, String(written));
    const own = parts.map(([, , from]) => findNamed(table.columns, String(from))!);
    // A key that names no columns refers to the primary key.
    const far = parts.map(([, , , to], at) =>
      to === null ? parent?.key[at] : findNamed(parent?.columns ?? [], String(to)),
    );
    const found = far.filter((column) => column !== undefined);
    const columns = own.map(({ name }) => name);
    return {
      name: columns.join("_"),
      columns,
      table: parent?.name ?? String(written),
      toColumns: far.map((column, at) => column?.name ?? String(parts[at]![3] ?? "the primary key")),
      onDelete: ACTIONS[String(onDelete)],
      onUpdate: ACTIONS[String(onUpdate)],
      isDeferred: deferred[Number(id)],
      orphans:
        countsOrphans && parent && found.length === own.length
          ? countOrphans(file, table, own, parent, found)
          : undefined,
    };
  });
}

/** SQLite checks a foreign key only for a connection that asks it to, and then by the parent's collation. */
function countOrphans(
  file: DatabaseFile,
  table: Table,
  own: readonly Column[],
  parent: Table,
  far: readonly Column[],
): number {
  const equal = own.map(({ sql }, at) => `parent.${far[at]!.sql} = child.${sql} COLLATE BINARY`);
  const present = own.map(({ sql }) => `child.${sql} IS NOT NULL`);
  return Number(
    file.value(`SELECT count(*) FROM ${table.sql} AS child LEFT JOIN ${parent.sql} AS parent ON ${equal.join(" AND ")}
      WHERE ${present.join(" AND ")} AND parent.${far[0]!.sql} IS NULL`),
  );
}

function indexesOf(
  file: DatabaseFile,
  table: Table,
  leave: Leave,
  sample = -1,
): Pick<SurveyedTable, "indexes" | "unique"> {
  const [indexes, unique] = [new Map<string, string[]>(), new Map<string, string[]>()];
  const listed = file.all(
    `SELECT name, "unique", partial FROM pragma_index_list(?) WHERE origin <> 'pk' ORDER BY name`,
    table.name,
  );
  for (const [index = null, isUnique, isPartial] of listed) {
    const [kind, name] = [isUnique ? "unique index" : "index", String(index)];
    const parts = file.all(`SELECT name, "desc", coll FROM pragma_index_xinfo(?) WHERE key ORDER BY seqno`, index);
    const columns = parts.flatMap(([part]) => table.columns.find((column) => column.name === part) ?? []);
    if (isPartial) leave(kind, name, "it has a WHERE");
    else if (columns.length < parts.length) leave(kind, name, "it is on an expression");
    else if (hasLongEntry(file, table, columns, sample))
      leave(kind, name, "a value is too long for an index in Postgres");
    else {
      const names = [...new Set(columns.map((column) => column.name))];
      (isUnique ? unique : indexes).set(JSON.stringify(names), names);
      if (parts.some((part) => String(part[2]).toUpperCase() !== "BINARY")) {
        leave(`collation of ${kind}`, name, `it now compares ${names.join(", ")} exactly`);
      }
      if (new Set(parts.map(([, descending]) => descending)).size > 1)
        leave("order of index", name, "it is copied ascending");
    }
  }
  const key = JSON.stringify(table.key.map(({ name }) => name));
  for (const columns of [key, ...unique.keys()]) indexes.delete(columns);
  unique.delete(key);
  return { indexes: [...indexes.values()], unique: [...unique.values()] };
}

function hasLongEntry(file: DatabaseFile, table: Table, columns: readonly Column[], limit: number): boolean {
  const bytes = columns.map(({ sql }) => `ifnull(octet_length(${sql}), 0)`).join(" + ");
  const lengths = `SELECT ${bytes} AS bytes FROM ${table.sql} NOT INDEXED LIMIT ${limit}`;
  return file.value(`SELECT 1 FROM (${lengths}) WHERE bytes > ${LONGEST_INDEXED} LIMIT 1`) !== null;
}
