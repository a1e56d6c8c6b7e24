import { BSON } from "mongodb";
import { describe, expect, onTestFinished, test } from "vitest";
import { unknownFields } from "../../runtime/records/documents/known-fields.js";
import { createMigration } from "../flows/migration.js";
import { createMongoDatabase, mongoUrl } from "../support/mongo.js";
import { postgresUrl } from "../support/postgres.js";

const errors = (migration) =>
  migration.rows("SELECT flow, source_id, split_part(error, ';', 1) FROM _ferry_dlq ORDER BY 1, 2");
const LACKS = "is a field that the lock lacks";

describe.skipIf(!postgresUrl)("new fields", () => {
  test("reject their record at any depth outside json, by path and without their value", async () => {
    const trip = (_id, more) => ({
      _id,
      boat: 1,
      port: { name: "Oban" },
      legs: [{ miles: 3, stops: [{ at: "Mull" }] }],
      log: _id === 1 ? "calm" : { wind: 4 },
      note: null,
      ...more,
    });
    const files = { trips: [trip(1), trip(2)], boats: [{ _id: 1, name: "Tern" }], later: [] };
    const migration = await createMigration({
      files,
      flows: `
        - name: trips
          from:
            - {entity: files.trips, as: t}
            - {entity: files.boats, as: b, join: {cardinality: one, keys: {_id: t.boat}}}
          sink: warehouse
          new_fields: reject
          where: _id != 4
          to:
            trips: {key: [id], columns: {id: _id, port: port.name, note: note, boat: b.name}}
            legs: {unnest: legs, columns: {miles: miles}}
        - {name: lax, from: files.trips, sink: warehouse, to: {lax: {columns: {id: _id}}}}
        - name: ports
          from: files.trips
          sink: warehouse
          to: {ports: {unnest: as_array(port), columns: {"*": "*"}}}
        - {name: later, from: files.later, sink: warehouse, new_fields: reject, to: {later: {columns: {n: size.n}}}}`,
    });
    await migration.run("compile");
    migration.setFiles({
      trips: [
        trip(1, { log: { anything: 1 }, note: { kept: "whole" } }),
        trip(2, { boat: 2 }),
        trip(3, { toll: "PRIVATE" }),
        trip(4, { toll: 1 }),
        trip(5, { port: { name: "Uig", pier: "PRIVATE" } }),
        trip(6, { legs: [{ miles: 1 }, { miles: 2, fuel: "PRIVATE" }] }),
        trip(7, { legs: [{ miles: 1, stops: [{ at: "Coll", tide: "PRIVATE" }] }] }),
        trip(8, { "a\0b": 1 }),
      ],
      boats: [...files.boats, { _id: 2, name: "Skua", flag: "PRIVATE" }],
      later: [
        { _id: 1, size: { n: 1 } },
        { _id: 2, size: { n: 2, unit: "m" } },
      ],
    });
    expect(await migration.run()).not.toContain("PRIVATE");
    expect(await errors(migration)).toEqual([
      `later|[2]|size.unit ${LACKS}`,
      `ports|[5]|ports, at as_array(port)[0]: \`"*"\` would lose part of it: pier ${LACKS}`,
      `trips|[2]|in files.boats, flag ${LACKS}`,
      `trips|[3]|toll ${LACKS}`,
      `trips|[5]|port.pier ${LACKS}`,
      `trips|[6]|legs[*].fuel ${LACKS}`,
      `trips|[7]|legs[*].stops[*].tide ${LACKS}`,
      expect.stringMatching(/^trips\|\[8\]\|"a.+b" has a name that holds a NUL/),
    ]);
    expect(await migration.rows("TABLE trips; SELECT count(*) FROM lax; TABLE later")).toEqual([
      '1|Oban|{"kept": "whole"}|Tern',
      "8",
      "1",
    ]);
  });

  test("that `discover` finds must be given a column, or be left behind by name", async () => {
    const boat = { _id: 1, hull: { cm: 900 }, crew: [{ name: "Ann" }], motor: null, unread: 1 };
    const flows = (more = "", ofCrew = "") => `
        - name: boats
          from: files.boats
          sink: warehouse
          new_fields: reject
          to:
            boats: {columns: {id: _id, hull: hull, has_motor: motor != null${more}}}
            crew: {unnest: crew, columns: {name: name${ofCrew}}}`;
    const migration = await createMigration({ files: { boats: [boat] }, flows: flows() });
    await migration.run("compile");
    const gained = { hull: { cm: 1, wood: "oak" }, crew: [{ name: "Bo", age: 30 }], motor: { hp: 9 }, flag: "NO" };
    migration.setFiles({ boats: [boat, { ...boat, ...gained, _id: 2 }] });
    const left = async () =>
      [...(await migration.ferryc("run")).stderr.matchAll(/gained the field `(.+?)`/g)].map(([, path]) => path);
    for (const _ of ["found", "found again"]) {
      await migration.run("discover");
      expect(new Set(await left())).toEqual(new Set(["crew.age", "flag", "motor.hp"]));
    }

    migration.write({
      "ferry/flows/main.yaml": `flows:${flows(", hp: motor.hp", ", age: age")}`,
      "ferry/sources.lock.yaml": migration.read("ferry/sources.lock.yaml").replace(/(flag: .*), new: true/, "$1"),
    });
    await migration.run("discover --check");
    await migration.run();
    expect(await migration.rows("SELECT hp FROM boats ORDER BY id; TABLE crew ORDER BY 1")).toEqual([
      "∅",
      "9",
      "Ann|∅",
      "Bo|30",
    ]);
  });

  test("a misfit inside an object that SQL takes apart is rejected, not made null or rounded", async () => {
    const crate = (_id, more) => ({ _id, box: { count: 1, size: { cm: 2 }, tags: ["a"], lids: [{ n: 1 }], ...more } });
    const migration = await createMigration({
      files: { crates: [crate(1)] },
      flows: `
        - name: crates
          from: files.crates
          sink: warehouse
          to:
            boxes:
              unnest: as_array(box)
              columns: {id: $record._id, count: count, cm: size.cm, tags: tags, lids: "lids[*].n", lid: "lids[0].n"}`,
    });
    await migration.run("compile");
    const misfits = [{ count: "1" }, { count: 1.5 }, { size: 2 }, { tags: ["a", 7] }, { lids: [{ n: 1 }, { n: "x" }] }];
    migration.setFiles({
      crates: [
        crate(1),
        crate(2, { count: null, size: null, tags: [null], lids: [] }),
        ...misfits.map((one, nth) => crate(nth + 3, one)),
      ],
    });
    await migration.run();
    expect(await migration.rows("TABLE boxes ORDER BY id")).toEqual(["1|1|2|{a}|{1}|1", "2|∅|∅|{NULL}|{}|∅"]);
    expect(await migration.rejected()).toEqual(["[3]", "[4]", "[5]", "[6]", "[7]"]);
  });

  test.skipIf(!mongoUrl)("are seen in MongoDB, though most of a document is not read", async () => {
    const mongo = await createMongoDatabase();
    onTestFinished(() => mongo.drop());
    const scans = mongo.db.collection("scans");
    await scans.insertOne({ _id: 1, image: "x".repeat(5000) });
    const migration = await createMigration({
      flows:
        "  - {name: scans, from: docs.scans, sink: warehouse, new_fields: reject, to: {scans: {columns: {id: _id}}}}",
    });
    const connections = `${migration.read("ferry/connections.yaml")}\n        - {name: docs, type: mongo, url: "${mongo.url}"}`;
    migration.write({ "ferry/connections.yaml": connections });
    await migration.run("compile");
    await scans.insertOne({ _id: 2, image: "x".repeat(5000), dpi: 300 });
    await migration.run();
    expect(await errors(migration)).toEqual([`scans|[2]|dpi ${LACKS}`]);
  });
});

test("the fields that reject a document as unknown are listed, under either rule", () => {
  const elements = { columns: [], arrays: [], knownFields: ["miles"] };
  const staging = { columns: [], arrays: [{ path: ["legs"], staging: elements }] };
  const bytes = Buffer.from(BSON.serialize({ toll: 1, port: { pier: 2 }, legs: [{ fuel: 3 }, { fuel: 4, miles: 5 }] }));
  const unknown = (more) => unknownFields({ staging: { ...staging, ...more } }, { bytes, start: 0 });
  expect(unknown({})).toEqual([["legs", "fuel"]]);
  expect(unknown({ lockedFields: ["legs", ["port", ["name"]]] })).toEqual([
    ["toll"],
    ["port", "pier"],
    ["legs", "fuel"],
  ]);
});
