import { randomBytes } from "node:crypto";
import { createConnection } from "mysql2/promise";
import { inject } from "vitest";

/** The test servers, without a database. One that is absent has no `url`, and tests that need it are skipped. */
export const MYSQL_SERVERS: readonly { readonly kind: string; readonly url: string | undefined }[] = [
  { kind: "MariaDB", url: inject("mariadbUrl") },
  { kind: "MySQL", url: inject("mysqlUrl") },
];

/** An empty database on one of them. `run` takes several statements, in a session that stores even invalid values. */
export async function createMysqlDatabase(serverUrl) {
  const name = `ferryc_test_${randomBytes(6).toString("hex")}`;
  const client = await createConnection({ uri: serverUrl, multipleStatements: true, charset: "utf8mb4" });
  await client.query(`CREATE DATABASE ${name} CHARACTER SET utf8mb4; USE ${name};
    SET sql_mode = 'ALLOW_INVALID_DATES', time_zone = '+00:00'`);
  return {
    name,
    url: `${serverUrl}/${name}`,
    client,
    run: async (text) => (await client.query(text))[0],
    async drop() {
      await client.query(`DROP DATABASE ${name}`);
      await client.end();
    },
  };
}
