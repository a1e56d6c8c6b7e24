import { describe, expect, onTestFinished, test } from "vitest";
import { createMysqlDatabase, MYSQL_SERVERS } from "../../../../test/support/mysql.js";
import { skipsWithout } from "../../../../test/support/servers/programs.js";
import { chunkMaker } from "../../../records/index.js";
import { rowBatch, rowsOf } from "../../../records/rows/index.js";
import { openServer } from "../connect/index.js";
import { rawRowWriter } from "./write-rows.js";

const LIMITS = { chunkBytes: 2 ** 20, chunkRecords: 1000 };
const int = (bits, signed = true) => ({ kind: "int", bits, signed });
const float = (bits) => ({ kind: "float", bits });
const decimal = (precision, scale) => ({ kind: "decimal", digits: { precision, scale } });
const INTEGER_TYPES = [int(16), int(32), int(32, false), int(64), int(64, false), decimal(20, 0), { kind: "bool" }];
const TIME_TYPES = [{ kind: "timestamp" }, { kind: "date" }];
const DAYS = ["0001-01-01", "1726-03-17", "1726-03-18", "1999-12-31", "2000-02-29", "2273-10-16", "2273-10-17"];
const NO_DAYS = ["0000-00-00", "0000-01-01", "2020-00-15", "2021-02-30"];
const TIMES = [...DAYS, ...NO_DAYS].flatMap((day) => [day, `${day} 10:11:12`, `${day} 23:59:59.999999`]);
const DECIMALS = ["0", "0.01", "999.99", "1000", "99999999.99", "100000000", "-1.5", "1.2345"];
const DOUBLES = ["0", "-0", "-1.5", "0.1", "16777217", "1e14", "1e15", "-1.5e22", "-1.5e-7", "1e-15", "1e-16"];
const TEXTS = [0, 1, 3, 4, 5, 250, 251].flatMap((length) => ["", "é", "\0"].map((end) => "a".repeat(length) + end));

function integers(bits, isUnsigned) {
  const half = 2n ** BigInt(bits - 1);
  // The first byte of 251 is the mark of a null in text.
  const edges = isUnsigned ? [251n, half, 2n * half - 1n] : [-1n, -5n, -half];
  return [0n, 1n, 2n, half - 1n, ...edges].map(String);
}

/** A column's type on the server, its values, and the types that a lock may give it. */
const column = (declared, texts, types) => ({ declared, texts, types: [...types, { kind: "utf8" }] });
const COLUMNS = [
  ...Object.entries({ TINYINT: 8, SMALLINT: 16, MEDIUMINT: 24, INT: 32, BIGINT: 64 }).flatMap(([type, bits]) => [
    column(type, integers(bits, false), INTEGER_TYPES),
    column(`${type} UNSIGNED`, integers(bits, true), INTEGER_TYPES),
  ]),
  column("INT(5) ZEROFILL", ["0", "42", "123456"], [int(32)]),
  column("YEAR", ["0000", "1901", "2155"], [int(16)]),
  column("DOUBLE", [...DOUBLES, "1234567890123456.5", "1234567890123456", "5e-324"], [float(32), float(64)]),
  column("DATE", [...DAYS, ...NO_DAYS], TIME_TYPES),
  column("DATETIME(6)", [...TIMES, "2026-03-01 00:00:00.012"], TIME_TYPES),
  column("DATETIME", [...DAYS, ...NO_DAYS, "2026-03-01 10:11:12"], TIME_TYPES),
  column("TIMESTAMP(2) NULL", ["0000-00-00", "1970-01-01 00:00:01.5", "2038-01-19"], TIME_TYPES),
  column(
    "TIME(3)",
    ["0", "-838:59:59", "-00:00:00.5", "24:00:00", "100:01:02.003"],
    [{ kind: "native", name: "interval" }],
  ),
  column("DECIMAL(20,2)", DECIMALS, [decimal(5, 2), decimal(20, 2), decimal(20, 4)]),
  column("DECIMAL(20,4)", DECIMALS, [decimal(20, 2), decimal(20, 4)]),
  column("TEXT", [...TEXTS, "\0abcd", "éabcd"], [{ kind: "binary" }]),
];

describe.each(MYSQL_SERVERS)("$kind", ({ url }) => {
  const withServer = test.skipIf(skipsWithout(url));

  withServer("binary rows are staged as their text would be", async () => {
    const shop = await createMysqlDatabase(url);
    const server = openServer("shop", { url: shop.url });
    onTestFinished(() => {
      server.close();
      return shop.drop();
    });
    // After its values each column has a null, so that nulls fall in many patterns.
    const values = Array.from({ length: 40 }, (_, row) => [
      row,
      ...COLUMNS.map(({ texts }, at) => texts[(row + at) % (texts.length + 1)] ?? null),
    ]);
    await shop.run(
      `CREATE TABLE t (id INT PRIMARY KEY, ${COLUMNS.map(({ declared }, at) => `c${at} ${declared}`).join(", ")})`,
    );
    await shop.client.query("INSERT INTO t VALUES ?", [values]);
    const read = COLUMNS.flatMap(({ types }, at) => types.map((type) => ({ selected: `c${at}`, type })));
    const query = `SELECT ${read.map(({ selected }) => selected).join(", ")} FROM t ORDER BY id`;
    const fields = read.map(({ type }, at) => ({ name: `f${at}`, type, nullable: true }));
    const columns = fields.map(({ name }) => name);
    const input = { shape: "rows", table: "staged", columns, key: [], locked: { fields }, notesUnfit: true };
    const staged = (rows) => chunkMaker(input)(rowBatch(input, rows)).encode(0, values.length);

    const session = await server.connect();
    const cells = await session.cells(query);
    async function isSentInBinary(method) {
      const batches = [];
      for await (const batch of session[method](query, LIMITS)) batches.push(batch);
      const [raw] = batches;
      const texts = (rows) => rows.map((row) => row.map((cell) => cell?.toString()));
      expect(texts(raw.starts.map((_, row) => raw.cells(row)))).toEqual(texts(cells));
      const write = (from, to, out) => rawRowWriter(input)(raw, from, to, out);
      expect(staged({ ...rowsOf(cells), write })).toEqual(staged(rowsOf(cells)));
      return raw.columns[0].form === "integer";
    }
    for (const method of ["binaryBatches", "binaryBatches", "batches"])
      expect(await isSentInBinary(method)).toBe(method === "binaryBatches");
    expect(await session.query("SHOW SESSION STATUS LIKE 'Com_stmt_close'")).toEqual([["Com_stmt_close", "2"]]);

    // Other tests read as text meanwhile, which gives them the same rows.
    await shop.run("SET GLOBAL max_prepared_stmt_count = 0");
    onTestFinished(() => shop.run("SET GLOBAL max_prepared_stmt_count = DEFAULT"));
    expect(await isSentInBinary("binaryBatches")).toBe(false);
  });
});
