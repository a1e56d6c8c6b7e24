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

describe.skipIf(!postgresUrl)("two projects with one `name`", () => {
  test("are not taken for one migration, and a clone of one is", async () => {
    const sink = await createDatabase();
    onTestFinished(() => sink.drop());
    const staff = "{staff: {key: [id], columns: {id: _id, age: int(age)}}}";
    const records = [
      { _id: 1, age: "30" },
      { _id: 2, age: "old" },
    ];
    expect((await projectOn(sink, staff, ...records).ferryc("run")).exit).toBe(0);

    const refusal = { exit: 4, stderr: expect.stringContaining("from another project") };
    const guests = projectOn(sink, "{guests: {columns: {id: _id}}}", { _id: 2 });
    for (const command of ["run", "run --fresh --yes", "replay", "clean --yes"])
      expect(await guests.ferryc(command)).toMatchObject(refusal);
    const otherStaff = projectOn(sink, "{staff: {key: [id], columns: {id: _id, desk: desk}}}", { _id: 7, desk: 1 });
    expect(await otherStaff.ferryc("run --fresh --yes")).toMatchObject(refusal);
    const twin = projectOn(sink, staff, { _id: 1, age: "30" });
    expect((await twin.ferryc("replay")).exit).toBe(0);
    expect(await twin.ferryc("run --fresh")).toMatchObject({
      exit: 4,
      stderr: expect.stringContaining("a project of the same `name`"),
    });
    expect(await sink.rows("TABLE staff; SELECT source_id::text FROM _ferry_dlq")).toEqual(["1|30", "[2]"]);

    expect((await projectOn(sink, staff, ...records).ferryc("run --fresh")).exit).toBe(0);
    await sink.rows(/UPDATE _ferry_done .*/.exec((await guests.ferryc("run")).stderr)[0]);
    expect((await guests.ferryc("run")).exit).toBe(0);
  });
});
