import { randomBytes } from "node:crypto";
import pg from "pg";
import { onTestFinished } from "vitest";
import { quoteName, quoteRelation } from "../../runtime/postgres/quote.js";
import { openPostgresSource } from "../../runtime/sources/postgres/read/source.js";

export const never = new AbortController().signal;
export const readOptions = { chunkBytes: 1 << 20, chunkRecords: 50_000, signal: never, sqlOf: (step) => step.name };

const asText = { getTypeParser: () => (text) => text };

/** A session that gives each row as Postgres prints it, with `|` between columns. It ends with the test. */
export async function sessionOn(url) {
  const client = new pg.Client({ connectionString: url, options: "-c TimeZone=UTC" }).on("error", () => {});
  await client.connect();
  onTestFinished(() => client.end());
  return async (text) => {
    const results = [await client.query({ text, rowMode: "array", types: asText })].flat();
    return results.flatMap((result) => result.rows.map((row) => row.join("|")));
  };
}

async function administer(server, statement) {
  const client = new pg.Client(`${server}/postgres`);
  await client.connect();
  await client.query(statement).finally(() => client.end());
}

/** A database for one test, made by `schema`, and the means to follow it. A step's name is its SQL. */
export async function followable(server, schema, options = "") {
  const name = `ferryc_test_${randomBytes(6).toString("hex")}`;
  await administer(server, `CREATE DATABASE ${name} ${options}`);
  const url = `${server}/${name}`;
  const notes = [];
  const [sources, logs, streams] = [[], [], []];
  const open = (user = "postgres") => {
    const connection = { url: url.replace("postgres@", `${user}@`) };
    return sources[sources.push(openPostgresSource("app", connection, (note) => notes.push(note))) - 1];
  };
  const source = open();
  onTestFinished(async () => {
    for (const stream of streams) await stream.return();
    for (const log of logs) await log.remove();
    for (const each of sources) await each.close();
    await administer(server, `DROP DATABASE ${name} WITH (FORCE)`);
  });
  const sql = await sessionOn(url);
  await sql(schema);

  /** `staged` gives the columns that are read, each with the type that it is staged as, if that is another. */
  async function inputOf(entity, staged?: Record<string, string>) {
    const locked = await source.discover(entity);
    const columns = staged ?? Object.fromEntries(locked.fields.map((field) => [field.name, ""]));
    const list = Object.entries(columns).map(([column, type]) => `source.${quoteName(column)}${type && `::${type}`}`);
    const { key, relation } = locked;
    const extract = { name: `SELECT ${list.join(", ")} FROM ${quoteRelation(relation)} AS source;\n` };
    const layout = { shape: "rows", table: "staged", columns: Object.keys(columns), everyColumn: false };
    return { connection: "app", entity, key, relation, locked, extract, ...layout };
  }

  async function logOf(entities, { sink = "0".repeat(16), user }: { sink?: string; user?: string } = {}) {
    const inputs = [];
    for (const entity of entities) inputs.push(typeof entity === "string" ? await inputOf(entity) : entity);
    const tables = inputs.map(({ entity, relation }) => {
      return { entity, add: { name: `ALTER PUBLICATION ${name} ADD TABLE ${quoteRelation(relation)};` } };
    });
    const publication = { connection: "app", name, create: { name: `CREATE PUBLICATION ${name};` }, tables };
    const scope = { sink, inputs, publication, sqlOf: readOptions.sqlOf };
    logs.push(source.changeLog(scope));
    return user ? open(user).changeLog(scope) : logs.at(-1);
  }

  /** `drain` gives the keys up to a new barrier, by entity and sorted. `*` stands for all of an entity that was emptied. */
  function reading(log, from, signal = never) {
    const stream = log.read(from, signal)[Symbol.asyncIterator]();
    streams.push(stream);
    const reader = {
      position: from,
      parts: [],
      close: () => stream.return(),
      async next() {
        const { value: part } = await stream.next();
        reader.parts.push(part);
        reader.position = part.position ?? reader.position;
        return part;
      },
      async drain() {
        const barrier = await log.barrier();
        const found: Record<string, string[]> = {};
        while (!log.hasReached(reader.position, barrier)) {
          const { keys, emptied } = await reader.next();
          for (const [entity, some] of [...keys, ...[...emptied].map((each) => [each, ["*"]])]) {
            found[entity] = [...new Set<string>([...(found[entity] ?? []), ...some])].sort();
          }
        }
        return found;
      },
    };
    return reader;
  }

  async function follow(...entities) {
    const log = await logOf(entities);
    await log.check();
    return Object.assign(reading(log, await log.start(never)), { log });
  }

  /** The keys of the records that these keys select, sorted. */
  async function readChanged(input, keys) {
    const found: string[] = [];
    for await (const batch of source.read(input, { kind: "changed", keys }, readOptions)) {
      found.push(...(await batch.changeKeys([...Array(batch.size).keys()])));
    }
    return found.sort();
  }

  const slots = () => sql(`SELECT slot_name FROM pg_replication_slots WHERE database = '${name}' ORDER BY 1`);
  const slot = `${name}_${"0".repeat(16)}`;
  return { name, url, slot, source, open, notes, sql, slots, inputOf, logOf, reading, follow, readChanged };
}
