import { expect, onTestFinished, test } from "vitest";
import { withModelsConnection } from "../compiler/init/models/index.js";
import { initModels } from "../project/init-models.js";
import { compileDirectory, run } from "../project/library.js";
import { initProject } from "./documents/init-project.js";
import { createDatabase, postgresUrl } from "./support/postgres.js";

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

test("the models' connection is added to a manifest only as a line of its own", () => {
  expect(withModelsConnection("name: a # b\r\nversion: 1", "null")).toBe(
    'name: a # b\r\nversion: 1\r\n\r\nmodels: {connection: "null"}\r\n',
  );
  for (const text of ["{name: a}\n", "models: {prefix: p}\n"]) expect(withModelsConnection(text, "db")).toBeUndefined();
});
