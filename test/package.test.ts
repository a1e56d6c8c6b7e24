import { cpSync, readdirSync, symlinkSync } from "node:fs";
import { basename, join } from "node:path";
import { pathToFileURL } from "node:url";
import { afterAll, beforeAll, expect, test } from "vitest";
import { COMMIT, createProject, launch, repository } from "./support/project.js";

const UNTRACKED = new Set(["node_modules", "dist", "generated", ".git", ".ferry"]);
const SLOW = { timeout: 600_000 };

// Packing and the demo both build, which must not happen under the other tests' feet.
let clone;

async function succeed(project, script) {
  const { exit, output } = await project.shell(`set -e\n${script}`);
  expect(exit, output).toBe(0);
  return output;
}

beforeAll(async () => {
  clone = createProject({}, {}, { keep: true });
  cpSync(repository, clone.dir, { recursive: true, filter: (path) => !UNTRACKED.has(basename(path)) });
  await succeed(clone, `git init -q && git add . && ${COMMIT} all`);
  symlinkSync(join(repository, "node_modules"), clone.path("node_modules"));
});
afterAll(() => clone.remove());

async function runsOnceInstalled(spec) {
  const project = createProject({ "package.json": '{"type": "module"}' });
  for (const folder of ["ferry", "exports"]) {
    cpSync(join(repository, "examples/shop", folder), project.path(folder), { recursive: true });
  }
  await succeed(project, `npm install --prefer-offline --no-audit --no-fund "${spec}"`);
  expect(await succeed(project, "node_modules/.bin/ferryc run")).toContain(
    "6 read = 4 written + 1 filtered + 1 rejected",
  );

  const program = 'import { readPlan } from "ferryc"; console.log(readPlan("compiled").plan.name)';
  const imported = await launch(process.execPath, ["--input-type=module", "-e", program], { cwd: project.dir })
    .finished;
  expect(imported.output).toBe("shop\n");
}

test("installed from its tarball, ferryc runs a project", SLOW, async () => {
  await succeed(clone, "npm pack --silent");
  await runsOnceInstalled(clone.path(readdirSync(clone.dir).find((name) => name.endsWith(".tgz"))));
});

test("installed from a git URL, ferryc runs a project", SLOW, () =>
  runsOnceInstalled(`git+${pathToFileURL(clone.dir).href}`),
);

test("the demo shows the SQL, the rows, the dead letter and a metric", SLOW, async () => {
  const output = await succeed(clone, "npm run --silent build && node scripts/demo.js");
  expect(output).toMatch(/INSERT INTO order_items[\s\S]*1002 +0 +assam +3 +6.20[\s\S]*1004 +order_items .*"a few"/);
  expect(output).toMatch(/2026-04-01\W+NL\W+31.90?\W+2/);
});
