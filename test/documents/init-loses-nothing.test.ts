import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { compile } from "../../project/library.js";
import { postgresUrl } from "../support/postgres.js";
import { initProject, withOffersTaken } from "./init-project.js";

const SEEDS = Number(process.env.FERRYC_TEST_INIT_SEEDS ?? 1);
const HEX = ["66a000000000000000000001", "66a000000000000000000002"];
const UNDEFINED = { $undefined: true };
const binary = (subType, base64 = "AAAAAAAAAAAAAAAAAAAAAA==") => ({ $binary: { base64, subType } });

// There are few values of each kind, so that many documents differ in just one place.
const SCALARS = [
  [true, false],
  [0, 1],
  [1, { $numberLong: "9007199254740993" }, { $numberLong: "9007199254740992" }],
  [1, 1.5, { $numberDouble: "NaN" }],
  [{ $numberDecimal: "1.50" }, { $numberDecimal: "1E+40" }],
  ["", "1", "true", "null", "{}", "a\n#b: ${c}"],
  HEX,
  HEX.map(($oid) => ({ $oid })),
  [{ $date: "2031-01-02T03:04:05.006Z" }, { $date: { $numberLong: "-1" } }],
  [binary("00"), binary("80"), binary("00", "")],
  [binary("04")],
  [{ $minKey: 1 }, { $timestamp: { t: 1, i: 2 } }],
  [null, UNDEFINED],
];
const NAMES = ["a", "b", "a_b", "aB", "a.b", "has_a", "hasA", "id", "_id", "value", "position", "key", "ctid", ""];
const ODD_NAMES = ["${x}", "é'\"\n", "2031-01-02", HEX[0], "x".repeat(70)];

const objectOf = (fields, requiredKeys) => fc.record(fields, { requiredKeys, noNullPrototype: true });
const name = fc.oneof({ weight: 12, arbitrary: fc.constantFrom(...NAMES) }, fc.constantFrom(...ODD_NAMES));

/** Each shape is itself an arbitrary, of the values that one field holds across documents. */
const shapes = fc.letrec((tie) => ({
  any: fc.oneof(
    { maxDepth: 4, depthSize: "xlarge" },
    fc.constantFrom(...SCALARS).map((values) => fc.constantFrom(...values)),
    tie("object"),
    fc.tuple(tie("any"), fc.nat(1)).map(([element, minLength]) => fc.array(element, { minLength, maxLength: 2 })),
    tie("any").map((shape) => fc.oneof(shape, fc.constantFrom(null, UNDEFINED))),
    fc.tuple(tie("any"), tie("any")).map((both) => fc.oneof(...both)),
  ),
  object: fc
    .uniqueArray(fc.tuple(name, tie("any"), fc.boolean()), { minLength: 1, maxLength: 3, selector: ([key]) => key })
    .map((fields) =>
      objectOf(
        Object.fromEntries(fields),
        fields.flatMap(([key, , isRequired]) => (isRequired ? [key] : [])),
      ),
    ),
}));

const IDS = [
  (n) => n,
  (n) => (n % 2 ? n : `k${n}`),
  (n) => (n % 2 ? n - 1 : String(n)),
  (n) => [(hex) => hex, ($oid) => ({ $oid })][n % 2](`66a${String(n >> 1).padStart(21, "0")}`),
  (n) => ({ n }),
  (n) => n || null,
  () => undefined,
];

/** The same for two values that count as equal. */
function canonical(value) {
  if (value === null || value === UNDEFINED) return undefined;
  if (typeof value !== "object") return value;
  if (Array.isArray(value)) return value.map(canonical);
  if (value.$oid || value.$numberDecimal) return value.$oid ?? Number(value.$numberDecimal);
  return Object.fromEntries(
    Object.keys(value)
      .sort()
      .map((key) => [key, canonical(value[key])]),
  );
}

/** For each document in the order of `nth`, its rows in all the tables, less what only says which document it is. */
async function rowsByDocument(warehouse, [main, ...children]) {
  const quoted = (identifier) => `"${identifier}"`;
  const id = main.columns.filter(({ expr }) => /^(string\()?_id\b/.test(expr)).map((column) => column.name);
  const own = `to_jsonb(m) - '{nth,${id.join() || "nth"}}'::text[] #- '{document,nth}' #- '{document,_id}'`;
  const below = children.map(
    ({ table, key }) => `(SELECT jsonb_agg(to_jsonb(c) - '${key[0]}' ORDER BY ${key.map(quoted).join()})
      FROM ${quoted(table)} AS c WHERE c.${quoted(key[0])} = m.${quoted(main.key[0])})`,
  );
  const nth = "coalesce(to_jsonb(m) -> 'nth', to_jsonb(m) #> '{document,nth}')";
  return warehouse.rows(
    `SELECT jsonb_build_array(${[own, ...below].join()})::text FROM ${quoted(main.table)} AS m ORDER BY ${nth}`,
  );
}

describe.skipIf(!postgresUrl)("for random documents, init and run", () => {
  test.each(Array.from({ length: SEEDS }, (_, n) => n + 1))(
    "load all, and keep apart those that differ: seed %i",
    async (seed) => {
      const contents = fc
        .sample(shapes.object, { seed, numRuns: 10 })
        .map((shape) => fc.sample(shape, { seed, numRuns: 40 }).map(({ _id, ...content }) => content));
      const withIds = (documents, at) =>
        documents.map((content, nth) => ({ _id: IDS[Math.max(0, at - 3)](nth), nth, ...content }));
      const project = await initProject(
        Object.fromEntries(contents.map((documents, at) => [`e${at}`, withIds(documents, at)])),
      );
      const warehouse = await project.load();
      for (const [at, documents] of contents.entries()) {
        const rows = await rowsByDocument(warehouse, project.draft.flows[at].targets);
        expect(rows).toHaveLength(documents.length);
        const texts = documents.map((content) => JSON.stringify(canonical(content)));
        expect(
          rows.map((row) => texts[rows.indexOf(row)]),
          project.files.get(`flows/e${at}.yaml`),
        ).toEqual(texts);
      }
      const edited = new Map([...project.files].map(([path, text]) => [path, withOffersTaken(text)]));
      expect(compile(edited).diagnostics.filter(({ severity }) => severity === "error")).toEqual([]);
    },
  );
});
