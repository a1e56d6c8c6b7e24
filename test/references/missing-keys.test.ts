import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { createMigration } from "../flows/migration.js";
import { postgresUrl } from "../support/postgres.js";

const FLOWS = `
  - name: plants
    from: files.plants
    sink: warehouse
    where: not withdrawn
    to:
      plants:
        key: [id]
        columns:
          id: id_of('plant', _id)
          old_id: _id
          keeper: {expr: "id_of('member', keeper)", references: members, on_missing: set_null}
          cut_from: {expr: "id_of('plant', cut_from)", references: plants, on_missing: drop_row}
      labels: {parent: plants, unnest: labels, key: [plant, n], columns: {plant: $parent.id, n: $index, label: $item}}
  - name: members
    from: files.members
    sink: warehouse
    to:
      members:
        key: [id]
        columns:
          id: id_of('member', _id)
          old_id: _id
          favourite: {expr: "id_of('plant', favourite)", references: plants, on_missing: set_null}
  - name: swaps
    from: files.swaps
    sink: warehouse
    to:
      swaps:
        key: [id]
        columns: {id: _id, member: {expr: "id_of('member', member)", references: members, on_missing: reject}}
      offers:
        parent: swaps
        unnest: offers
        key: [swap, n]
        columns: {swap: $parent.id, n: $index, plant: {expr: "id_of('plant', plant)", references: plants, on_missing: drop_row}}
      notes:
        parent: offers
        unnest: notes
        key: [swap, n, m]
        columns: {swap: $parent.swap, n: $parent.n, m: $index, note: try(int($item))}`;

/** Each is cut from the next, and the last from none that is there. */
const CHAIN = Array.from({ length: 30 }, (_, nth) => ({
  _id: `c${nth}`,
  withdrawn: false,
  keeper: null,
  cut_from: `c${nth + 1}`,
  labels: ["sun"],
}));

/** About a sixth of the references lead to no record. */
function clubOf(seed) {
  const idOf = (prefix, records) =>
    fc.option(
      fc.nat(Math.floor(records * 1.2)).map((nth) => `${prefix}${nth}`),
      { freq: 3 },
    );
  const [plant, member] = [idOf("p", 120), idOf("m", 60)];
  const many = (prefix, numRuns, fields) =>
    fc
      .sample(fc.record(fields), { seed, numRuns, unbiased: true })
      .map((record, nth) => ({ _id: `${prefix}${nth}`, ...record }));
  const notes = fc.array(fc.constantFrom("1", "22", "many"), { maxLength: 2 });
  return {
    plants: many("p", 120, {
      withdrawn: fc.nat(19).map((nth) => nth === 0),
      keeper: member,
      cut_from: plant,
      labels: fc.array(fc.constantFrom("sun", "shade"), { maxLength: 2 }),
    }).concat(CHAIN),
    members: many("m", 60, { favourite: plant }),
    swaps: many("s", 150, { member, offers: fc.array(fc.record({ plant, notes }), { maxLength: 3 }) }),
  };
}

function expectedOf(club) {
  const isIn = (records, id) => id === null || records.some(({ _id }) => _id === id);
  const orNull = (records, id) => (isIn(records, id) && id) || "∅";
  const listed = club.plants.filter(({ withdrawn }) => !withdrawn);
  let plants = listed;
  for (let round = 0; round < listed.length; round += 1)
    plants = plants.filter((one, _, kept) => isIn(kept, one.cut_from));
  const swaps = club.swaps.filter(({ member }) => isIn(club.members, member));
  const offered = swaps.flatMap(({ _id, offers }) => offers.map((offer, n) => ({ ...offer, at: `${_id}|${n}` })));
  const offers = offered.filter(({ plant }) => isIn(plants, plant));
  const sizeOf = (records, list) => records.flatMap((record) => record[list]).length;
  return {
    rows: [
      ...plants.map(({ _id, keeper, cut_from }) => `plant|${_id}|${orNull(club.members, keeper)}|${cut_from ?? "∅"}`),
      ...plants.flatMap(({ _id, labels }) => labels.map((label, n) => `label|${_id}|${n}|${label}`)),
      ...club.members.map(({ _id, favourite }) => `member|${_id}|${orNull(plants, favourite)}|`),
      ...swaps.map(({ _id, member }) => `swap|${_id}|${member ?? "∅"}|`),
      ...offers.map(({ at, plant }) => `offer|${at}|${plant ?? "∅"}`),
      ...offers.flatMap(({ at, notes }) => notes.map((note, m) => `note|${at}.${m}|${note === "many" ? "∅" : note}`)),
    ],
    rejected: club.swaps.filter((swap) => !swaps.includes(swap)).map(({ _id }) => `["${_id}"]`),
    tallies: {
      "nulled plants keeper": plants.filter(({ keeper }) => !isIn(club.members, keeper)).length,
      "dropped plants cut_from": listed.length - plants.length,
      "dropped below labels plants.cut_from": sizeOf(listed, "labels") - sizeOf(plants, "labels"),
      "nulled members favourite": club.members.filter(({ favourite }) => !isIn(plants, favourite)).length,
      "dropped offers plant": offered.length - offers.length,
      "dropped below notes offers.plant": sizeOf(offered, "notes") - sizeOf(offers, "notes"),
      "let go notes note: try(int($item))": offers.flatMap(({ notes }) => notes).filter((note) => note === "many")
        .length,
    },
  };
}

const oldId = (table, id) => `(SELECT old_id FROM ${table} AS referred WHERE referred.id = own.${id})`;
const ROWS = `SELECT 'plant', old_id, ${oldId("members", "keeper")}, ${oldId("plants", "cut_from")} FROM plants AS own
  UNION ALL SELECT 'label', ${oldId("plants", "plant")}, n::text, label FROM labels AS own
  UNION ALL SELECT 'member', old_id, ${oldId("plants", "favourite")}, '' FROM members AS own
  UNION ALL SELECT 'swap', id, ${oldId("members", "member")}, '' FROM swaps AS own
  UNION ALL SELECT 'offer', swap, n::text, ${oldId("plants", "plant")} FROM offers AS own
  UNION ALL SELECT 'note', swap, n || '.' || m, note::text FROM notes`;

function talliesIn(output) {
  const { flows } = JSON.parse(output.slice(output.indexOf("{"), output.lastIndexOf("}") + 1));
  const tallies = flows.flatMap(({ counts }) => counts.tallies ?? []);
  return Object.fromEntries(tallies.map(({ kind, target, subject, count }) => [`${kind} ${target} ${subject}`, count]));
}

describe.skipIf(!postgresUrl)("keys that are missing", () => {
  test("are nulled, dropped or rejected, through cycles and under new numbers, and each is counted", async () => {
    const migration = await createMigration({
      files: clubOf(1),
      flows: FLOWS,
      runtime: "workers: 2, partition_rows: 25",
    });
    const numbers = () => migration.rows("SELECT tag, value, id FROM _ferry_ids ORDER BY 1, 2");
    let earlier = [];
    for (const seed of [1, 2]) {
      const expected = expectedOf(clubOf(seed));
      migration.setFiles(clubOf(seed));
      expect(talliesIn(await migration.run("run --fresh --format json"))).toEqual(expected.tallies);
      expect((await migration.rows(ROWS)).sort()).toEqual(expected.rows.toSorted((a, b) => (a < b ? -1 : 1)));
      expect((await migration.rejected()).sort()).toEqual(expected.rejected.sort());
      expect(await numbers()).toEqual(expect.arrayContaining(earlier));
      earlier = await numbers();
    }
    await migration.run("verify");
    expect(await migration.rows("SELECT count(*) - count(DISTINCT (tag, id)), min(id) FROM _ferry_ids")).toEqual([
      "0|1",
    ]);
    expect(await migration.run("run --fresh --flow members", 4)).toContain("add `--flow plants`");
  });

  test("delete what an upsert had stored, and are not sought as text in a citext key", async () => {
    const pots = (owner) => [
      { _id: 1, owner: "ann", tags: ["a"] },
      { _id: 2, owner, tags: ["b"] },
    ];
    const migration = await createMigration({
      files: { owners: [{ _id: "ann" }], pots: pots("ann") },
      flows: `
        - {name: owners, from: files.owners, sink: warehouse, mode: upsert, to: {owners: {key: [id], columns: {id: _id}}}}
        - name: pots
          from: files.pots
          sink: warehouse
          mode: upsert
          to:
            pots: {key: [id], columns: {id: _id, owner: {expr: owner, references: owners, on_missing: drop_row}}}
            tags: {parent: pots, unnest: tags, key: [pot, tag], columns: {pot: $parent.id, tag: $item}}`,
    });
    await migration.run();
    migration.setFiles({ pots: pots("gone") });
    await migration.run();
    expect(await migration.rows("TABLE pots; TABLE tags")).toEqual(["1|ann", "1|a"]);
    await migration.rows(
      "DROP TABLE owners, pots, tags; CREATE EXTENSION citext; CREATE TABLE owners (id citext PRIMARY KEY)",
    );
    expect(await migration.run("run", 4)).toContain("would miss one in another letter case");
  });

  test("are not numbered anew beside rows that hold their old numbers", async () => {
    const migration = await createMigration({
      files: { staff: [{ _id: "ann" }, { _id: "x".repeat(9000) }] },
      flows: `- {name: staff, from: files.staff, sink: warehouse, mode: upsert, to: {staff: {key: [id], columns: {id: "id_of('staff', _id)"}}}}`,
    });
    await migration.run();
    await migration.run();
    await migration.run("clean --yes");
    expect(await migration.run("run", 4)).toContain("_ferry_ids does not say");
    expect(await migration.rows("TABLE staff ORDER BY id")).toEqual(["1", "2"]);
  });

  test("come back when a replay brings their records", async () => {
    const staff = (age) => [
      { _id: 1, age },
      { _id: 2, age: "40", boss: 1 },
      { _id: 3, age: "50", boss: 9 },
    ];
    const migration = await createMigration({
      files: {
        staff: staff("young"),
        shifts: [
          { _id: 1, who: 1 },
          { _id: 2, who: 2 },
        ],
        desks: [{ _id: 1, who: 3 }],
      },
      flows: `
        - name: staff
          from: files.staff
          sink: warehouse
          to: {staff: {key: [id], columns: {id: _id, age: int(age), boss: {expr: boss, references: staff, on_missing: set_null}}}}
        - name: shifts
          from: files.shifts
          sink: warehouse
          to: {shifts: {key: [id], columns: {id: _id, who: {expr: who, references: staff, on_missing: drop_row}}}}
        - {name: desks, from: files.desks, sink: warehouse, to: {desks: {columns: {who: {expr: who, references: staff}}}}}`,
    });
    expect(await migration.run("run --flow shifts", 4)).toContain("has not been loaded");
    await migration.run();
    const rows = async () => [
      ...(await migration.rows("TABLE staff ORDER BY id")),
      ...(await migration.rows("TABLE shifts ORDER BY id")),
    ];
    expect(await rows()).toEqual(["2|40|∅", "3|50|∅", "2|2"]);
    migration.setFiles({ staff: staff("30") });
    await migration.run("replay");
    expect(await rows()).toEqual(["1|30|∅", "2|40|1", "3|50|∅", "1|1", "2|2"]);
    expect(await migration.rows("TABLE desks")).toEqual(["3"]);
  });
});
