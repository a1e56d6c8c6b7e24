// Postgres prints each value, and its column's type says how to tally it. All tables are read at one moment.
import pg from "pg";
import { EXIT, FerryError } from "../common/index.js";
import type { DataType, SourceIndex } from "../plan/index.js";
import { classifyError, errorMessage, sqlState, transaction, withClient } from "../postgres/index.js";
import type { ConnectionOptions } from "../sources/index.js";
import {
  type CatalogRelation,
  entitySchema,
  indexFunctionsStatement,
  meaningsOf,
  readRelation,
} from "../sources/postgres/catalog/index.js";
import { openServer } from "../sources/postgres/connect/index.js";
import { addPrinted } from "./add-printed.js";
import type { ProfiledSource, Scan } from "./profile-sources.js";
import type { ScannedEntity } from "./scanned-entity.js";
import { FOREIGN_KEYS, INDEXES, RELATIONS } from "./table-queries.js";
import { fieldName, Tally } from "./tally.js";

interface Named {
  readonly schema: string;
  readonly name: string;
}

/** The name that a flow would give a table. */
type NameOf = (table: Named) => string;

export async function scanTables(source: ProfiledSource, options: ConnectionOptions, scan: Scan): Promise<void> {
  const server = openServer(source.connection, options);
  const work = (client: pg.Client) =>
    transaction(client, server.schema, () => scanAll(client, server.schema, source, scan), {
      readOnly: true,
      snapshot: true,
    });
  try {
    await withClient(server, work);
  } catch (cause) {
    if (cause instanceof FerryError || (!sqlState(cause) && classifyError(cause) !== "transient")) throw cause;
    const message = `cannot read \`${source.connection}\`: ${errorMessage(cause)}`;
    throw new FerryError({ code: "F0501", exit: EXIT.cannotConnect, message, help: "try again" }, { cause });
  } finally {
    await server.close();
  }
}

async function scanAll(client: pg.Client, ownSchema: string, source: ProfiledSource, scan: Scan): Promise<void> {
  const { prefix = "", entities = [], everySchema = false } = source;
  const nameOf: NameOf = ({ schema, name }) =>
    prefix + (schema === ownSchema && !name.includes(".") ? name : `${schema}.${name}`);
  const { rows } = await client.query<Named & { kind: string }>(RELATIONS, [ownSchema, everySchema]);
  const tables = new Map(
    rows.filter(({ kind }) => kind === "table").map((table): [string, Named] => [nameOf(table), table]),
  );
  for (const entity of entities) {
    const relation = await readRelation(client, meaningsOf(entity, ownSchema));
    if (relation) tables.set(nameOf(relation), relation);
    else scan.skipped.push({ kind: "table", name: prefix + entity, reason: "it does not exist" });
  }
  for (const row of rows) if (!tables.has(nameOf(row))) scan.skipped.push({ kind: row.kind, name: nameOf(row) });

  const forIndexes = await indexFunctionsStatement(client);
  for (const [name, table] of tables) {
    scan.signal?.throwIfAborted();
    scan.onEntity?.(name);
    await client.query("SAVEPOINT entity");
    try {
      const relation = await readRelation(client, [table]);
      if (!relation) continue;
      if (forIndexes) await client.query(forIndexes);
      const scanned = await scanTable(client, relation, nameOf, scan);
      scan.scanned.push({
        name,
        ownName: name.slice(prefix.length),
        schema: entitySchema(relation, ownSchema),
        ...scanned,
      });
    } catch (error) {
      // Such as a table that this role may not read, or whose rows a policy would hide.
      if (!/^(22|42|55|0A)/.test(sqlState(error) ?? "")) throw error;
      const reason = errorMessage(error);
      scan.skipped.push({ kind: "table", name, reason });
      scan.failures.push(
        new FerryError({ code: "F0403", exit: EXIT.refused, message: `cannot read \`${name}\`: ${reason}` }),
      );
    } finally {
      // This frees its locks, of which a server has room for only so many.
      await client.query("ROLLBACK TO entity; RELEASE entity").catch(() => {}); // a lost connection fails the next query
    }
  }
}

async function scanTable(
  client: pg.Client,
  relation: CatalogRelation,
  nameOf: NameOf,
  { log, sample, signal }: Scan,
): Promise<Omit<ScannedEntity, "name" | "ownName" | "schema">> {
  const context = { log, enums: new Map(), fields: 0, hasMoreFields: false };
  const root = new Tally(context);
  const columns = relation.columns.map(({ field, sql }) => ({
    tally: root.addField(field.name),
    sql: printedSql(field.type, sql),
    add: addPrinted(field.type),
  }));
  const limit = sample === undefined ? "" : ` LIMIT ${sample + 1}`;
  let sampled = false;
  await eachRow(
    client,
    `SELECT ${columns.map(({ sql }) => sql).join(", ")} FROM ${relation.rows} AS source${limit}`,
    (row) => {
      signal?.throwIfAborted();
      sampled = root.objects === sample;
      if (sampled) return;
      root.objects += 1;
      for (let index = 0; index < columns.length; index += 1) {
        const [{ tally, add }, text] = [columns[index]!, row[index]];
        if (typeof text === "string") add(tally, text);
        else tally.addNull();
      }
    },
  );

  const keys = await client.query<Named & { column: string; key: string; validated: boolean }>(FOREIGN_KEYS, [
    relation.oid,
  ]);
  const indexes = await client.query<IndexRow>(INDEXES, [relation.oid]);
  // A table's constraints say nothing of the rows of tables that inherit from it.
  const isWhole = relation.children.length === 0;
  return {
    shape: "rows",
    isPostgres: true,
    records: root.objects,
    sampled,
    unreadable: 0,
    root,
    hasMoreFields: context.hasMoreFields,
    indexes: indexes.rows.map((row) => ({ index: indexOf(row, isWhole) })),
    foreignKeys: keys.rows.map((row) => ({
      field: root.field(row.column)!,
      entity: nameOf(row),
      key: fieldName([row.key]),
      validated: row.validated && isWhole,
    })),
  };
}

interface IndexRow {
  readonly name: string;
  readonly is_btree: boolean;
  readonly is_unique: boolean;
  readonly predicate: string | null;
  readonly keys: readonly { readonly written: string; readonly column: string | null; readonly descending: boolean }[];
}

function indexOf({ name, is_btree, is_unique, predicate, keys }: IndexRow, isWhole: boolean): SourceIndex {
  return {
    name,
    kind: is_btree ? "plain" : "other",
    keys: keys.map(({ column, ...key }) => (column === null ? key : { ...key, field: fieldName([column]) })),
    unique: is_unique,
    sparse: false,
    caseBlind: false,
    ...(predicate !== null && { partial: { $sql: predicate } }),
    ...(is_unique && isWhole && { duplicates: 0 }),
  };
}

/** Hands over rows as they arrive, as text, and keeps none. */
function eachRow(client: pg.Client, text: string, take: (row: readonly (string | null)[]) => void): Promise<void> {
  const config = { text, rowMode: "array", types: { getTypeParser: () => (printed: string) => printed } };
  return new Promise((resolve, reject) => {
    const query = client.query(new pg.Query(config as pg.QueryConfig));
    query.on("error", reject).on("end", () => resolve());
    query.on("row", (row) => {
      try {
        take(row as (string | null)[]);
      } catch (error) {
        reject(error as Error);
        client.connection.stream.destroy();
      }
    });
  });
}

/** What to select for a column, so that `addPrinted` can tally it. */
function printedSql({ kind }: DataType, sql: string): string {
  if (kind === "date" || kind === "timestamp") return `extract(epoch FROM ${sql})::text || ' ' || ${sql}::text`;
  if (kind === "binary") return `octet_length(${sql})`;
  return kind === "json" || kind === "list" || kind === "struct" ? `to_json(${sql})` : sql;
}
