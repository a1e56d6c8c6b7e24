import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { planAsMermaid } from "../runtime/pages/plan-mermaid.js";
import { readPlan } from "../runtime/plan/index.js";
import { codeBlocks } from "./support/code-blocks.js";
import { createProject, repository } from "./support/project.js";

const read = (path) => readFileSync(join(repository, path), "utf8");
const readme = read("README.md");
const pages = readdirSync(join(repository, "docs")).map((name) => `docs/${name}`);
const block = (wanted) => codeBlocks("README.md").find(({ language }) => language === wanted).text;

test("the README's flow compiles to the README's SQL and diagram", async () => {
  const project = createProject({
    "exports/orders.json": '{"_id": "a", "status": "New", "items": [{"price": {"$numberDecimal": "1.50"}}]}',
    "ferry/connections.yaml":
      "connections: [{name: shop, type: file, path: ../exports}, {name: warehouse, type: pglite, path: db}]",
    "ferry/flows/orders.yaml": block("yaml"),
  });
  expect((await project.ferryc("compile")).exit).toBe(0);
  expect(project.read("compiled/flows/orders/load.sql")).toContain(block("sql"));
  expect(`${planAsMermaid(readPlan(project.path("compiled")))}\n`).toBe(block("mermaid"));
});

test("the README lists every page, and no link between pages is broken", () => {
  expect(pages.filter((page) => !readme.includes(`(${page})`))).toEqual([]);
  const anchorsOf = (page) =>
    Array.from(read(page).matchAll(/^#+ (.+)/gm), ([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, "")
        .replaceAll(" ", "-"),
    );
  const broken = ["README.md", ...pages].flatMap((page) =>
    [...read(page).matchAll(/\]\(([\w./-]*)(?:#([\w-]+))?\)/g)].flatMap(([link, file, anchor]) => {
      const target = file ? join(dirname(page), file) : page;
      const isThere = existsSync(join(repository, target)) && (!anchor || anchorsOf(target).includes(anchor));
      return isThere ? [] : `${page}: ${link}`;
    }),
  );
  expect(broken).toEqual([]);
});
