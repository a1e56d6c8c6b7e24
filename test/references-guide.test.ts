import { expect, onTestFinished, test } from "vitest";
import { summary } from "../bin/running/summary.js";
import { compileDirectory, dryRun, run, verify } from "../dist/index.js";
import { codeBlocks } from "./support/code-blocks.js";
import { createDatabase, postgresUrl } from "./support/postgres.js";
import { createProject } from "./support/project.js";

const blocks = codeBlocks("docs/references.md");
const textsOf = (wanted) => blocks.filter(({ language }) => language === wanted).map(({ text }) => text);

/** A query is followed by its header and rows, as comments. SQL without them sets the sink up. */
const statements = textsOf("sql").map((sql) => ({
  sql,
  shown: Array.from(sql.matchAll(/^-- (.*)/gm), ([, line]) => line.split("|").map((cell) => cell.trim())),
}));

async function tableOf(client, text) {
  const results = await client.query({ text, rowMode: "array", types: { getTypeParser: () => String } });
  const { fields, rows } = [results].flat().find(({ command }) => command === "SELECT");
  return [fields.map(({ name }) => name), ...rows.map((row) => row.map((value) => value ?? ""))];
}

test.skipIf(!postgresUrl)("the guide to references gives the summary and the rows that it shows", async () => {
  const database = await createDatabase();
  onTestFinished(() => database.drop());
  for (const { sql, shown } of statements) if (shown.length === 0) await database.client.query(sql);
  const project = createProject(Object.fromEntries(blocks.flatMap(({ file, text }) => (file ? [[file, text]] : []))));
  const plan = await compileDirectory(project.path("ferry"), { env: { FERRY_SINK_URL: database.url } });

  for (const report of [await dryRun(plan), await run(plan, { kind: "run" })]) {
    const printed = summary(report, { reportPath: "report.html", flags: "" }, (_, text) => text);
    expect(report.exit, printed).toBe(0);
    const lines = printed.split("\n").map((line) => line.trim());
    const quoted = textsOf("text").flatMap((text) => text.trimEnd().split("\n"));
    expect(
      quoted.filter((line) => !lines.includes(line)),
      printed,
    ).toEqual([]);
  }
  for (const { sql, shown } of statements) {
    if (shown.length > 0) expect(await tableOf(database.client, sql), sql).toEqual(shown);
  }
  expect(await verify(plan)).toMatchObject({ matches: true });
});
