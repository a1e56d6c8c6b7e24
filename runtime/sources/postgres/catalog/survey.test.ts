import { describe, expect, test } from "vitest";
import { createDatabase, postgresUrl } from "../../../../test/support/postgres.js";
import { surveyPostgres } from "./survey.js";

describe.skipIf(!postgresUrl)("surveying a schema", () => {
  test("keeps what a flow can say, and names all else", async () => {
    const app = await createDatabase();
    await app.rows(`
      CREATE TABLE shops (id serial PRIMARY KEY, code text UNIQUE DEFAULT 'it''s', opened timestamptz DEFAULT now());
      CREATE TABLE "Sales" (
        id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
        shop int REFERENCES shops ON DELETE CASCADE,
        shop_code text REFERENCES shops (code),
        change numeric DEFAULT -1.5 CHECK (change < 9),
        paid bool DEFAULT false,
        token uuid DEFAULT gen_random_uuid(),
        twice numeric GENERATED ALWAYS AS (change * 2) STORED);
      CREATE INDEX by_shop ON "Sales" (shop, paid);
      CREATE INDEX unpaid ON "Sales" (shop) WHERE NOT paid;
      CREATE INDEX folded ON "Sales" (lower(shop_code));
      CREATE TABLE visits (day date) PARTITION BY RANGE (day);
      CREATE TABLE all_visits PARTITION OF visits DEFAULT;
      CREATE VIEW totals AS SELECT 1 AS n;
      CREATE FUNCTION noop() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';
      CREATE TRIGGER touch BEFORE UPDATE ON shops FOR EACH ROW EXECUTE FUNCTION noop()`);
    const { tables, leftBehind } = await surveyPostgres("source", { url: app.url }).finally(() => app.drop());
    expect(tables).toMatchObject([
      {
        name: "Sales",
        references: [{ column: "shop", table: "shops" }],
        indexes: [["shop", "paid"]],
        identities: ["id"],
        defaults: [
          { column: "change", value: { kind: "number", text: "-1.5" } },
          { column: "paid", value: { kind: "bool", text: "false" } },
        ],
      },
      {
        name: "shops",
        unique: [["code"]],
        identities: ["id"],
        defaults: [
          { column: "code", value: { kind: "text", text: "it's" } },
          { column: "opened", value: { kind: "now" } },
        ],
      },
      { name: "visits" },
    ]);
    expect(leftBehind.map(({ kind, name }) => `${kind} ${name}`)).toEqual([
      "check Sales.Sales_change_check",
      "function noop",
      "partitioning visits",
      "trigger shops.touch",
      "view totals",
      "GENERATED ALWAYS Sales.id",
      "name Sales.by_shop",
      "foreign key Sales.Sales_shop_code_fkey",
      "foreign key action Sales.Sales_shop_fkey",
      "index Sales.folded",
      "index Sales.unpaid",
      "default Sales.token",
      "generated column Sales.twice",
    ]);
  });

  test("names what a table's copy will lack", async () => {
    const app = await createDatabase();
    await app.rows(`
      CREATE SEQUENCE shared; CREATE SEQUENCE spare; CREATE SEQUENCE evens INCREMENT 2;
      CREATE TYPE pair AS (a int, b int);
      CREATE TABLE bills (id int DEFAULT nextval('shared') PRIMARY KEY DEFERRABLE, at pair, scan oid);
      CREATE UNLOGGED TABLE quotes (id int NOT NULL DEFAULT nextval('shared'), n int NOT NULL DEFAULT nextval('evens'));
      ALTER TABLE bills ENABLE ROW LEVEL SECURITY; GRANT SELECT (n) ON quotes TO PUBLIC;
      COMMENT ON COLUMN bills.at IS 'where'; SELECT lo_create(0);
      CREATE CAST (pair AS int) WITH INOUT; CREATE TEXT SEARCH CONFIGURATION plain (COPY = simple);
      ALTER TABLE bills SET (fillfactor = 50), REPLICA IDENTITY FULL; CREATE FOREIGN DATA WRAPPER far;
      CREATE SCHEMA reports; CREATE VIEW reports.none AS SELECT 1 AS n`);
    const { leftBehind } = await surveyPostgres("source", { url: app.url }).finally(() => app.drop());
    expect(leftBehind.map(({ kind, name }) => `${kind} ${name}`).sort()).toEqual([
      "DEFERRABLE bills.bills_pkey",
      "UNLOGGED quotes",
      "all large objects",
      "cast (public.pair AS integer)",
      "column type bills.at",
      "comments bills",
      "foreign-data wrapper far",
      "grants quotes",
      "large objects bills.scan",
      "replica identity bills",
      "row security bills",
      "schema reports",
      "sequence evens",
      "sequence shared",
      "sequence spare",
      "storage settings bills",
      "text search configuration public.plain",
      "type public.pair",
    ]);
  });
});
