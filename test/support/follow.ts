import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import pg from "pg";
import { expect, inject } from "vitest";
import { createMongoDatabase } from "./mongo.js";
import { createProject } from "./project.js";

/** The servers that can be followed; absent if there are none, when tests that need them are skipped. */
export const logicalPostgresUrl: string | undefined = inject("logicalPostgresUrl");
export const replicaSetUrl: string | undefined = inject("replicaSetUrl");

const PATIENCE = { timeout: 60_000, interval: 50 };

/** Each row as Postgres prints it, with `|` between columns and `∅` for null. */
export async function query(url, text) {
  const client = new pg.Client({ connectionString: url, options: "-c TimeZone=UTC" });
  client.on("error", () => {});
  await client.connect();
  const types = { getTypeParser: () => (printed) => printed };
  const results = [await client.query({ text, rowMode: "array", types }).finally(() => client.end())].flat();
  return results.flatMap((result) => result.rows.map((row) => row.map((value) => value ?? "∅").join("|")));
}

/** A new database, which goes with its replication slots when the test ends. */
export async function databaseOn({ onTestFinished }, server, sql = "") {
  const name = `ferryc_test_${randomBytes(6).toString("hex")}`;
  const url = `${server}/${name}`;
  await query(`${server}/postgres`, `CREATE DATABASE ${name}`);
  onTestFinished(async () => {
    const active = `SELECT pg_terminate_backend(active_pid) FROM pg_replication_slots WHERE database = '${name}' AND active`;
    while ((await query(`${server}/postgres`, active)).length > 0) await sleep(20);
    await query(`${server}/postgres`, `DROP DATABASE ${name} WITH (FORCE)`);
  });
  await query(url, sql);
  return { name, url, rows: (text) => query(url, text) };
}

/**
 * New databases `app` and `warehouse`, each given as its SQL, and a project that follows between them with dead letters.
 * With `docs` (collection to documents) it also has that connection, on a replica set. It takes the test's context, so
 * that tests may run side by side.
 */
export async function followedProject(
  context,
  {
    app: source = "",
    warehouse: sink = "",
    docs: collections,
    flows,
    runtime = "follow: true",
    server = logicalPostgresUrl,
  },
) {
  const { onTestFinished } = context;
  const [app, warehouse] = [await databaseOn(context, server, source), await databaseOn(context, server, sink)];
  const docs = collections && (await createMongoDatabase(replicaSetUrl));
  if (docs) onTestFinished(docs.drop);
  for (const [name, documents] of Object.entries(collections ?? {}))
    await docs.db.collection(name).insertMany(documents);

  const configure = (now) => ({
    ...(now.flows && { "ferry/flows/main.yaml": `flows: [${now.flows.join(", ")}]\n` }),
    ...(now.runtime !== undefined && {
      "ferry/runtime.yaml": `runtime: {state: {backend: postgres, connection: warehouse}, on_error: dead_letter, ${now.runtime}}\n`,
    }),
  });
  const connections = `connections:
    - {name: app, type: postgres, url: "\${APP_URL}"}
    - {name: warehouse, type: postgres, url: "\${WAREHOUSE_URL}"}
    ${docs ? `- {name: docs, type: mongo, url: "\${DOCS_URL}"}` : ""}\n`;
  const env = { APP_URL: app.url, WAREHOUSE_URL: warehouse.url, DOCS_URL: docs?.url };
  const files = { "ferry/connections.yaml": connections, ...configure({ flows, runtime }) };
  const project = createProject(files, env, { keep: true });
  onTestFinished(project.remove);

  /** Gives what the command printed, and throws that if it ends with another code. */
  const ferryc = async (args, expected = 0, moreEnv = {}) => {
    const { exit, output } = await project.ferryc(args, moreEnv);
    if (exit !== expected) throw new Error(`ferryc ${args} ended with ${exit}, not ${expected}:\n${output}`);
    return output;
  };

  /** What the latest follower printed, if it has ended though nobody waited for that. */
  let died;
  /** Starts a command in the background. `stop` sends a signal; it and `ended` give the `exit` and the `output`. */
  const follow = (args = "follow", moreEnv = {}) => {
    const { child, finished } = project.start(args, moreEnv);
    const watched = { isAwaited: false, output: undefined };
    died = () => (watched.isAwaited ? undefined : watched.output);
    void finished.then(({ exit, output }) => (watched.output = exit === 0 ? undefined : `exit ${exit}: ${output}`));
    const ended = () => ((watched.isAwaited = true), finished);
    const stop = (signal = "SIGTERM") => (child.kill(signal), ended());
    onTestFinished(() => stop("SIGKILL"));
    return { child, stop, ended };
  };

  /** Waits until a query of the warehouse gives these rows. */
  const eventually = async (text, rows, database = warehouse) => {
    const deadline = Date.now() + PATIENCE.timeout;
    const read = () => database.rows(text).catch((error) => [`error: ${error.message}`]);
    while (Date.now() < deadline && JSON.stringify(await read()) !== JSON.stringify(rows)) {
      if (died?.()) throw new Error(`the follower ended with ${died()}`);
      await sleep(PATIENCE.interval);
    }
    expect(await read()).toEqual(rows);
  };

  return {
    app,
    warehouse,
    docs: docs?.db,
    project,
    env,
    ferryc,
    follow,
    eventually,
    change: (now) => project.write(configure(now)),
  };
}
