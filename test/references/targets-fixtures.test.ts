import { expect, test } from "vitest";
import { createProject } from "../support/project.js";

test("`ferryc test` resolves references against a case's own records, in any schema, and leaves defaults null", async () => {
  const project = createProject({
    "ferry/connections.yaml": `connections:
      - {name: app, type: postgres, url: "\${UNSET_APP_URL}"}
      - {name: warehouse, type: postgres, url: "\${UNSET_WAREHOUSE_URL}"}`,
    "ferry/sources.lock.yaml": `lock_version: 1
entities:
  app.shop.books: {relation: {schema: shop, name: books}, key: [code], fields: {code: {type: utf8, nullable: false}}}
  app.loans: {relation: {name: loans}, key: [id], fields: {id: {type: int32, nullable: false}, book: utf8, days: int32}}`,
    "ferry/flows/main.yaml": `flows:
      - {name: books, from: app.shop.books, sink: warehouse, to: {books: {schema: shop, key: [id], columns: {id: "id_of('book', code)"}}}}
      - {name: loans, from: app.loans, sink: warehouse, to: {loans: {key: [id], columns: {id: id, days: {expr: days, if_null: default},
          book: {expr: "id_of('book', book)", references: shop.books, on_missing: set_null}}}}}`,
    "ferry/tests/both/app.shop.books.json": '{"code": "a"}',
    "ferry/tests/both/app.loans.json": '{"id": 1, "book": "a", "days": 3}\n{"id": 2, "book": "b"}',
    "ferry/tests/alone/app.loans.json": '{"id": 1, "book": "a", "days": 3}',
  });
  const { exit, output } = await project.ferryc("test --update");
  expect(exit, output).toBe(0);
  const rows = (name, table) =>
    project
      .read(`ferry/tests/${name}/expected/warehouse.${table}.json`)
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
  expect(rows("both", "shop.books")).toEqual([{ id: 1 }]);
  expect(rows("both", "loans")).toEqual([
    { id: 1, days: 3, book: 1 },
    { id: 2, days: null, book: null },
  ]);
  expect(rows("alone", "loans")).toEqual([{ id: 1, days: 3, book: null }]);
});
