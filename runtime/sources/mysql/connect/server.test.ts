import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { createCertificate } from "../../../../test/support/certificate.js";
import { createMysqlDatabase, MYSQL_SERVERS } from "../../../../test/support/mysql.js";
import { startMariadb } from "../../../../test/support/servers/mysql.js";
import { mariadbFolder, skipsWithout } from "../../../../test/support/servers/programs.js";
import { serverFolder } from "../../../../test/support/servers/server-process.js";
import { readUrl } from "./read-url.js";
import { openServer } from "./server.js";
import { SharedSnapshot } from "./shared-snapshot.js";

const [mariadb, mysql] = MYSQL_SERVERS;

const UNHELPFUL_SETTINGS = [
  "--net-write-timeout=1",
  "--default-time-zone=+05:00",
  "--sql-mode=PAD_CHAR_TO_FULL_LENGTH",
  "--transaction-isolation=READ-COMMITTED",
  "--skip-log-bin",
];

/** `tls`, `plain`, or why there is no connection. */
async function outcome(url) {
  const server = openServer("shop", { url });
  const asked = server.lookUp((session) => session.query("SHOW STATUS LIKE 'Ssl_cipher'"));
  return asked.then(([[, cipher]]) => (cipher ? "tls" : "plain"), String).finally(() => server.close());
}

test.skipIf(skipsWithout(mariadbFolder(), mysql.url))(
  "TLS is as `ssl-mode` says, and a server's settings change no value",
  async () => {
    const folder = serverFolder();
    onTestFinished(() => rmSync(folder, { recursive: true }));
    for (const name of ["own", "other"]) createCertificate(folder, name);
    const [own, other] = [join(folder, "own.crt"), join(folder, "other.crt")];
    const secure = await startMariadb({
      args: [`--ssl-cert=${own}`, `--ssl-key=${join(folder, "own.key")}`, ...UNHELPFUL_SETTINGS],
    });
    onTestFinished(() => secure.stop());
    const [byAddress, byName] = [`${secure.url}/mysql`, `${secure.url.replace("127.0.0.1", "localhost")}/mysql`];
    const refused = (reason) => expect.stringMatching(new RegExp(`cannot connect to .shop.: .*${reason}`, "i"));
    const cases = [
      [byAddress, "tls"],
      [`${byAddress}?ssl-mode=DISABLED`, "plain"],
      [`${byAddress}?sslMode=required`, "tls"],
      [`${byAddress}?ssl-mode=VERIFY_CA&ssl-ca=${own}`, "tls"],
      [`${byAddress}?ssl-ca=${other}`, refused("certificate")],
      [`${byName}?ssl-mode=VERIFY_IDENTITY&ssl-ca=${own}`, "tls"],
      [`${byName}?ssl-mode=VERIFY_IDENTITY`, refused("certificate")],
      [`${byAddress}?ssl-mode=VERIFY_IDENTITY&ssl-ca=${own}`, refused("does not match")],
      [`${mysql.url}/mysql?ssl-mode=REQUIRED`, "tls"],
    ];
    for (const [url, expected] of cases) expect(await outcome(url), url).toEqual(expected);

    // The server's own limit would drop a reader that waits for the sink.
    const server = openServer("shop", { url: byAddress });
    const [[patience]] = await server.lookUp((session) => session.query("SELECT @@net_write_timeout"));
    onTestFinished(() => server.close());
    expect(Number(patience)).toBeGreaterThan(86_400);

    // With nothing else running, readers get a connection each, although there is no binlog.
    const shop = await createMysqlDatabase(secure.url);
    await shop.run(`CREATE TABLE t (at TIMESTAMP, code CHAR(3)); INSERT INTO t VALUES ('2026-03-01 10:00:00', 'a')`);
    let snapshot;
    const isContended = async () => {
      await snapshot?.release();
      snapshot = await SharedSnapshot.take(server, 3);
      return SharedSnapshot.isContended(snapshot.id);
    };
    await expect.poll(isContended, { timeout: 30_000 }).toBe(false);
    await shop.run("DELETE FROM t");
    await shop.client.end();
    const { session } = await snapshot.borrow();
    expect(await session.query(`SELECT * FROM ${shop.name}.t`)).toEqual([["2026-03-01 10:00:00", "a"]]);

    // From version 11.4, MariaDB makes a certificate for itself.
    const plain = `${mariadb.url}/mysql`;
    const hasTls = (await outcome(plain)) === "tls";
    expect(await outcome(`${plain}?ssl-mode=REQUIRED`)).toEqual(hasTls ? "tls" : refused("secure connection"));
  },
);

test.skipIf(skipsWithout(mysql.url))(
  "without TLS, MySQL's public key is asked for only if the URL allows it",
  async () => {
    const shop = await createMysqlDatabase(mysql.url);
    const user = `${shop.name}@'127.0.0.1'`;
    onTestFinished(() => shop.run(`DROP USER ${user}`).then(() => shop.drop()));
    await shop.run(`CREATE USER ${user} IDENTIFIED BY 'hunter2'; GRANT SELECT ON ${shop.name}.* TO ${user}`);
    const url = `${shop.url.replace("root", `${shop.name}:hunter2`)}?ssl-mode=DISABLED`;
    expect(await outcome(url)).toContain("allowPublicKeyRetrieval");
    expect(await outcome(`${url}&allowPublicKeyRetrieval=true`)).toBe("plain");
  },
);

test.each([
  ["mysql://app:hunter2@db", /names no database/],
  ["mysql://app:12#hunter2@db/shop", /is not a MySQL URL/],
  ["mysql://app:hunter2%@db/shop", /is not a MySQL URL/],
  ["mysql://app:hunter2@db/shop?useSSL=true", /does not know, `useSSL`/],
  ["mysql://app:hunter2@db/shop?ssl-mode=always", /unknown `ssl-mode`/],
  ["mysql://app:hunter2@db/shop?ssl-mode=VERIFY_CA", /names no authority/],
])("%s is refused without its password", (url, message) => {
  expect(() => readUrl("shop", url)).toThrow(message);
  expect(() => readUrl("shop", url)).not.toThrow(/hunter2/);
});
