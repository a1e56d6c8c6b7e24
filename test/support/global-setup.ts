import { startMongo } from "./servers/mongo.js";
import { startMariadb, startMysql } from "./servers/mysql.js";
import { startPostgres } from "./servers/postgres.js";
import { startReplicaSet } from "./servers/replica-set.js";

const SERVERS = [
  {
    name: "Postgres",
    key: "postgresUrl",
    variable: "FERRYC_TEST_POSTGRES_URL",
    // Its data is thrown away, and the tests of crashes start servers of their own.
    start: () => startPostgres({ settings: { fsync: "off", max_connections: 300 } }),
  },
  {
    name: "MongoDB",
    key: "mongoUrl",
    variable: "FERRYC_TEST_MONGO_URL",
    start: () => startMongo({ args: ["--wiredTigerCacheSizeGB", "0.5", "--setParameter", "enableTestCommands=1"] }),
  },
  {
    name: "Postgres with logical decoding",
    key: "logicalPostgresUrl",
    variable: "FERRYC_TEST_LOGICAL_POSTGRES_URL",
    // A server of its own, because making a slot waits for every open transaction, in any database.
    start: () =>
      startPostgres({
        settings: {
          fsync: "off",
          max_connections: 300,
          wal_level: "logical",
          max_replication_slots: 100,
          max_wal_senders: 100,
        },
      }),
  },
  {
    name: "a MongoDB replica set",
    key: "replicaSetUrl",
    variable: "FERRYC_TEST_REPLICA_SET_URL",
    start: () => startReplicaSet({ args: ["--setParameter", "enableTestCommands=1"] }),
  },
  { name: "MariaDB", key: "mariadbUrl", variable: "FERRYC_TEST_MARIADB_URL", start: () => startMariadb() },
  { name: "MySQL", key: "mysqlUrl", variable: "FERRYC_TEST_MYSQL_URL", start: () => startMysql() },
];

/** Gives the tests a server of each kind: the one that the environment names, or else a throwaway one. */
export default async function setUp({ provide }) {
  const started = [];
  const missing = [];
  async function provideServer({ name, key, variable, start }) {
    let url = process.env[variable]?.replace(/\/$/, "") || undefined;
    try {
      if (!url) {
        const server = await start();
        started.push(server);
        url = server.url;
      }
    } catch (error) {
      missing.push(`Tests that need ${name} cannot run: ${error.message}.\nInstall it, or set ${variable}.`);
    }
    provide(key, url);
  }
  await Promise.all(SERVERS.map(provideServer));

  const stopAll = () => Promise.all(started.map((server) => server.stop()));
  if (missing.length > 0 && process.env.CI === "true") {
    await stopAll();
    throw new Error(`Under CI=true no test may be skipped.\n${missing.join("\n")}`);
  }
  const rule = "!".repeat(100);
  const warn = () => missing.length > 0 && console.error(`\n${rule}\nSKIPPING TESTS\n${missing.join("\n")}\n${rule}\n`);
  warn();
  return async () => {
    await stopAll();
    warn();
  };
}
