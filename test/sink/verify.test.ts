import { describe, expect, test } from "vitest";
import { createMigration, numbersFlow, numbersTable } from "../runs/migration.js";
import { postgresUrl } from "../support/postgres.js";
import { copyFlow } from "./copy-flow.js";

const tablesOf = ({ flows }) =>
  Object.fromEntries(flows.flatMap(({ tables }) => tables).map((each) => [each.table, each]));
const keys = ({ examples }) => examples.map(({ key }) => key.join());

describe.skipIf(!postgresUrl)("verify", () => {
  test("lists what is missing, extra or different in every kind of target, and changes nothing", async () => {
    const migration = await createMigration({
      source: `CREATE TABLE orders (id integer PRIMARY KEY, buyer integer, note text, tags text[], extra json);
        INSERT INTO orders SELECT g, g % 2, repeat('x', 500), '{a,a,b}', '{"a": 1}' FROM generate_series(1, 12) g;
        CREATE TABLE buyers (id integer PRIMARY KEY, name text); INSERT INTO buyers VALUES (0, 'Ann'), (1, 'Bo')`,
      flows: [
        {
          name: "orders",
          from: [
            { entity: "app.orders", as: "o" },
            { entity: "app.buyers", as: "b", join: { cardinality: "one", keys: { id: "o.buyer" } } },
          ],
          sink: "warehouse",
          where: "id <> 12",
          to: {
            orders: {
              key: ["id"],
              ingestion_metadata: true,
              columns: { id: "id", name: "b.name", note: "note", extra: "extra" },
            },
            tags: { parent: "orders", unnest: "tags", columns: { id: "$parent.id", tag: "$item" } },
            names: { distinct: true, key: ["name"], columns: { name: "b.name" } },
          },
        },
      ],
    });
    expect(tablesOf(await migration.json("verify")).orders).toMatchObject({
      fault: "it does not exist",
      missing: { count: 11 },
    });
    expect((await migration.ferryc("run")).exit).toBe(0);
    expect(await migration.json("verify")).toMatchObject({
      exit: 0,
      matches: true,
      flows: [{ read: 12, filtered: 1 }],
    });

    const { client, rows } = migration.warehouse;
    await client.query(`UPDATE orders SET name = NULL WHERE id IN (2, 9, 10); UPDATE orders SET note = note || 'y', extra = '{"a":1}' WHERE id = 3;
      DELETE FROM tags WHERE ctid = (SELECT min(ctid) FROM tags WHERE id = 4 AND tag = 'a'); INSERT INTO tags VALUES (5, 'b');
      UPDATE names SET name = 'Cy' WHERE name = 'Bo'`);
    const everything =
      "TABLE orders; TABLE tags; TABLE names; SELECT count(*) FROM pg_class WHERE relpersistence = 'p'";
    const before = await rows(everything);
    const found = await migration.json("verify --limit 3");
    const { orders, tags, names } = tablesOf(found);
    expect(found.exit).toBe(7);
    expect([orders.different.count, keys(orders.different)]).toEqual([4, ["2", "3", "9"]]);
    expect(orders.byColumn).toEqual([
      { column: "name", count: 3 },
      { column: "note", count: 1 },
      { column: "extra", count: 1 },
    ]);
    expect(orders.different.examples[0].columns).toEqual([{ column: "name", source: "Ann", target: null }]);
    expect(orders.different.examples[1].columns[0].target).toMatch(/^…x{30,60}y$/);
    expect([tags.missing, tags.extra, names.missing, names.extra].map(keys)).toEqual([
      ["4,a"],
      ["5,b"],
      ["Bo"],
      ["Cy"],
    ]);
    expect(await rows(everything)).toEqual(before);
  });

  test("compares by value with an existing table of other types, and sees a repeated key", async () => {
    const migration = await createMigration({
      source: `CREATE TABLE t (id integer PRIMARY KEY, a numeric(6,2), b real, c text, d date, e jsonb, f integer[], g boolean[] DEFAULT '{t}');
        INSERT INTO t VALUES (1, 1.5, 0.1, 'ab', '2031-03-04', '{"k": 1}', '{1,NULL}'), (2, NULL, NULL, NULL, NULL, NULL, '{}')`,
      sink: "CREATE TABLE t (id numeric(9,1), a numeric(12,4), b float8, c char(5), d timestamptz, e json, f numeric(5,2)[], g text[], own serial)",
      flows: [copyFlow("t")],
    });
    expect((await migration.shell("ferryc run && ferryc verify")).exit).toBe(0);
    await migration.warehouse.client.query(
      "INSERT INTO t SELECT * FROM t WHERE id = 1; UPDATE t SET f = NULL WHERE id = 2",
    );
    const { exit, stdout } = await migration.ferryc("verify");
    expect(exit).toBe(7);
    expect(stdout).toMatch(/extra +id = 1\n +different id = 2\n +f: the source gives "\{\}", the target has null/);
  });

  test("lets the record that lost a key lose again, but misses a dead letter that would now load", async () => {
    const migration = await createMigration({
      source: `${numbersTable("numbers", 4, 4)} CREATE TABLE t (id integer PRIMARY KEY, k integer); INSERT INTO t VALUES (2, 7)`,
      flows: [numbersFlow("numbers"), copyFlow("t", { key: ["k"] })],
    });
    expect((await migration.ferryc("run")).exit).toBe(0);
    await migration.app.client.query("DELETE FROM t; INSERT INTO t VALUES (1, 7), (2, 7); UPDATE numbers SET n = id");
    expect((await migration.ferryc("run --append --flow t")).exit).toBe(0);
    await migration.warehouse.client.query("DELETE FROM _ferry_dlq WHERE source_id = '[2]'");
    const { numbers, t } = tablesOf(await migration.json("verify"));
    expect(t.matches).toBe(true);
    expect(keys(numbers.missing)).toEqual(["4"]);
  });

  test("leaves the work tables of an unfinished run alone", async () => {
    const migration = await createMigration({
      source: numbersTable("numbers", 4, 4),
      flows: [numbersFlow("numbers", { expect: { ids: "sum(numbers.id) == source.sum(id)" } })],
      runtime: { on_error: "fail", partition_rows: 2, workers: 1 },
    });
    expect((await migration.ferryc("run")).exit).toBe(6);
    const [table] = await migration.warehouse.rows("SELECT relname FROM pg_class WHERE relname ~ '^_ferry.*totals'");
    await migration.warehouse.client.query(`BEGIN; LOCK ${table} IN ROW EXCLUSIVE MODE`);
    expect(keys(tablesOf(await migration.json("verify")).numbers.missing)).toEqual(["3"]);
    await migration.warehouse.client.query("ROLLBACK");
  });
});
