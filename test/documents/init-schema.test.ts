import { BSON } from "bson";
import { describe, expect, onTestFinished, test } from "vitest";
import { entitiesToLock } from "../../compiler/index.js";
import { leftBehindLine } from "../../compiler/init/index.js";
import { compareLocks, readLock, writeLock } from "../../compiler/lock/index.js";
import { discoverEntities, openProject } from "../../project/disk/index.js";
import { createMigration } from "../flows/migration.js";
import { createMongoDatabase, mongoUrl } from "../support/mongo.js";
import { postgresUrl } from "../support/postgres.js";
import { initProject, withOffersTaken } from "./init-project.js";

const range = (length, make) => Array.from({ length }, (_, n) => make(n));
const hex = (n) => `66a${String(n).padStart(21, "0")}`;
const oid = (n) => new BSON.ObjectId(hex(n));
const UNDEFINED = { $undefined: true };

async function createClub() {
  const mongo = await createMongoDatabase();
  onTestFinished(() => mongo.drop());
  const fill = async (name, documents, indexes = []) => {
    await mongo.db.collection(name).insertMany(documents);
    for (const [key, options] of indexes) await mongo.db.collection(name).createIndex(key, options);
  };
  await fill(
    "boats",
    range(4, (n) => ({ _id: n, seats: n })),
  );
  await fill(
    "rowers",
    range(4, (n) => ({
      _id: oid(n),
      mail: `R${n}@example.org`,
      badge: n < 2 ? n : 7,
      active: n < 3,
      side: ["port", "bow's"][n % 2],
      home: { city: "Bergen" },
      story: "x".repeat(3000),
      spot: { type: "Point", coordinates: [5.3, 60.4] },
      ...(n > 0 && { nick: `n${n}` }),
    })),
    [
      [{ mail: 1 }, { unique: true, collation: { locale: "en", strength: 2 } }],
      [{ nick: 1 }, { unique: true, sparse: true }],
      [{ badge: 1 }, { unique: true, name: "b\nDROP TABLE boats;", partialFilterExpression: { active: true } }],
      [{ story: 1 }],
      [{ story: "text" }],
      [{ spot: "2dsphere" }],
    ],
  );
  const properties = { side: { enum: ["port", "bow's"] }, badge: { enum: [0, 1] }, home: { required: ["city"] } };
  const $jsonSchema = { required: ["mail", "nick"], properties, maxProperties: 20 };
  await mongo.db.command({ collMod: "rowers", validator: { $jsonSchema } });
  await fill(
    "outings",
    range(4, (n) => ({
      _id: n,
      at: new Date(4e12 + n),
      boatId: new BSON.Double(n),
      km: n,
      cox: n ? oid(n) : hex(n),
      coach: oid(n || 9),
      crew: [oid(n), oid(0)],
      loggedBy: new BSON.DBRef("rowers", oid(n)),
    })),
    [[{ cox: 1, at: -1 }], [{ at: 1 }, { expireAfterSeconds: 60 }], [{ km: 1, crew: 1 }]],
  );
  return mongo;
}

describe.skipIf(!postgresUrl)("init from documents", () => {
  test.skipIf(!mongoUrl)("carries the indexes, rules and references that hold, and lists the rest", async () => {
    const project = await initProject((await createClub()).url);
    const written = [...project.files]
      .filter(([path]) => /^(flows|sql)\//.test(path))
      .map(([path, text]) => `==> ${path}\n${text}`);
    const text = [...written, "==> left behind", ...project.draft.leftBehind.map(leftBehindLine), ""].join("\n");
    await expect(text).toMatchFileSnapshot("__snapshots__/init-club.txt");

    project.write({ "ferry/flows/outings.yaml": withOffersTaken(project.files.get("flows/outings.yaml")) });
    const { rows, client } = await project.load();
    expect(
      await rows(`SELECT count(*) FROM pg_constraint WHERE contype = 'f' AND confrelid IN ('rowers'::regclass, 'boats'::regclass);
        SELECT count(coach) FROM outings`),
    ).toEqual(["5", "3"]);
    for (const change of ["mail = 'r1@EXAMPLE.org'", "mail = NULL", "badge = 1", "nick = 'n1'", "side = 'aft'"]) {
      await expect(client.query(`UPDATE rowers SET ${change} WHERE badge = 0`)).rejects.toThrow("violates");
    }
  });

  test("gives plain columns where it can, JSON where it must, and a lock that `discover` keeps", async () => {
    const answers = (count, value) => Object.fromEntries(range(count, (n) => [`q${n}`, value]));
    const project = await initProject({
      notes: [
        { _id: 1, size: 1, by: { $oid: hex(1) }, box: { n: 1 }, tags: ["a", UNDEFINED], seen: { [hex(1)]: [1] } },
        { _id: 2, size: UNDEFINED, by: hex(2), box: UNDEFINED, tags: UNDEFINED, seen: { "👍": [2] } },
        { _id: 3, box: {}, tags: [] },
      ],
      // The first is as wide as a row of columns gets.
      polls: [{ _id: 1, ...answers(316, "x".repeat(23)) }],
      surveys: [{ _id: 1, year: 1, a: answers(100, "x".repeat(23)), ...answers(300, "x".repeat(23)) }],
      rain: [
        { _id: 1, "it's": "wet", days: [1], "2031-04-01": 3, [hex(1)]: { mm: 2 } },
        { _id: 2, "2031-04-02": null },
      ],
      tomes: [{ _id: 1, ...answers(400, "x".repeat(23)) }],
    });
    // No lock knows of a key that comes later.
    project.write({ "exports/rain.json": `${project.read("exports/rain.json")}\n{"_id": 3, "2031-05-09": 1}` });
    const { rows } = await project.load();
    expect(await rows("SELECT id, it_s, other_fields::text FROM rain ORDER BY id")).toEqual([
      `1|wet|{"2031-04-01": 3, "${hex(1)}": {"mm": 2}}`,
      '2|∅|{"2031-04-02": null}',
      '3|∅|{"2031-05-09": 1}',
    ]);
    project.write({ "exports/rain.json": project.read("exports/rain.json").replace(/\n.*$/, "") });
    expect(
      await rows("SELECT to_jsonb(notes)::text FROM notes ORDER BY id; SELECT value FROM notes_tags ORDER BY position"),
    ).toEqual([
      `{"by": "${hex(1)}", "id": 1, "seen": {"${hex(1)}": [1]}, "size": 1, "box_n": 1, "has_box": true, "has_tags": true}`,
      `{"by": "${hex(2)}", "id": 2, "seen": {"👍": [2]}, "size": null, "box_n": null, "has_box": false, "has_tags": false}`,
      '{"by": null, "id": 3, "seen": null, "size": null, "box_n": null, "has_box": true, "has_tags": true}',
      "a",
      "∅",
    ]);
    expect(
      await rows(
        "SELECT length(p.q315 || s.q299 || (s.a ->> 'q99') || (document ->> 'q399')) FROM polls AS p, surveys AS s, tomes",
      ),
    ).toEqual(["92"]);

    const discover = () => {
      const opened = openProject(project.path("ferry"), { ignoreLock: true });
      return discoverEntities(opened, entitiesToLock(opened.config));
    };
    expect(compareLocks(readLock(project.read("ferry/sources.lock.yaml")).lock, await discover())).toEqual([]);
    // A lock that `init` did not write keeps its own reading.
    project.write({
      "ferry/sources.lock.yaml":
        "lock_version: 1\nentities: {source.notes: {key: [_id], fields: {by: json, size: json, seen: struct}}}",
    });
    const { fields } = (await discover()).get("source.notes");
    expect(fields.map(({ name, type }) => `${name} ${type.kind}`)).toEqual(
      expect.arrayContaining(["by json", "size json", "seen struct"]),
    );
  });
});

test.skipIf(!postgresUrl)(
  "keys that are addresses or tokens are loaded, and reach no file that is committed",
  async () => {
    const keys = [
      "ada@example.org",
      "bo@example,org",
      `${"c".repeat(70)}@example.org`,
      "eyJhbGciOiJub25lIn0.e30.",
      "k3j9x0q7m2w8z5v1b6n4p",
      "+4791234567",
      "10.1.2.3",
      `session:${"9f".repeat(16)}`,
    ];
    const grants = (key) => ({ [key]: { $oid: hex(1) } });
    const documents = {
      doors: keys.map((key, _id) => ({ _id, lock: { make: "a" }, ...grants(key) })),
      bare: keys.map(grants),
      people: [{ _id: { $oid: hex(1) }, home: { city: "Bergen" } }],
    };
    const project = await initProject(documents);
    const add = (name, document) =>
      project.write({
        [`exports/${name}.json`]: `${project.read(`exports/${name}.json`)}\n${JSON.stringify(document)}`,
      });
    add("doors", { _id: 99, lock: { pins: 5 } });
    const { rows } = await project.load();
    const loaded = await rows("SELECT other_fields::text FROM doors UNION ALL SELECT other_fields::text FROM bare");
    expect(keys.map((key) => loaded.filter((row) => row.includes(key)).length)).toEqual(keys.map(() => 2));
    expect(loaded).toContain('{"lock": {"pins": 5}}');

    add("people", { _id: { $oid: hex(2) }, ...grants(keys[0]), home: grants(keys[1]), seen: grants(keys[3]) });
    const [opened, told] = [openProject(project.path("ferry")), []];
    const onPrivateKeys = (...args) => told.push(args);
    const lock = writeLock(await discoverEntities(opened, entitiesToLock(opened.config), { onPrivateKeys }));
    expect(lock).toContain("seen: {type: json, new: true}");
    expect(told).toEqual([["source.people", 2]]);
    const committed = [...project.files.values(), project.read("compiled/plan.json"), lock].join();
    expect(keys.filter((key) => committed.includes(key))).toEqual([]);
  },
);

test.skipIf(!postgresUrl)("a first lock lacks such keys, though a flow reads their object whole", async () => {
  const migration = await createMigration({
    files: { polls: [{ _id: 1, votes: { "ada@example.org": 2 } }] },
    flows: `  - {name: polls, from: files.polls, sink: warehouse, to: {
      polls: {columns: {votes: votes}}, votes: {unnest: entries(votes), columns: {who: k, n: int(v)}}}}`,
  });
  await migration.run();
  expect(await migration.rows("SELECT votes::text FROM polls; TABLE votes")).toEqual([
    '{"ada@example.org": 2}',
    "ada@example.org|2",
  ]);
  expect(migration.read("ferry/sources.lock.yaml") + migration.read("compiled/plan.json")).not.toContain("ada@");
});

test("init shows an example of each kind in a mix, unless it could be a secret", async () => {
  const mixed = (...values) => values.map((value, _id) => ({ _id, ...value }));
  const { files } = await initProject({
    a: mixed(
      { price: 12, pinCode: 4711, note: 3, prefs: [{ value: 1 }] },
      { price: "n/a", pinCode: "swordfish", note: "tk_4711abc", prefs: [{ value: "swordfish" }] },
    ),
    apiKeys: mixed({ text: 4711 }, { text: "swordfish" }),
    b: mixed({ logins: { "swordfish@example.org": 1 } }),
  });
  expect(files.get("flows/a.yaml")).toContain('1 number (such as 12) and 1 string (such as "n/a")');
  expect([...files.values()].join()).not.toMatch(/4711|swordfish/);
});
