import { describe, expect, onTestFinished, test } from "vitest";
import { createDatabase, postgresUrl } from "../support/postgres.js";
import { createProject } from "../support/project.js";

/** Every such project has the same `name`, and a directory and exports of its own. */
function projectOn(sink, to, ...records) {
  const files = {
    "ferry/connections.yaml": `connections:
      - {name: files, type: file, path: ../exports}
      - {name: warehouse, type: postgres, url: "\${WAREHOUSE_URL}"}`,
    "ferry/runtime.yaml": "runtime: {on_error: dead_letter, max_errors: 9}",
    "ferry/flows/main.yaml": `flows: [{name: people, from: files.people, sink: warehouse, to: ${to}}]`,
    "exports/people.json": records.map((record) => JSON.stringify(record)).join("\n"),
  };
  return createProject(files, { WAREHOUSE_URL: sink.url });
}

async function newSink() {
  const sink = await createDatabase();
  onTestFinished(() => sink.drop());
  return sink;
}

const staff = (more = "") => `{staff: {key: [id], columns: {id: _id, age: int(age)${more}}}}`;
const [ann, bo, cy] = [
  { _id: 1, age: "30" },
  { _id: 2, age: "old" },
  { _id: 3, age: "young" },
];
const letters = "SELECT source_id::text FROM _ferry_dlq ORDER BY 1";

async function succeeds(project, command) {
  const { exit, output } = await project.ferryc(command);
  expect(exit, output).toBe(0);
}

describe.skipIf(!postgresUrl)("a project in another directory with the same `name`", () => {
  test("is refused if it has other sources and other columns too, until the migration is handed over", async () => {
    const sink = await newSink();
    const first = projectOn(sink, staff(), ann, bo);
    await succeeds(first, "run");
    const recorded = (await sink.rows("SELECT result FROM _ferry_done")).join();
    expect(recorded).not.toContain(first.dir);

    const refusal = { exit: 4, stderr: expect.stringContaining("from another project, which loads `staff`") };
    const guests = projectOn(sink, "{guests: {columns: {id: _id}}}", { _id: 2 });
    for (const command of ["run", "run --fresh --yes", "replay", "clean --yes"])
      expect(await guests.ferryc(command)).toMatchObject(refusal);
    const otherStaff = projectOn(sink, "{staff: {key: [id], columns: {id: _id, desk: desk}}}", { _id: 7, desk: 1 });
    expect(await otherStaff.ferryc("run --fresh --yes")).toMatchObject(refusal);
    expect(await sink.rows(`TABLE staff; ${letters}`)).toEqual(["1|30", "[2]"]);

    const handOver = /UPDATE .*/.exec((await guests.ferryc("run")).stderr)[0];
    await sink.rows(`BEGIN; SET LOCAL search_path = ''; ${handOver}; COMMIT`);
    await succeeds(guests, "run");
  });

  test("is the same one if it is only edited and reads another source, or rewritten and reads the same", async () => {
    const sink = await newSink();
    await succeeds(projectOn(sink, staff(", badge: _id"), ann), "run");
    await succeeds(projectOn(sink, staff(", card: _id"), ann, bo), "run --fresh");
    await succeeds(projectOn(sink, "{people: {columns: {id: _id}}}", ann, bo), "run");
  });

  test("closes the letter of a record that its file has lost, unless the letter may be another copy's", async () => {
    const sink = await newSink();
    const first = projectOn(sink, staff(), ann, bo, cy);
    await succeeds(first, "run");
    await succeeds(projectOn(sink, staff(), ann, bo), "replay");
    expect(await sink.rows(letters)).toEqual(["[2]"]);

    // This one has files of its own.
    const other = projectOn(sink, staff(), { _id: 8, age: "8" }, { _id: 9, age: "nine" });
    for (const command of ["run --append", "replay"]) await succeeds(other, command);
    await succeeds(first, "replay");
    expect(await sink.rows(letters)).toEqual(["[2]", "[9]"]);
  });

  test("closes letters again once a run has replaced those that came from elsewhere", async () => {
    const sink = await newSink();
    await succeeds(projectOn(sink, staff(), bo), "run");
    const real = projectOn(sink, staff(), ann, bo, cy);
    await succeeds(real, "run --append");
    real.write({ "exports/people.json": JSON.stringify(ann) });
    await succeeds(real, "replay");
    expect(await sink.rows(letters)).toEqual([]);
  });
});
