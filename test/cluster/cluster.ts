import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, onTestFinished } from "vitest";
import { createMigration } from "../flows/migration.js";
import { startTemporal } from "../support/servers/temporal.js";

export const STATE = "state: {backend: postgres, connection: warehouse}";

/** This file's Temporal server, once `useTemporal` has been called. */
export let server;

export function useTemporal() {
  beforeAll(async () => {
    server = await startTemporal();
  }, 600_000);
  afterAll(() => server.stop());
}

/** A migration with a task queue of its own. */
export async function createCluster({ runtime, ...project }, address = server.address) {
  const migration = await createMigration({ ...project, runtime: `${STATE}, ${runtime}` });
  const queue = migration.source.name;
  const flags = `--temporal ${address} --task-queue ${queue}`;
  /** A worker has the variables, and neither the config nor the plan. */
  function startWorker(env = {}, more = "") {
    const worker = migration.start(`worker ${flags} --config nowhere ${more}`.trim(), env);
    onTestFinished(() => void worker.child.kill("SIGKILL"));
    return worker;
  }
  /** Waits until a query on the warehouse gives at least this number. */
  async function until(query, least) {
    while ((await migration.rows(query).then(Number, () => 0)) < least) await sleep(50);
  }
  return { ...migration, flags, startWorker, until, histories: () => histories(queue) };
}

/** Every event of the workflows on a task queue, with its payloads decoded. */
async function histories(queue) {
  const listed = JSON.parse(
    await server.temporal("workflow", "list", "--query", `TaskQueue = '${queue}'`, "--output", "json"),
  );
  const shown = listed.map(({ execution }) =>
    server.temporal("workflow", "show", "-w", execution.workflowId, "-r", execution.runId, "--output", "json"),
  );
  const decode = (key, value) =>
    key === "data" && typeof value === "string" ? Buffer.from(value, "base64").toString() : value;
  return (await Promise.all(shown)).map((text) => JSON.parse(text, decode).events);
}
