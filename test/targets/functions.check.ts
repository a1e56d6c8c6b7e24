import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { DIALECTS, postgres } from "../../compiler/core/dialects/index.js";
import { DECIMAL, decimal, INT64 } from "../../compiler/core/types/index.js";
import { modelSql, plainResult, runModelExamples } from "../support/model-examples.js";
import { postgresUrl } from "../support/postgres.js";
import { openDuckDb, openPostgres, startTrino } from "./engines.js";

const COLUMNS = {
  a: { type: INT64, sql: "a" },
  b: { type: INT64, sql: "b" },
  p: { type: decimal(18, 4), sql: "p" },
  u: { type: DECIMAL, sql: "u" },
};
const WHOLE = ["1", "-2", "3", "7", "0", "9999", "10000", "10001", "123456789", "-10000000000", null];
const FRACTIONS = ["0.0003", "1.5", "-19.99", "0", "33333.3333", "0.9999", null];
const ROWS = WHOLE.flatMap((a) => WHOLE.map((b) => [a, b])).map((pair, nth) => [
  ...pair,
  FRACTIONS[nth % FRACTIONS.length],
  FRACTIONS[(nth * 3 + 1) % FRACTIONS.length],
]);
// Only a quotient below 0.0001 has more than 20 places, so those that are multiplied again are kept above it.
const QUOTIENTS = [
  "round(a / b, 20)",
  "round(p / b, 20)",
  "round(a / p, 20)",
  "round(u / p, 20)",
  "round(a / 7 / 3, 20)",
  "a / 3 * 1000000",
  "floor(a / 3 * 3) + ceil(b / 7 * 7)",
  "trunc(a / 7 * p, 20)",
  "trunc((a / 3) * (p / 3), 20)",
  "u * p * u",
  "(a * 100000000 + 1) / 3",
];

async function createOperands(engine, unbounded) {
  const types = ["bigint", "bigint", "numeric(18,4)", unbounded];
  const rows = ROWS.map((row, nth) => `(${nth}, ${row.map((text, at) => engine.value(text, types[at])).join(", ")})`);
  await engine.query("CREATE SCHEMA IF NOT EXISTS public");
  await engine.query(
    `CREATE TABLE public.operands AS SELECT * FROM (VALUES ${rows.join(", ")}) AS given (nth, a, b, p, u)`,
  );
}

const ENGINES = [
  ["duckdb", async () => ({ open: openDuckDb })],
  ["trino", startTrino],
];

describe.skipIf(!postgresUrl).each(ENGINES)("a model's expressions on %s", (name, start) => {
  const dialect = DIALECTS.find((each) => each.name === name);
  let server, engine, reference;
  beforeAll(async () => {
    server = await start();
    [engine, reference] = await Promise.all([server.open(), openPostgres()]);
    await Promise.all([createOperands(engine, "numeric(38,12)"), createOperands(reference, "numeric")]);
  });
  afterAll(async () => {
    await Promise.all([engine?.close(), reference?.close()]);
    await server?.stop?.();
  });

  test("give the function table's examples their results", async () => {
    const { expected, results, untried } = await runModelExamples(dialect, engine.query);
    expect(results).toEqual(expected);
    expect(untried).toEqual([]);
  });

  test.each(QUOTIENTS)("give %s the digits that Postgres gives it", async (text) => {
    const on = async (own, ownDialect) => {
      const rows = await own.query(`SELECT ${modelSql(text, ownDialect, COLUMNS)} FROM public.operands ORDER BY nth`);
      return rows.map(([value], nth) => `${ROWS[nth].join(" ")}: ${plainResult(value)}`);
    };
    expect(await on(engine, dialect)).toEqual(await on(reference, postgres));
  });
});
