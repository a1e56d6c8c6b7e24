import { join } from "node:path";
import { createConnection } from "mysql2/promise";
import { startMariadb } from "../../test/support/servers/mysql.js";
import { findFolder } from "../../test/support/servers/programs.js";

const CONNECTIONS = `connections:
  - {name: shop, type: mysql, url: "\${MYSQL_URL}"}
  - {name: warehouse, type: postgres, url: "\${WAREHOUSE_URL}"}
`;

/** One table, MariaDB to Postgres. */
export async function mysql(stage, scaled) {
  const records = scaled(2_000_000);
  const server = await startMariadb({ args: ["--innodb-buffer-pool-size=1G", "--innodb-log-file-size=512M"] });
  const client = await createConnection({ uri: server.url, multipleStatements: true });
  await client.query(`SET sql_log_bin = 0; CREATE DATABASE shop CHARACTER SET utf8mb4; USE shop;
    CREATE TABLE parcels (id BIGINT PRIMARY KEY, depot INT, service VARCHAR(12), kilos DECIMAL(8,3), due DATE, label TEXT);
    INSERT INTO parcels
    SELECT seq, seq * 7 % 900, ELT(seq % 3 + 1, 'standard', 'express', 'freight'), seq % 30000 * 0.001,
      DATE '2020-01-01' + INTERVAL seq % 2000 DAY, SHA1(seq)
    FROM seq_1_to_${records};
    ANALYZE TABLE parcels`);
  await client.end();
  stage.env.MYSQL_URL = `${server.url}/shop`;

  const flow = `flows: [{name: parcels, from: shop.parcels, sink: warehouse, to: {parcels: {key: [id], columns: "*"}}}]`;
  const run = stage.project("mysql", { "connections.yaml": CONNECTIONS, "flows/parcels.yaml": flow })("run");
  const pgloader = findFolder(["pgloader"]);
  if (!pgloader) console.log("pgloader is not on PATH, so it is left out.");
  const commands = stage.write(
    "parcels.load",
    `LOAD DATABASE FROM ${stage.env.MYSQL_URL} INTO ${stage.env.WAREHOUSE_URL}
     WITH prefetch rows = 10000 ALTER SCHEMA 'shop' RENAME TO 'public';`,
  );
  const load = (folder) => [join(folder, "pgloader"), "--quiet", "--root-dir", join(stage.dir, "pgloader/"), commands];
  return {
    records,
    contenders: { ferryc: { command: run }, ...(pgloader ? { pgloader: { command: load(pgloader) } } : {}) },
    tables: ["parcels"],
    servers: { MariaDB: server.pid() },
    close: () => server.stop(),
  };
}
