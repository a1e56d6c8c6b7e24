import { describe, expect, test } from "vitest";
import { postgresUrl } from "../support/postgres.js";
import { faults, MANIFEST, useWarehouse } from "./warehouse.js";

const STORED = "SELECT id, day, price FROM silver.thing ORDER BY id";

describe.skipIf(!postgresUrl)("stored tables", () => {
  const start = useWarehouse();
  async function built(options, setUp = "") {
    const project = await start(
      `CREATE TABLE raw (id int, day date, price numeric);
       INSERT INTO raw VALUES (1, '2025-01-01', 1), (2, '2025-01-02', 2), (3, '2025-02-01', 3), (4, NULL, 4), (NULL, '2025-03-01', 5); ${setUp}`,
      {
        model: `{spec_version: 1, entities: {thing: {grain: a thing, key: [id], fields: {id: {type: int}, day: {type: date}, price: {type: "decimal(4,1)"}}, ${options}}}}`,
        raw: "{mapping_version: 1, source: raw, target: thing, key: {id: {from: $.id}}, fields: {day: {from: $.day}, price: {from: $.price}}}",
      },
    );
    if (!setUp) expect(faults(await project.run())).toEqual([]);
    return project;
  }

  test.each([
    ["materialization: full", ["1|2025-01-01|1.0", "3|2025-01-20|30.0", "6|∅|60.0", "∅|2025-04-01|50.0"]],
    [
      "materialization: incremental_by_key",
      ["1|2025-01-01|1.0", "2|2025-01-02|2.0", "3|2025-01-20|30.0", "4|∅|4.0", "6|∅|60.0", "∅|2025-04-01|50.0"],
    ],
    ['partition_by: ["months(day)"]', ["1|2025-01-01|1.0", "3|2025-01-20|30.0", "6|∅|60.0", "∅|2025-04-01|50.0"]],
    [
      "partition_by: [day]",
      ["1|2025-01-01|1.0", "2|2025-01-02|2.0", "3|2025-01-20|30.0", "6|∅|60.0", "∅|2025-04-01|50.0"],
    ],
  ])("%s, null keys and partitions included", async (options, rows) => {
    const project = await built(options);
    project.edit("raw", "source: raw,", "source: raw, source_holds: whole_partitions,");
    await project.rows(
      "DELETE FROM raw; INSERT INTO raw VALUES (1, '2025-01-01', 1), (3, '2025-01-20', 30), (6, NULL, 60), (NULL, '2025-04-01', 50)",
    );
    expect(faults(await project.run())).toEqual([]);
    expect(await project.rows(STORED)).toEqual(rows);
  });

  test("a rebuild keeps the views on a table", async () => {
    const project = await built("");
    await project.rows(
      "CREATE VIEW cheap AS SELECT id FROM silver.thing WHERE price < 3; UPDATE raw SET price = price + 1",
    );
    await project.run();
    expect(await project.rows("TABLE cheap")).toEqual(["1"]);
    project.edit("model", "(4,1)", "(5,2)");
    const report = await project.run();
    expect(report.problems[0]).toMatchObject({
      message: expect.stringContaining("view cheap depends on"),
      help: expect.stringContaining("drop"),
    });
  });

  test("earlier rows follow a rename and a widening, and keep a column that is no longer written", async () => {
    const project = await built("materialization: incremental_by_key");
    await project.rows("DELETE FROM raw WHERE id IS DISTINCT FROM 2");
    project.edit(
      "model",
      'price: {type: "decimal(4,1)"',
      'note: {type: string}, cost: {renamed_from: price, type: "decimal(6,2)"',
    );
    project.edit("raw", "day: {from: $.day}, price:", "note: {from: $.day}, cost:");
    const report = await project.run();
    expect(report.notices).toEqual(["`silver.thing` keeps the column `day`, which the models no longer write"]);
    expect(faults(await project.run())).toEqual([]);
    expect(await project.rows("SELECT id, day, cost, note FROM silver.thing WHERE id < 3 ORDER BY 1")).toEqual([
      "1|2025-01-01|1.00|∅",
      "2|∅|2.00|2025-01-02",
    ]);
  });

  test.each([
    [
      "materialization: incremental_by_key",
      "(4,1)",
      "(4,0)",
      "`price` as numeric(4,1), which numeric(4,0) cannot hold",
    ],
    ["scd: type2", "type2", "type1", "holds history"],
    [
      "materialization: incremental_by_key",
      "materialization: incremental_by_key",
      "scd: type2",
      "no history to give them",
    ],
  ])("with %s, changing %s to %s is refused before any write", async (options, from, to, message) => {
    const project = await built(options);
    project.edit("model", from, to);
    await expect(project.run()).rejects.toMatchObject({ exit: 4, message: expect.stringContaining(message) });
  });

  test("a table that ferryc did not build is never replaced, and a prefix builds elsewhere", async () => {
    const project = await built("", "CREATE SCHEMA silver; CREATE TABLE silver.thing AS SELECT 'mine' AS owner");
    await expect(project.run()).rejects.toMatchObject({
      exit: 4,
      message: "`silver.thing` exists, and ferryc did not build it",
    });
    project.write({ "ferry/ferry.yaml": MANIFEST.replace("warehouse", "warehouse, prefix: trial") });
    await project.run();
    expect(await project.rows("TABLE silver.thing; SELECT count(*) FROM trial_silver.thing")).toEqual(["mine", "5"]);
  });

  test.each([
    ["ALTER TABLE raw ALTER id TYPE numeric", "has `id` as numeric, and not as int"],
    ["ALTER TABLE raw DROP day", "has no column `day`"],
    ["DROP TABLE raw", "`raw`, which does not exist"],
  ])("after %s, the source is refused", async (change, message) => {
    const project = await built("");
    await project.rows(change);
    await expect(project.run()).rejects.toMatchObject({ exit: 4, message: expect.stringContaining(message) });
  });

  test("names that are keywords, or that ferryc uses for its own work, are the user's", async () => {
    const fields = ["order", "_rank", "Été", 'a"b', "_order_given", "stored", "2024"];
    const quoted = fields.map((name) => JSON.stringify(name));
    const project = await start(
      "CREATE TABLE \"user\" AS SELECT '1' AS \"select\", 'L' AS _load_id, now() AS _ingested_at, 'r' AS _source_row_id",
      {
        model: `{spec_version: 1, entities: {table: {grain: a row, key: [order], scd: type2, quarantine: {retention: 1d},
        dedupe: {keep: latest_by, field: _rank, tie_break: [Été]}, fields: {${quoted.map((name) => `${name}: {type: int}`).join(", ")}}}}}`,
        user: `{mapping_version: 1, source: user, target: table, key: {order: {from: $.select}}, unmapped: [$._load_id, $._ingested_at, $._source_row_id],
        fields: {${quoted
          .slice(1)
          .map(
            (name) =>
              `${name}: {from: $.select, transform: [trim, to_int], quality: [{rule: unique, on_fail: quarantine}]}`,
          )
          .join(", ")}}}`,
      },
    );
    expect([...faults(await project.run()), ...faults(await project.replay())]).toEqual([]);
    expect(await project.rows('SELECT "order", _rank, "Été", "a""b", "2024", _quality_ok FROM silver."table"')).toEqual(
      ["1|1|1|1|1|t"],
    );
  });
});
