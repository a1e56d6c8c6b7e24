import { readdirSync, rmSync, symlinkSync } from "node:fs";
import { Ajv2020 } from "ajv/dist/2020.js";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { createProject, repository } from "./support/project.js";

const flow = (name, columns = "{id: _id, title: lower(title)}") =>
  `flows:\n  - name: ${name}\n    from: files.${name}\n    sink: dw\n    to:\n      ${name}:\n        key: [id]\n        columns: ${columns}\n`;

const FILES = {
  "exports/books.json": '{"_id": 1, "title": "Emma"}\n',
  "exports/films.json": '{"_id": 1, "title": "Ran"}\n',
  "ferry/connections.yaml":
    "connections:\n  - {name: files, type: file, path: ../exports}\n  - {name: dw, type: pglite, path: ../db}\n",
  "ferry/flows/books.yaml": flow("books"),
};

test("every command has help with an example, and wrong usage exits 2", async () => {
  const project = createProject();
  const listed = [...(await project.ferryc("--help")).stdout.matchAll(/^ {2}([a-z]+) {2}/gm)].map((match) => match[1]);
  const files = readdirSync(`${repository}/bin/commands`).filter((file) => !file.includes(".test."));
  expect(listed.map(String).toSorted()).toEqual(files.map((file) => file.replace(".ts", "")).sort());
  for (const name of listed) {
    const command = (await import(`../bin/commands/${name}.ts`)).command;
    expect(Object.keys(command.examples)[0]).toContain(`ferryc ${name}`);
  }
  expect((await project.ferryc("help compile")).stdout).toMatch(/--check[\s\S]*Examples:/);
  expect(await project.ferryc("comple")).toMatchObject({ exit: 2, stderr: expect.stringContaining("compile") });
  expect((await project.ferryc("compile --nope")).exit).toBe(2);
});

test.each([
  ["run --frehs --format json", "unknown option '--frehs'", "did you mean --fresh?"],
  ["verify --limit x --format=json", "argument 'x' is invalid", "--help"],
  ["--format json lineage", "missing required argument", "--help"],
  ["--format json comple", "unknown command 'comple'", "did you mean compile?"],
  ["--format json", "no command", "--help"],
])("the wrong usage `%s` is a line of JSON", async (line, message, help) => {
  const { exit, stdout, stderr } = await createProject().ferryc(line);
  expect([exit, stdout]).toEqual([2, ""]);
  expect(JSON.parse(stderr)).toMatchObject({
    severity: "error",
    code: "F0002",
    message: expect.stringContaining(message),
    help: expect.stringContaining(help),
    file: null,
  });
});

test("validate finds the directory, and prints each diagnostic as a line of JSON", async () => {
  const project = createProject({ ...FILES, "ferry/runtime.yaml": "\uFEFFruntime:\r\n  wrokers: 4\r\n" });
  const { exit, stdout, stderr } = await project.ferryc("--format json validate");
  expect([exit, stdout]).toEqual([3, ""]);
  expect(JSON.parse(stderr)).toEqual({
    severity: "error",
    code: "F0105",
    message: "unknown key `wrokers`",
    file: "ferry/runtime.yaml",
    line: 2,
    column: 3,
    path: "runtime.wrokers",
    help: "did you mean `workers`?",
  });
  const atFile = await project.ferryc("validate", { FERRY_CONFIG: "ferry/ferry.yaml" });
  expect(atFile).toMatchObject({ exit: 3, stderr: expect.stringContaining(`--config ${project.path("ferry")}`) });
  project.write({ "ferry/runtime.yaml": Buffer.from("\uFEFFruntime: {}", "utf16le") });
  expect((await project.ferryc("validate")).stderr).toMatch(/F0101.*not UTF-8[\s\S]*runtime.yaml/);
});

test("a file reached by several paths is loaded once", async () => {
  const include = "include: [../common/**, ../ferry/flows/books.yaml, ../link.yaml]";
  const project = createProject({
    ...FILES,
    "common/a/films.yaml": flow("films"),
    "ferry/ferry.yaml": `version: 1\nname: m\n${include}`,
  });
  symlinkSync("common/a/films.yaml", project.path("link.yaml"));
  symlinkSync("..", project.path("common/a/loop"));
  expect((await project.ferryc("validate")).stdout).toBe("`m` is valid: 2 connections, 2 flows\n");
});

test("a literal secret is shown nowhere, even in a file that does not parse", async () => {
  const entry =
    "  - name: app\n    type: postgres\n    url: postgres://me:swordfish@db.example/app\n    password: hunter2";
  const project = createProject({ ...FILES, "ferry/connections.yaml": `${FILES["ferry/connections.yaml"]}${entry}\n` });
  const compiled = await project.ferryc("compile");
  expect(compiled.stderr).toMatch(/W0301[\s\S]*url: \*\*\*\n[\s\S]*password: \*\*\*\n/);
  project.write({ "ferry/connections.yaml": `connections:\n${entry}: x\n` });
  const broken = await project.ferryc("validate");
  expect(broken.exit).toBe(3);
  expect(compiled.output + broken.output + project.read("compiled/plan.json")).not.toMatch(/swordfish|hunter2/);
});

test("a misspelt secret is masked too, and a column named `url` is not", async () => {
  const project = createProject({
    ...FILES,
    "ferry/connections.yaml": `${FILES["ferry/connections.yaml"]}  - {name: app, type: mongo, uri: swordfish, database: 5}\n`,
    "ferry/flows/books.yaml": flow("books", "{id: _id, url: link +}"),
  });
  const { stderr } = await project.ferryc("validate");
  expect(stderr).toContain("uri: ***, database: 5}");
  expect(stderr).toContain("url: link +}");
  expect(stderr).not.toContain("swordfish");
});

test("compile extends the lock, checks without writing, and removes only its own files", async () => {
  const project = createProject(FILES);
  expect(await project.ferryc("compile --check")).toMatchObject({
    exit: 4,
    stdout: expect.stringMatching(/missing +compiled\/plan.json/),
  });
  expect([project.exists("compiled"), project.exists("ferry/sources.lock.yaml")]).toEqual([false, false]);
  await project.ferryc("compile");

  const edited = project.read("ferry/sources.lock.yaml").replace("_id: int32", "_id: int64 # room to grow");
  project.write({
    "ferry/sources.lock.yaml": edited,
    "ferry/flows/films.yaml": flow("films"),
    "compiled/README.md": "ours",
  });
  await project.ferryc("compile");
  expect(project.read("ferry/sources.lock.yaml").slice(0, edited.length)).toBe(edited);
  expect(project.read("compiled/flows/books/create.sql")).toContain("id bigint");

  rmSync(project.path("ferry/flows/films.yaml"));
  rmSync(project.path("exports"), { recursive: true });
  project.write({
    "ferry/flows/books.yaml": flow("books", "{id: _id, title: upper(title)}"),
    "compiled/flows/mine.sql": "SELECT 1;",
  });
  const checked = JSON.parse((await project.ferryc("compile --check --format json")).stdout);
  expect(checked.stale).toContain("flows/books/load.sql");
  expect(checked.leftover).toEqual(expect.arrayContaining(["flows/films/load.sql", "flows/mine.sql"]));
  await project.ferryc("compile");
  expect(["flows/films", "flows/mine.sql", "README.md"].map((path) => project.exists(`compiled/${path}`))).toEqual([
    false,
    true,
    true,
  ]);
});

test("a plan's paths start at its own directory", async () => {
  const connections = FILES["ferry/connections.yaml"].replace("../db", '"${DATA}/db"');
  const project = createProject({
    ...FILES,
    "ferry/connections.yaml": connections,
    "ferry/runtime.yaml": "runtime: {state: {path: state}}",
  });
  await project.ferryc("compile --out build/plan");
  const plan = JSON.parse(project.read("build/plan/plan.json"));
  expect(plan.connections).toMatchObject([
    { options: { path: "${DATA}/db" }, base: "../../ferry" },
    { options: { path: "../../exports" } },
  ]);
  expect(plan.runtime.state.path).toBe("../../ferry/state");
});

test("discover reports drift, and names an entity that does not exist where the flow does", async () => {
  const project = createProject(FILES);
  expect((await project.ferryc("discover")).exit).toBe(0);
  project.write({ "exports/books.json": '{"_id": 1, "title": 1984, "year": 1949}\n' });
  const drifted = await project.ferryc("discover --check");
  expect([drifted.exit, drifted.stdout]).toEqual([
    4,
    "changed files.books\n  - title: utf8\n  + title: int32\n  + year: int32\n",
  ]);
  project.write({ "ferry/flows/books.yaml": flow("boks") });
  expect((await project.ferryc("discover")).stderr).toMatch(/`files.boks`[\s\S]*books.yaml:3:11/);
});

test("plan writes nothing, and survives a closed pipe", async () => {
  const project = createProject(FILES);
  const { child, finished } = project.start("plan -q");
  child.stdout.destroy();
  expect(await finished).toMatchObject({ exit: 0, stderr: "" });
  expect([project.exists("compiled"), project.exists("ferry/sources.lock.yaml")]).toEqual([false, false]);
});

test("the printed schemas are valid, and judge files as the loader does", async () => {
  const project = createProject();
  await project.ferryc("schema --out s");
  const ajv = new Ajv2020({ strict: false });
  const schemas = Object.fromEntries(
    readdirSync(project.path("s")).map((file) => [file.split(".")[0], JSON.parse(project.read(`s/${file}`))]),
  );
  for (const schema of Object.values(schemas)) expect(ajv.validateSchema(schema), ajv.errorsText()).toBe(true);
  expect(ajv.validate(schemas.flows, parse(flow("books")))).toBe(true);
  expect(ajv.validate(schemas.flows, parse(flow("books", "{id: {expr: a, allow_lossy: true}}")))).toBe(false);
  expect(ajv.validate(schemas.connections, parse(FILES["ferry/connections.yaml"]))).toBe(true);
  expect(ajv.validate(schemas.connections, { connections: [{ name: "a", type: "file", url: "x" }] })).toBe(false);
});

test("a mapping's misspelt source is found, although the embedded Postgres cannot be discovered", async () => {
  const project = createProject({
    ...FILES,
    "ferry/ferry.yaml": "version: 1\nname: example\nmodels: {connection: dw}\n",
    "ferry/models/entities.yaml":
      "{spec_version: 1, entities: {book: {grain: a book, key: [id], fields: {id: {type: int}}}}}",
    "ferry/models/books.yaml": "{mapping_version: 1, source: boks, target: book, key: {id: {from: $.id}}}",
  });
  expect(await project.ferryc("compile")).toMatchObject({
    exit: 3,
    stderr: expect.stringMatching(/no flow writes `boks`.*models\/books.yaml:1:30.*did you mean `books`/s),
  });
});
