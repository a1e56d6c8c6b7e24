import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { parseExtendedJson } from "../../runtime/records/json/parse-extended-json.js";
import { createMongoDatabase, insertRaw, mongoUrl } from "../support/mongo.js";
import { createDatabase, postgresUrl } from "../support/postgres.js";
import { CASES } from "./awkward-cases.js";
import { EXPORTS, documentProject } from "./document-project.js";

const cases = Object.entries(CASES).map(([name, { values, columns = { v: "v" }, child, ...rest }], index) => {
  const { entity = `case_${index}`, lines = values.map((value, n) => `{"_id":${n + 1},"v":${value}}`) } = rest;
  const table = entity.replace(".", "_");
  const to = {
    [table]: { key: ["id"], columns: { id: "_id", ...columns } },
    ...(child && { [`${table}_items`]: { parent: table, ...child } }),
  };
  return {
    rejected: [],
    ...rest,
    name,
    entity,
    table,
    lines,
    to,
    bson: lines.map((line) => parseExtendedJson(Buffer.from(line))),
  };
});

const filesOf = (file) => ({ source: EXPORTS, files: Object.fromEntries(cases.map(file)) });

const SOURCES = {
  "an export": async () => filesOf(({ entity, lines }) => [`exports/${entity}.json`, lines.join("\n")]),
  ...(mongoUrl && {
    async MongoDB() {
      const mongo = await createMongoDatabase();
      for (const { entity, bson } of cases) {
        await (bson.length > 0 ? insertRaw(mongo, entity, bson) : mongo.db.createCollection(entity));
      }
      return { source: { type: "mongo", url: mongo.url }, drop: () => mongo.drop() };
    },
  }),
};

describe.skipIf(!postgresUrl).each(Object.keys(SOURCES))("from %s", (kind) => {
  let warehouse;
  let prepared;
  let project;
  beforeAll(async () => {
    [warehouse, prepared] = await Promise.all([createDatabase(), SOURCES[kind]()]);
    const flows = Object.fromEntries(cases.map(({ entity, to }) => [entity, { to }]));
    project = documentProject({ ...prepared, warehouse, flows, runtime: { partition_rows: 2 } }, { keep: true });
    const { exit, output } = await project.ferryc("run -q");
    expect(exit, output).toBe(0);
  });
  afterAll(async () => {
    project.remove();
    await Promise.all([warehouse.drop(), prepared.drop?.()]);
  });

  test.each(cases.map((each) => [each.name, each]))("%s", async (_, { table, to, rows, rejected }) => {
    const id = Object.keys(to[table].columns).includes("*") ? /\|[^|]*$/ : /^[^|]*\|/;
    const own = (await warehouse.rows(`SELECT * FROM ${table} ORDER BY id`)).map((row) => row.replace(id, ""));
    const children = to[`${table}_items`] ? await warehouse.rows(`TABLE ${table}_items`) : [];
    expect([...own, ...children]).toEqual(rows);
    const errors = await warehouse.rows(
      `SELECT error FROM _ferry_dlq WHERE flow = '${table}' ORDER BY source_id::text`,
    );
    expect(errors).toEqual(rejected.map((pattern) => expect.stringMatching(pattern)));
  });

  test("a dead letter holds the very bytes of a record that JSON cannot", async () => {
    const stored = await warehouse.rows(
      `SELECT flow, record #>> '{$original,base64}' FROM _ferry_dlq WHERE record ? '$original'`,
    );
    const original = (name, index) => {
      const { table, lines, bson } = cases.find((each) => each.name.includes(name));
      return `${table}|${Buffer.from((kind === "an export" ? lines : bson)[index]).toString("base64")}`;
    };
    const expected = [original("a NUL", 0), original("surrogate", 0), original("apart", 9), original("far dates", 3)];
    expect(stored.sort()).toEqual(expected.sort());
  });
});
