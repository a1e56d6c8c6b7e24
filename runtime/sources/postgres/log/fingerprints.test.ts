import { describe, expect, inject, test } from "vitest";
import { followable } from "../../../../test/support/postgres-log.js";

const server = inject("logicalPostgresUrl");

describe.skipIf(!server)("the fingerprint of a Postgres table", () => {
  /** Gives what each statement in turn does to it: nothing, a change that missed nothing, or a break. */
  async function watching(schema, entity, more = {}) {
    const app = await followable(server, schema);
    const input = { ...(await app.inputOf(entity)), ...more };
    const { log } = await app.follow(input);
    return async (expected) => {
      const found = [];
      for (const [statement] of expected) {
        const [before] = await log.fingerprints([input]);
        await app.sql(statement.replaceAll("$publication", app.name));
        const [after] = await log.fingerprints([input]);
        const differing = async () => ((await log.isContinuous(before, after)) ? "continuous" : "broken");
        found.push([statement, after === undefined ? "absent" : after === before ? "same" : await differing()]);
      }
      expect(found).toEqual(expected);
    };
  }

  test("changes with all that can alter records unseen, and not with upkeep", async () => {
    const expectEffects = await watching(
      `CREATE TYPE mood AS ENUM ('low'); CREATE TABLE birds (id int PRIMARY KEY, song text, moods mood[], unread int);
      INSERT INTO birds VALUES (1, 'la', '{low}')`,
      "birds",
      { columns: ["id", "song", "moods"] },
    );
    await expectEffects([
      ["ANALYZE birds; GRANT SELECT ON birds TO PUBLIC; CREATE INDEX ON birds (song)", "same"],
      ["ALTER TABLE birds ADD wing int, DROP unread", "same"],
      ["ALTER TABLE birds ALTER song SET STATISTICS 5, ALTER song SET DEFAULT ''", "continuous"],
      ["GRANT UPDATE (song) ON birds TO PUBLIC", "continuous"],
      ["ALTER TABLE birds ALTER song TYPE text USING upper(song)", "broken"],
      ["VACUUM FULL birds", "same"],
      ["TRUNCATE birds", "same"],
      ["REINDEX TABLE CONCURRENTLY birds", "same"],
      ["ALTER TABLE birds DROP song, ADD song text", "broken"],
      ["ALTER TYPE mood RENAME VALUE 'low' TO 'sad'", "broken"],
      ["ALTER TABLE birds RENAME id TO ring; ALTER TABLE birds RENAME ring TO id", "broken"],
      ["ALTER TABLE birds REPLICA IDENTITY NOTHING", "broken"],
      ["ALTER PUBLICATION $publication DROP TABLE birds; ALTER PUBLICATION $publication ADD TABLE birds", "broken"],
      ["ALTER PUBLICATION $publication SET (publish = 'insert')", "broken"],
      ["CREATE TABLE owls (PRIMARY KEY (id)) INHERITS (birds)", "broken"],
      ["ALTER TABLE birds RENAME TO old; CREATE TABLE birds (LIKE old INCLUDING ALL)", "broken"],
      ["DROP TABLE birds", "absent"],
    ]);
  });

  test("changes with a new column if every column is read", async () => {
    const expectEffects = await watching("CREATE TABLE birds (id int PRIMARY KEY)", "birds", { everyColumn: true });
    await expectEffects([["ALTER TABLE birds ADD song text", "broken"]]);
  });

  test("tells a partition that brings or takes rows from one that does not", async () => {
    const expectEffects = await watching("CREATE TABLE nests (id int PRIMARY KEY) PARTITION BY LIST (id)", "nests");
    const made = (id) => `CREATE TABLE n${id} (LIKE nests INCLUDING ALL)`;
    const attached = (id) => `ALTER TABLE nests ATTACH PARTITION n${id} FOR VALUES IN (${id})`;
    const leaf = (id) => `CREATE TABLE n${id}a PARTITION OF n${id} DEFAULT; INSERT INTO n${id} VALUES (${id})`;
    await expectEffects([
      ["CREATE TABLE n1 PARTITION OF nests FOR VALUES IN (1); INSERT INTO nests VALUES (1)", "continuous"],
      [`${made(2)}; ${attached(2)}`, "continuous"],
      [`${made(3)}; INSERT INTO n3 VALUES (3); ${attached(3)}`, "broken"],
      [`CREATE TABLE n4 PARTITION OF nests FOR VALUES IN (4) PARTITION BY LIST (id); ${leaf(4)}`, "continuous"],
      [`${made(5)} PARTITION BY LIST (id); ${leaf(5)}; ${attached(5)}`, "broken"],
      ["CREATE UNLOGGED TABLE n6 PARTITION OF nests FOR VALUES IN (6)", "broken"],
      [`ALTER TABLE nests DETACH PARTITION n1; DELETE FROM n1; ${attached(1)}`, "broken"],
      ["ALTER TABLE nests DETACH PARTITION n3", "broken"],
      ["DROP TABLE n4a", "broken"],
    ]);
  });
});
