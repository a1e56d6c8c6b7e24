import { setTimeout as sleep } from "node:timers/promises";
import pg from "pg";
import { describe, expect, test } from "vitest";
import { followedProject, logicalPostgresUrl, replicaSetUrl } from "../support/follow.js";

const SHOP = `
  CREATE TABLE regions (id int PRIMARY KEY, name text);
  CREATE TABLE buyers (id int PRIMARY KEY, name text, region int);
  CREATE TABLE orders (shop text, id int, code text, buyer int, qty text, tag text, PRIMARY KEY (shop, id));
  INSERT INTO regions SELECT n, 'region ' || n FROM generate_series(1, 3) AS n;
  INSERT INTO buyers SELECT n, 'buyer ' || n, n % 3 + 1 FROM generate_series(1, 10) AS n;
  INSERT INTO orders SELECT 's', n, 'c' || n, n % 10 + 1, n, 'tag ' || n % 7 FROM generate_series(1, 60) AS n;`;

const ORDERS = `{name: orders, sink: warehouse,
  from: [
    {entity: app.orders, as: o},
    {entity: app.buyers, as: b, join: {cardinality: one, keys: {id: o.buyer}}},
    {entity: app.regions, as: r, join: {cardinality: one, keys: {id: b.region}}}],
  to: {
    sales: {key: [code], ingestion_metadata: true,
      columns: {code: o.code, buyer: b.name, region: r.name, qty: int(o.qty)}},
    tags: {distinct: {order_by: [code desc]}, key: [tag], columns: {tag: o.tag, code: o.code}}},
  expect: {all: "count(sales) == source.count()"}}`;
const LABELS = `{name: labels, from: warehouse.sales, sink: warehouse,
  to: {labels: {key: [code], columns: {code: code, label: upper(buyer)}}}}`;

// It refuses some rows, and has defaults that differ each time a row is made.
const SALES = `CREATE TABLE sales (
  n serial, made timestamptz DEFAULT clock_timestamp(), code text PRIMARY KEY, buyer text, region text,
  qty numeric CHECK (qty <> 13), _load_id text, _ingested_at timestamptz, _source_row_id text)`;

/** Starts a follower, and returns once it has loaded every flow. */
async function following(context, options) {
  const followed = await followedProject(context, options);
  await followed.ferryc("discover");
  const follower = followed.follow();
  await followed.eventually("SELECT bool_and(loaded) FROM _ferry_followed", ["t"]);
  const verify = async (expected) => {
    const { exit, stdout, output } = await followed.project.ferryc("verify --format json");
    expect(exit, output).toBe(expected);
    return JSON.parse(stdout).flows;
  };
  const workTable = async (prefix) =>
    (
      await followed.warehouse.rows(`SELECT tablename FROM pg_tables WHERE starts_with(tablename, '_ferry_${prefix}')`)
    )[0];
  return { ...followed, follower, verify, workTable };
}

/** Writes until the function that it gives is called. Few codes are used, so that records often want the same one. */
async function keepWriting(url) {
  const any = (most) => 1 + Math.floor(Math.random() * most);
  const writes = [
    () => `UPDATE orders SET code = 'c${any(70)}' WHERE id = ${any(70)}`,
    () => `UPDATE orders SET buyer = ${any(12)}, tag = 'tag ${any(9)}' WHERE id = ${any(70)}`,
    () => `UPDATE orders SET qty = '${["13", "many", any(99), any(99)][any(4) - 1]}' WHERE id = ${any(70)}`,
    () => `DELETE FROM orders WHERE id = ${any(70)}`,
    () => `INSERT INTO orders VALUES ('s', ${any(70)}, 'c${any(70)}', ${any(12)}, 1, 'new') ON CONFLICT DO NOTHING`,
    () => `UPDATE buyers SET name = 'buyer ${any(99)}', region = ${any(4)} WHERE id = ${any(10)}`,
    () => `UPDATE regions SET name = 'region ${any(99)}' WHERE id = ${any(3)}`,
  ];
  const client = new pg.Client({ connectionString: url });
  client.on("error", () => {});
  await client.connect();
  const stopped = new AbortController();
  const writing = (async () => {
    while (!stopped.signal.aborted) await Promise.all([client.query(writes[any(writes.length) - 1]()), sleep(15)]);
  })().finally(() => client.end());
  return () => (stopped.abort(), writing);
}

const failures = ({ checks }) => checks.filter(({ status }) => status === "failed");

describe.skipIf(!logicalPostgresUrl)("verify beside a follower", { timeout: 120_000 }, () => {
  test("tells a wrong row from those that are changing, and lets a quick cutover go ahead", async (context) => {
    const { app, warehouse, ferryc, verify } = await following(context, {
      app: `${SHOP} INSERT INTO orders VALUES ('s', 100, 'still', NULL, 1, 'still')`,
      warehouse: SALES,
      flows: [ORDERS, LABELS],
    });
    expect(await ferryc("cutover --quick", 4)).toContain("has passed none");

    const stopWriting = await keepWriting(app.url);
    const verified = [];
    try {
      await warehouse.rows("UPDATE sales SET qty = 2 WHERE code = 'still'");
      verified.push(...(await verify(7)));
      await warehouse.rows("UPDATE sales SET qty = 1 WHERE code = 'still'");
      for (let round = 0; round < 2; round += 1) verified.push(...(await verify(0)));
    } finally {
      await stopWriting();
    }
    expect(verified.map(({ live }) => live.wrong)).toEqual([1, 0, 0, 0, 0, 0]);
    await ferryc("cutover --quick");
  });

  test("finds each thing that was done to the sink by hand, and mends none", async (context) => {
    const { warehouse, ferryc, verify, workTable } = await following(context, {
      app: `${SHOP} UPDATE orders SET qty = 'many' WHERE id IN (20, 21); UPDATE orders SET code = 'c30' WHERE id = 31`,
      warehouse: SALES,
      flows: [ORDERS],
    });
    // The follower queues the record that lost its key now and then, and it is changing for as long.
    const changing = expect.toBeOneOf([0, 1]);
    expect((await verify(0))[0].live).toEqual({
      equal: expect.toBeOneOf([59, 60]),
      changing,
      wrong: 0,
      waiting: false,
    });

    const [mirror, held, links] = [await workTable("joined_r"), await workTable("held"), await workTable("links_b")];
    await warehouse.rows(`
      UPDATE sales SET buyer = 'EDITED' WHERE code IN ('c1', 'c30');
      DELETE FROM sales WHERE code = 'c2';
      INSERT INTO sales (code) VALUES ('no origin');
      INSERT INTO sales (code, _ferry_origin_1, _ferry_origin_2) VALUES ('invented', 's', 999);
      INSERT INTO ${mirror} (id, name, _ferry_origin_1) VALUES (9, 'nowhere', 9);
      UPDATE ${held} SET code = 'c0' WHERE code = 'c3';
      DELETE FROM ${links} WHERE _ferry_origin_2 = 4;
      UPDATE tags SET code = 'EDITED' WHERE tag = 'tag 5';
      INSERT INTO _ferry_dlq (migration, flow, run, partition, source_id, error, record)
        SELECT migration, flow, run, partition, source_id, error, record FROM _ferry_dlq WHERE source_id::text ~ '20';
      DELETE FROM _ferry_dlq WHERE source_id::text ~ '21'`);
    const everything = `TABLE sales ORDER BY n; TABLE tags ORDER BY 1; TABLE ${mirror} ORDER BY id`;
    const before = await warehouse.rows(everything);

    const [flow] = await verify(7);
    expect(flow.live).toMatchObject({ changing, wrong: 11 });
    const [sales, tags] = flow.tables;
    expect(sales.missing.examples.map(({ key }) => key)).toEqual([["c2"]]);
    expect(sales.extra.examples.map(({ key }) => key)).toEqual([["invented"], ["no origin"]]);
    expect(sales.different.examples).toEqual([
      { key: ["c1"], columns: [{ column: "buyer", source: "buyer 2", target: "EDITED" }] },
      { key: ["c30"], columns: [{ column: "buyer", source: "buyer 1", target: "EDITED" }] },
    ]);
    expect(tags.different.examples.map(({ key }) => key)).toEqual([["tag 5"]]);
    expect(failures(flow).map(({ name }) => name)).toEqual(["sales", held, links, "_ferry_dlq", mirror]);
    expect(flow.staleLetters.count).toBe(1);
    expect(await warehouse.rows(everything)).toEqual(before);

    // The pass before it no longer counts.
    await ferryc("cutover --quick", 4);
    const refusal = await ferryc("cutover", 7);
    expect(refusal).toContain('sales: different code = c1 (buyer is "EDITED", not "buyer 2")');
    expect(refusal).toContain("1 dead letter that a fresh run would not make");
  });

  test("judges assertions and conflicts, hides values, and says what it cannot verify", async (context) => {
    const people = (name) => `{name: people, from: app.people, sink: warehouse, runtime: {dead_letters: key},
      to: {
        people: {key: [id], columns: {id: id, name: "${name}"}},
        teams: {distinct: true, key: [team], columns: {team: team, room: room}}},
      expect: {one: "count(people) == 1"}}`;
    const log = `{name: log, from: app.log, sink: warehouse, to: {log: {columns: "*"}}}`;
    const { app, warehouse, ferryc, verify, follower, change } = await following(context, {
      app: `CREATE TABLE log (line text); CREATE TABLE people (id int PRIMARY KEY, name text, team text, room text);
        INSERT INTO people VALUES (1, 'hush', 'hush', 'a'), (2, 'hush', 'hush', 'b')`,
      flows: [people("name"), log],
      runtime: "follow: {reload: [app.log]}",
    });
    await warehouse.rows("UPDATE people SET name = 'hushed' WHERE id = 1");
    const flows = await verify(7);
    const [compared, waiting] = ["people", "log"].map((name) => flows.find((flow) => flow.name === name));
    expect(compared.live.wrong).toBe(1);
    expect(failures(compared).map(({ kind }) => kind)).toEqual(["distinct", "expect"]);
    expect(waiting.live.waiting).toBe(true);
    expect(JSON.stringify(flows)).not.toContain("hush");

    await follower.stop();
    await app.rows("DELETE FROM people");
    expect(await ferryc("verify", 6)).toContain("start `ferryc follow`");
    change({ flows: [people("upper(name)"), log] });
    expect(await ferryc("verify", 8)).toContain("--fresh --flow people");
  });

  test.skipIf(!replicaSetUrl)("tells documents apart by their ids, and finds a stale letter", async (context) => {
    const { docs, warehouse, ferryc, verify, eventually, workTable } = await following(context, {
      docs: { notes: [1, 2, 3].map((n) => ({ _id: `n${n}`, size: n === 3 ? "large" : `${n}`, words: ["a", "b"] })) },
      flows: [
        `{name: notes, from: docs.notes, sink: warehouse, to: {
          notes: {key: [id], columns: {id: _id, size: int(size)}},
          words: {parent: notes, unnest: words, columns: {note: $parent.id, word: $item}}}}`,
      ],
    });
    const letters = await workTable("letters");
    await warehouse.rows(`CREATE TABLE kept AS TABLE _ferry_dlq; CREATE TABLE kept_origins AS TABLE ${letters}`);
    await docs.collection("notes").updateOne({ _id: "n3" }, { $set: { size: "3" } });
    await eventually("SELECT count(*) FROM notes", ["3"]);
    await warehouse.rows(`
      INSERT INTO _ferry_dlq OVERRIDING SYSTEM VALUE TABLE kept; INSERT INTO ${letters} TABLE kept_origins;
      INSERT INTO words SELECT * FROM words WHERE (note, word) = ('n1', 'a')`);

    const [flow] = await verify(7);
    expect(flow.live).toMatchObject({ equal: 1, wrong: 2 });
    expect(flow.tables[1].extra.examples.map(({ key }) => key)).toEqual([["n1", "a"]]);
    expect(failures(flow).map(({ name }) => name)).toEqual(["_ferry_dlq"]);
    expect(await ferryc("cutover", 7)).toContain("1 dead letter that a fresh run would not make");
  });
});
