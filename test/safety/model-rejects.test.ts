import { describe, expect, test } from "vitest";
import { faults, INGESTED, useWarehouse } from "../models/warehouse.js";
import { postgresUrl } from "../support/postgres.js";

const STORED = "SELECT id, kg FROM silver.crate ORDER BY id";
const COUNTS = "SELECT rows_evaluated, rows_quarantined FROM gold.mart_data_quality WHERE rule = '(entity)'";
const MODES = ["materialization: full", "materialization: incremental_by_key", "partition_by: [day]", "scd: type2"];

describe.skipIf(!postgresUrl)("rejects, night after night", () => {
  const start = useWarehouse();
  /** `deliver` replaces bronze with rows of `(row id, key, kg)`, as of a day of January 2020. */
  async function crates(options, { setUp = "", documents = {} } = {}) {
    const project = await start(
      `CREATE TABLE raw (_source_row_id text, id int, kg int, day date DEFAULT '2020-01-01', _load_id text DEFAULT 'L', _ingested_at timestamptz); ${setUp}`,
      {
        model: `{spec_version: 1, entities: {crate: {grain: a crate, key: [id], quarantine: {retention: 1h}, ${options},
          fields: {id: {type: int}, kg: {type: int}, day: {type: date}}}}}`,
        raw: `{mapping_version: 1, source: raw, target: crate, key: {id: {from: $.id}}, ${INGESTED},
          fields: {day: {from: $.day}, kg: {from: $.kg, quality: [{rule: range, max: 50, on_fail: quarantine}]}}}`,
        ...documents,
      },
    );
    return {
      ...project,
      async deliver(day, rows) {
        await project.rows(
          `DELETE FROM raw; INSERT INTO raw VALUES ${rows}; UPDATE raw SET _ingested_at = '2020-01-0${day}Z'`,
        );
        expect(faults(await project.run())).toEqual([]);
      },
      async loosen() {
        project.edit("raw", "max: 50", "max: 500");
        expect(faults(await project.replay())).toEqual([]);
      },
    };
  }

  test.each(MODES)("with %s, a correction is counted once, and no replay undoes it", async (options) => {
    const project = await crates(options);
    await project.deliver(1, "('a', 1, 10), ('b', 2, 20)");
    await project.deliver(2, "('z', 1, 90), ('b', 2, 90)");
    expect(await project.rows(COUNTS)).toEqual(["2|2"]);
    await project.deliver(3, "('a', 1, 10), ('b', 2, 20)");
    expect(await project.rows(COUNTS)).toEqual(["2|0"]);
    await project.loosen();
    expect(await project.rows(STORED)).toEqual(["1|10", "2|20"]);
    expect(await project.rows("SELECT failed_rules FROM silver.crate__reject WHERE resolved_at IS NULL")).toEqual([
      "{(superseded)}",
    ]);
  });

  test("of several rejects the latest delivery wins, and none returns once a correction has left bronze", async () => {
    const project = await crates("materialization: full");
    await project.deliver(1, "('y', 1, 91), ('z', 2, 92)");
    await project.deliver(2, "('a', 1, 81), ('b', 2, 2)");
    await project.deliver(3, "('c', 3, 3)");
    project.edit("raw", "max: 50", "max: 500");
    expect((await project.ferryc("replay")).exit).toBe(0);
    expect(await project.rows(STORED)).toEqual(["1|81", "3|3"]);
  });

  test("a replay reads `char(n)` and `inet` as a build does", async () => {
    const project = await crates("materialization: full", {
      setUp: "ALTER TABLE raw ADD land char(3) DEFAULT 'no', ADD host inet DEFAULT '192.0.2.1'",
    });
    project.edit("model", "kg: {", "land: {type: string}, host: {type: string}, kg: {");
    project.edit("raw", "day: {", "land: {from: $.land}, host: {from: $.host}, day: {");
    await project.deliver(1, "('a', 1, 10), ('b', 2, 90)");
    await project.loosen();
    expect(await project.rows("SELECT land, host FROM silver.crate")).toEqual(Array(2).fill("no|192.0.2.1/32"));
  });

  test("a reject is not resolved by an earlier delivery of its source row", async () => {
    const project = await crates("materialization: incremental_by_key");
    await project.deliver(1, "('a', 1, 10)");
    await project.deliver(2, "('a', 1, 90)");
    await project.replay();
    await project.loosen();
    expect(await project.rows(STORED)).toEqual(["1|90"]);
  });

  test.each(["materialization: full", "partition_by: [day]"])(
    "with %s, a replayed row outlasts builds, a prune and a new field, until bronze has its key",
    async (options) => {
      const project = await crates(options);
      await project.deliver(1, "('a', 1, 10), ('b', 2, 90), ('c', 3, 90)");
      await project.deliver(2, "('a', 1, 10)");
      await project.loosen();
      await project.rows("UPDATE silver.crate__reject SET resolved_at = '2020-01-01'");
      expect(await project.prune()).toMatchObject([{ deleted: 2 }]);
      project.edit("model", "kg: {", "label: {type: string}, kg: {");
      project.edit("raw", "day: {", "label: {from: $.id}, day: {");
      expect((await project.ferryc("run --models")).exit).toBe(0);
      expect(await project.rows(`${STORED}; ${COUNTS}`)).toEqual(["1|10", "2|90", "3|90", "1|0"]);
      await project.deliver(3, "('a', 1, 10), ('d', 2, 22)");
      expect(await project.rows(STORED)).toEqual(["1|10", "2|22", "3|90"]);
      await project.deliver(4, "('a', 1, 10)");
      expect(await project.rows(STORED)).toEqual(["1|10", "3|90"]);
    },
  );

  test("a row that reuses a replayed row's id is not kept with it", async () => {
    const project = await crates("materialization: full");
    await project.deliver(1, "('a', 1, 90)");
    await project.loosen();
    await project.deliver(2, "('a', 2, 20)");
    await project.deliver(3, "('a', 3, 30)");
    expect(await project.rows(STORED)).toEqual(["1|90", "3|30"]);
  });

  test("starting a history is refused while it would lose a replayed row", async () => {
    const project = await crates("materialization: full");
    await project.deliver(1, "('a', 1, 90)");
    await project.deliver(2, "('b', 2, 20)");
    await project.loosen();
    project.edit("model", "materialization: full", "scd: type2");
    expect(await project.ferryc("run")).toMatchObject({ exit: 4, stderr: expect.stringContaining("a replay wrote") });
  });

  test("rows that were replayed before any list of them was kept stay too, and the list is closed to others", async () => {
    const project = await crates("materialization: full", {
      setUp: "CREATE SCHEMA silver; ALTER DEFAULT PRIVILEGES IN SCHEMA silver GRANT ALL ON TABLES TO PUBLIC",
    });
    await project.deliver(1, "('a', 1, 10), ('b', 2, 90)");
    await project.loosen();
    await project.rows("DROP TABLE silver._ferry_replayed_crate");
    await project.deliver(2, "('c', 3, 30)");
    expect(
      await project.rows(`${STORED}; SELECT has_table_privilege('public', 'silver._ferry_replayed_crate', 'select')`),
    ).toEqual(["2|90", "3|30", "f"]);
  });

  test("a column that is redacted later leaves the earlier rejects too", async () => {
    const project = await crates("materialization: full", { setUp: "ALTER TABLE raw ADD phone text DEFAULT '555'" });
    project.edit("raw", "unmapped: [", "unmapped: [$.phone, ");
    await project.deliver(1, "('a', 1, 90)");
    project.edit("model", "retention: 1h", "retention: 1h, redact: [$.phone]");
    await project.deliver(2, "('b', 2, 20)");
    expect(await project.rows("SELECT raw -> 'phone', raw -> 'kg' FROM silver.crate__reject")).toEqual(["∅|90"]);
  });

  test("a replay waits for a build to fill a new field", async () => {
    const project = await crates("materialization: full");
    await project.deliver(1, "('a', 1, 10), ('b', 2, 90)");
    project.edit("model", "kg: {", "label: {type: string}, kg: {");
    project.edit("raw", "day: {", "label: {from: $.id}, day: {");
    project.edit("raw", "max: 50", "max: 500");
    const refused = await project.ferryc("replay");
    expect(refused).toMatchObject({ exit: 4, stderr: expect.stringContaining("ferryc run --models") });
    expect(await project.rows("SELECT id, to_jsonb(crate) ? 'label' FROM silver.crate")).toEqual(["1|f"]);
    await project.deliver(2, "('a', 1, 10)");
    expect((await project.ferryc("replay")).exit).toBe(0);
    expect(await project.rows("SELECT id, label FROM silver.crate ORDER BY id")).toEqual(["1|1", "2|2"]);
  });

  test("a replay reaches the marts", async () => {
    const marts = "{marts_version: 1, marts: {crates: {grain: crate, base: crate}}}";
    const project = await crates("materialization: full", { documents: { marts } });
    await project.deliver(1, "('a', 1, 10), ('b', 2, 90)");
    await project.loosen();
    expect(await project.rows("SELECT sum(kg) FROM gold.mart_crates")).toEqual(["100"]);
  });

  test.each(MODES)("with %s, builds and replays work under a publication", async (options) => {
    const catalog = "{catalog_version: 1, vertical: freight, date_dimension: {start_year: 2020, end_year: 2020}}";
    const project = await crates(options, {
      setUp:
        "ALTER TABLE raw REPLICA IDENTITY FULL; DROP PUBLICATION IF EXISTS whole; CREATE PUBLICATION whole FOR ALL TABLES",
      documents: { catalog },
    });
    await project.deliver(1, "('a', 1, 10), ('b', 2, 90)");
    await project.rows("ALTER TABLE silver.crate REPLICA IDENTITY DEFAULT");
    await project.deliver(2, "('a', 1, 10)");
    await project.loosen();
    expect(await project.rows(`${STORED}; DROP PUBLICATION whole`)).toEqual(["1|10", "2|90"]);
  });
});
