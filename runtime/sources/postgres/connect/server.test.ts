import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { createCertificate } from "../../../../test/support/certificate.js";
import { startPostgres } from "../../../../test/support/servers/postgres.js";
import { findFolder, postgresFolder, skipsWithout } from "../../../../test/support/servers/programs.js";
import { classifyError } from "../../../postgres/errors.js";
import { withClient } from "../../../postgres/transaction.js";
import { surveyDatabase } from "../dump/index.js";
import { openServer } from "./server.js";

test.each([
  "host=127.0.0.1 password=hunter2",
  "mysql://ada:hunter2@127.0.0.1/shop",
  "postgres://ada:hunter2@s/s#@127.0.0.1/shop",
  "postgres://127.0.0.1:12/hunter2@127.0.0.1/shop",
  "postgres://ada:hunter2%zz@127.0.0.1/shop",
  "postgres://ada:hunter2@127.0.0.1:99999/shop",
  "postgres://ada:hunter2@127.0.0.1/shop?sslmode=required",
  "postgres://ada:hunter2@127.0.0.1/shop?sslmode=verify-ca",
  "postgres://ada:hunter2@127.0.0.1/shop?sslmod=verify-full",
  "postgres://ada:hunter2@127.0.0.1/shop?channel_binding=required",
  "",
])("refuses the URL %j without repeating it", (url) => {
  expect(() => openServer("app", { url })).toThrow(
    expect.objectContaining({ code: "F0301", message: expect.not.stringContaining("hunter2") }),
  );
});

describe.skipIf(skipsWithout(postgresFolder(), findFolder(["openssl"])))(
  "connecting to a server with its own certificate",
  () => {
    let folder;
    let server;
    const certificate = (name) => createCertificate(folder, name);
    beforeAll(async () => {
      folder = mkdtempSync(join(tmpdir(), "ferryc-tls-"));
      certificate("stranger");
      const hba = `host all postgres all trust
      hostssl all secure all trust
      hostnossl all plain all trust
      host all open all password
      hostssl all grace all scram-sha-256
      host all ada all scram-sha-256\n`;
      server = await startPostgres({
        files: { ...certificate("server"), hba },
        settings: { ssl: "on", ssl_cert_file: "../cert", ssl_key_file: "../key", hba_file: "hba" },
      });
      await withClient(openServer("admin", { url: server.url }), (client) =>
        client.query(
          `CREATE USER secure; CREATE USER plain; CREATE USER open PASSWORD 'pw'; CREATE USER ada PASSWORD 'p@s/s#';
           CREATE USER grace PASSWORD 'p@s/s#'; CREATE SCHEMA attic`,
        ),
      );
    });
    afterAll(async () => {
      await server?.stop();
      rmSync(folder, { recursive: true });
    });

    async function outcome(login, query = "", password?) {
      const url = `postgres://${login}:${server.port}/postgres?${query.replace("./", `${folder}/`)}`;
      const secure = (client) => client.query("SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()");
      return withClient(openServer("app", { url, password }), secure).then(
        ({ rows }) => (rows[0].ssl ? "encrypted" : "plain"),
        (error) => `${error.exit}: ${error.message}`,
      );
    }

    test.each([
      ["postgres@127.0.0.1", "", "^encrypted"],
      ["postgres@127.0.0.1", "sslmode=disable", "^plain"],
      ["postgres@127.0.0.1", "sslmode=require", "^encrypted"],
      ["plain@127.0.0.1", "ssl=Off", "^plain"],
      ["plain@127.0.0.1", "ssl=YES", "^5: .*pg_hba"],
      ["postgres@127.0.0.1", "ssl=True", "^encrypted"],
      ["plain@127.0.0.1", "sslmode=prefer", "^plain"],
      ["plain@127.0.0.1", "sslmode=require", "^5: .*pg_hba"],
      ["secure@127.0.0.1", "sslmode=allow", "^encrypted"],
      ["postgres@127.0.0.1", "sslmode=require&sslrootcert=./stranger.crt", "^5: .*certificate"],
      ["postgres@127.0.0.1", "sslmode=verify-ca&sslrootcert=./server.crt", "^encrypted"],
      ["postgres@localhost", "sslmode=verify-full&sslrootcert=./server.crt", "^encrypted"],
      ["postgres@127.0.0.1", "sslmode=verify-full&sslrootcert=./server.crt", "^5: .*altnames"],
      ["postgres@localhost", "sslmode=verify-full&sslrootcert=./stranger.crt", "^5: .*certificate"],
      ["postgres@localhost", "sslmode=verify-full", "^5: .*certificate"],
      ["ada:p%40s%2Fs%23@127.0.0.1", "channel_binding=require", "^encrypted"],
      ["ada:p%40s%2Fs%23@127.0.0.1", "channel_binding=require&sslmode=allow", "^encrypted"],
      ["ada:p%40s%2Fs%23@127.0.0.1", "channel_binding=require&sslmode=disable", "^5: .*channel binding"],
      ["ada:stale@127.0.0.1", "channel_binding=require", "^5: .*password authentication failed"],
      ["postgres@127.0.0.1", "channel_binding=require", "^5: .*channel binding"],
      ["open:pw@127.0.0.1", "channel_binding=prefer", "^encrypted"],
      ["open:wrong@127.0.0.1", "channel_binding=require", "^5: .*channel binding"],
    ])("%s with %j", async (login, query, expected) => {
      expect(await outcome(login, query)).toMatch(new RegExp(expected));
    });

    test("takes a password percent-encoded in the URL, or as it is beside it", async () => {
      expect(await outcome("ada:p%40s%2Fs%23@127.0.0.1")).toBe("encrypted");
      expect(await outcome("ada:stale@127.0.0.1", "", "p@s/s#")).toBe("encrypted");
      expect(await outcome("ada:stale@127.0.0.1")).toMatch(/^5: .*password authentication failed/);
      expect(await outcome("ada@127.0.0.1")).toMatch(/^5: .*asks for a password/);
    });

    test("pg_dump is given the password and the TLS settings, and neither in its arguments", async () => {
      const bin = join(folder, "bin");
      const { PATH } = process.env;
      onTestFinished(() => void (process.env.PATH = PATH));
      // It notes its arguments, and then is the real one.
      const script = `#!/bin/sh\necho "$@" >> "${bin}/arguments"\nexec "${postgresFolder()}/pg_dump" "$@"\n`;
      mkdirSync(bin);
      writeFileSync(join(bin, "pg_dump"), script, { mode: 0o755 });
      process.env.PATH = `${bin}${delimiter}${PATH}`;
      const url = (query) => `postgres://grace:p%40s%2Fs%23@localhost:${server.port}/postgres?${query}`;
      for (const query of ["", "sslmode=require", `sslmode=verify-full&sslrootcert=${folder}/server.crt`]) {
        const { dump } = await surveyDatabase("app", { url: url(query) }, undefined);
        expect(dump.preData).toContain("CREATE SCHEMA attic");
      }
      const given = readFileSync(join(bin, "arguments"), "utf8");
      expect(given).toContain("--schema-only");
      expect(given).not.toMatch(/p@s|p%40s|grace/);
    });

    test("idle clients make room under a connection limit, and the room is counted anew each time", async () => {
      const admin = openServer("admin", { url: server.url });
      await withClient(admin, (client) => client.query("ALTER USER plain CONNECTION LIMIT 3"));
      const url = `postgres://plain@127.0.0.1:${server.port}/postgres?sslmode=disable`;
      const [app, warehouse] = [openServer("app", { url }), openServer("warehouse", { url })];
      for (const each of [admin, app, warehouse]) onTestFinished(each.close);
      const spare = async () => (await app.reach()).spareConnections;
      app.keepClients();
      expect(await spare()).toBe(2);
      for (const client of [await app.connect(), await app.connect()]) await app.release(client);
      expect(await spare()).toBe(2);
      await warehouse.connect();
      expect(await spare()).toBe(1);
      await warehouse.connect();
      await warehouse.connect();
      expect(await warehouse.connect().catch(classifyError)).toBe("transient");
    });

    test("a crash is a passing fault, for an idle client and for a new one", async () => {
      const app = openServer("app", { url: server.url });
      const client = await app.connect();
      await server.crash();
      expect(await client.query("SELECT 1").catch(classifyError)).toBe("transient");
      expect(await app.connect().catch(classifyError)).toBe("transient");
      await server.start();
      expect(await outcome("postgres@127.0.0.1")).toBe("encrypted");
      await app.close();
    });
  },
);
