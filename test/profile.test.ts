import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { BSON, DBRef, Decimal128, Long, ObjectId } from "mongodb";
import { expect, onTestFinished, test } from "vitest";
import { profileAsText } from "../bin/format-profile.js";
import { profile } from "../project/profile.js";
import { createMongoDatabase, mongoUrl } from "./support/mongo.js";
import { createDatabase, postgresUrl } from "./support/postgres.js";

const times = (count, make) => Array.from({ length: count }, (_, nth) => make(nth));
const oid = (nth) => new ObjectId(`65f0${nth.toString(16).padStart(20, "0")}`);
const lines = (documents) => documents.map((document) => BSON.EJSON.stringify(document, { relaxed: false })).join("\n");

function folder(files) {
  const dir = mkdtempSync(join(tmpdir(), "ferryc-test-"));
  onTestFinished(() => rmSync(dir, { recursive: true }));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(join(dir, name, ".."), { recursive: true });
    writeFileSync(join(dir, name), content);
  }
  return dir;
}

const entityOf = (found, name) => found.entities.find((entity) => entity.name === name);
const fieldsOf = (found, name) => Object.fromEntries(entityOf(found, name).fields.map((field) => [field.name, field]));
const counts = ({ findings }) =>
  findings.map(({ kind, entity, field, count }) => `${kind} ${entity}.${field ?? ""} ${count}`);
const references = ({ entities }) =>
  entities.flatMap(({ name, fields }) =>
    fields.flatMap(({ name: field, reference: to }) =>
      to ? `${name}.${field} -> ${to.entity} ${to.dangling}/${to.count}${to.certain ? "" : " uncertain"}` : [],
    ),
  );

test("each field is counted, and each kind of dirt is found", async () => {
  const boats = times(60, (nth) => ({
    _id: nth === 59 ? 0 : nth,
    ...(nth < 50 && { crew: nth < 5 ? [] : nth < 8 ? null : ["Åse", "Bo"] }),
    email: `skipper${nth === 7 ? 8 : nth}@example.org`,
    flag: nth < 4 ? "Sweden " : nth < 6 ? "\u001b[2J\u009b" : "sweden",
    hull: Long.fromBigInt(2n ** 60n + BigInt(nth)),
    launched: nth < 9 ? "2019-04-30" : nth === 9 ? "30.04.2019" : new Date(Date.UTC(2020, 0, nth)),
    log: nth === 3 ? "a\0b" : nth === 4 ? `ftp://ann:${"s3cret".repeat(20)}@example.org` : "x".repeat(300),
    moored: { type: "Point", coordinates: [5.3, 60.4] },
    price: new Decimal128(nth % 2 ? "12.50" : "12.5"),
    visits: nth === 30 ? { "2026-01-02": 1 } : { total: 1 },
  }));
  const from = folder({
    "boats.jsonl": `${lines(boats)}\n{"_id": oops}`,
    "flags.jsonl": '{"_id":1,"on":true}\n{"_id":2,"on":{"$undefined":true}}',
    "notes.txt": "",
  });
  const found = await profile({ from });

  expect(counts(found)).toEqual([
    "unreadable boats. 1",
    "duplicates boats._id 1",
    "duplicates boats.email 1",
    "variants boats.flag 4",
    "mixed-kinds boats.launched 10",
    "text-dates boats.launched 10",
    "unstorable boats.log 1",
    "map boats.visits 60",
    "mixed-kinds flags.on 1",
  ]);
  expect(fieldsOf(found, "boats")).toMatchObject({
    crew: { total: 60, absent: 10, nulls: 3, empty: 5, kinds: [{ count: 47, lengths: { min: 0, max: 2 } }] },
    "crew[*]": { total: 84, distinct: 2, kinds: [{ kind: "string", lengths: { min: 2, max: 3 } }] },
    hull: { distinct: 60, kinds: [{ range: { min: "1152921504606846976", max: "1152921504606847035" } }] },
    launched: { textDates: 9 },
    moored: { geoJson: ["Point"] },
    price: { values: [{ value: "12.5", count: 60 }] },
    visits: { map: { keys: "dates", example: "2026-01-02" } },
  });
  expect(Object.keys(fieldsOf(found, "boats")).filter((name) => name.includes("."))).toEqual([]);
  expect(found.skipped).toMatchObject([{ name: "notes.txt" }]);
  expect(JSON.parse(JSON.stringify(found))).toStrictEqual(found);

  const text = profileAsText(found, (_, plain) => plain);
  expect(text).toContain('"\\u001b[2J\\u009b" (2)');
  expect(text.replaceAll("\n", "")).not.toMatch(/\p{Cc}/u);
  expect(text + JSON.stringify(found)).not.toMatch(/s3cret|x{61}/);
});

test("passwords and tokens are counted, and never shown", async () => {
  const users = times(4, (nth) => ({
    _id: nth,
    password: nth > 0 ? "hunter2" : 86420,
    apiKeys: ["Hunter2", "hunter2 "],
  }));
  const found = await profile({ from: folder({ "users.json": lines(users) }) });
  expect(counts(found)).toEqual(["mixed-kinds users.password 1"]);
  expect(JSON.stringify(found)).not.toMatch(/hunter|86420/i);
});

test("a malformed record is told by its place, and a CSV file's notes quote no password", async () => {
  const malformed = [
    '{"é":NaNx,"password":"hunter2"}',
    '{"password":hunter2}',
    '{"password":"a"hunter2"}',
    '{"password":"a\\hunter2"}',
    "{_id: Long(1), password: hunter2}",
  ];
  const files = Object.fromEntries(malformed.map((line, at) => [`u${at}.json`, `{"_id":1}\n${line}\n`]));
  const found = await profile({
    from: folder({ ...files, "v.csv": "password,n,pin\na,1,1\nb,2,N/A\nc,4,\nhunter2,7,9\n" }),
  });
  expect(found.findings.map(({ message }) => /line \d(: expected| may be a total)/.exec(message)?.[0])).toEqual([
    ...malformed.map(() => "line 2: expected"),
    "line 5 may be a total",
  ]);
  const places = found.findings.flatMap(({ message }) => /at character (\d+)/.exec(message)?.[1] ?? []);
  expect(places).toEqual(["6", "13", "16", "16", "26"]);
  expect(JSON.stringify(found)).not.toMatch(/unter|N\/A/);
});

test("a source with nothing to read is refused, and does not pass for a clean one", async () => {
  await expect(profile({ from: folder({ "harbour/boats.json": "{}" }) })).rejects.toThrow(
    /nothing.*\n  folder harbour/,
  );
});

test("references are told from values that match by chance, and a sample is certain of nothing", async () => {
  const from = folder({
    "sailors.json": lines(times(50, (nth) => ({ _id: oid(nth), mentor: nth > 0 ? oid(nth - 1) : null }))),
    "harbours.json": lines(times(30, (nth) => ({ _id: nth }))),
    "clubs.json": lines(times(4, (nth) => ({ _id: `club-${nth}`, motto: nth ? "" : "\0" }))),
    "trips.json": lines(
      times(100, (nth) => ({
        _id: oid(1000 + nth),
        aboard: [oid(nth % 50), nth < 3 ? oid(500) : oid(1).toHexString()],
        days: nth % 30,
        harbours: nth % 30,
        homeHarbourId: nth % 32,
        host: `club-${nth % 4}`,
        stop: new DBRef("harbours", nth % 30),
        thing: new DBRef(nth % 2 ? "harbours" : "clubs", 1),
      })),
    ),
  });
  expect(references(await profile({ from }))).toEqual([
    "sailors.mentor -> sailors 0/49",
    "trips.aboard[*] -> sailors 3/200",
    "trips.homeHarbourId -> harbours 6/100",
    // A club that is rejected for its NUL would be missing from the sink.
    "trips.host -> clubs 0/100 uncertain",
    'trips.stop."$id" -> harbours 0/100',
  ]);

  const sample = await profile({ from, sample: 30 });
  expect(sample.entities.map(({ records, sampled }) => [records, sampled])).toEqual([
    [4, false],
    [30, false],
    [30, true],
    [30, true],
  ]);
  expect(references(sample).filter((line) => !line.endsWith("uncertain"))).toEqual([]);
  const ofTrips = sample.findings.filter(({ entity }) => entity === "trips");
  expect(new Set(ofTrips.map(({ exact, message }) => !exact && message.includes("sample")))).toEqual(new Set([true]));
});

test.skipIf(!mongoUrl)("indexes and validators are checked against the data, in MongoDB and in its dump", async () => {
  const { db, url, ...database } = await createMongoDatabase();
  onTestFinished(() => database.drop());
  const berths = times(12, (nth) => ({
    _id: nth,
    // MongoDB tells an ObjectId from its hex, and a column does not.
    owner: nth === 11 ? oid(0).toHexString() : oid(nth),
    ...(nth > 1 && { size: nth < 5 ? "huge" : "small" }),
    pier: nth % 6,
    open: nth < 6,
    tags: [{ name: `tag${nth}` }],
  }));
  const collection = db.collection("berths");
  await collection.insertMany(berths);
  const validator = {
    $jsonSchema: { required: ["pier", "size"], properties: { size: { enum: ["small", null], maxLength: 9 } } },
  };
  await db.command({ collMod: "berths", validator });
  await collection.createIndexes([
    { name: "a", key: { owner: 1 }, unique: true },
    { name: "b", key: { pier: -1 }, unique: true, partialFilterExpression: { open: true } },
    { name: "c", key: { "tags.name": 1 }, unique: true, collation: { locale: "en", strength: 2 } },
    { name: "d", key: { size: "text" } },
    { name: "e", key: { left: 1 }, expireAfterSeconds: 60 },
  ]);
  await db.createCollection("open_berths", { viewOn: "berths", pipeline: [] });

  const live = await profile({ from: url });
  expect(live.skipped).toEqual([{ kind: "view", name: "open_berths" }]);
  expect(entityOf(live, "berths").indexes).toMatchObject([
    { unique: true, duplicates: 1 },
    { keys: [{ field: "pier", descending: true }], partial: { open: true }, duplicates: 0 },
    { keys: [{ field: "tags[*].name" }], caseBlind: true },
    { kind: "text", keys: [{ field: "size" }] },
    { expireAfterSeconds: 60 },
  ]);
  expect(entityOf(live, "berths").indexes[2]).not.toHaveProperty("duplicates");
  expect(entityOf(live, "berths").validator).toMatchObject({
    rules: [
      { kind: "required", field: "pier", violations: 0 },
      { kind: "required", field: "size", violations: 2 },
      { kind: "enum", field: "size", violations: 3 },
    ],
    unchecked: ["maxLength"],
  });

  const from = folder({
    "berths.bson": Buffer.concat(berths.map((berth) => BSON.serialize(berth))),
    "berths.metadata.json": lines([{ indexes: await collection.indexes(), options: { validator } }]),
  });
  expect({ ...(await profile({ from })), skipped: live.skipped }).toEqual(live);
});

test.skipIf(!postgresUrl)("Postgres is profiled in every schema, and a project in its own sources", async () => {
  const database = await createDatabase();
  onTestFinished(() => database.drop());
  await database.rows(`
    CREATE SCHEMA fleet;
    CREATE TABLE fleet.ships (id int PRIMARY KEY, "Name" text UNIQUE);
    CREATE TABLE ports (id uuid PRIMARY KEY);
    CREATE TABLE calls (id bigint PRIMARY KEY, vessel int REFERENCES fleet.ships, ship_id int, via uuid[], fee numeric,
      at timestamptz, scan bytea, extra jsonb, stay interval, paid bool);
    CREATE INDEX calls_late ON calls (at DESC, abs(fee)) WHERE paid;
    CREATE VIEW paid_calls AS SELECT id FROM calls WHERE paid;
    INSERT INTO fleet.ships VALUES (1, 'Fram'), (2, 'FRAM'), (3, NULL);
    INSERT INTO ports SELECT md5(n::text)::uuid FROM generate_series(1, 3) AS n;
    INSERT INTO calls SELECT n, 1, n % 4, ARRAY[md5((n % 5)::text)::uuid], n + 0.000000000000000000001,
      CASE n WHEN 40 THEN 'infinity' ELSE '2026-01-01 00:00:00.000001+00'::timestamptz END, 'ab',
      jsonb_build_object('kg', CASE WHEN n < 3 THEN '"?"' ELSE to_jsonb(n) END), '1 day', n < 11
    FROM generate_series(1, 40) AS n`);

  const found = await profile({ from: database.url });
  expect(found.skipped).toEqual([{ kind: "view", name: "paid_calls" }]);
  expect(references(found)).toEqual([
    "calls.vessel -> fleet.ships 0/40",
    "calls.ship_id -> fleet.ships 10/40",
    "calls.via[*] -> ports 16/40",
  ]);
  expect(counts(found)).toEqual(
    expect.arrayContaining(["mixed-kinds calls.extra.kg 2", "variants fleet.ships.Name 1"]),
  );
  expect(fieldsOf(found, "calls")).toMatchObject({
    fee: { kinds: [{ range: { min: "1.000000000000000000001", max: "40.000000000000000000001" } }] },
    at: { kinds: [{ kind: "date", range: { min: "2026-01-01 00:00:00.000001+00", max: "infinity" } }] },
    scan: { kinds: [{ kind: "binary", lengths: { min: 2, max: 2 } }] },
    stay: { values: [{ value: "1 day", count: 40 }] },
    paid: {
      values: [
        { value: "false", count: 30 },
        { value: "true", count: 10 },
      ],
    },
  });
  expect(entityOf(found, "calls").indexes).toMatchObject([
    { keys: [{ field: "at", descending: true }, { written: "abs(fee)" }], partial: { $sql: "paid" } },
  ]);

  const dir = folder({
    "ferry.yaml": "version: 1\nname: harbour\n",
    "connections.yaml":
      "connections:\n  - {name: app, type: postgres, url: '${APP}'}\n  - {name: sink, type: postgres, url: '${UNSET}'}\n",
    "flows/paid.yaml": 'flows:\n  - {name: paid, from: app.paid_calls, sink: sink, to: {paid: {columns: "*"}}}\n',
  });
  const project = await profile({ dir, env: { APP: database.url }, sample: 10 });
  expect(project.entities.map(({ name, records, sampled }) => [name, records, sampled])).toEqual([
    ["app.calls", 10, true],
    ["app.paid_calls", 10, false],
    ["app.ports", 3, false],
  ]);
});

test.skipIf(!postgresUrl)("a role with no connection left is told of its limit", async () => {
  const database = await createDatabase();
  const url = Object.assign(new URL(database.url), { username: `${database.name}_full` });
  await database.rows(`CREATE ROLE ${url.username} LOGIN PASSWORD '${url.password}' CONNECTION LIMIT 0`);
  onTestFinished(() => database.rows(`DROP ROLE ${url.username}`).then(() => database.drop()));
  await expect(profile({ from: url.href })).rejects.toMatchObject({
    help: expect.stringContaining("CONNECTION LIMIT"),
  });
});

test("keys that are data do not fill a profile, nor crowd out a field that comes late", async () => {
  const days = times(10_500, (nth) => ({ _id: nth, [nth]: 1, ...(nth > 10_400 && { late: true }) }));
  const found = await profile({ from: folder({ "days.json": days.map((day) => JSON.stringify(day)).join("\n") }) });
  const { fields, schema, dataKeys, hasMoreFields } = entityOf(found, "days");
  expect([fields.length, schema.fields.length, dataKeys.length, hasMoreFields]).toEqual([102, 10_001, 9999, true]);
  expect(fieldsOf(found, "days").late.total - fieldsOf(found, "days").late.absent).toBe(99);
  expect(counts(found)).toContain("map days. 10500");
});

test("among many files, a reference is found by its name, and a file that is added is seen at once", async () => {
  const shelf = lines(times(3, (nth) => ({ _id: nth })));
  const dir = folder(Object.fromEntries(times(200, (nth) => [`shelf${nth}x.json`, shelf])));
  expect(references(await profile({ from: dir }))).toEqual([]);
  writeFileSync(join(dir, "jars.json"), lines([{ _id: 1, shelf77x_id: 2, size: 2 }]));
  expect(references(await profile({ from: dir }))).toEqual(["jars.shelf77x_id -> shelf77x 0/1"]);
});
