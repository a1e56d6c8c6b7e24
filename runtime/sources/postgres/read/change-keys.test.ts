import { randomBytes } from "node:crypto";
import { describe, expect, onTestFinished, test } from "vitest";
import { postgresUrl } from "../../../../test/support/postgres.js";
import { followable, readOptions, sessionOn } from "../../../../test/support/postgres-log.js";

describe.skipIf(!postgresUrl)("reading the rows that have changed", () => {
  test("gives each row once, by its column's own equality", async () => {
    const app = await followable(
      postgresUrl,
      `CREATE SCHEMA extra; CREATE EXTENSION citext SCHEMA extra;
      CREATE TABLE names (name extra.citext PRIMARY KEY); INSERT INTO names VALUES ('Wren'), ('Rook');
      CREATE TABLE pairs (amount numeric, name extra.citext, PRIMARY KEY (amount, name)) PARTITION BY HASH (amount);
      CREATE TABLE pairs_all PARTITION OF pairs FOR VALUES WITH (MODULUS 1, REMAINDER 0);
      INSERT INTO pairs VALUES (1.0, 'Wren'), (2, 'Wren')`,
    );
    const names = await app.inputOf("names", { name: "text" });
    expect(await app.readChanged(names, ["wren", "WREN", "Jay"])).toEqual(["Wren"]);
    expect(await app.readChanged(names, [])).toEqual([]);
    const pairs = await app.inputOf("pairs", { name: "text", amount: "" });
    expect(await app.readChanged(pairs, ['["1","wren"]', '["1.00", "WREN"]', '["2","Rook"]'])).toEqual([
      '["1.0","Wren"]',
    ]);
  });

  test("finds nothing for a key that its column cannot hold, and knows a new label", async () => {
    const app = await followable(
      postgresUrl,
      `CREATE TYPE mood AS ENUM ('low'); CREATE TABLE small (id smallint PRIMARY KEY); INSERT INTO small VALUES (-32768);
      CREATE TABLE moods (mood mood PRIMARY KEY); INSERT INTO moods VALUES ('low')`,
    );
    const [small, moods] = [await app.inputOf("small", { id: "bigint" }), await app.inputOf("moods", { mood: "text" })];
    expect(await app.readChanged(small, ["-32768", "32768", "9000000000"])).toEqual(["-32768"]);
    expect(await app.readChanged(moods, ["low", "high"])).toEqual(["low"]);
    await app.sql("ALTER TYPE mood ADD VALUE 'high'");
    await app.sql("INSERT INTO moods VALUES ('high')");
    expect(await app.readChanged(moods, ["low", "high"])).toEqual(["high", "low"]);
  });

  test("reads a table that has no lock and no index", async () => {
    const app = await followable(postgresUrl, "CREATE TABLE loose (id int); INSERT INTO loose VALUES (1), (1), (2)");
    const loose = { ...(await app.inputOf("loose")), key: ["id"], locked: undefined };
    expect(await app.readChanged(loose, ["1", "1", "3"])).toEqual(["1", "1"]);
  });

  test("fails rather than miss a row that the role may no longer see", async () => {
    const role = `ferryc_test_${randomBytes(6).toString("hex")}`;
    const administer = await sessionOn(`${postgresUrl}/postgres`);
    await administer(`CREATE ROLE ${role} LOGIN`);
    onTestFinished(() => administer(`DROP ROLE ${role}`));
    const app = await followable(
      postgresUrl,
      `CREATE TABLE birds (id int PRIMARY KEY); INSERT INTO birds VALUES (1); GRANT SELECT ON birds TO ${role}`,
    );
    const [birds, source] = [await app.inputOf("birds"), app.open(role)];
    const read = () => source.read(birds, { kind: "changed", keys: ["1"] }, readOptions).next();
    expect((await read()).value.size).toBe(1);
    await app.sql("ALTER TABLE birds ENABLE ROW LEVEL SECURITY");
    await expect(read()).rejects.toThrow("row-level security");
    await expect(source.changeKeys(birds, readOptions).next()).rejects.toThrow("row-level security");
    await app.sql(`ALTER TABLE birds DISABLE ROW LEVEL SECURITY; REVOKE SELECT ON birds FROM ${role}`);
    await expect(read()).rejects.toThrow("permission denied");
  });
});
