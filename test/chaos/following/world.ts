import { MongoClient } from "mongodb";
import { databaseOn, logicalPostgresUrl, replicaSetUrl } from "../../support/follow.js";
import { createProject } from "../../support/project.js";
import { startPostgres } from "../../support/servers/postgres.js";
import { startReplicaSet } from "../../support/servers/replica-set.js";
import { startRelay } from "../relay.js";
import { FLOWS, RELOADED, SINK, SOURCE } from "./scenario.js";
import { fillSources } from "./writers.js";

/** The name by which MongoDB tells ferryc's connections from the writers'. */
export const APP_NAME = "follower";

const CONNECTIONS = `connections:
  - {name: app, type: postgres, url: "\${APP_URL}"}
  - {name: docs, type: mongo, url: "\${DOCS_URL}"}
  - {name: warehouse, type: postgres, url: "\${WAREHOUSE_URL}"}
`;

/** Servers that may be stopped. */
async function startServers({ onTestFinished }) {
  const started = async (starting) => {
    const server = await starting;
    onTestFinished(() => server.stop());
    return server;
  };
  // A server's crash loses nothing that it has written, so only the machine's would need `fsync`.
  const settings = { fsync: "off", max_connections: 200 };
  // No such standby exists, so a session that asks for `synchronous_commit` stalls as it commits.
  const stalling = { synchronous_standby_names: "absent", synchronous_commit: "local" };
  return {
    source: await started(startPostgres({ settings: { ...settings, ...stalling, wal_level: "logical" } })),
    sink: await started(startPostgres({ settings })),
    mongo: await started(startReplicaSet({ members: 3, args: ["--setParameter", "enableTestCommands=1"] })),
  };
}

/**
 * The scenario's sources, filled, and a project that reaches both Postgres servers through relays. Each packet that ferryc
 * sends there goes to `world.onPacket`. Without `ownServers` it uses those of all tests, and has no `servers`.
 */
export async function createWorld(context, { ownServers, dice }) {
  const { onTestFinished } = context;
  const servers = ownServers ? await startServers(context) : undefined;
  const [sourceUrl, sinkUrl] = [servers?.source.url ?? logicalPostgresUrl, servers?.sink.url ?? logicalPostgresUrl];
  const mongoUrl = servers?.mongo.url ?? replicaSetUrl;
  const app = await databaseOn(context, sourceUrl, SOURCE);
  const client = await MongoClient.connect(mongoUrl, { heartbeatFrequencyMS: 500 });
  const docs = client.db(app.name);
  onTestFinished(() => docs.dropDatabase().finally(() => client.close()));
  await fillSources({ app, docs }, dice);

  const relayTo = async (url) => {
    const relay = await startRelay(Number(new URL(url).port), (packet) => world.onPacket(packet));
    onTestFinished(relay.close);
    return relay;
  };
  const relays = { source: await relayTo(sourceUrl), sink: await relayTo(sinkUrl) };
  const relayed = ({ url }, { port }) => Object.assign(new URL(url), { port, search: "sslmode=disable" }).href;
  const project = createProject(
    { "ferry/connections.yaml": CONNECTIONS, "ferry/flows/main.yaml": FLOWS },
    { APP_URL: relayed(app, relays.source), DOCS_URL: `${mongoUrl}/${app.name}?appName=${APP_NAME}` },
    { keep: true },
  );
  onTestFinished(project.remove);

  // With several partitions, a fault can leave a flow half loaded. One is quicker.
  const partitionRows = ownServers ? 60 : 100_000;
  const plans = new Set();
  const world = {
    servers,
    relays,
    app,
    docs,
    project,
    onPacket: (_packet) => {},
    /** A new sink database, and how to start a command on it. `state` is where runs are kept. */
    async newSink({ follows, state }) {
      const database = await databaseOn(context, sinkUrl, SINK);
      const env = { WAREHOUSE_URL: relayed(database, relays.sink), FERRY_WORK_DIR: project.path(database.name) };
      const plan = `${follows ? "followed" : "plain"}-${state}`;
      if (!plans.has(plan)) await compile(project, env, plan, { follows, state, partitionRows });
      plans.add(plan);
      return { ...database, state, start: (args) => project.start(`${args} --plan ${plan}`, env) };
    },
  };
  return world;
}

/** The first compilation writes the lock, which all plans then share. */
async function compile(project, env, plan, { follows, state, partitionRows }) {
  project.write({
    "ferry/runtime.yaml": `runtime:
  state: ${state === "file" ? "{backend: file}" : "{backend: postgres, connection: warehouse}"}
  on_error: dead_letter
  max_errors: 1000
  partition_rows: ${partitionRows}
  ${follows ? `follow: {reload: [${RELOADED.join(", ")}]}` : ""}
`,
  });
  const { exit, output } = await project.ferryc(`compile --out ${plan}`, env);
  if (exit !== 0) throw new Error(`the scenario does not compile:\n${output}`);
}
