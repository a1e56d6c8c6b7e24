import { describe, expect, test } from "vitest";
import { createMigration } from "../flows/migration.js";
import { postgresUrl } from "../support/postgres.js";

const flow = (name, mode, to) => `
  - name: ${name}
    from: files.${name}
    sink: warehouse
    mode: ${mode}
    to:${to}`;

describe.skipIf(!postgresUrl)("an upsert's `unnest:` without `parent:`", () => {
  const stop = (town, ...docks) => ({ town, docks });

  test("loses the rows of the elements that a record has lost, and no others", async () => {
    const trip = (_id, ...stops) => ({ _id, code: `t${_id}`, stops });
    const migration = await createMigration({
      files: {
        trips: [trip(1, stop("a", 1), stop("b", 2)), trip(2, stop("c", 3)), trip(3, stop("d")), trip(4, stop("e"))],
      },
      flows: flow(
        "trips",
        "upsert",
        `
      by_id: {unnest: stops, key: [trip, n], columns: {trip: "id_of('trip', $record._id)", n: $index, town: town}}
      by_place: {unnest: stops, key: [trip, n], columns: {trip: upper($record.code), n: $index + 1, town: town}}
      by_code: {unnest: stops, key: [trip, town], columns: {trip: $record.code, town: town}}
      hashed: {unnest: stops, key: [id], columns: {id: $key, trip: $record._id, town: town}}
      docks: {parent: hashed, unnest: docks, key: [stop, dock], columns: {stop: $parent.id, dock: $item}}
      once: {unnest: stops, distinct: true, key: [trip, town], columns: {trip: $record._id, town: town}}
      fleets: {unnest: stops, key: [fleet, trip, n], columns: {fleet: "'sea'", trip: $record._id, n: $index, town: town}}
      spelled: {unnest: stops, key: [trip, town], columns: {trip: "concat('T-', string($record._id))", town: town}}
      visits: {unnest: stops, key: [town], columns: {town: town, owner: $record._id, owner_kind: "'trip'"}}
      towns: {unnest: stops, key: [town], columns: {town: town}}
      trips: {key: [code], columns: {code: code, size: 1 / (count(stops) - 3)}}`,
      ),
    });
    await migration.run();
    await migration.rows("ALTER TABLE by_id ADD note text; UPDATE by_id SET note = 'kept'");
    await migration.rows("INSERT INTO fleets VALUES ('air', 2, 0, 'q'); INSERT INTO visits VALUES ('q', 2, 'tour')");
    // The third is absent, and the fourth rejected.
    migration.setFiles({ trips: [trip(1, stop("a", 1)), trip(2), trip(4, stop("x"), stop("y"), stop("z"))] });
    await migration.run();
    const towns = async (table) => (await migration.rows(`SELECT town FROM ${table} ORDER BY 1`)).join("");
    for (const table of ["by_id", "by_place", "by_code", "hashed", "once", "spelled"])
      expect([table, await towns(table)]).toEqual([table, "ade"]);
    expect([await towns("towns"), await towns("fleets"), await towns("visits")]).toEqual(["abcde", "adeq", "adeq"]);
    expect(await migration.rows("SELECT dock FROM docks; SELECT DISTINCT note FROM by_id")).toEqual(["1", "kept"]);
  });

  test("knows a record by its table's key, where each export numbers its records anew", async () => {
    const migration = await createMigration({
      files: { trips: [{ _id: 1, code: "x", stops: [stop("a"), stop("b")] }] },
      flows: flow(
        "trips",
        "upsert",
        `
      trips: {key: [code], columns: {code: "concat('t 1', code)"}}
      stops: {unnest: stops, key: [town], columns: {town: town, line: $record._id, trip: "CONCAT('t 1',$record.code)"}}`,
      ),
    });
    await migration.run();
    migration.setFiles({ trips: [{ _id: 1, code: "y", stops: [stop("c")] }] });
    await migration.run();
    migration.setFiles({ trips: [{ _id: 2, code: "x", stops: [stop("a")] }] });
    await migration.run();
    expect(await migration.rows("SELECT town FROM stops ORDER BY 1")).toEqual(["a", "c"]);
  });

  test("finds a record's rows in an existing table, whose columns have other types", async () => {
    const migration = await createMigration({
      app: "CREATE TABLE trips (id bigint PRIMARY KEY, towns text[]); INSERT INTO trips VALUES (1, '{a,b}'), (1e12, '{}')",
      flows: `  - {name: trips, from: app.trips, sink: warehouse, mode: upsert, to: {
        visits: {unnest: towns, key: [town], columns: {town: $item, trip: $record.id, kind: "'trip'"}},
        stops: {unnest: towns, key: [town], columns: {town: $item, trip: $record.id}}}}`,
    });
    await migration.rows(`CREATE TYPE kind AS ENUM ('trip'); CREATE DOMAIN trip AS int NOT NULL;
      CREATE TABLE visits (town text PRIMARY KEY, trip trip, kind kind); CREATE TABLE stops (town text PRIMARY KEY, trip text)`);
    await migration.run();
    await migration.source.rows("UPDATE trips SET towns = '{a}' WHERE id = 1");
    await migration.run();
    expect(await migration.rows("TABLE visits; TABLE stops; TABLE _ferry_dlq")).toEqual(["a|1|trip", "a|1"]);
    await migration.run("verify");
  });

  test("keeps and counts the rows that another partition writes meanwhile", async () => {
    // Towns move between trips, and each trip has a namesake without stops.
    const trips = (shift) =>
      [...Array(12).keys()].map((_id) => ({
        _id,
        code: _id % 6,
        stops: _id < 6 ? [...Array(1 + ((_id + shift) % 3)).keys()].map((n) => stop(`${(_id + shift) % 6}-${n}`)) : [],
      }));
    const migration = await createMigration({
      files: { trips: trips(0) },
      flows: flow(
        "trips",
        "upsert",
        `
      trips: {key: [id], columns: {id: _id}}
      children: {parent: trips, unnest: stops, key: [town], columns: {trip: $parent.id, town: town}}
      by_town: {unnest: stops, key: [town], columns: {trip: $record._id, town: town}}
      by_place: {unnest: stops, key: [trip, n], columns: {trip: $record.code, n: $index, town: town}}`,
      ),
      runtime: "workers: 3, partition_rows: 2",
    });
    await migration.run();
    migration.setFiles({ trips: trips(1) });
    await migration.run();
    const rows = trips(1).flatMap(({ _id, stops }) => stops.map(({ town }) => `${_id}|${town}`));
    for (const table of ["children", "by_town", "by_place"])
      expect(await migration.rows(`SELECT trip, town FROM ${table} ORDER BY 1, 2`)).toEqual(rows);
  });

  test("keeps the rows of both records that have one key, and is refused if no column tells a row's record", async () => {
    const table = (key, columns) =>
      flow("trips", "upsert", `\n      stops: {unnest: stops, key: [${key}], columns: {${columns}, town: town}}`);
    const migration = await createMigration({
      files: {
        trips: [
          { _id: 1, stops: [stop("a")] },
          { _id: 1, stops: [stop("b")] },
        ],
      },
      flows: table("trip, town", "trip: $record._id"),
      runtime: "workers: 1, partition_rows: 1",
    });
    await migration.run();
    await migration.run();
    expect(await migration.rows("TABLE stops ORDER BY town")).toEqual(["1|a", "1|b"]);
    migration.setFlows(table("id", "id: $key"));
    expect(await migration.run("compile", 4)).toContain("add a column for `$record._id`");
  });
});

describe.skipIf(!postgresUrl)("`--append` to a lookup table with `order_by`", () => {
  const flows = flow(
    "bids",
    "insert",
    "\n      best: {key: [lot], distinct: {order_by: [price desc]}, columns: {lot: lot, price: price, who: who}}",
  );
  const bids = (who, prices) => Object.entries(prices).map(([lot, price]) => ({ _id: who + lot, lot, price, who }));
  const best = "TABLE best ORDER BY lot";

  test("overwrites no row, whoever wrote it", async () => {
    const migration = await createMigration({ files: { bids: bids("ann", { a: 5 }) }, flows });
    await migration.run();
    await migration.rows("INSERT INTO best VALUES ('b', 1, 'app')");
    migration.setFiles({ bids: [...bids("bo", { a: 6, b: 6, c: 1 }), ...bids("cy", { c: 2 })] });
    await migration.run("run --append");
    expect(await migration.rows(best)).toEqual(["a|5|ann", "b|1|app", "c|2|cy"]);
  });
});

describe.skipIf(!postgresUrl)("a mended record without a key", () => {
  const to = "{key: [tag], columns: {tag: lower(tag), kg: int(kg)}}";
  const letters = "SELECT record ->> 'kg' FROM _ferry_dlq ORDER BY 1";

  test("loses its dead letter to the next run that reads it, where an absent one's stays", async () => {
    const migration = await createMigration({
      files: { calves: [{ tag: "A", kg: "heavy" }, { tag: "B", kg: "light" }, { kg: "untagged" }] },
      flows: flow("calves", "upsert", `\n      calves: ${to}`),
    });
    await migration.run();
    migration.setFiles({ calves: [{ tag: "A", kg: "90" }, { kg: "other" }] });
    await migration.run();
    expect(await migration.rows(`TABLE calves; ${letters}`)).toEqual(["a|90", "light", "other", "untagged"]);
  });

  test("is replayed as it is now, whatever its error quotes, and takes no loaded record's key", async () => {
    const migration = await createMigration({
      app: "CREATE TABLE calves (tag text, kg text); INSERT INTO calves VALUES ('A', 'x; another record has this key'), ('B', '1'), ('B', '2'), ('C', 'light')",
      flows: `  - {name: calves, from: app.calves, sink: warehouse, mode: upsert, to: {calves: ${to}}}`,
    });
    await migration.run();
    await migration.source.rows("UPDATE calves SET kg = '90' WHERE tag = 'A'; DELETE FROM calves WHERE tag = 'C'");
    await migration.run("replay");
    expect(await migration.rows(`TABLE calves ORDER BY tag; ${letters}`)).toEqual(["a|90", "b|1", "2", "light"]);
  });

  test("is known to have had a namesake, though it is deleted while the run goes on", async () => {
    const migration = await createMigration({
      flows: `  - {name: calves, from: warehouse.pens, sink: warehouse, to: {calves: ${to}}}`,
    });
    await migration.rows(`CREATE TABLE pens (tag, kg) AS VALUES ('A', '1'), ('A', 'heavy');
      CREATE TABLE calves (tag text PRIMARY KEY, kg bigint);
      CREATE FUNCTION cull() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN DELETE FROM pens WHERE kg = ''heavy''; RETURN NULL; END';
      CREATE TRIGGER cull AFTER INSERT ON calves EXECUTE FUNCTION cull()`);
    await migration.run();
    await migration.run("replay");
    expect(await migration.rows(`TABLE pens; ${letters}`)).toEqual(["A|1", "heavy"]);
  });

  test.each(["insert", "upsert"])("is not mistaken for a namesake that was loaded, in an %s", async (mode) => {
    const loaded = { tag: "A", kg: "1" };
    const migration = await createMigration({
      files: { calves: [loaded, { tag: "A", kg: "heavy" }, { tag: "B", kg: "light" }] },
      flows: flow("calves", mode, `\n      calves: ${to}`),
    });
    await migration.run();
    migration.setFiles({ calves: [loaded, { tag: "B", kg: "2" }] });
    for (let replays = 0; replays < 2; replays += 1) {
      await migration.run("replay");
      expect(await migration.rows(`TABLE calves ORDER BY tag; ${letters}`)).toEqual(["a|1", "b|2", "heavy"]);
    }
  });
});
