import { describe, expect, test } from "vitest";
import { createMigration } from "../flows/migration.js";
import { postgresUrl } from "../support/postgres.js";

describe.skipIf(!postgresUrl)("joins", () => {
  test("are made for elements and on expressions, are totalled, and count what they miss", async () => {
    const migration = await createMigration({
      app: `CREATE TABLE hires (id int PRIMARY KEY, taken text, gear text[]);
        INSERT INTO hires VALUES (1, ' ANN', '{lock,lamp,gone}'), (2, 'bo', '{}'), (3, 'nobody', '{lock}'),
          (4, 'ann', '{bell}'), (5, 'ann', '{lock}'), (6, 'ann', '{lock}');
        CREATE TABLE riders (name text PRIMARY KEY, town text); INSERT INTO riders VALUES ('ann', 'Ely'), ('bo', 'Rye');
        CREATE TABLE gear (code text, price int); INSERT INTO gear VALUES ('LOCK', 2), ('LAMP', 3), ('BELL', 1), ('BELL', 1);
        CREATE TABLE legs (id int PRIMARY KEY, hire int, km text);
        INSERT INTO legs VALUES (1, 1, '4'), (2, 1, '6'), (3, 3, '1'), (4, 4, '1'), (5, 5, 'far'), (6, 6, '99'), (7, 77, '1');
        CREATE TABLE fines (id int PRIMARY KEY, town text, due text);
        INSERT INTO fines VALUES (1, 'Ely', '5'), (2, 'Ely', 'waived'), (3, 'Rye', '7'), (4, 'Hove', '1')`,
      runtime: "workers: 1, partition_rows: 2",
      flows: `
        - name: hires
          from:
            - {entity: app.hires, as: h}
            - {entity: app.riders, as: sizes, join: {cardinality: one, keys: {name: $rider}}}
            - {entity: app.legs, as: l, join: {cardinality: many, keys: {hire: h.id}}}
            - {entity: app.fines, as: f, join: {cardinality: many, keys: {town: sizes.town}}}
          sink: warehouse
          let: {rider: lower(trim(taken)), km: sum(int(l.km))}
          where: {short: "coalesce($km, 0) < 50"}
          to:
            hires: {key: [id], columns: {id: id, km: $km, legs: count(l), due: sum(try(int(f.due)))}}
            long_legs: {unnest: l, where: int(km) > 4, columns: {id: id, town: sizes.town}}
            hired:
              parent: hires
              unnest: gear
              join: [{entity: app.gear, as: g, keys: {code: upper($item)}}]
              where: g.price is distinct from 3
              key: [hire, n]
              columns: {hire: $parent.id, n: $index, price: g.price, rider: $rider}`,
    });
    const summary = await migration.run();
    expect(await migration.rows("TABLE hires ORDER BY id")).toEqual(["1|10|2|5", "2|∅|0|7", "3|1|1|∅"]);
    expect(await migration.rows("TABLE long_legs")).toEqual(["2|Ely"]);
    expect(await migration.rows("TABLE hired ORDER BY 1, 2")).toEqual(["1|0|2|ann", "1|2|∅|ann", "3|0|2|nobody"]);
    expect(
      await migration.rows("SELECT source_id, error ~ 'more than one match', error ~ 'far' FROM _ferry_dlq ORDER BY 1"),
    ).toEqual(["[4]|t|f", "[5]|f|t"]);
    expect(summary).toContain("3 written + 1 filtered + 2 rejected");
    expect(summary).toMatch(/\bsizes\b.*2 matched, 1 unmatched/);
    expect(summary).toMatch(/\bl\b.*2 matched, 1 unmatched.*\b4\b/);
    expect(summary).toMatch(/\bf\b.*2 matched, 1 unmatched.*\b1\b/);
    expect(summary).toMatch(/\bg\b.*2 matched, 1 unmatched/);
    expect(summary).toMatch(/try\(int\(f\.due\)\).*\b1\b/);
    await migration.run("verify");
  });

  test("give a nest that reads them in place the arrays and counts of one whose matches are copied", async () => {
    const flow = (name, nestWhere, targetWhere = "") => `
        - name: ${name}
          from:
            - {entity: app.boats, as: b}
            - {entity: app.trips, as: t, join: {cardinality: many, keys: {boat: b.id}}}
            - {entity: app.dues, as: d, join: {cardinality: many, keys: {port: lower(b.port)}}}
          sink: warehouse
          where: id != 4
          to:
            ${name}:
              key: [id]${targetWhere}
              columns:
                id: id
                trips: {nest: t, ${nestWhere} columns: {element: element, port: b.port}}
                dues: {nest: d, ${nestWhere} order_by: [amount desc], columns: {kind: kind}}
                length: int(length)`;
    const migration = await createMigration({
      app: `CREATE TABLE boats (id int PRIMARY KEY, port text, length text);
        INSERT INTO boats VALUES (1, 'Ayr', '7'), (2, 'AYR', '8'), (3, 'Uig', 'long'), (4, 'Uig', '5'), (5, NULL, '6');
        CREATE TABLE trips (boat int, nth int, element text, PRIMARY KEY (nth, boat));
        INSERT INTO trips VALUES (1, 10, 'fog'), (1, 9, NULL), (1, 2, 'sun'), (3, 1, 'ice'), (4, 1, 'wind'), (5, 1, 'rain');
        CREATE TABLE dues (port text, kind text, amount int);
        INSERT INTO dues VALUES ('ayr', 'b', 1), ('ayr', 'C', 1), ('ayr', 'z', 2), ('uig', 'x', 1)`,
      runtime: "workers: 1, partition_rows: 3",
      flows:
        flow("direct", "") + flow("copied", "where: b.id > 0,") + flow("some", "", "\n              where: id > 1"),
    });
    const summary = await migration.run();
    const joinSteps = (name) => migration.read(`compiled/flows/${name}/load.sql`).match(/^-- step: join/gm)?.length;
    expect(["direct", "copied", "some"].map(joinSteps)).toEqual([undefined, 2, 2]);
    const dues = `[{"kind": "z"}, {"kind": "C"}, {"kind": "b"}]`;
    const trips = `[{"port": "Ayr", "element": "sun"}, {"port": "Ayr", "element": null}, {"port": "Ayr", "element": "fog"}]`;
    for (const table of ["direct", "copied"]) {
      expect(await migration.rows(`SELECT id, trips::text, dues::text FROM ${table} ORDER BY id`)).toEqual([
        `1|${trips}|${dues}`,
        `2|[]|${dues}`,
        `5|[{"port": null, "element": "rain"}]|[]`,
      ]);
    }
    const counts = (alias) => summary.match(new RegExp(`\\b${alias}\\b.* matched.*`, "g"));
    expect(counts("t")).toEqual(Array(3).fill(expect.stringMatching(/2 matched, 1 unmatched.*\b2\b/)));
    expect(counts("d")).toEqual(Array(3).fill(expect.stringMatching(/2 matched, 1 unmatched.*\b1\b/)));
  });
});
