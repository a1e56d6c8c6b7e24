import { describe, expect, test } from "vitest";
import { INGESTED, INGESTION_COLUMNS, useWarehouse } from "../models/warehouse.js";
import { postgresUrl } from "../support/postgres.js";

const STORED = "SELECT id, kg FROM silver.crate ORDER BY id";
const DEDUPE = "dedupe: {keep: latest_by, field: rev, tie_break: [_load_id]}";
const INCREMENTAL = ["materialization: incremental_by_key", "partition_by: [day]"];

describe.skipIf(!postgresUrl)("incremental tables", () => {
  const start = useWarehouse();
  /** `deliver` replaces bronze with rows of `(key, day, kg, revision)`, and gives what the run said. */
  async function crates(entity, gold = "", rollup = gold) {
    const project = await start(
      `CREATE TABLE raw (id text, day int, kg int, rev int, sent date, ${INGESTION_COLUMNS})`,
      {
        model: `{spec_version: 1, entities: {crate: {grain: a crate, key: [id], quarantine: {retention: 1h},
        fields: {id: {type: int}, day: {type: int}, kg: {type: int}, rev: {type: int}, sent: {type: date}}, ${entity}}}}`,
        raw: `{mapping_version: 1, source: raw, target: crate, key: {id: {from: $.id}}, ${INGESTED},
        fields: {day: {from: $.day}, rev: {from: $.rev}, sent: {from: $.sent},
          kg: {from: $.kg, quality: [{rule: range, max: 50, on_fail: quarantine}]}}}`,
        metrics: "{metrics_version: 1, metrics: {weight: {grain: crate, additivity: additive, agg: sum, expr: kg}}}",
        marts: `{marts_version: 1, marts: {crates: {grain: crate, base: crate, flatten: [{date: sent, role: sent}], measures: [weight], ${gold}}},
        rollups: {daily: {of: crates, keep: [day], measures: [weight], ${rollup}}}}`,
      },
    );
    async function deliver(rows) {
      await project.rows(`DELETE FROM raw; INSERT INTO raw VALUES ${rows}`);
      const run = await project.ferryc("run");
      expect(run.exit, run.output).toBe(0);
      return run.output;
    }
    return { ...project, deliver };
  }

  test.each(INCREMENTAL)("a mart and a rollup with %s keep what has left their entity", async (gold) => {
    const project = await crates("materialization: full", gold);
    await project.deliver("(1, 1, 1), (2, 2, 2)");
    await project.deliver("(2, 2, 3), (3, 3, 4)");
    expect(await project.rows("SELECT id, kg FROM gold.mart_crates ORDER BY id")).toEqual(["1|1", "2|3", "3|4"]);
    expect(await project.rows("SELECT day, weight FROM gold.mart_daily ORDER BY 1")).toEqual(["1|1", "2|3", "3|4"]);
  });

  test.each([
    ["materialization: full", INCREMENTAL[0]],
    ["materialization: full", INCREMENTAL[1]],
    [INCREMENTAL[0], INCREMENTAL[1]],
  ])("over a mart with %s, a rollup with %s counts a moved row once, and keeps history", async (mart, rollup) => {
    const project = await crates("materialization: full", mart, rollup);
    const daily = () => project.rows("SELECT day, weight FROM gold.mart_daily ORDER BY 1");
    await project.deliver("(1, 1, 1), (2, 2, 2), (3, 3, 4), (4, 3, 8), (5, 5, 16), (6, NULL, 32)");
    // Crates 1 and 3 age out, 2, 4 and 6 move, and 5 is quarantined, on a night when the mart gains a column.
    project.edit("model", "kg: {", "label: {type: string}, kg: {");
    project.edit("raw", "day: {", "label: {from: $.id}, day: {");
    await project.deliver("(2, 7, 2), (4, 7, 8), (5, 5, 64), (6, 8, 32)");
    expect(await daily()).toEqual(["1|1", "3|4", "7|10", "8|32"]);
    project.edit("raw", "max: 50", "max: 90");
    expect(await project.ferryc("replay")).toMatchObject({ exit: 0 });
    expect(await daily()).toEqual(["1|1", "3|4", "5|64", "7|10", "8|32"]);
    // Nights later, crate 1 comes back in another group, and crate 4 comes back to be quarantined.
    await project.deliver("(9, 9, 0)");
    await project.deliver("(1, 2, 1), (4, 7, 99)");
    expect(await daily()).toEqual(["2|1", "3|4", "5|64", "7|2", "8|32", "9|0"]);
  });

  test.each([
    ["crate", INCREMENTAL[1], "materialization: full", "materialization: full"],
    ["mart_crates", "materialization: full", INCREMENTAL[1], "materialization: full"],
    ["mart_daily", "materialization: full", "materialization: full", INCREMENTAL[0]],
  ])(
    "a row that moves or comes late into a kept partition of %s does not replace it",
    async (table, entity, mart, rollup) => {
      const project = await crates(entity, mart, rollup);
      const daily = () => project.rows("SELECT day, weight FROM gold.mart_daily ORDER BY 1");
      await project.deliver("(1, 1, 1), (2, 1, 2), (3, 2, 4), (4, 2, 8)");
      await project.rows("DELETE FROM raw WHERE day = 1; UPDATE raw SET day = 1 WHERE id = '3'");
      expect(await project.ferryc("run")).toMatchObject({
        exit: 7,
        output: expect.stringMatching(`${table}_strays: 1 violation.*\\s+id = 3`),
      });
      await project.rows("UPDATE raw SET id = '5' WHERE id = '3'");
      expect(await project.ferryc("run")).toMatchObject({
        exit: 7,
        output: expect.stringMatching(`${table}_strays: 1 violation.*\\s+id = 5`),
      });
      expect(await daily()).toEqual(["1|3", "2|12"]);
      await project.deliver("(1, 1, 1), (3, 1, 4), (4, 2, 8)");
      expect(await daily()).toEqual(["1|5", "2|8"]);
      project.edit("raw", "source: raw,", "source: raw, source_holds: whole_partitions,");
      await project.deliver("(6, 1, 16)");
      expect(await daily()).toEqual(["1|16", "2|8"]);
    },
  );

  test("a late copy of an earlier revision lets no stray replace its partition", async () => {
    const project = await crates(`${INCREMENTAL[1]}, ${DEDUPE}`);
    await project.deliver("(1, 1, 1, 5), (2, 1, 2, 5)");
    await project.rows("DELETE FROM raw; INSERT INTO raw VALUES (1, 3, 8, 4), (9, 1, 4, 1)");
    expect(await project.ferryc("run")).toMatchObject({ exit: 7, output: expect.stringContaining("crate_strays") });
    expect(await project.rows(STORED)).toEqual(["1|1", "2|2"]);
    await project.deliver("(1, 3, 8, 4), (2, 1, 3, 6), (9, 1, 4, 1)");
    expect(await project.rows(STORED)).toEqual(["1|1", "2|3", "9|4"]);
  });

  test.each([
    [
      "the entity",
      INCREMENTAL[1],
      "materialization: full",
      ["model", "partition_by", `${INCREMENTAL[0]}, partition_by`],
    ],
    ["the rollup's mart", "materialization: full", INCREMENTAL[0], ["marts", "materialization: full", INCREMENTAL[0]]],
  ])(
    "new keys add to a kept day once %s is kept by key, as the audit advises",
    async (keeper, entity, rollup, edit) => {
      const project = await crates(entity, "materialization: full", rollup);
      await project.deliver("(1, 1, 1)");
      await project.rows("UPDATE raw SET id = '2', kg = 2");
      const advice = `To add them, give ${keeper} \`${INCREMENTAL[0]}\``;
      expect(await project.ferryc("run")).toMatchObject({ exit: 7, output: expect.stringContaining(advice) });
      project.edit(...edit);
      await project.deliver("(2, 1, 2)");
      expect(await project.rows("SELECT day, weight FROM gold.mart_daily")).toEqual(["1|3"]);
    },
  );

  test.each([
    [INCREMENTAL[1], "materialization: full"],
    ["materialization: full", INCREMENTAL[0]],
    ["materialization: full", INCREMENTAL[1]],
  ])("a late replay adds to the history of a mart with %s and a rollup with %s", async (mart, rollup) => {
    const project = await crates("materialization: full", mart, rollup);
    const daily = () => project.rows("SELECT day, weight FROM gold.mart_daily ORDER BY 1");
    await project.deliver("(1, 1, 1), (2, 1, 64)");
    await project.deliver("(3, 2, 2)");
    project.edit("raw", "max: 50", "max: 90");
    expect(await project.ferryc("replay")).toMatchObject({ exit: 0 });
    expect(await daily()).toEqual(["1|65", "2|2"]);
    await project.deliver("(4, 3, 4)");
    expect(await daily()).toEqual(["1|65", "2|2", "3|4"]);
  });

  test("a mart and its rollup lose the rows that a partition of their entity has lost", async () => {
    const project = await crates(INCREMENTAL[1], INCREMENTAL[0]);
    await project.deliver("(1, 1, 1), (2, 2, 2), (3, 2, 4)");
    await project.deliver("(2, 2, 2)");
    expect(await project.rows("SELECT day, weight FROM gold.mart_daily ORDER BY 1")).toEqual(["1|1", "2|2"]);
  });

  test("a source that holds every row takes its deleted rows, and their rejects, with it", async () => {
    const project = await crates(INCREMENTAL[1], INCREMENTAL[0]);
    project.edit("raw", "source: raw,", "source: raw, source_holds: all_rows,");
    await project.deliver("(1, 1, 1), (2, 2, 2), (3, 3, 64)");
    // An export's next build supersedes the reject too.
    await project.rows("DELETE FROM raw WHERE id = '3'");
    expect(await project.ferryc("compile --target sqlmesh --out mesh")).toMatchObject({ exit: 0 });
    const [, rewritten] = project.read("mesh/models/silver/crate__reject.sql").split(/^\);$/m);
    const rejects = rewritten.replaceAll("@execution_ts", "'2024-01-02'");
    expect(await project.rows(`SELECT failed_rules FROM (${rejects}) AS rejects`)).toEqual([
      "{(superseded),kg_range_max}",
    ]);
    await project.deliver("(2, 2, 2)");
    project.edit("raw", "max: 50", "max: 90");
    expect(await project.replay()).toMatchObject({ exit: 0 });
    expect(await project.rows(STORED)).toEqual(["2|2"]);
    expect(await project.rows("SELECT day, weight FROM gold.mart_daily")).toEqual(["2|2"]);
  });

  test("an entity that merges both kinds of source loses only the rows of the one that holds every row", async () => {
    const mapping = (source, holds) =>
      `{mapping_version: 1, source: ${source}, source_holds: ${holds}, target: crate, key: {id: {from: $.id}}}`;
    const project = await start("CREATE TABLE stock AS SELECT 1 AS id; CREATE TABLE arrivals AS SELECT 2 AS id", {
      model: `{spec_version: 1, entities: {crate: {grain: a crate, key: [id], fields: {id: {type: int}}, ${INCREMENTAL[0]}}}}`,
      stock: mapping("stock", "all_rows"),
      arrivals: mapping("arrivals", "latest_rows"),
    });
    await project.run();
    await project.rows("UPDATE stock SET id = 3; UPDATE arrivals SET id = 4");
    await project.run();
    expect(await project.rows("SELECT id FROM silver.crate ORDER BY 1")).toEqual(["2", "3", "4"]);
  });

  test.each([
    ["silver.crate", INCREMENTAL[0], "", ""],
    ["silver.crate", "scd: type2", "reading: current", ""],
    ["gold.mart_crates", "", INCREMENTAL[0], ""],
    ["gold.mart_daily", "", "", INCREMENTAL[0]],
  ])("%s keeps no row that an upsert has deleted (%s)", async (table, entity, mart, rollup) => {
    const project = await start(
      `CREATE TABLE vans (id int PRIMARY KEY, day date, crates int[]); INSERT INTO vans VALUES (1, '2025-01-01', '{1,2}'), (2, '2025-01-02', '{4}')`,
      {
        model: `{spec_version: 1, entities: {crate: {grain: a crate, key: [kg], fields: {kg: {type: int}, day: {type: date}}, ${entity}}}}`,
        raw: "{mapping_version: 1, source: cargo, target: crate, key: {kg: {from: $.kg}}, fields: {day: {from: $.day}}}",
        metrics: "{metrics_version: 1, metrics: {weight: {grain: crate, additivity: additive, agg: sum, expr: kg}}}",
        marts: `{marts_version: 1, marts: {crates: {grain: crate, base: crate, flatten: [{date: day, role: sent}], measures: [weight], ${mart}}},
        rollups: {daily: {of: crates, keep: [day], measures: [weight], ${rollup}}}}`,
      },
    );
    project.write({
      "ferry/flows/vans.yaml": `flows: [{name: vans, from: warehouse.vans, sink: warehouse, mode: upsert, to: {
        trips: {key: [id], columns: {id: id}},
        cargo: {parent: trips, unnest: crates, key: [van, kg], columns: {van: $parent.id, kg: $item, day: $record.day}}}}]`,
    });
    const weight = () => project.rows("SELECT sum(weight) FROM gold.mart_daily");
    const succeed = async () => {
      const run = await project.ferryc("run");
      expect(run.exit, run.output).toBe(0);
    };
    await succeed();
    await project.rows("DELETE FROM vans WHERE id = 1; UPDATE vans SET crates = '{}'");
    expect(await project.ferryc("run")).toMatchObject({
      exit: 7,
      output: expect.stringContaining(`${table.split(".")[1]}_departed: 1 violation`),
    });
    project.edit("raw", "source: cargo,", "source: cargo, source_holds: all_rows,");
    if (!entity.includes("type2")) await project.rows(`TRUNCATE ${table}`);
    await succeed();
    expect(await weight()).toEqual(["3"]);
  });

  test("a mart of a merged entity says how to get past a row that `drop_row` may have deleted", async () => {
    const mapping = (source) => `{mapping_version: 1, source: ${source}, target: crate, key: {id: {from: $.id}}}`;
    const project = await start(
      "CREATE TABLE vans (id int PRIMARY KEY, depot int); INSERT INTO vans VALUES (1, 1), (2, 1); CREATE TABLE arrivals AS SELECT 3 AS id",
      {
        model: "{spec_version: 1, entities: {crate: {grain: a crate, key: [id], fields: {id: {type: int}}}}}",
        trips: mapping("trips"),
        arrivals: mapping("arrivals"),
        marts: `{marts_version: 1, marts: {crates: {grain: crate, base: crate, ${INCREMENTAL[0]}}}}`,
      },
    );
    const flow = (name, columns) =>
      `{name: ${name}, from: warehouse.vans, sink: warehouse, mode: upsert, to: {${name}: {key: [id], columns: {id: id, ${columns}}}}}`;
    const depot = "depot: {expr: depot, references: depots, on_missing: drop_row}";
    project.write({ "ferry/flows/vans.yaml": `flows: [${flow("depots", "")}, ${flow("trips", depot)}]` });
    expect(await project.ferryc("run")).toMatchObject({ exit: 0 });
    await project.rows("UPDATE vans SET depot = 9 WHERE id = 2");
    expect(await project.ferryc("run")).toMatchObject({
      exit: 7,
      output: expect.stringMatching(/mart_crates_departed: 1 violation.*leave arrivals.*`all_rows` in every mapping/),
    });
    for (const name of ["trips", "arrivals"]) project.edit(name, "target:", "source_holds: all_rows, target:");
    await project.rows("TRUNCATE gold.mart_crates");
    expect(await project.ferryc("run")).toMatchObject({ exit: 0 });
    expect(await project.rows("SELECT id FROM gold.mart_crates ORDER BY 1")).toEqual(["1", "3"]);
  });

  test("a rollup keeps its history when its mart starts to keep rows, and refuses finer groups", async () => {
    const project = await crates("materialization: full", "materialization: full", INCREMENTAL[0]);
    await project.deliver("(1, 1, 1)");
    await project.deliver("(2, 2, 2)");
    project.edit("marts", "materialization: full", INCREMENTAL[0]);
    await project.deliver("(2, 3, 2)");
    expect(await project.rows("SELECT day, weight FROM gold.mart_daily ORDER BY 1")).toEqual(["1|1", "3|2"]);
    project.edit("marts", "keep: [day]", "keep: [day, rev]");
    expect(await project.ferryc("run")).toMatchObject({ exit: 4, stderr: expect.stringContaining("count again") });
  });

  test.each(INCREMENTAL)("a mart with %s follows a row that moves, is quarantined or is replayed", async (gold) => {
    const project = await crates("materialization: full", gold);
    const mart = () => project.rows("SELECT id, day, kg FROM gold.mart_crates ORDER BY id");
    await project.deliver("(1, 1, 1), (2, 2, 2), (3, 3, 4)");
    await project.deliver("(2, 5, 2), (3, 3, 80)");
    expect(await mart()).toEqual(["1|1|1", "2|5|2"]);
    project.edit("raw", "max: 50", "max: 90");
    expect(await project.ferryc("replay")).toMatchObject({ exit: 0 });
    expect(await mart()).toEqual(["1|1|1", "2|5|2", "3|3|80"]);
  });

  test.each([
    [INCREMENTAL[0], "", ["1|1", "3|3", "4|4", "6|6", "∅|7"]],
    [INCREMENTAL[1], "", ["1|1", "3|3", "4|4", "6|6", "∅|7"]],
    [INCREMENTAL[1], "source_holds: whole_partitions,", ["1|1", "4|4", "6|6", "∅|7"]],
  ])("an entity with %s %s keeps what left bronze, and not what is in quarantine", async (entity, holds, rows) => {
    const project = await crates(entity);
    project.edit("raw", "source: raw,", `source: raw, ${holds}`);
    await project.deliver("('1', 1, 1), ('2', 2, 2), ('3', 2, 3), ('4', 4, 4), ('5', 5, 5), ('6', 5, 6), (NULL, 7, 7)");
    // Crate 2 is day 2's only row now, 5 strays to day 4, 8 to day 1, and the last key cannot be read.
    await project.deliver("('2', 2, 90), ('5', 4, 90), ('8', 1, 90), ('x', 7, 1)");
    expect(await project.rows(STORED)).toEqual(rows);
  });

  test.each([INCREMENTAL[0], "materialization: full"])(
    "a quarantined copy of an earlier revision leaves the row of a mart alone, over %s",
    async (entity) => {
      const project = await crates(`${entity}, ${DEDUPE}`, INCREMENTAL[0]);
      await project.deliver("(1, 1, 1, 5), (2, 1, 2, 5)");
      await project.deliver("(1, 1, 90, 4), (2, 1, 90, 6)");
      expect(await project.rows(STORED)).toEqual(entity === INCREMENTAL[0] ? ["1|1"] : []);
      expect(await project.rows("SELECT id, kg FROM gold.mart_crates")).toEqual(["1|1"]);
    },
  );

  test("a row whose mapping now gives it a lower revision is written again", async () => {
    const project = await crates(`${INCREMENTAL[0]}, ${DEDUPE}`);
    await project.deliver("(1, 2, 1, 5)");
    project.edit("raw", "day: {from: $.day}, rev: {from: $.rev}", "day: {from: $.rev}, rev: {from: $.day}");
    expect(await project.ferryc("run")).toMatchObject({ exit: 0 });
    expect(await project.rows("SELECT day, rev FROM silver.crate")).toEqual(["5|2"]);
  });
});
