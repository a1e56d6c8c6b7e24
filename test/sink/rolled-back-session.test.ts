import { afterAll, beforeAll, describe, expect, test } from "vitest";
import {
  copyIn,
  holdSequences,
  listSequences,
  transaction,
  withClient,
  withRolledBack,
} from "../../runtime/postgres/index.js";
import { openEmbeddedDatabase } from "../../runtime/sources/pglite/database.js";
import { openPostgresDatabase } from "../../runtime/sources/postgres/connect/index.js";
import { migrateStore } from "../../runtime/store/index.js";
import { createDatabase, postgresUrl } from "../support/postgres.js";

const TABLES = `CREATE TABLE pots (id serial PRIMARY KEY);
  CREATE TABLE lids (pot int REFERENCES pots DEFERRABLE INITIALLY DEFERRED)`;
const STATE = `SELECT (SELECT count(*) FROM pots) || ' ' || is_called || ' ' || (to_regclass('_ferry_dlq') IS NOT NULL) FROM pots_id_seq`;

const commit = (database, text, options?) =>
  withClient(database, (client) => transaction(client, "public", () => client.query(text), options));
const ask = (database, text) =>
  withClient(database, async (client) => (await client.query({ text, rowMode: "array" })).rows[0]?.[0]);

describe.each(["embedded", ...(postgresUrl ? ["server"] : [])])("a rolled-back session, %s", (kind) => {
  let real;
  let created;
  beforeAll(async () => {
    created = kind === "server" ? await createDatabase() : undefined;
    real = created ? openPostgresDatabase("sink", { url: created.url }) : await openEmbeddedDatabase("sink");
    await commit(real, TABLES);
  });
  afterAll(async () => {
    await real.close();
    await created?.drop();
  });

  test("its transactions behave as real ones, and none is kept", async () => {
    const rehearse = async (database) => {
      await withClient(database, async (client) => {
        await holdSequences(client, await listSequences(client));
        await migrateStore(client, database);
        await transaction(client, "public", () => copyIn(client, "COPY pots FROM STDIN", Buffer.from("7\n")));
      });
      for (const pot of [1, 2]) {
        await commit(
          database,
          `CREATE TEMP TABLE scratch () ON COMMIT DROP; SET LOCAL work_mem = '77MB';
           INSERT INTO lids VALUES (${pot}); INSERT INTO pots DEFAULT VALUES`,
        );
      }
      expect(await ask(database, "SHOW work_mem")).not.toBe("77MB");
      await expect(commit(database, "INSERT INTO lids VALUES (99)")).rejects.toThrow("foreign key");
      await expect(commit(database, "DELETE FROM lids", { readOnly: true })).rejects.toThrow("read-only");
      await expect(ask(database, "SELECT 1 / 0")).rejects.toThrow("division");
      await withRolledBack(database, async (inner) => {
        await commit(inner, "INSERT INTO pots VALUES (8)");
        expect(await ask(inner, STATE)).toBe("4 true true");
        expect(await ask(inner, "SHOW ferry.sampling")).toBe("on");
      });
      expect(await ask(database, STATE)).toBe("3 true true");
    };
    await withRolledBack(real, rehearse, { settings: { "ferry.sampling": "on" } });
    expect(await ask(real, STATE)).toBe("0 false false");
  });

  test("a COMMIT among other statements fails, and nothing runs after it", async () => {
    await withRolledBack(real, async (database) => {
      await expect(commit(database, "INSERT INTO pots VALUES (1); COMMIT; SELECT")).rejects.toThrow("cannot commit");
      await expect(commit(database, "INSERT INTO pots VALUES (2)")).rejects.toThrow("ended early");
    });
    expect(await ask(real, STATE)).toBe("0 false false");
  });
});
