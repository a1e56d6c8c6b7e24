import { join } from "node:path";
import { globSync } from "tinyglobby";
import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { cinemaProject, compileCinema, withAwkwardText } from "../../test/support/cinema.js";
import { createProject, repository } from "../../test/support/project.js";
import { forCube, forMetricFlow } from "../../test/targets/exportable-cinema.js";
import { compileTarget } from "./targets.js";

const emit = (target, ...edits) =>
  compileTarget(compileCinema((models) => edits.map((edit) => edit(models))).models, target);
const found = ({ diagnostics }, severity) =>
  diagnostics.filter((each) => each.severity === severity).map(({ code, message }) => `${code}: ${message}`);

test.each([
  ["cube", forCube],
  ["metricflow", forMetricFlow],
])("%s has its snapshot", async (target, edit) => {
  const folder = join(repository, "snapshots/targets", target);
  const { files } = emit(target, edit);
  for (const [path, text] of files) await expect(text).toMatchFileSnapshot(join(folder, path));
  expect(globSync("**", { cwd: folder }).filter((path) => !files.has(path))).toEqual([]);
});

test("what a target cannot express is refused by name, and nothing is written", () => {
  const cube = emit("cube");
  expect(cube.files.size).toBe(0);
  for (const reason of [
    "`takings_7d` is cumulative",
    "`monthly_growth` has an offset",
    "`typical_bags` takes the avg",
    "`takings_per_shift` combines",
  ]) {
    expect(found(cube, "error")).toContainEqual(expect.stringContaining(`UnsupportedByTarget: ${reason}`));
  }
  expect(
    found(
      emit("metricflow", forMetricFlow, (m) => delete m.catalog.date_dimension),
      "error",
    ),
  ).toEqual([expect.stringMatching(/^EmitError.*calendar/)]);
  expect(found(emit("cub"), "error")).toEqual(["EmitError: there is no target `cub`"]);
});

test("what is left out or renamed is a warning", () => {
  expect(found(emit("metricflow"), "warning")).toContainEqual(expect.stringContaining("`fees` is left out"));
  const warnings = found(emit("cube", forCube, withAwkwardText), "warning");
  for (const text of ["`class` is exported as `class_dimension`", "`seat` is exported as `seat_dimension`"]) {
    expect(warnings).toContainEqual(expect.stringContaining(text));
  }
});

test("no brace of a user's reaches Cube's templates", () => {
  const text = emit("cube", forCube, withAwkwardText).files.get("model/cubes/tickets.yml");
  const withoutCubes = text
    .replace(/\{(CUBE(\.\w+)?|value)\}/g, "")
    .replace(/\{(?:SQL_UTILS\.convertTz|FILTER_PARAMS[\w.]+)\(([^{}]*?')\)\}/g, "$1")
    .replace(/\{FILTER_GROUP\(([^{}]*?')\)\)\}/g, "$1");
  expect(withoutCubes).not.toMatch(/[{}`]/);
  expect(parse(text, { version: "1.1" }).cubes[0].measures.find(({ name }) => name === "seat").description).toBe(
    "2024-01-01",
  );
});

describe("MetricFlow", () => {
  const manifestOf = (edit) => JSON.parse(emit("metricflow", forMetricFlow, edit).files.get("semantic_manifest.json"));

  test("moves a ratio by moving its measures, each by month and with a filter that keeps it apart", () => {
    const { metrics, semantic_models } = manifestOf(({ metrics: declared }) => {
      const inputs = { earlier: { metric: "average_price", offset: { window: "1 year" } } };
      declared.old_price = { additivity: "non_additive", derived: { expr: "earlier", inputs } };
    });
    const inputs = metrics.find(({ name }) => name === "old_price").type_params.metrics;
    const offset_window = { count: 1, granularity: "year" };
    expect(inputs).toMatchObject(
      ["takings_by_month", "tickets_sold_by_month"].map((name) => ({ name, offset_window })),
    );
    expect(inputs[0].filter).not.toEqual(inputs[1].filter);
    const { measures, dimensions } = semantic_models.find(({ name }) => name === "tickets");
    const time = measures.find(({ name }) => name === "takings_by_month").agg_time_dimension;
    expect(dimensions.find(({ name }) => name === time).type_params).toEqual({ time_granularity: "month" });
  });

  test("shares a parent's own field with its children, under the name of each", () => {
    const { semantic_models } = manifestOf(({ entities, mappings, metrics, marts }) => {
      entities.venue.fields.opened = { type: "date" };
      mappings.venues.fields.opened = { from: "$.code" };
      metrics.venues = { grain: "venue", additivity: "additive", agg: "count" };
      marts.venues = {
        grain: "venue",
        base: "venue",
        flatten: [{ date: "opened", role: "opening" }],
        measures: ["venues"],
      };
    });
    const columns = (entity) =>
      semantic_models.flatMap(({ name, entities }) =>
        entities.filter((each) => each.name === entity).map(({ expr }) => `${name}.${expr}`),
      );
    // A ticket has two venues, so neither is the venue.
    expect(columns("shared_screens")).toEqual(["shifts.venue_screens", "stock.venue_screens", "venues.screens"]);
    expect(columns("shared_venue_screens")).toContain("tickets.venue_screens");
  });
});

describe("ferryc compile --target", () => {
  test("checks, removes only its own stale files, and overwrites none of the user's", async () => {
    const project = createProject(cinemaProject(forCube), { SINK_URL: "postgres://unused" });
    const compile = (more = "") => project.ferryc(`compile --target cube --out cube${more}`);
    project.write({ "cube/model/cubes/mine.yml": "cubes: []\n" });
    expect(await compile()).toMatchObject({ exit: 0 });
    expect(await compile(" --check")).toMatchObject({ exit: 0 });

    project.write({ "cube/model/cubes/gone.yml": project.read("cube/model/cubes/stock.yml") });
    expect(await compile(" --check")).toMatchObject({ exit: 4, stdout: "leftover cube/model/cubes/gone.yml\n" });
    expect(await compile()).toMatchObject({ exit: 0 });
    expect(["gone", "mine"].map((name) => project.exists(`cube/model/cubes/${name}.yml`))).toEqual([false, true]);

    project.write({ "cube/model/cubes/stock.yml": "cubes: []\n" });
    expect(await compile()).toMatchObject({ exit: 4, stderr: expect.stringContaining("was not written by ferryc") });
    expect(await project.ferryc("compile --target cube --out ferry")).toMatchObject({ exit: 2 });
  });
});
