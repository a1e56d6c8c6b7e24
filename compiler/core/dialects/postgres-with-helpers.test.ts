import { expect, onTestFinished, test } from "vitest";
import { createDatabase, postgresUrl } from "../../../test/support/postgres.js";
import { helpersIn, literal, oneLine } from "../../sql/index.js";
import { helperFunctions } from "../fragments/index.js";
import { BOOL, DECIMAL, decimal, INT64 } from "../types/index.js";
import { postgres, postgresWithHelpers } from "./index.js";

const TEXTS = [
  ["", "x", "7", " +007 ", "-1.5", ".5", "5.", "1e2", "1e1000", "0x1F", "NaN", "99.994", "99.995", "-99.995"],
  ["0.994", "0.995", "9223372036854775807", "9223372036854775808", "-9223372036854775808", "0".repeat(1001)],
  ["TRUE", " off ", "of", "2024-02-29", "2025-02-29", "2025-04-31", "0000-01-01", "2025-13-01", "2025-03-01Z"],
  ["", "Z", ":59.1234567", ":60", "+02", "-0330", "+15:59", "+16"].map((ending) => `2025-03-31T23:30${ending}`),
].flat();
const READINGS = [
  ...[INT64, BOOL, DECIMAL, decimal(4, 2), decimal(2, 2)].map((type) => (dialect) => dialect.parseScalar("t", type)),
  ...["refused", "required", "allowed"].map((offset) => (dialect) => dialect.parseIso("t", offset)),
];

test.skipIf(!postgresUrl)("the helpers read text as an export's own SQL does, inlined and in parallel", async () => {
  const database = await createDatabase();
  onTestFinished(() => database.drop());
  const { client } = database;
  const called = READINGS.flatMap((reading) => helpersIn(reading(postgresWithHelpers)));
  for (const { definition } of helperFunctions(called)) await client.query(definition);
  await client.query(`CREATE TABLE texts AS SELECT unnest(ARRAY[NULL, ${TEXTS.map(literal).join()}]) AS t;
    SET TimeZone = 'Pacific/Auckland'; SET min_parallel_table_scan_size = 0; SET max_parallel_workers_per_gather = 1;
    SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0`);
  const query = (dialect) =>
    `SELECT t, ${READINGS.map((reading) => `(${oneLine(reading(dialect))})::text`).join()} FROM texts`;
  const rowsBy = async (dialect) => (await database.rows(query(dialect))).sort();

  expect(await rowsBy(postgresWithHelpers)).toEqual(await rowsBy(postgres));
  const plan = (await database.rows(`EXPLAIN VERBOSE ${query(postgresWithHelpers)}`)).join("\n");
  expect(plan).toContain("Parallel Seq Scan");
  expect(plan).not.toContain("pg_temp");
});
