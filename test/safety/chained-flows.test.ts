import { describe, expect, test } from "vitest";
import { createMigration } from "../flows/migration.js";
import { postgresUrl } from "../support/postgres.js";

const app =
  "CREATE TABLE tolls (id int PRIMARY KEY, code varchar(3), fee numeric(4,1)); INSERT INTO tolls VALUES (1, 'ab ', 2.5)";
const flows = (columns) => `
  - {name: land, from: app.tolls, sink: warehouse, mode: upsert, to: {landed: {key: [id], columns: "*"}}}
  - {name: copy, from: warehouse.landed, sink: warehouse, to: {tolls: {key: [id], columns: ${columns}}}}`;

describe.skipIf(!postgresUrl)("a flow that reads another's table", () => {
  test("rejects what an existing, wider table holds beyond the declared length or scale", async () => {
    const migration = await createMigration({ app, flows: flows('"*"') });
    await migration.rows(`CREATE TABLE landed (id int PRIMARY KEY, code text, fee numeric);
      INSERT INTO landed VALUES (2, 'abc  ', 1), (3, 'a', 1.25), (4, 'a', 1.50)`);
    await migration.run();
    expect(await migration.rows("TABLE tolls ORDER BY id")).toEqual(["1|ab |2.5", "4|a|1.5"]);
    expect(await migration.rejected()).toEqual(["[2]", "[3]"]);
  });

  test("stops where that table has a finer type, and a value that uses it", async () => {
    const migration = await createMigration({
      app: "CREATE TABLE tolls (id int PRIMARY KEY, axles int, kg real, day date); INSERT INTO tolls VALUES (1, 2, 0.1, '2026-03-01')",
      flows: flows('"*"'),
    });
    await migration.rows(`CREATE TABLE landed (id bigint PRIMARY KEY, axles numeric, kg float8, day timestamp);
      INSERT INTO landed VALUES (2, 2.5, 0.1, '2026-03-02 08:00')`);
    expect(await migration.run("run", 6)).toContain("`landed.axles` is numeric, and holds a value that would change");
    await migration.rows("UPDATE landed SET axles = 3.0 WHERE id = 2");
    expect(await migration.run("resume", 6)).toContain("`landed.kg`");
    await migration.rows("UPDATE landed SET kg = 0.5 WHERE id = 2");
    expect(await migration.run("resume", 6)).toContain("`landed.day`");
    await migration.rows("UPDATE landed SET day = day::date");
    await migration.run("resume");
    expect(await migration.rows("SELECT id, axles, kg, day::text FROM tolls ORDER BY id")).toEqual([
      "1|2|0.1|2026-03-01",
      "2|3|0.5|2026-03-02",
    ]);
  });

  test("is not told to discover a column that the other flow lacks", async () => {
    const migration = await createMigration({ app, flows: flows("{id: id, vehicle: vehicle}") });
    const output = await migration.run("compile", 4);
    expect(output).toContain("another flow writes this table, so add the column there");
    expect(output).not.toContain("ferryc discover");
  });
});
