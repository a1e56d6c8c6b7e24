import { mkdirSync, symlinkSync } from "node:fs";
import { describe, expect, onTestFinished, test } from "vitest";
import {
  ConfigError,
  compile,
  compileDirectory,
  prunePlan,
  registerConnector,
  run,
  status,
  verify,
} from "../dist/index.js";
import { codeBlocks } from "./support/code-blocks.js";
import { createDatabase, postgresUrl } from "./support/postgres.js";
import { createProject, launch, repository } from "./support/project.js";

const FLOW =
  "flows:\n  - {name: notes, from: disk.notes, sink: dw, to: {notes: {key: [id], columns: {id: _id, body: upper(body)}}}}\n";
const connections = (source, sink) =>
  `connections:\n  - {name: disk, ${source}}\n  - {name: dw, type: postgres, url: "${sink}"}\n`;

async function emptyDatabase() {
  const database = await createDatabase();
  onTestFinished(() => database.drop());
  return database;
}

test("compile needs nothing but texts", () => {
  const files = {
    "ferry.yaml": "version: 1\nname: notes\n",
    "connections.yaml": connections("type: file, path: x", "${UNSET}"),
    "flows/notes.yaml": FLOW,
    "sources.lock.yaml": "lock_version: 1\nentities:\n  disk.notes: {key: [_id], fields: {_id: int32, body: utf8}}\n",
  };
  expect(compile(files).files.get("flows/notes/create.sql")).toContain("CREATE TABLE notes");
  const refused = compile({ ...files, "flows/notes.yaml": FLOW.replace("(body)", "(bdoy)") });
  expect([refused.plan, refused.diagnostics]).toMatchObject([
    undefined,
    [{ code: "F0110", help: "did you mean `body`?" }],
  ]);
});

test("a bad directory is a ConfigError", async () => {
  const project = createProject({ "ferry/flows/notes.yaml": FLOW });
  const failure = await compileDirectory(project.path("ferry")).catch((cause) => cause);
  expect(failure).toBeInstanceOf(ConfigError);
  expect(failure).toMatchObject({ exit: 3, diagnostics: [{ code: "F0103" }] });
});

test("a connector cannot take a reserved key", () => {
  const options = { type: "object", properties: { description: { type: "string" } } };
  expect(() => registerConnector({ type: "odd", description: "", roles: [], options })).toThrow(/reserved/);
});

describe.skipIf(!postgresUrl)("with a server", () => {
  test("a run reports progress, stops when told to, and resumes", async () => {
    const database = await emptyDatabase();
    const project = createProject({
      "exports/notes.json": Array.from({ length: 40 }, (_, id) => `{"_id": ${id}, "body": "n"}\n`).join(""),
      "ferry/connections.yaml": connections("type: file, path: ../exports", database.url),
      "ferry/runtime.yaml": "runtime: {workers: 1, partition_rows: 2}",
      "ferry/flows/notes.yaml": FLOW,
    });
    const plan = await compileDirectory(project.path("ferry"));
    expect(JSON.stringify(plan)).not.toContain(database.name);

    const stop = new AbortController();
    const onEvent = (event) => event.kind === "flow-progress" && event.partitionsDone > 0 && stop.abort();
    expect(await run(plan, { kind: "run" }, { signal: stop.signal, onEvent })).toMatchObject({
      outcome: "interrupted",
    });
    expect((await status(plan)).run.status).toBe("unfinished");
    expect(await run(plan, { kind: "resume" })).toMatchObject({ outcome: "done" });
    expect(await database.rows("SELECT count(*), min(body) FROM notes")).toEqual(["40|N"]);
    expect((await verify(plan)).flows).toHaveLength(1);
  });

  test("pruning has the variables that the plan was compiled with", async () => {
    const database = await emptyDatabase();
    await database.client.query(`CREATE TABLE notes (id text, _source_row_id int, _load_id text, _ingested_at timestamptz);
      INSERT INTO notes VALUES ('1', 1, 'a', '2001-01-01Z'), ('one', 2, 'a', '2001-01-01Z')`);
    const project = createProject({
      "ferry/ferry.yaml": "version: 1\nname: notes\nmodels: {connection: dw}\n",
      "ferry/connections.yaml": connections("type: file, path: x", "${NOTES_URL}"),
      "ferry/models/entities.yaml": `{spec_version: 1, entities: {note: {grain: a note, key: [id],
        fields: {id: {type: string}, n: {type: int}}, quarantine: {retention: 1d}}}}`,
      "ferry/models/notes.yaml": `{mapping_version: 1, source: notes, target: note, key: {id: {from: $.id}},
        fields: {n: {from: $.id}}, unmapped: [$._load_id, $._ingested_at, $._source_row_id]}`,
    });
    const plan = await compileDirectory(project.path("ferry"), { env: { NOTES_URL: database.url } });
    expect(await run(plan)).toMatchObject({ outcome: "done" });
    expect(await prunePlan(plan)).toMatchObject([{ deleted: 1 }]);
  });

  test("the documented program and connector work as written", async () => {
    const database = await emptyDatabase();
    const examples = codeBlocks("docs/library.md").map(({ file, text }) => [file, text]);
    const files = {
      ...Object.fromEntries(examples),
      "package.json": '{"type": "module"}',
      "register.js":
        'import { registerConnector } from "ferryc";\nregisterConnector((await import("./folders.js")).default);',
      "data/notes/a.json": '{\n  "_id": 9007199254740993,\n  "body": "tea"\n}\n',
      "data/notes/skip.txt": "not a record",
      "ferry/connections.yaml": connections("type: folders, path: ../data", "${DW}"),
      "ferry/flows/notes.yaml": FLOW,
    };
    const project = createProject(files, { DW: database.url });
    mkdirSync(project.path("node_modules"));
    symlinkSync(repository, project.path("node_modules/ferryc"));

    const options = { cwd: project.dir, env: { ...process.env, DW: database.url } };
    const program = await launch(process.execPath, ["--import", "./register.js", "migrate.js"], options).finished;
    expect(program).toMatchObject({ exit: 0, output: "notes: done\n" });
    expect(await database.rows("SELECT * FROM notes")).toEqual(["9007199254740993|TEA"]);
    expect((await project.ferryc("run --fresh --connector folders.js")).exit).toBe(0);
    expect((await project.ferryc("schema --connector folders.js")).stdout).toContain("How records' files end.");
  });
});
