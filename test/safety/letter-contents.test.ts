import { readdirSync, statSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { createMigration } from "../runs/migration.js";
import { postgresUrl } from "../support/postgres.js";

const flowOf = (from, to) => [{ name: "people", from, sink: "warehouse", to }];
const records = async ({ warehouse }) =>
  (await warehouse.rows("SELECT record FROM _ferry_dlq ORDER BY id")).map((text) => JSON.parse(text));

/** All that ferryc printed, wrote under `.ferry/`, or keeps in tables of its own. */
async function everythingKept(migration, ...outputs) {
  const files = readdirSync(migration.path(".ferry"), { recursive: true, encoding: "utf8" }).map(
    (path) => `.ferry/${path}`,
  );
  const tables = await migration.warehouse.rows(
    "SELECT tablename FROM pg_tables WHERE starts_with(tablename, '_ferry_')",
  );
  return [
    ...outputs.map(({ output }) => output),
    ...files.filter((path) => statSync(migration.path(path)).isFile()).map(migration.read),
    ...(await migration.warehouse.rows(tables.map((table) => `TABLE ${table}`).join(";"))),
  ].join("\n");
}

describe.skipIf(!postgresUrl)("a dead letter", () => {
  const person = {
    _id: 1,
    pin: "HIDDEN",
    home: { town: "Oslo", street: "UNREAD" },
    pets: [{ age: "VALUE", chip: "UNREAD" }],
    diary: "UNREAD",
  };
  const people = {
    people: { key: ["id"], except: ["pin", "home", "pets", "diary", "_id"], columns: { "*": "*", id: "_id" } },
  };
  const pets = { parent: "people", unnest: "pets", columns: { owner: "$parent.id", age: "int(age)" } };

  test("of a document holds its key and the fields that the flow reads, at any depth", async () => {
    const migration = await createMigration({
      flows: flowOf("files.people", { people: { key: ["id"], columns: { id: "_id", town: "home.town" } }, pets }),
      files: { "exports/people.json": `${JSON.stringify(person)}\n{"_id": 2, "cut\n` },
    });
    const run = await migration.ferryc("run");
    expect(await records(migration)).toEqual([
      { _id: 1, home: { town: "Oslo" }, pets: [{ age: "VALUE" }] },
      { $original: expect.objectContaining({ text: '{"_id": 2, "cut' }) },
    ]);
    expect(await everythingKept(migration, run)).not.toMatch(/HIDDEN|UNREAD/);
    expect(await migration.ferryc("verify")).toMatchObject({ exit: 0 });
  });

  test("under `record` holds all but the fields under except, unless they only moved to a child", async () => {
    const migration = await createMigration({
      flows: flowOf("files.people", { ...people, pets }),
      runtime: { dead_letters: "record" },
      files: { "exports/people.json": JSON.stringify(person) },
    });
    await migration.ferryc("run");
    expect(await records(migration)).toEqual([{ _id: 1, pets: person.pets }]);
  });

  test("holds the new field that rejected its record, and no original with more in it", async () => {
    const flows = flowOf("files.people", { people: { key: ["id"], columns: { id: "_id" } } });
    const migration = await createMigration({
      flows: [{ ...flows[0], new_fields: "reject" }],
      files: { "exports/people.json": '{"_id": 1, "diary": "UNREAD"}' },
    });
    await migration.ferryc("discover");
    migration.write({ "exports/people.json": '{"_id": 1, "diary": "UNREAD\\u0000", "added": 5}' });
    await migration.ferryc("run");
    expect(await records(migration)).toEqual([{ _id: 1, added: 5 }]);
  });

  test.each(["PRIMARY KEY", ""])(
    "of a row %s holds no column under except, nor an unread part of json",
    async (key) => {
      const columns = { "*": "*", age: "int(age)", last: "int(right(pin, 2))", town: "a.town", zip: "b.zip" };
      const migration = await createMigration({
        source: `CREATE TABLE people (id integer ${key}, age text, pin text, a jsonb, b json);
        INSERT INTO people SELECT g, CASE g WHEN 1 THEN 'VALUE' ELSE '1' END, CASE g WHEN 1 THEN 'HIDDEN 11' ELSE 'HIDDEN' END,
          '{"town": "a,\\"b}", "x": ["HIDDEN"]}', ' {"x": "HIDDEN", "zip": 1.50}' FROM generate_series(1, 2) AS g`,
        flows: flowOf("app.people", { people: { except: ["pin", "a", "b"], columns } }),
      });
      const run = await migration.ferryc("run");
      expect(run).toMatchObject({ exit: 0, stdout: expect.stringContaining("VALUE") });
      expect(await records(migration)).toEqual([
        { id: 1, age: "VALUE" },
        { id: 2, age: "1" },
      ]);
      expect(await everythingKept(migration, run)).not.toMatch(/HIDDEN|"EN"|: EN/);
      expect(await migration.ferryc("verify")).toMatchObject({ exit: 0 });

      migration.setFlows(
        flowOf("app.people", { people: { columns: { n: "int(pin)", town: "a.town", zip: "b.zip" } } }),
      );
      await migration.ferryc("run --fresh");
      expect((await records(migration))[1]).toEqual({
        ...(key && { id: 2 }),
        pin: "HIDDEN",
        a: { town: 'a,"b}' },
        b: { $text: '{"zip": 1.50}' },
      });
    },
  );

  test("of a field that is named like a secret has its value in no error, report or difference", async () => {
    const columns = {
      id: "id",
      password: "password",
      digits: "int(pin)",
      age: "int(age)",
      mail: "mail",
      api_key: "api_key",
    };
    const migration = await createMigration({
      source: `CREATE TABLE tokens (id integer PRIMARY KEY, password text, pin text, age text, mail text, api_key text);
        INSERT INTO tokens VALUES (1, 'HIDDEN', '1', '1', 'a', 'HIDDEN 1'), (2, 'HIDDEN and too long', '1', '1', 'b', '2'),
          (3, 'x', 'HIDDEN', '1', 'c', '3'), (4, 'x', '1', 'VALUE', 'd', '4'), (5, 'HIDDEN', '1', '-1', 'e', '5'),
          (6, 'x', '1', '1', 'a', '6'), (7, 'x', '1', '1', 'g', 'HIDDEN 1');
        CREATE TABLE logins (token text PRIMARY KEY, n text, secret text);
        INSERT INTO logins VALUES ('HIDDEN 1', 'one', 'x'), ('HIDDEN 2', '2', 'HIDDEN'), ('HIDDEN 3', '3', 'HIDDEN')`,
      flows: [
        { name: "people", from: "app.tokens", sink: "warehouse", to: { people: { key: ["id"], columns } } },
        {
          name: "logins",
          from: "app.logins",
          sink: "warehouse",
          to: { logins: { unique: [["word"]], columns: { n: "int(n)", word: "secret" } } },
        },
      ],
    });
    await migration.warehouse.rows(`CREATE TABLE people (id integer PRIMARY KEY, password varchar(10), digits bigint,
      age bigint CHECK (age > 0), mail text UNIQUE, api_key text UNIQUE)`);
    const run = await migration.ferryc("run");
    const errors = await migration.warehouse.rows(
      "SELECT error FROM _ferry_dlq WHERE flow = 'people' ORDER BY source_id",
    );
    expect(errors).toEqual([
      expect.stringMatching(/too long.*\*\*\*$/),
      expect.stringMatching(/int\(pin\).*\*\*\*$/),
      expect.stringContaining("VALUE"),
      expect.stringMatching(/people_age_check.*\*\*\*$/),
      expect.stringContaining("Key (mail)=(a)"),
      expect.stringMatching(/people_api_key_key.*\*\*\*$/),
    ]);
    expect(run.stdout).toContain("values repeat");
    await migration.warehouse.rows("UPDATE people SET password = 'HIDDEN too'; DELETE FROM logins");
    const verify = await migration.ferryc("verify");
    expect(verify.stdout).toContain('password: the source gives "***"');
    const report = migration.read(/Report: (.*)/.exec(run.stdout)[1]);
    expect([run.stdout, run.stderr, report, verify.stdout].join()).not.toContain("HIDDEN");
  });

  test("whose key is named like a secret is not named by a lookup table's conflict", async () => {
    const grants = { key: ["word"], distinct: true, columns: { word: "token", role: "role" } };
    const migration = await createMigration({
      source: `CREATE TABLE uses (id integer PRIMARY KEY, token text, role text);
        INSERT INTO uses VALUES (1, 'HIDDEN', 'reader'), (2, 'HIDDEN', 'writer')`,
      flows: [
        {
          name: "uses",
          from: "app.uses",
          sink: "warehouse",
          to: { uses: { key: ["id"], columns: { id: "id" } }, grants },
        },
      ],
    });
    const { stdout, stderr } = await migration.ferryc("run");
    expect(stdout).toContain("rows of one key differ");
    expect(stdout + stderr).not.toContain("HIDDEN");
  });

  test("under `key` leaves no value anywhere, whoever rejects the record", async () => {
    const lines = [
      { age: "PRIVATE" },
      { age: "5", name: "PRIVATE" },
      { age: "6", name: "twice" },
      { age: "7", name: "twice" },
    ];
    const migration = await createMigration({
      sink: "CREATE TABLE people (id integer PRIMARY KEY, age bigint, name text CHECK (name = lower(name)))",
      flows: flowOf("files.people", {
        people: { key: ["id"], unique: [["name"]], columns: { id: "_id", age: "int(age)", name: "name" } },
        names: { key: ["name"], distinct: true, columns: { name: "coalesce(name, '')", id: "_id" } },
      }),
      runtime: { dead_letters: "key", state: { backend: "file" } },
      files: {
        "exports/people.json": `${lines.map((line, _id) => JSON.stringify({ _id, ...line })).join("\n")}\n{PRIVATE\n`,
      },
    });
    const run = await migration.ferryc("run");
    expect(run.exit).toBe(7);
    await migration.warehouse.client.query("UPDATE people SET name = 'other'");
    const verify = await migration.ferryc("verify");
    expect(verify.stdout).toMatch(/2 different/);
    expect(await records(migration)).toEqual([{ _id: 0 }, { _id: 1 }, {}]);
    expect(await everythingKept(migration, run, verify)).not.toMatch(/PRIVATE|twice/);

    const files = readdirSync(migration.path(".ferry"), { recursive: true, encoding: "utf8" }).map((path) =>
      statSync(migration.path(`.ferry/${path}`)),
    );
    expect(files.filter((file) => file.isFile()).map(({ mode }) => mode & 0o777)).toEqual(Array(5).fill(0o600));
  });

  test("is not made of a joined line that is not JSON, nor is that line quoted", async () => {
    const joined = { entity: "files.homes", as: "h", join: { cardinality: "one", keys: { _id: "p._id" } } };
    const migration = await createMigration({
      flows: flowOf([{ entity: "files.people", as: "p" }, joined], { people: { columns: { town: "h.town" } } }),
      files: {
        "exports/people.json": '{"_id": 1}',
        "exports/homes.json": '{"_id": 1, "town": "Oslo"}\n{"pin": HIDDEN}',
      },
    });
    const run = await migration.ferryc("run");
    expect(run).toMatchObject({ exit: 6, stderr: expect.stringMatching(/homes\.json.*2/) });
    expect(await everythingKept(migration, run)).not.toMatch(/HIDDEN/);
  });

  test("that holds a whole record loses what except has come to name, though its record is gone", async () => {
    const flows = (more) => [
      {
        ...flowOf("app.people", { people: { key: ["id"], columns: { "*": "*", age: "int(age)" }, ...more } })[0],
        mode: "upsert",
      },
    ];
    const migration = await createMigration({
      source:
        "CREATE TABLE people (id integer PRIMARY KEY, age text, pin text); INSERT INTO people VALUES (1, 'x', 'HIDDEN')",
      flows: flows(),
      runtime: { dead_letters: "record" },
    });
    await migration.ferryc("run");
    await migration.app.client.query("DELETE FROM people");
    migration.setFlows(flows({ except: ["pin"] }));
    expect(await migration.ferryc("run")).toMatchObject({ exit: 0 });
    expect(await records(migration)).toEqual([{ id: 1, age: "x" }]);
  });

  test("that holds a whole record is recognised, and trimmed by a replay", async () => {
    const flows = flowOf("files.people", { people: { columns: { age: "int(age)" } } });
    const migration = await createMigration({
      flows,
      runtime: { dead_letters: "record" },
      files: { "exports/people.json": '{"age": "x", "diary": "UNREAD"}\n'.repeat(2) },
    });
    await migration.ferryc("run");
    migration.setRuntime({});
    expect(await migration.ferryc("verify")).toMatchObject({ exit: 0 });
    await migration.ferryc("replay");
    expect(await records(migration)).toEqual([{ age: "x" }, { age: "x" }]);
    await migration.ferryc("run --append");
    await migration.warehouse.client.query("DELETE FROM _ferry_dlq WHERE id = (SELECT min(id) FROM _ferry_dlq)");
    expect(await migration.json("verify")).toMatchObject({ exit: 7, flows: [{ unaccounted: { count: 1 } }] });
  });
});
