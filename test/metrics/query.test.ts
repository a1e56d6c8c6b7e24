import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { answerAsCsv, metricsAsText } from "../../bin/format-answer.js";
import { cinemaProject, cinemaTables } from "../support/cinema.js";
import { createDatabase, postgresUrl } from "../support/postgres.js";
import { createProject, repository } from "../support/project.js";

const guide = readFileSync(join(repository, "docs/metrics.md"), "utf8");

test("the guide shows the fan-out refusal as it is printed", () => {
  expect(guide).toContain(readFileSync(join(repository, "snapshots/error-fan-out/diagnostics.txt"), "utf8"));
});

test("CSV keeps a formula as text, a negative number as a number, and NULL apart from empty text", () => {
  const columns = [
    { name: "=note", type: "string" },
    { name: "n", type: "decimal(38,2)" },
  ];
  const notes = ["=1+1", " @x", "-2", 'a,"b"\n', "", null];
  expect(answerAsCsv({ columns, rows: notes.map((note) => ({ "=note": note, n: "-0.10" })) })).toBe(
    `'=note,n\n'=1+1,-0.10\n' @x,-0.10\n'-2,-0.10\n"a,""b""\n",-0.10\n"",-0.10\n,-0.10\n`,
  );
});

test("--list groups metrics by their dimensions, and says which need a date", () => {
  const metrics = [
    { name: "a", definition: "sum(x)", description: "All\nof it.", dimensions: ["seat", "sold_day"] },
    {
      name: "b",
      definition: "sum(x), over all time to date",
      dimensions: ["seat", "sold_day"],
      needs_one_of: ["sold_day"],
    },
    { name: "c", definition: "median(x)", dimensions: ["seat", "sold_day"] },
  ];
  expect(metricsAsText(metrics, (_style, text) => text)).toBe(
    "a = sum(x)  All of it.\nc = median(x)\n  by: seat, sold_day\n\n" +
      "b = sum(x), over all time to date\n  by one of: sold_day\n  and also by: seat\n",
  );
});

test("--sql and --explain need neither a lock nor a connection", async () => {
  const { "ferry/sources.lock.yaml": _lock, ...files } = cinemaProject();
  const { exit, stdout } = await createProject(files).ferryc(
    "query --metrics away_takings,takings_per_shift --sql --explain",
  );
  expect(exit).toBe(0);
  expect(stdout).toContain("counter_city ne venue_city: both are city in a role of venue");
  expect(stdout).toMatch(/aggregated apart.*FROM gold\.mart_shifts/s);
});

describe.skipIf(!postgresUrl)("ferryc query", () => {
  let [database, project, unbuilt] = [];
  beforeAll(async () => {
    database = await createDatabase();
    await database.client.query(cinemaTables);
    project = createProject(cinemaProject(), { SINK_URL: database.url }, { keep: true });
    unbuilt = await project.ferryc("query --metrics takings");
    expect(await project.ferryc("run")).toMatchObject({ exit: 0 });
  });
  afterAll(async () => {
    project.remove();
    await database.drop();
  });

  test("says to build the marts first", () => {
    expect(unbuilt).toMatchObject({ exit: 4, stderr: expect.stringContaining("ferryc run --models") });
  });

  const examples = [...guide.matchAll(/```console\n\$ (.*)\n([^`]*)```/g)].map(([, line, printed]) => [line, printed]);
  test.each(examples)("%s", async (line, printed) => expect((await project.shell(line)).stdout).toBe(printed));

  test("values stay values, and numbers keep their digits", async () => {
    const where = `{"guest": {"$neq": "x'); DROP TABLE tickets; --\\\\"}, "price": {"$gt": 9.49999999999999999999}}`;
    const options = ["--by", "booked_at", "--where", where, "--order", "takings:desc", "--format", "json"];
    expect(JSON.parse((await project.ferryc(["query", "--metrics", "takings", ...options])).stdout).rows).toEqual([
      { booked_at: "2024-01-20T11:00:00Z", takings: "14.00" },
      { booked_at: "2023-12-31T23:30:00Z", takings: "9.50" },
    ]);
  });

  test("a filter that is not JSON is refused", async () => {
    expect(await project.ferryc("query --metrics takings --where {seat:box}")).toMatchObject({
      exit: 4,
      stderr: expect.stringMatching(/^error\[InvalidRequest\]: `--where` is not JSON/),
    });
  });
});
