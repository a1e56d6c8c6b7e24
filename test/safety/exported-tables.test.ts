import { describe, expect, onTestFinished, test } from "vitest";
import { parse } from "yaml";
import { createDatabase, postgresUrl } from "../support/postgres.js";
import { createProject } from "../support/project.js";
import { skipsWithout } from "../support/servers/programs.js";
import { buildAsDbt, buildAsSqlMesh } from "../targets/tool-steps.js";
import { AFTER_SECOND_NIGHT, BRONZE, NIGHTS, SHOP } from "../targets/two-nights.js";

const TABLES = [
  "silver.customer",
  "silver.customer__reject",
  "silver.sale",
  "silver.sale__reject",
  "gold.mart_sales",
  "gold.mart_tiers",
  "gold.mart_days",
];

async function openShop() {
  const database = await createDatabase();
  onTestFinished(() => database.drop());
  await database.rows(BRONZE);
  const project = createProject(SHOP, { SINK_URL: database.url });
  const succeed = async (command) => expect(await project.ferryc(command)).toMatchObject({ exit: 0 });
  return { database, project, succeed };
}

async function exportShop(target, more = "") {
  const shop = await openShop();
  await shop.succeed(`compile --target ${target} --out out${more}`);
  return shop;
}

async function buildNights({ database, project }, build, nights) {
  await database.rows("CREATE SCHEMA silver; CREATE SCHEMA gold");
  for (const [at, night] of nights.entries()) {
    await database.rows(night);
    for (const table of TABLES) await build(database, project, table, `2025-02-0${at + 1} 03:00:00`);
  }
}

async function expectSecondNight(database) {
  for (const [query, rows] of Object.entries(AFTER_SECOND_NIGHT))
    expect(await database.rows(query), query).toEqual(rows);
}

describe.skipIf(skipsWithout(postgresUrl))("the tables of an export", () => {
  test("are held to the rows that ferryc has after the second night", async () => {
    const { database, succeed } = await openShop();
    for (const night of NIGHTS) {
      await database.rows(night);
      await succeed("run");
    }
    await expectSecondNight(database);
  });

  test.each([
    ["dbt", buildAsDbt],
    ["sqlmesh", buildAsSqlMesh],
  ])("under %s follow deleted, quarantined, moved, late and keyless rows, and keep history", async (target, build) => {
    const shop = await exportShop(target);
    await buildNights(shop, build, NIGHTS);
    await expectSecondNight(shop.database);
  });

  test.each([
    ["dbt", buildAsDbt],
    ["sqlmesh", buildAsSqlMesh],
  ])("under %s stop before a late or a re-dated row replaces a kept partition", async (target, build) => {
    const shop = await exportShop(target);
    const { database, project } = shop;
    await buildNights(shop, build, NIGHTS);
    const mapping = "ferry/models/sales.yaml";
    project.write({ [mapping]: SHOP[mapping].replace("source_holds: whole_partitions,", "") });
    await shop.succeed(`compile --target ${target} --out out`);
    const buildSales = () => build(database, project, "silver.sale", "2025-02-03 03:00:00");
    const seventh = () => database.rows("SELECT id FROM silver.sale WHERE sold_on = '2025-01-07'");
    for (const id of [4, 40]) {
      await database.rows(`UPDATE sales SET id = ${id}, sold_on = '2025-01-07' WHERE id = 4`);
      await expect(buildSales()).rejects.toThrow(new RegExp(`sale_strays: .* has id =${id}"`));
      expect(await seventh()).toEqual(["6"]);
    }
    project.write({ [mapping]: SHOP[mapping] });
    await shop.succeed(`compile --target ${target} --out out`);
    await buildSales();
    expect(await seventh()).toEqual(["40"]);
  });

  test.each([
    ["dbt", buildAsDbt],
    ["sqlmesh", buildAsSqlMesh],
  ])("under %s keep another project's days in the calendar", async (target, build) => {
    const { database, project } = await exportShop(target);
    await database.rows("CREATE SCHEMA gold");
    await build(database, project, "gold.dim_date", "2025-02-01 03:00:00");
    await database.rows("INSERT INTO gold.dim_date (date_day) VALUES ('2019-06-01')");
    await build(database, project, "gold.dim_date", "2025-02-02 03:00:00");
    expect(await database.rows("SELECT min(date_day), count(*) FROM gold.dim_date")).toEqual(["2019-06-01|366"]);
  });

  test.each([
    ["dbt", buildAsDbt],
    ["sqlmesh", buildAsSqlMesh],
  ])("under %s move a kept line when its order gets another date", async (target, build) => {
    const database = await createDatabase();
    onTestFinished(() => database.drop());
    await database.rows(`CREATE SCHEMA silver; CREATE SCHEMA gold; CREATE TABLE orders (id, day) AS VALUES (1, date '2025-01-05');
      CREATE TABLE lines (id, head) AS VALUES (1, 1), (2, 1)`);
    const mapping = (source, entity, field) =>
      `{mapping_version: 1, source: ${source}, target: ${entity}, key: {id: {from: $.id}}, fields: {${field}: {from: $.${field}}}}`;
    const files = {
      "ferry/ferry.yaml": SHOP["ferry/ferry.yaml"],
      "ferry/connections.yaml": SHOP["ferry/connections.yaml"],
      "ferry/models/entities.yaml": `{spec_version: 1, entities: {
        purchase: {grain: an order, key: [id], fields: {id: {type: int}, day: {type: date}}},
        item: {grain: a line, key: [id], fields: {id: {type: int}, head: {type: int}}}},
        relationships: [{name: part_of, from: item, to: purchase, via: {head: id}, cardinality: many_to_one}]}`,
      "ferry/models/orders.yaml": mapping("orders", "purchase", "day"),
      "ferry/models/lines.yaml": mapping("lines", "item", "head"),
      "ferry/models/marts.yaml": `{marts_version: 1, marts: {items: {grain: item, base: item, materialization: incremental_by_key,
        flatten: [{via: part_of, prefix: bought_}, {date: bought_day, role: placed}]}}}`,
    };
    const project = createProject(files, { SINK_URL: database.url });
    expect(await project.ferryc(`compile --target ${target} --out out`)).toMatchObject({ exit: 0 });
    for (const night of ["SELECT", "UPDATE orders SET day = '2025-03-09'; DELETE FROM lines WHERE id = 2"]) {
      await database.rows(night);
      for (const table of ["silver.purchase", "silver.item", "gold.mart_items"])
        await build(database, project, table, "2025-04-01");
    }
    expect(await database.rows("SELECT id, placed_month FROM gold.mart_items ORDER BY 1")).toEqual([
      "1|2025-03-01",
      "2|2025-03-01",
    ]);
  });

  test("under dbt keep another project's counts, lose those of a rule that is gone, and version a key of two columns", async () => {
    const shop = await openShop();
    const { database, project } = shop;
    project.write({
      "ferry/models/shelf.yaml": `{mapping_version: 1, source: shelves, target: shelf, key: {aisle: {from: $.aisle}, bay: {from: $.bay}}, fields: {item: {from: $.item}}}`,
      "ferry/models/entities.yaml": SHOP["ferry/models/entities.yaml"].replace(
        "entities:",
        "entities:\n  shelf: {grain: a shelf, key: [aisle, bay], scd: type2, fields: {aisle: {type: string}, bay: {type: string}, item: {type: string}}}",
      ),
    });
    await database.rows(`${NIGHTS[0]} CREATE SCHEMA silver; CREATE SCHEMA gold;
      CREATE TABLE shelves (aisle, bay, item) AS VALUES ('a=b', 'c', 'tea'), ('a', 'b=c', 'jam'), ('a', NULL, 'oil')`);
    await shop.succeed("compile --target dbt --out out");
    const build = async (now) => {
      for (const table of ["silver.shelf", "gold.mart_data_quality"]) await buildAsDbt(database, project, table, now);
    };
    await build("2025-02-01 03:00:00");
    await database.rows(`UPDATE shelves SET item = 'rice' WHERE item <> 'jam';
      INSERT INTO gold.mart_data_quality (entity, rule, run_id) VALUES ('sale', 'gone', 'shop:1'), ('van', 'theirs', 'shop2:1')`);
    await build("2025-02-02 03:00:00");
    expect(await database.rows("SELECT item, valid_to IS NULL FROM silver.shelf ORDER BY 1")).toEqual([
      "jam|t",
      "oil|f",
      "rice|t",
      "rice|t",
      "tea|f",
    ]);
    const rules =
      "SELECT rule, count(*) FROM gold.mart_data_quality WHERE rule ~ 'gone|theirs|range' GROUP BY 1 ORDER BY 1";
    expect(await database.rows(rules)).toEqual(["amount_range_max|1", "theirs|1"]);
  });

  test("that keep rows are never rebuilt by SQLMesh", async () => {
    const { project } = await exportShop("sqlmesh");
    for (const table of TABLES.filter((name) => name !== "gold.mart_sales")) {
      const model = project.read(`out/models/${table.replace(".", "/")}.sql`);
      expect(model, table).toContain("    forward_only true,\n    disable_restatement true\n");
    }
  });

  test("that keep rows are never rebuilt by dbt", async () => {
    const { project } = await exportShop("dbt");
    for (const table of ["silver/sale", "silver/sale__reject", "gold/mart_tiers"])
      expect(project.read(`out/models/${table}.sql`), table).toMatch(/^ {2}full_refresh=false,?$/m);
  });

  test.each(["dbt", "sqlmesh"])(
    "under %s include no incremental rollup of a mart that forgets rows",
    async (target) => {
      const { project } = await openShop();
      const path = "ferry/models/entities.yaml";
      project.write({ [path]: SHOP[path].replace("partition_by: [days(sold_on)]", "materialization: full") });
      const { exit, output } = await project.ferryc(`compile --target ${target} --out out`);
      expect(exit).not.toBe(0);
      expect(output).toMatch(/UnsupportedByTarget.*`mart_days` is incremental/);
    },
  );

  test("refuse a replay that the next build could undo, and take it once the entity keeps every key", async () => {
    const shop = await exportShop("sqlmesh");
    const { database, project } = shop;
    await buildNights(shop, buildAsSqlMesh, NIGHTS);
    async function replayAfter(name, from, to) {
      const path = `ferry/models/${name}.yaml`;
      project.write({ [path]: SHOP[path].replace(from, to) });
      await shop.succeed("compile --target sqlmesh --out out");
      await database.rows(project.read("out/replay/sale.sql")).finally(() => database.rows("ROLLBACK"));
    }
    const large = () => database.rows("SELECT id, amount FROM silver.sale WHERE amount > 100");
    await replayAfter("sales", "max: 100", "max: 200");
    // Bronze has sale 3 tonight, but may not at the next build.
    await expect(replayAfter("sales", "max: 100", "max: 300")).rejects.toThrow(/UnsupportedByTarget: build sale/);
    expect(await large()).toEqual([]);
    await replayAfter("entities", "partition_by: [days(sold_on)]", "materialization: incremental_by_key");
    expect(await large()).toEqual(["3|300"]);
  });

  test("lose a column of their earlier rejects once it is redacted", async () => {
    const shop = await openShop();
    const { database, project } = shop;
    await database.rows("ALTER TABLE sales ADD card text DEFAULT '4111'");
    const [mapping, entities] = ["ferry/models/sales.yaml", "ferry/models/entities.yaml"];
    project.write({ [mapping]: SHOP[mapping].replace("unmapped: [", "unmapped: [$$.card, ") });
    await shop.succeed("compile --target dbt --out out");
    await buildNights(shop, buildAsDbt, NIGHTS);
    const cards = () =>
      database.rows("SELECT count(*), count(raw -> 'card'), count(resolved_at) FROM silver.sale__reject");
    expect(await cards()).toEqual(["5|5|1"]);

    project.write({ [entities]: SHOP[entities].replace(/(days.*retention: 1w)/, "$1, redact: [$$.card]") });
    await shop.succeed("compile --target dbt --out out");
    await buildAsDbt(database, project, "silver.sale__reject", "2025-02-03 03:00:00");
    expect(await cards()).toEqual(["5|0|1"]);
  });

  test("on DuckDB have their keys audited before SQLMesh's merge can hide a repeat", async () => {
    const { project } = await exportShop("sqlmesh", " --dialect duckdb");
    const audit = project.read("out/audits/sale_key_unique.sql");
    expect(audit).toMatch(/FROM (public\.)?sales\b/);
    expect(audit).not.toContain("@this_model");
  });

  test("are in a developer's own schemas under dbt, and their columns are described", async () => {
    const { project } = await exportShop("dbt");
    expect(project.read("out/macros/generate_schema_name.sql").replace(/\s+/g, " ")).toContain(
      "elif target.name in ['prod', 'production'] -%} {{ custom_schema_name | trim }} {%- else -%} {{ target.schema }}_{{ custom_schema_name | trim }}",
    );
    expect(project.read("out/macros/replay_sale.sql")).not.toMatch(/\b(silver|gold)\./);

    const { models, snapshots } = parse(project.read("out/models/schema.yml"));
    const column = (model, name) =>
      [...models, ...snapshots].find((each) => each.name === model).columns.find((each) => each.name === name);
    const amount = { name: "amount", data_type: "bigint", description: "What was paid, in {{ '{' }}{ whole }} euros." };
    expect([column("sale", "amount"), column("mart_sales", "amount")]).toEqual([amount, amount]);
    expect(column("customer_snapshot", "tier").description).toBe("From `$.tier` of `customers`.");
    expect(column("mart_sales", "sold_month").description).toBe("The first day of the month of `sold_on`.");
    expect(column("mart_tiers", "revenue").description).toBe("The metric `revenue`.");
  });
});
