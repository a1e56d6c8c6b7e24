import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { MongoClient } from "mongodb";
import { startMongo } from "../test/support/servers/mongo.js";
import { startPostgres } from "../test/support/servers/postgres.js";

const FERRYC = join(import.meta.dirname, "../bin/ferryc.js");

const CONNECTIONS = `connections:
  - {name: shop, type: mongo, url: "\${SHOP_URL}", database: shop}
  - {name: files, type: file, path: ../../exports}
  - {name: app, type: postgres, url: "\${APP_URL}"}
  - {name: warehouse, type: postgres, url: "\${WAREHOUSE_URL}"}
`;
export const RUNTIME = "state: {backend: postgres, connection: warehouse}, on_error: dead_letter, max_errors: 1000000";
export const POSTGRES_SETTINGS = { shared_buffers: "1GB", max_wal_size: "8GB" };

/** The servers and the scratch folder that workloads share. Commits are durable, as they are in production. */
export async function openStage() {
  const postgres = await startPostgres({ settings: POSTGRES_SETTINGS });
  const mongo = await startMongo({ args: ["--wiredTigerCacheSizeGB", "4"] });
  const client = await MongoClient.connect(mongo.url);
  const dir = mkdtempSync(join(tmpdir(), "ferryc-bench-"));
  const env = {
    ...process.env,
    SHOP_URL: mongo.url,
    APP_URL: `${postgres.url}/app`,
    WAREHOUSE_URL: `${postgres.url}/warehouse`,
  };
  const psql = (database) => [
    join(postgres.bin, "psql"),
    "-XqAt",
    "-v",
    "ON_ERROR_STOP=1",
    `${postgres.url}/${database}`,
  ];
  const execute = ([program, ...args], input) =>
    execFileSync(program, args, { env, input, encoding: "utf8", stdio: "pipe" });
  const sql = (database, text) => execute(psql(database), text);
  const empty = (database) =>
    sql("postgres", `DROP DATABASE IF EXISTS ${database} WITH (FORCE); CREATE DATABASE ${database}`);
  const write = (path, content) => {
    mkdirSync(dirname(join(dir, path)), { recursive: true });
    writeFileSync(join(dir, path), content);
    return join(dir, path);
  };
  empty("warehouse");

  return {
    env,
    dir,
    servers: { Postgres: postgres.pid(), MongoDB: mongo.pid() },
    shop: client.db("shop"),
    postgresBin: postgres.bin,
    execute,
    sql,
    write,
    emptyWarehouse: () => empty("warehouse"),
    fillApp: (text) => empty("app") + sql("app", `${text}; VACUUM ANALYZE`),
    digest: (tables) =>
      sql("warehouse", tables.map((table) => `SELECT count(*), sum(hashtext(t::text)) FROM ${table} t;`).join("")),
    /** A command that runs this SQL on the warehouse. */
    script: (name, text) => [...psql("warehouse"), "-f", write(`${name}.sql`, text)],
    /** Writes a project and its lock. Gives a function from arguments to a command. */
    project(name, files) {
      const all = {
        "ferry.yaml": "version: 1\nname: bench\n",
        "connections.yaml": CONNECTIONS,
        "runtime.yaml": `runtime: {${RUNTIME}}`,
        ...files,
      };
      for (const [path, text] of Object.entries(all)) write(`${name}/ferry/${path}`, text);
      const ferryc = (...args) => [
        process.execPath,
        FERRYC,
        ...args,
        "-q",
        "--config",
        join(dir, name, "ferry"),
        "--work-dir",
        join(dir, name, "work"),
      ];
      execute(ferryc("discover"));
      return ferryc;
    },
    async close() {
      await client.close();
      await Promise.all([postgres.stop(), mongo.stop()]);
      rmSync(dir, { recursive: true });
    },
  };
}
