import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { createDatabase, postgresUrl } from "../../../../test/support/postgres.js";
import { findByKey } from "../../../../test/support/documents.js";
import { copyIn } from "../../../postgres/copy-in.js";
import { quoteName, quoteRelation } from "../../../postgres/quote.js";
import { chunkMaker } from "../../../records/chunk.js";
import { openPostgresSource } from "./source.js";

describe.skipIf(!postgresUrl)("a Postgres source", () => {
  let app;
  let source;
  beforeAll(async () => {
    app = await createDatabase();
    source = openPostgresSource("app", { url: app.url });
  });
  afterAll(async () => {
    await source.close();
    await app.drop();
  });

  /** An input whose step's name is its SQL. A column is a name, or a name and the type that it is staged as. */
  async function inputOf(entity, staged?) {
    const locked = await source.discover(entity);
    const columns = (staged ?? locked.fields.map((field) => field.name)).map((column) => [column].flat());
    const list = columns.map(([name, type]) => `source.${quoteName(name)}${type ? `::${type}` : ""}`);
    const extract = { name: `SELECT ${list.join(", ")} FROM ${quoteRelation(locked.relation)} AS source;\n` };
    const { key, relation } = locked;
    const names = columns.map(([name]) => name);
    return {
      connection: "app",
      entity,
      shape: "rows",
      table: "staged",
      columns: names,
      key,
      relation,
      locked,
      extract,
    };
  }
  const options = (more = {}) => ({
    chunkBytes: 1 << 20,
    chunkRecords: 3,
    signal: new AbortController().signal,
    sqlOf: (step) => step.name,
    ...more,
  });
  async function chunksOf(input, selection, more?) {
    const [chunks, chunkOf] = [[], chunkMaker(input)];
    if (selection.copies) return [chunkOf(await source.format.restore(input, selection.copies, options(more)))];
    for await (const batch of source.read(input, selection, options(more))) chunks.push(chunkOf(batch));
    return chunks;
  }
  /** The rows as Postgres prints them once they are staged, in the order read. `{copies}` restores those. */
  async function read(input, selection = { kind: "all" }, more?) {
    const shape = input.extract.name.replace(";", "");
    await app.rows(
      `DROP TABLE IF EXISTS staged; CREATE TEMP TABLE staged AS SELECT 0 AS _record, * FROM (${shape}) x LIMIT 0`,
    );
    for (const chunk of await chunksOf(input, selection, more)) {
      await copyIn(app.client, "COPY staged FROM STDIN (FORMAT binary)", chunk.encode(0, chunk.size)[0].data);
    }
    return (await app.rows("TABLE staged")).map((row) => row.replace(/^\d+\|/, ""));
  }
  async function readInRanges(input, rows, selectionOf = (range) => ({ kind: "range", range })) {
    const { ranges } = await source.partition(input, rows, {});
    const parts = [];
    for (const range of JSON.parse(JSON.stringify(ranges))) parts.push(await read(input, selectionOf(range)));
    return parts;
  }
  async function describeAll(input) {
    const chunks = await chunksOf(input, { kind: "all" });
    return (await Promise.all(chunks.map((chunk) => chunk.describe([...Array(chunk.size).keys()])))).flat();
  }

  test("discovers each kind of type", async () => {
    await app.rows(`CREATE TYPE mood AS ENUM ('low', 'high'); CREATE TYPE pair AS (a int, b text);
      CREATE DOMAIN code AS varchar(5); CREATE DOMAIN short_code AS code; CREATE DOMAIN codes AS code[];
      CREATE TABLE typed (id bigint PRIMARY KEY, price numeric(8,2) NOT NULL, hundreds numeric(3,-2), code short_code,
        codes codes, mood mood, moods mood[], pair pair, span interval, doc json, docs jsonb[], at timestamptz(3), class regclass)`);
    const mood = { kind: "enum", name: "mood", labels: ["low", "high"] };
    const { fields, key } = await source.discover("typed");
    expect(key).toEqual(["id"]);
    expect(fields.map(({ name, type, nullable, declared }) => [name, type, nullable, declared])).toEqual([
      ["id", { kind: "int", bits: 64, signed: true }, false, undefined],
      ["price", { kind: "decimal", digits: { precision: 8, scale: 2 } }, false, undefined],
      ["hundreds", { kind: "decimal" }, true, "numeric(3,-2)"],
      ["code", { kind: "utf8" }, true, "character varying(5)"],
      ["codes", { kind: "list", element: { kind: "utf8" } }, true, "character varying(5)[]"],
      ["mood", mood, true, undefined],
      ["moods", { kind: "list", element: mood }, true, undefined],
      ["pair", { kind: "utf8" }, true, undefined],
      ["span", { kind: "native", name: "interval" }, true, "interval"],
      ["doc", { kind: "json" }, true, "json"],
      ["docs", { kind: "list", element: { kind: "json" } }, true, "jsonb[]"],
      ["at", { kind: "timestamp", zone: "UTC" }, true, "timestamp(3) with time zone"],
      ["class", { kind: "utf8" }, true, undefined],
    ]);
  });

  test("finds a relation by its exact name, in any schema", async () => {
    await app.rows(
      `CREATE SCHEMA "Old"; CREATE TABLE "Old".bins (); CREATE TABLE "Stock Items" (); CREATE TABLE "log.2031" ()`,
    );
    const relationOf = async (entity) => (await source.discover(entity)).relation;
    expect(await relationOf("public.Stock Items")).toEqual({ name: "Stock Items" });
    expect(await relationOf("log.2031")).toEqual({ name: "log.2031" });
    expect(await relationOf("Old.bins")).toEqual({ schema: "Old", name: "bins" });
    await expect(relationOf("bins")).rejects.toMatchObject({ exit: 4, help: "did you mean `Old.bins`?" });
    await expect(relationOf("stock items")).rejects.toMatchObject({
      unknown: { candidates: expect.arrayContaining(["Stock Items"]) },
    });
  });

  test.each([
    ["bigint", "(1), (9007199254740993), (9007199254740994), (9007199254740995), (9e18)"],
    [
      "timestamptz",
      "('2031-03-04 05:06:07.000001'), ('2031-03-04 05:06:07.000002'), ('2031-03-04 05:06:07.000003'), ('infinity'), ('0044-03-15 BC')",
    ],
    ["float8", "(0.3), (0.30000000000000004), (0.3000000000000001), ('NaN'), ('-Infinity')"],
    [`text COLLATE "und-x-icu"`, `('a'), ('B'), ('_c'), ('k''9'), ('k\\10')`],
    ["bytea", "('\\x00'), ('\\x00ff'), ('\\x27'), ('\\x5c'), ('\\xff')"],
  ])("ranges of a %s key hold each row once", async (type, values) => {
    await app.rows(
      `DROP TABLE IF EXISTS keyed; CREATE TABLE keyed (id ${type} PRIMARY KEY); INSERT INTO keyed VALUES ${values}`,
    );
    const all = await app.rows("SELECT id FROM keyed ORDER BY id");
    expect(await readInRanges(await inputOf("keyed"), 2)).toEqual([all.slice(0, 2), all.slice(2, 4), all.slice(4)]);
  });

  test("a key with an extension's own order is one range, and its rows are still found by key", async () => {
    await app.rows(`CREATE SCHEMA extensions; CREATE EXTENSION ltree SCHEMA extensions;
      CREATE TABLE paths (id extensions.ltree PRIMARY KEY, n int); INSERT INTO paths VALUES ('a.b', 1), ('B', 2), ('a', 3)`);
    const input = await inputOf("paths", [["id", "text"]]);
    expect(await readInRanges(input, 1)).toEqual([["B", "a", "a.b"]]);
    expect((await describeAll(input))[0]).toEqual({ sourceId: '["B"]', record: '{"n": 2, "id": "B"}' });
  });

  test("a large table is cut by a sample into ranges of about the size asked", async () => {
    await app.rows(`CREATE TABLE large (a int, b int, pad text, PRIMARY KEY (a, b)) WITH (fillfactor = 10);
      INSERT INTO large SELECT n / 7, n % 7, repeat('x', 30) FROM generate_series(1, 40000) n`);
    const input = await inputOf("large");
    const { ranges, estimatedRecords } = await source.partition(input, 10_000, {});
    expect(Math.abs(estimatedRecords - 40_000)).toBeLessThan(10_000);
    await app.rows("CREATE TABLE large_copy (LIKE large INCLUDING ALL)");
    for (const range of ranges) {
      const data = source.copyOut(input, input.extract, range, options());
      expect(await copyIn(app.client, "COPY large_copy FROM STDIN (FORMAT binary)", data)).toBeLessThan(20_000);
    }
    expect(await app.rows("SELECT count(*) FROM large NATURAL JOIN large_copy")).toEqual(["40000"]);
  });

  test("a joined range follows the driver's collation and type", async () => {
    await app.rows(`CREATE TABLE heads (id varchar(9) COLLATE "und-x-icu", n bigint, PRIMARY KEY (id, n));
      CREATE TABLE lines (head text COLLATE "C", n smallint, label text);
      INSERT INTO heads VALUES ('a', 1), ('B', 2), ('c', 9e18), ('D', 4);
      INSERT INTO lines VALUES ('a', 1, '1'), ('B', 2, '2'), ('D', 4, '4'), (NULL, NULL, NULL)`);
    const [driver, lines] = [await inputOf("heads"), await inputOf("lines", ["head"])];
    const { ranges } = await source.partition(driver, 2, {});
    const joined = (range, fields) => read(lines, { kind: "joined", driver, range, fields });
    expect(await joined(ranges[0], ["head", "n"])).toEqual(["a", "B"]);
    expect(await joined(ranges[1], ["head", "n"])).toEqual(["D"]);
    expect(await joined(ranges[1], ["head", "label"])).toEqual(["a", "B", "D", "∅"]);
  });

  test("an inheriting table's rows are read too, and its repeated key vouches for nothing", async () => {
    await app.rows(`CREATE TABLE elder (id int PRIMARY KEY, note text, extra int); CREATE TABLE heir () INHERITS (elder);
      INSERT INTO elder VALUES (1, 'a', 10), (2, 'b', 20); INSERT INTO heir VALUES (2, 'c', 30), (3, 'd', 40)`);
    const input = await inputOf("elder", ["id", "note"]);
    expect(input.locked.includes).toEqual(["heir"]);
    const alone = { ...input, only: true };
    expect([await source.count(input, options()), await source.count(alone, options())]).toEqual([4, 2]);
    expect((await source.inspect(alone)).distinctKeys).toBe(true);
    expect((await source.inspect(input)).distinctKeys).toBe(false);
    expect((await readInRanges(input, 2)).flat().sort((a, b) => a.localeCompare(b))).toEqual([
      "1|a",
      "2|b",
      "2|c",
      "3|d",
    ]);
    const letters = await describeAll(input);
    expect(letters.map(({ record }) => JSON.parse(record).extra).sort((a, b) => a - b)).toEqual([10, 20, 30, 40]);
    expect(await read(input, { copies: letters })).toEqual(await read(input));
    const found = await findByKey(source, input, letters, options());
    expect(found.map(({ id, isShared }) => [id, isShared])).toEqual([
      [1, undefined],
      [2, true],
      [2, true],
      [3, undefined],
    ]);
  });

  test("a chunk ends at either bound, and any part of it can be encoded", async () => {
    await app.rows(
      "CREATE TABLE wide (id int PRIMARY KEY, t text); INSERT INTO wide SELECT n, repeat('x', 300000) FROM generate_series(1, 5) n",
    );
    const chunks = await chunksOf(await inputOf("wide"), { kind: "all" }, { chunkBytes: 500_000 });
    expect(chunks.map((chunk) => chunk.size)).toEqual([2, 2, 1]);
    await app.rows("CREATE TABLE part (_record int, id int, t text)");
    await copyIn(app.client, "COPY part FROM STDIN (FORMAT binary)", chunks[1].encode(1, 2)[0].data);
    expect(await app.rows("SELECT _record, id, length(t) FROM part")).toEqual(["1|4|300000"]);
  });

  test("a keyless row comes back from its dead letter unchanged", async () => {
    await app.rows(`CREATE TABLE odd (f float8, n numeric, j json, b jsonb, a int[], t text[], s interval, at timestamp, y bytea, c char(3));
      INSERT INTO odd VALUES
        ('-0', 1.10, '{"a":1, "a":"\\u0000"}', 'null', '[0:1]={5,6}', '{"NULL",NULL}', '-1 day -2 hours', 'infinity', '\\x00ff', 'a'),
        ('NaN', 'NaN', 'null', '{"$text": 1}', '{{1,2},{3,NULL}}', '{}', NULL, '0044-03-15 01:02:03.000004 BC', '', ''),
        (5e-324, 1e60, NULL, '"text"', '{7}', NULL, NULL, NULL, NULL, NULL),
        (NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL)`);
    const input = await inputOf("odd");
    const records = await describeAll(input);
    expect(records[2].sourceId).toBeNull();
    expect(JSON.parse(records[2].record)).toMatchObject({ a: [7], b: "text", j: null });
    expect(await read(input, { copies: records })).toEqual(await app.rows("TABLE odd"));
  });

  test("a key gives its row as it is now, and a copy gives it as it was", async () => {
    await app.rows(`CREATE TABLE fixed (id int, day date, n int, PRIMARY KEY (id, day));
      INSERT INTO fixed VALUES (1, '2031-03-04', 0), (2, '2031-03-04', 0)`);
    const input = await inputOf("fixed");
    const records = (await describeAll(input)).reverse();
    expect(records[0].sourceId).toBe('[2, "2031-03-04"]');
    await app.rows("UPDATE fixed SET n = 5; DELETE FROM fixed WHERE id = 1");
    expect(await read(input, { kind: "keys", keys: records.map(({ sourceId }) => sourceId) })).toEqual([
      "2|2031-03-04|5",
    ]);
    expect(await read(input, { copies: records })).toEqual(["2|2031-03-04|0", "1|2031-03-04|0"]);
  });

  test("readers of a snapshot miss later writes, and losing it is a passing fault", async () => {
    await app.rows("CREATE TABLE busy (id int PRIMARY KEY); INSERT INTO busy VALUES (1)");
    const [input, snapshot] = [await inputOf("busy"), await source.snapshot()];
    await app.rows("INSERT INTO busy VALUES (2)");
    expect(await read(input, { kind: "all" }, { snapshot: snapshot.id })).toEqual(["1"]);
    await app.rows(`SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity
      WHERE datname = current_database() AND state = 'idle in transaction'`);
    const error = await read(input, { kind: "all" }, { snapshot: snapshot.id }).catch((caught) => caught);
    expect([source.isTransient(error), snapshot.alive()]).toEqual([true, false]);
    await snapshot.release();
  });

  test.each([
    ["ALTER TABLE altered ALTER n TYPE bigint", true],
    ["TRUNCATE altered; INSERT INTO altered VALUES (1, 1)", true],
    ["DROP TABLE altered; CREATE TABLE altered AS SELECT 1 AS id, 1 AS n", true],
    ["CREATE INDEX ON altered (n); REINDEX TABLE altered; ALTER TABLE altered ADD more int", false],
  ])("a snapshot's rows are never silently lost to %s", async (change, hidesRows) => {
    await app.rows(
      "DROP TABLE IF EXISTS altered; CREATE TABLE altered (id int PRIMARY KEY, n int); INSERT INTO altered VALUES (1, 1)",
    );
    const [input, snapshot] = [await inputOf("altered", ["id"]), await source.snapshot()];
    await app.rows(change);
    const reading = read(input, { kind: "all" }, { snapshot: snapshot.id }).finally(() => snapshot.release());
    if (hidesRows) await expect(reading).rejects.toThrow("altered was truncated, rewritten or replaced");
    else expect(await reading).toEqual(["1"]);
  });

  test("a read that fails or is cut off part-way throws, and leaves no connection", async () => {
    await app.rows(`CREATE VIEW failing AS SELECT 1 / (50000 - n) AS x FROM generate_series(1, 60000) n;
      CREATE VIEW endless AS SELECT generate_series(1, 1000000000) AS n`);
    const failure = await chunksOf(await inputOf("failing"), { kind: "all" }, { chunkRecords: 9999 }).catch((e) => e);
    expect([failure.message, source.isTransient(failure)]).toEqual([
      "cannot read `app.failing`: division by zero",
      false,
    ]);

    const readers = "FROM pg_stat_activity WHERE datname = current_database() AND query LIKE 'COPY (%'";
    const endless = await inputOf("endless");
    const controller = new AbortController();
    const interrupted = async (interrupt) => {
      let first = true;
      for await (const _ of source.read(
        endless,
        { kind: "all" },
        options({ chunkRecords: 9999, signal: controller.signal }),
      )) {
        if (first) await interrupt();
        first = false;
      }
    };
    const cut = await interrupted(() => app.rows(`SELECT pg_terminate_backend(pid) ${readers}`)).catch((e) => e);
    expect(source.isTransient(cut)).toBe(true);
    await expect(interrupted(() => controller.abort(new Error("stopped")))).rejects.toThrow("stopped");
    await expect.poll(() => app.rows(`SELECT count(*) ${readers}`), { timeout: 20_000 }).toEqual(["0"]);
  });

  test.each([
    ["DROP COLUMN n", "column `n` is gone"],
    ["ALTER n TYPE bigint", "column `n` is now bigint"],
    ["ALTER n TYPE smallint", undefined],
    ["ALTER price TYPE numeric(9,3)", "column `price` is now numeric(9,3)"],
    ["ALTER at TYPE timestamp", "column `at` is now timestamp without time zone"],
    ["ALTER code TYPE varchar(2)", undefined],
    ["ALTER code TYPE varchar(4)", "column `code` is now character varying(4)"],
    ["ALTER code TYPE text", "column `code` is now text"],
    ["ALTER codes TYPE char(4)[]", "column `codes` is now character(4)[]"],
    ["DROP CONSTRAINT drifting_pkey", "its key was [id] and is now []"],
    ["ADD COLUMN more int", "column `more` was added"],
    ["DROP COLUMN unread", undefined],
  ])("drift after %s", async (change, message) => {
    await app.rows(`DROP TABLE IF EXISTS drifting;
      CREATE TABLE drifting (id int PRIMARY KEY, n int, price numeric(8,2), at timestamp(0), unread int,
        code varchar(3), codes char(3)[])`);
    const input = { ...(await inputOf("drifting", ["id", "n", "price", "at", "code", "codes"])), everyColumn: true };
    await app.rows(`ALTER TABLE drifting ${change}`);
    if (message) await expect(source.inspect(input)).rejects.toThrow(message);
    else expect((await source.inspect(input)).distinctKeys).toBe(true);
  });

  test("gives the last value of an owned, a shared and a restarted sequence", async () => {
    await app.rows(`CREATE SEQUENCE tickets; SELECT setval('tickets', 70);
      CREATE TABLE counted ("Own" serial, shared int DEFAULT nextval('tickets'), fresh serial, plain int,
        later int GENERATED ALWAYS AS IDENTITY (START 500)); SELECT setval('"counted_Own_seq"', 9)`);
    const input = await inputOf("counted");
    const sequences = await Promise.all(input.columns.map((column) => source.sequence(input, column)));
    expect(sequences.map((sequence) => sequence?.lastValue)).toEqual(["9", "70", undefined, undefined, "499"]);
  });

  test("keeps one idle connection at most, since a limit on the source's connections counts them", async () => {
    const other = await createDatabase();
    const reader = openPostgresSource("other", { url: other.url });
    onTestFinished(() => reader.close().then(() => other.drop()));
    for (const database of [app, other]) await database.rows("CREATE TABLE twice AS SELECT 1 AS id");
    const input = await inputOf("twice");
    const readAll = async () => {
      for await (const batch of reader.read(input, { kind: "all" }, options())) expect(batch.size).toBe(1);
    };
    await Promise.all([readAll(), readAll()]);
    const [count] = await other.rows(`SELECT count(*) FROM pg_stat_activity
      WHERE datname = current_database() AND backend_type = 'client backend' AND pid <> pg_backend_pid()`);
    expect(Number(count)).toBeLessThanOrEqual(1);
  });
});
