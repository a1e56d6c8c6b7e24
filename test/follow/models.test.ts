import { describe, expect, test } from "vitest";
import { modelFiles } from "../models/warehouse.js";
import { followedProject, logicalPostgresUrl } from "../support/follow.js";

const FIELDS = "fields: {id: {type: int}, came: {type: date}, bay: {type: int}, kg: {type: int}}";
const mapping = (entity, more = "") =>
  `{mapping_version: 1, source: pallets, target: ${entity}, key: {id: {from: $.id}}, fields: {came: {from: $.came}, bay: {from: $.bay}, kg: {from: $.kg}}, ${more}}`;
const MODELS = {
  model: `{spec_version: 1, entities: {
    pallet: {grain: a pallet, key: [id], partition_by: [bay], ${FIELDS}},
    version: {grain: a state of a pallet, key: [id], scd: type2, ${FIELDS}},
    archived: {grain: a pallet that was ever seen, key: [id], materialization: incremental_by_key, ${FIELDS}}}}`,
  pallet: mapping("pallet"),
  version: mapping("version"),
  archived: mapping("archived", "source_holds: latest_rows"),
  metrics: "{metrics_version: 1, metrics: {weight: {grain: pallet, additivity: additive, agg: sum, expr: kg}}}",
  marts: `{marts_version: 1,
    marts: {pallets: {grain: pallet, base: pallet, measures: [weight], materialization: incremental_by_key,
      flatten: [{date: came, role: came}]}},
    rollups: {bays: {of: pallets, keep: [bay], measures: [weight], materialization: incremental_by_key}}}`,
};

describe.skipIf(!logicalPostgresUrl)("with a source that can be followed", () => {
  test("models are built beside the follower, and lose what the source has deleted", async (context) => {
    const { app, warehouse, project, ferryc, follow, eventually } = await followedProject(context, {
      app: `CREATE TABLE pallets (id int PRIMARY KEY, bay int, kg int, came date);
        INSERT INTO pallets VALUES (1, 1, 10), (2, 2, 20), (3, 3, 40)`,
      flows: [
        "{name: pallets, from: app.pallets, sink: warehouse, to: {pallets: {key: [id], columns: {id: id, bay: bay, kg: kg, came: came}}}}",
      ],
    });
    project.write({
      "ferry/ferry.yaml": "{version: 1, name: example, models: {connection: warehouse}}",
      ...modelFiles(MODELS),
    });
    const bays = () => warehouse.rows("SELECT bay, weight FROM gold.mart_bays ORDER BY 1");
    const ids = (rows) => warehouse.rows(`SELECT id FROM ${rows} ORDER BY 1`);
    const follower = follow();
    await eventually("SELECT loaded FROM _ferry_followed", ["t"]);
    await ferryc("run --models");
    expect(await bays()).toEqual(["1|10", "2|20", "3|40"]);

    // The run itself waits for these to arrive.
    await app.rows("DELETE FROM pallets WHERE id = 1; UPDATE pallets SET bay = 3 WHERE id = 2");
    expect(await ferryc("run --models")).not.toContain("may lack");
    expect(await bays()).toEqual(["3|60"]);
    for (const rows of ["silver.pallet", "gold.mart_pallets", "silver.version WHERE valid_to IS NULL"])
      expect(await ids(rows), rows).toEqual(["2", "3"]);
    expect(await ids("silver.archived")).toEqual(["1", "2", "3"]);

    await app.rows("INSERT INTO pallets VALUES (4, 4, 80)");
    await eventually("SELECT count(*) FROM pallets", ["3"]);
    await follower.stop();
    await warehouse.rows("UPDATE _ferry_followed SET loaded = false");
    expect(await ferryc("run --models", 4)).toContain("still being loaded");
    await warehouse.rows("UPDATE _ferry_followed SET loaded = true");

    project.write(modelFiles({ archived: mapping("archived") }));
    const refused = await ferryc("run --models", 7);
    expect(refused).toContain("no follower is running");
    expect(refused).toContain("it would lose 1 row of earlier runs");
    expect(await ids("silver.archived")).toEqual(["1", "2", "3"]);

    await warehouse.rows("TRUNCATE silver.archived");
    await ferryc("cutover");
    expect(await ids("silver.archived")).toEqual(["2", "3", "4"]);
  });
});
