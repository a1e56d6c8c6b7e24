import { describe, expect, test } from "vitest";
import { postgresUrl } from "../support/postgres.js";
import { createMigration } from "./migration.js";

const money = (text) => ({ $numberDecimal: text });
const bill = (_id, more = {}) => ({ _id, owed: money("1.50"), lines: [{ fee: money("0.25"), tags: ["x"] }], ...more });
const LONG = "k".repeat(129);
/** So many fields that the record is staged in parts, and their names put its key in the second. */
const WIDE = Object.fromEntries(Array.from({ length: 300 }, (_, nth) => [`F${nth}`, "x"]));

/** Each is the only fault of its chunk, so nothing else makes the checks run. */
const BILLS = {
  clean: [bill("a"), bill("k".repeat(128), { owed: money("999999999999.99") })],
  long_key: [bill("a"), bill(LONG), bill("b")],
  too_long_key: [bill("a"), bill("k".repeat(2601))],
  null_key: [bill("a"), bill(null, { lines: [] })],
  misfit: [bill("a"), bill("b", { owed: "much" })],
  no_array: [bill("a"), bill("b", { lines: 7 })],
  huge: [bill("a"), bill("b", { owed: money("1E+17") })],
  not_a_number: [bill("a"), bill("b", { lines: [{ fee: money("NaN") }] })],
  deep_misfit: [bill("a"), bill("b", { lines: [{ tags: [5] }] })],
};

const flow = (name, { scale = 100, from = `files.${name}`, more = "" } = {}) => `
  - name: ${name}
    from: ${from}
    sink: warehouse
    to:
      ${name}: {key: [id], columns: {id: _id, cents: int(round(owed * ${scale}))${more}}}
      ${name}_lines:
        {parent: ${name}, unnest: lines, key: [bill, n], columns: {bill: $parent.id, n: $index, cents: int(round(fee * 100))}}
      ${name}_tags: {parent: ${name}_lines, unnest: tags, columns: {bill: $parent.bill, n: $parent.n, tag: $item}}`;

describe.skipIf(!postgresUrl)("a chunk of documents", () => {
  test("is spared only the steps that could do nothing to it", async () => {
    const payers = "{entity: files.payers, as: p, join: {cardinality: one, keys: {_id: b._id}}}";
    const names = Object.keys(BILLS);
    const migration = await createMigration({
      files: {
        ...Object.fromEntries(names.map((name) => [name, [bill("a")]])),
        payers: [{ _id: "a", age: 30 }],
        wide: [bill("a", WIDE), bill(LONG, WIDE)],
      },
      flows: [
        ...names.map((name) => flow(name)),
        flow("wide", {
          more: Object.keys(WIDE)
            .map((name) => `, ${name}: ${name}`)
            .join(""),
        }),
        flow("scaled", { from: "files.clean", scale: 10_000_000 }),
        flow("joined", { from: `[{entity: files.clean, as: b}, ${payers}]`, more: ", age: p.age" }),
      ].join(""),
    });
    await migration.run("discover");
    migration.setFiles({ ...BILLS, payers: [{ _id: "a", age: "old" }] });
    await migration.run();

    const skipped = (name) => {
      const { programs } = JSON.parse(migration.read("compiled/plan.json")).flows.find((one) => one.name === name);
      return programs.load.filter(({ unlessClean }) => unlessClean).map((step) => step.name);
    };
    expect(skipped("clean")).toEqual(expect.arrayContaining(["check clean", "check clean_lines", "check clean_tags"]));
    expect(migration.read("compiled/flows/clean/load.sql")).not.toContain("JOIN _ferry_in_clean AS record");
    expect(await migration.rows("SELECT flow, error FROM _ferry_dlq ORDER BY 1")).toEqual(
      [
        /^deep_misfit.*does not fit/,
        /^huge.*not an int64/,
        /^joined.*age: does not fit/,
        /^misfit.*owed: does not fit/,
        /^no_array.*not an array/,
        /^not_a_number.*not an int64/,
        /^null_key.*a key cannot be null/,
        /^scaled.*not an int64/,
        /^too_long_key.*longer than 2600 bytes/,
      ].map((pattern) => expect.stringMatching(pattern)),
    );
    for (const table of ["lines", "tags"]) {
      expect(await migration.rows(`SELECT bill FROM long_key_${table} ORDER BY 1`)).toEqual(["a", "b", LONG]);
      expect(await migration.rows(`SELECT bill FROM wide_${table} ORDER BY 1`)).toEqual(["a", LONG]);
      expect(await migration.rows(`SELECT length(bill) FROM clean_${table} ORDER BY 1`)).toEqual(["1", "128"]);
    }
  });
});
