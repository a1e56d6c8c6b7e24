import { expect, onTestFinished } from "vitest";
import { scaffold } from "../../compiler/init/index.js";
import { sourceConnection, surveySource } from "../../project/disk/index.js";
import { compileDirectory, run, verify } from "../../project/library.js";
import { connectors } from "../../runtime/sources/index.js";
import { createDatabase } from "../support/postgres.js";
import { createProject } from "../support/project.js";

/** Does what `init` does, in this process. `source` is a MongoDB URL, or documents in Extended JSON by entity. */
export async function initProject(source) {
  const project = createProject();
  const from = typeof source === "string" ? source : project.path("exports");
  for (const [name, documents] of Object.entries(from === source ? {} : source)) {
    project.write({ [`exports/${name}.json`]: documents.map((each) => JSON.stringify(each)).join("\n") });
  }
  const dir = project.path("ferry");
  const connection = sourceConnection(from, dir);
  const { draft, name, listed } = await surveySource(from, connection, dir, () => {});
  const files = scaffold(draft, { name, source: connection, listed, connectors: connectors() });
  project.write(Object.fromEntries([...files].map(([path, text]) => [`ferry/${path}`, text])));

  /** Runs and verifies the project on a new database, which it returns. */
  async function load() {
    const warehouse = await createDatabase();
    onTestFinished(() => warehouse.drop());
    const env = { FERRY_SOURCE_URL: from, FERRY_SINK_URL: warehouse.url };
    const plan = await compileDirectory(dir, { env, write: true });
    const report = await run(plan, { kind: "run" }, { env, workDir: project.path(".ferry") });
    expect(await warehouse.rows("SELECT source_id, error FROM _ferry_dlq")).toEqual([]);
    expect(report.exit, JSON.stringify(report.checks)).toBe(0);
    expect(await verify(plan, { env })).toMatchObject({ matches: true });
    return warehouse;
  }
  return { ...project, draft, files, load };
}

/** A flow in which each line that is offered in a comment has taken the place of the next. */
export function withOffersTaken(flow) {
  return flow.replace(/, write:\n( +)# (.*)\n.*/g, "\n$1$2");
}
