import { expect, onTestFinished, test } from "vitest";
import { createDatabase, postgresUrl } from "../support/postgres.js";
import { createMigration } from "./migration.js";

test.skipIf(!postgresUrl)("enums and `json` strings sort by code point, whatever the sink's locale", async () => {
  const migration = await createMigration({
    app: `CREATE TYPE grade AS ENUM ('c', 'a', 'B');
      CREATE TABLE boxes (id integer PRIMARY KEY); INSERT INTO boxes VALUES (1);
      CREATE TABLE items (id integer PRIMARY KEY, box integer, grade grade, tag json);
      INSERT INTO items VALUES (1, 1, 'a', '"a"'), (2, 1, 'B', '"B"'), (3, 1, 'c', '7')`,
    flows: `
      - name: boxes
        from:
          - {entity: app.boxes, as: b}
          - {entity: app.items, as: i, join: {cardinality: many, keys: {box: b.id}}}
        sink: warehouse
        to:
          boxes:
            columns:
              by_grade: {nest: i, order_by: [grade], columns: {id: id}}
              by_tag: {nest: i, order_by: [tag desc], columns: {id: id}}
      - name: items
        from: app.items
        sink: warehouse
        to:
          items: {columns: {grade: grade}}
          by_grade: {key: [box], distinct: {order_by: [grade]}, columns: "*"}
          by_tag: {key: [box], distinct: {order_by: [tag]}, columns: "*"}
        expect:
          stored: min(items.grade) == 'B'
          read: source.min(grade) == 'B'`,
  });
  const english = await createDatabase("LOCALE_PROVIDER icu ICU_LOCALE 'en' TEMPLATE template0");
  onTestFinished(() => english.drop());
  const { exit, output } = await migration.ferryc("run", { WAREHOUSE_URL: english.url });
  expect(exit, output).toBe(0);
  const ids = (column) => `jsonb_path_query_array(${column}, '$[*].id')`;
  expect(
    await english.rows(
      `SELECT ${ids("by_grade")}, ${ids("by_tag")} FROM boxes; SELECT id FROM by_grade; SELECT id FROM by_tag`,
    ),
  ).toEqual(["[2, 1, 3]|[3, 1, 2]", "2", "2"]);
});
