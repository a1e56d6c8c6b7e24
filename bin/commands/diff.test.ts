import { expect, test } from "vitest";
import { COMMIT, createProject } from "../../test/support/project.js";

const FLOW = `flows:
  - name: seats
    from: docs.seats
    sink: warehouse
    to:
      seats: {key: [id], columns: {id: _id, n: int(n), room: room}}
`;
const EDITED = FLOW.replace("int(n), room:", "int(n) + 1, hall:");
const CHANGES = `BREAKING warehouse.seats.room: column dropped
RESTATING warehouse.seats.n: expression changed: int(n) → int(n) + 1
ADDITIVE warehouse.seats.hall: column added: room
`;

function seats() {
  return createProject({
    "ferry/connections.yaml":
      "connections:\n  - {name: docs, type: file, path: ../exports}\n  - {name: warehouse, type: pglite, path: ../db}\n",
    "ferry/flows/seats.yaml": FLOW,
    "exports/seats.json": '{"_id":1,"n":"4","room":"a"}\n',
  });
}

test("compares with a directory, in each format, and fails only when asked", async () => {
  const project = seats();
  await project.ferryc("compile --out old");
  expect(await project.ferryc("diff old --fail-on additive")).toMatchObject({
    exit: 0,
    stdout: "",
    stderr: "no changes\n",
  });
  project.write({ "ferry/flows/seats.yaml": EDITED });
  expect(await project.ferryc("diff old")).toMatchObject({ exit: 0, stdout: CHANGES });
  const markdown = await project.ferryc("diff old --format markdown --fail-on RESTATING");
  expect(markdown.exit).toBe(7);
  expect(markdown.stdout).toContain(
    "| RESTATING | `warehouse.seats.n` | expression changed | `int(n)` | `int(n) + 1` |",
  );
  const { changes } = JSON.parse((await project.ferryc("diff old --format json")).stdout);
  expect(changes[0]).toEqual({ class: "BREAKING", subject: "warehouse.seats.room", detail: "column dropped" });
});

test("compares with a commit that has compiled/, only the config, or neither", async () => {
  const project = seats();
  await project.shell(
    `ferryc compile && git init -q && ${COMMIT} empty && git add ferry && ${COMMIT} config && git add compiled && ${COMMIT} compiled`,
  );
  project.write({ "ferry/flows/seats.yaml": EDITED });
  expect((await project.ferryc("diff HEAD")).stdout).toBe(CHANGES);
  expect((await project.ferryc("diff HEAD~1")).stdout).toBe(CHANGES);
  expect((await project.ferryc("diff HEAD~2")).stdout).toBe("ADDITIVE warehouse.seats: table added\n");
  const unknown = await project.ferryc("diff nowhere");
  expect(unknown.exit).toBe(2);
  expect(unknown.stderr).toContain("neither a directory nor a git ref");
});

test("a commit's config is compiled with the files that it includes and the steps that it uses", async () => {
  const project = seats();
  project.write({
    "ferry/ferry.yaml": "version: 1\nname: hall\ninclude: [../team/*.yaml]\n",
    "ferry/flows/seats.yaml": "flows: []\n",
    "team/seats.yaml": FLOW,
    "ferry/models/entities.yaml":
      "{spec_version: 1, entities: {seat: {grain: a seat, key: [id], fields: {id: {type: int}, room: {type: string}}}}}",
    "ferry/models/seats.yaml":
      "{mapping_version: 1, source: seats, target: seat, key: {id: {from: $.id}}, fields: {room: {from: $.room, transform: [{step: loud@1}]}}}",
    "steps/loud.yaml": `{ref: loud, version: 1, kind: sql_macro, determinism: pure, runtime_lock: a, accepts: {text: string},
      outputs: {value: {grain: a value, key: [value], produces: {value: {type: string}}}}}`,
    "steps/loud.sql": "upper(:text)",
  });
  const setUp = await project.shell(`ferryc discover && git init -q && git add ferry team && ${COMMIT} config`);
  expect(setUp.exit, setUp.output).toBe(0);
  project.write({ "team/seats.yaml": EDITED });
  expect(await project.ferryc("diff HEAD --steps steps")).toMatchObject({ exit: 0, stdout: CHANGES });
  expect((await project.shell("git status --short --untracked-files=no")).stdout).toBe(" M team/seats.yaml\n");
});
