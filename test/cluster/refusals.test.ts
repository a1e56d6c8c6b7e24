import { expect, test } from "vitest";
import { createMigration } from "../flows/migration.js";
import { postgresUrl } from "../support/postgres.js";
import { createProject } from "../support/project.js";

const FILES = {
  "exports/notes.json": '{"_id": 1}',
  "ferry/connections.yaml":
    "connections: [{name: files, type: file, path: ../exports}, {name: warehouse, type: pglite, path: ../db}]",
  "ferry/flows/notes.yaml":
    "flows: [{name: notes, from: files.notes, sink: warehouse, to: {notes: {columns: {id: _id}}}}]",
};

test("what only this machine has is refused before any write", async () => {
  const project = createProject(FILES);
  const { exit, stderr } = await project.ferryc("run --temporal 127.0.0.1:1");
  expect(exit).toBe(4);
  expect(stderr).toMatch(/state store is a file.*`files` is a `file` connection.*`warehouse` is a `pglite` connection/);
  expect(project.exists("db")).toBe(false);
});

test.skipIf(!postgresUrl)(
  "without Temporal's packages, `--temporal` says what to install and a local run works",
  async () => {
    const hook = `export const resolve = (name, context, next) => next(name.replace(/^(@temporalio\\/\\w+)$/, "$1-absent"), context);`;
    const register = `import { register } from "node:module"; register("./hook.mjs", import.meta.url);`;
    const migration = await createMigration({
      app: "CREATE TABLE notes (id int PRIMARY KEY)",
      flows: "  - {name: notes, from: app.notes, sink: warehouse, to: {notes: {columns: '*'}}}",
      runtime: "state: {backend: postgres, connection: warehouse}",
    });
    migration.write({ "hook.mjs": hook, "register.mjs": register });
    const ferryc = (args) => migration.ferryc(args, { NODE_OPTIONS: "--import ./register.mjs" });
    for (const command of ["worker", "run"]) {
      const { exit, stderr } = await ferryc(`${command} --temporal 127.0.0.1:1`);
      expect(exit).toBe(2);
      expect(stderr).toContain("npm install @temporalio/client @temporalio/worker");
    }
    expect((await ferryc("run")).exit).toBe(0);
  },
);
