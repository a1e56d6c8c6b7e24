import { expect, onTestFinished, test } from "vitest";
import { withModelsConnection } from "../compiler/init/models/index.js";
import { initModels } from "../project/init-models.js";
import { compileDirectory, run } from "../project/library.js";
import { initProject } from "./documents/init-project.js";
import { createMysqlDatabase, MYSQL_SERVERS } from "./support/mysql.js";
import { createDatabase, postgresUrl } from "./support/postgres.js";
import { skipsWithout } from "./support/servers/programs.js";

const lamp = (_id, more) => ({ _id, größe: 2, lit: { $date: "2031-01-02T03:04:05.678Z" }, ...more });

test.skipIf(!postgresUrl)(
  "init --models drafts models that keep every row and value, and never round one",
  async () => {
    const project = await initProject({
      lamps: [
        lamp(1, { watts: 9.75, drift: 1e-300, glow: { $numberDouble: "NaN" }, bulbs: [{ hue: "red" }, { hue: "" }] }),
        lamp(2, { watts: 0.1 + 0.2, drift: 1.5, glow: 1.5, source_id: 7, metricTime: true }),
      ],
      source: [{ _id: 7, note: " as is " }],
      log: [{ line: 1 }, { line: 1 }],
    });
    const { url, rows } = await project.load();
    const [dir, env] = [project.path("ferry"), { FERRY_SINK_URL: url }];
    const manifest = project.read("ferry/ferry.yaml");

    const { entities, relationships, leftBehind } = await initModels(dir, env);
    expect(entities.map(({ name }) => name)).toEqual(["lamps", "lamps_bulbs", "source_entity"]);
    expect(relationships.map(({ name }) => name)).toEqual(["lamps_source_entity", "lamps_bulbs_lamps"]);
    expect(leftBehind).toEqual([{ kind: "table", name: "log", reason: expect.stringContaining("needs a key") }]);
    expect(project.read("ferry/ferry.yaml")).toBe(`${manifest}\nmodels: {connection: warehouse}\n`);
    expect(project.read("ferry/models/mappings/lamps.yaml")).not.toContain("source_holds");
    await expect(initModels(dir, env)).rejects.toMatchObject({ code: "F0402" });

    expect(await project.ferryc("query --list")).toMatchObject({
      exit: 0,
      stdout: "",
      stderr: expect.stringMatching(/no metric.*ferry\/models\/metrics\.yaml/s),
    });
    project.write({
      "ferry/models/metrics.yaml": `metrics_version: 1
metrics:
  lamp_count: {grain: lamps, additivity: additive, agg: count, expr: id}
  power: {grain: lamps, additivity: additive, agg: sum, expr: watts}
  mean_power: {additivity: ratio, ratio: {numerator: power, denominator: lamp_count}}`,
    });

    const plan = await compileDirectory(dir, { env, write: true });
    const build = () => run(plan, { kind: "run", modelsOnly: true }, { env, workDir: project.path(".ferry") });
    expect(await build()).toMatchObject({ exit: 0 });
    expect(
      await rows(`
      SELECT id, "größe", lit::text, watts, drift::float8, glow::text, metric_time_2 FROM silver.lamps ORDER BY id;
      SELECT lamps_id, position, hue FROM silver.lamps_bulbs ORDER BY position; SELECT note FROM silver.source_entity`),
    ).toEqual([
      '1|2|2031-01-02 03:04:05.678|9.75000000000000000000|1e-300|"NaN"|∅',
      "2|2|2031-01-02 03:04:05.678|0.30000000000000004000|1.5|1.5|t",
      "1|0|red",
      "1|1|",
      " as is ",
    ]);
    await rows("UPDATE lamps SET watts = 1e-21");
    expect(await build()).toMatchObject({ exit: 7 });
  },
);

test.skipIf(!postgresUrl)("a drafted entity that is made incremental loses what a database has deleted", async () => {
  const source = await createDatabase();
  onTestFinished(() => source.drop());
  await source.rows("CREATE TABLE lamps (id int PRIMARY KEY); INSERT INTO lamps VALUES (1), (2)");
  const project = await initProject(source.url);
  const { url, rows } = await project.load();
  const [dir, env] = [project.path("ferry"), { FERRY_SOURCE_URL: source.url, FERRY_SINK_URL: url }];
  await initModels(dir, env);
  const drafted = project.read("ferry/models/entities.yaml");
  project.write({
    "ferry/models/entities.yaml": drafted.replace("key:", "materialization: incremental_by_key\n    key:"),
  });
  const plan = await compileDirectory(dir, { env, write: true });
  const build = () => run(plan, { kind: "run", modelsOnly: true }, { env, workDir: project.path(".ferry") });
  await build();
  await rows("DELETE FROM lamps WHERE id = 1");
  expect(await build()).toMatchObject({ exit: 0 });
  expect(await rows("SELECT id FROM silver.lamps")).toEqual(["2"]);
});

/** Drafts and builds the models of a project that has been loaded from `from`. */
async function buildDraft(project, from, { url }) {
  const [dir, env] = [project.path("ferry"), { FERRY_SOURCE_URL: from, FERRY_SINK_URL: url }];
  const draft = await initModels(dir, env);
  const plan = await compileDirectory(dir, { env, write: true });
  const report = await run(plan, { kind: "run", modelsOnly: true }, { env, workDir: project.path(".ferry") });
  expect(report.exit, JSON.stringify(report.checks)).toBe(0);
  return draft;
}

/** For each column: its type, a value, and that value as the model's table prints it. */
const MYSQL_COLUMNS = [
  ["bigint unsigned", "18446744073709551615", "18446744073709551615"],
  ["int unsigned", "4294967295", "4294967295"],
  ["tinyint unsigned", "255", "255"],
  ["tinyint(1)", "1", "t"],
  ["year", "2155", "2155"],
  ["decimal(65,30)", "1.5", "1.5000"],
  ["float", "0.1", "0.1000"],
  ["bit(5)", "5", "00101"],
  ["time", "'-838:59:59'", "-838:59:59"],
  ["date", "'0000-00-00'", "∅"],
  ["char(3)", "'a'", "a"],
  ["binary(2)", "x'00ff'", "\\x00ff"],
  ["enum('a', 'b')", "'b'", "b"],
  ["set('a', 'b')", "'a,b'", '["a", "b"]'],
  ["json", "'[1]'", "[1]"],
];

test.skipIf(skipsWithout(postgresUrl, ...MYSQL_SERVERS.map(({ url }) => url))).for(MYSQL_SERVERS)(
  "drafted models build over the types of $kind",
  async ({ url }) => {
    const source = await createMysqlDatabase(url);
    onTestFinished(() => source.drop());
    await source.run(`CREATE TABLE wide (${MYSQL_COLUMNS.map(([type], at) => `c${at} ${type}`).join(", ")}, PRIMARY KEY (c0));
    INSERT INTO wide VALUES (${MYSQL_COLUMNS.map(([, value]) => value).join(", ")})`);
    const project = await initProject(source.url);
    const warehouse = await project.load();
    await buildDraft(project, source.url, warehouse);
    expect(
      await warehouse.rows(`SELECT ${MYSQL_COLUMNS.map((_, at) => `c${at}`).join(", ")} FROM silver.wide`),
    ).toEqual([MYSQL_COLUMNS.map(([, , shown]) => shown).join("|")]);
  },
);

test.skipIf(!postgresUrl)(
  "drafted models read text from any column that holds it, and leave JSON that jsonb cannot hold",
  async () => {
    const source = await createDatabase();
    onTestFinished(() => source.drop());
    await source.rows(`CREATE TABLE lamps (id int PRIMARY KEY, maker text, land text, hue text, specs json, blob json);
    INSERT INTO lamps VALUES (1, 'Lux', 'no', 'red', '[1]', '"\\u0000"')`);
    const project = await initProject(source.url);
    const warehouse = await project.load();
    // As an ORM may have made the table.
    await warehouse.rows(`CREATE EXTENSION citext; CREATE TYPE hue AS ENUM ('red');
    ALTER TABLE lamps ALTER maker TYPE citext, ALTER land TYPE char(3), ALTER hue TYPE hue USING hue::hue`);
    const { leftBehind } = await buildDraft(project, source.url, warehouse);
    expect(leftBehind).toEqual([{ kind: "column", name: "lamps.blob", reason: expect.stringContaining("jsonb") }]);
    expect(await warehouse.rows("SELECT id, maker, land, hue, specs FROM silver.lamps")).toEqual(["1|Lux|no|red|[1]"]);
  },
);

test("the models' connection is added to a manifest only as a line of its own", () => {
  expect(withModelsConnection("name: a # b\r\nversion: 1", "null")).toBe(
    'name: a # b\r\nversion: 1\r\n\r\nmodels: {connection: "null"}\r\n',
  );
  for (const text of ["{name: a}\n", "models: {prefix: p}\n"]) expect(withModelsConnection(text, "db")).toBeUndefined();
});
