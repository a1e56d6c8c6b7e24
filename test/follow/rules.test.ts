// Each of these rules is needed for the targets to equal a fresh run's, and each test fails without its rule.
import { Double } from "mongodb";
import pg from "pg";
import { describe, expect, test } from "vitest";
import { followedProject, logicalPostgresUrl, replicaSetUrl } from "../support/follow.js";
import { startPostgres } from "../support/servers/postgres.js";

const BOATS = "CREATE TABLE boats (id int PRIMARY KEY, name text); INSERT INTO boats VALUES (1, 'Tern'), (2, 'Skua');";
const boats = "{name: boats, from: app.boats, sink: warehouse, to: {boats: {key: [id], columns: '*'}}}";
const NAMES = "SELECT name FROM boats ORDER BY id";

async function connected({ onTestFinished }, url) {
  const client = new pg.Client(url);
  client.on("error", () => {});
  await client.connect();
  onTestFinished(() => client.end());
  return client;
}

describe.skipIf(!logicalPostgresUrl)("following", () => {
  test("a commit that is in the log before it can be read is applied once it can", async (context) => {
    const settings = {
      wal_level: "logical",
      fsync: "off",
      synchronous_standby_names: "absent",
      synchronous_commit: "local",
    };
    const server = await startPostgres({ settings });
    context.onTestFinished(() => server.stop());
    const { app, warehouse, follow, eventually } = await followedProject(context, {
      app: BOATS,
      flows: [boats],
      server: server.url,
    });
    follow();
    await eventually(NAMES, ["Tern", "Skua"]);

    const writer = await connected(context, app.url);
    const stalled = writer.query("SET synchronous_commit = on; UPDATE boats SET name = 'Fulmar' WHERE id = 1");
    await eventually("SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'SyncRep'", ["1"]);
    const [written] = await app.rows("SELECT pg_current_wal_flush_lsn()");
    await eventually(`SELECT sent_lsn >= '${written}' FROM pg_stat_replication`, ["t"]);
    // Time enough for a follower without the rule to read the old row, and to take the change for applied.
    await app.rows("SELECT pg_sleep(1)");
    expect(await warehouse.rows(NAMES)).toEqual(["Tern", "Skua"]);
    await app.rows("SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE wait_event = 'SyncRep'");
    await stalled;
    await eventually(NAMES, ["Fulmar", "Skua"]);
  });

  test("a record that changes while its batch is under way is applied again", async (context) => {
    const { app, warehouse, follow, eventually } = await followedProject(context, { app: BOATS, flows: [boats] });
    follow();
    await eventually("SELECT loaded FROM _ferry_followed", ["t"]);
    const holder = await connected(context, warehouse.url);
    await holder.query("BEGIN; SELECT FROM boats WHERE id = 1 FOR UPDATE");

    await app.rows("UPDATE boats SET name = 'Petrel' WHERE id = 1");
    await eventually(
      `SELECT count(*) FROM pg_stat_activity WHERE datname = '${warehouse.name}' AND wait_event_type = 'Lock'`,
      ["1"],
    );
    await app.rows("SELECT pg_sleep(0.3)");
    await app.rows("UPDATE boats SET name = 'Gannet' WHERE id = 1");
    await eventually("SELECT count(*) FROM _ferry_dirty", ["2"]);
    await holder.query("COMMIT");
    await eventually(NAMES, ["Gannet", "Skua"]);
  });

  test("a joined row that moves to another record makes no dead letter on its way", async (context) => {
    const { app, warehouse, follow, eventually } = await followedProject(context, {
      app: `${BOATS} CREATE TABLE oars (id int PRIMARY KEY, boat int); INSERT INTO oars VALUES (7, 1)`,
      flows: [
        `{name: oars, sink: warehouse, to: {oars: {unnest: oars, key: [id], columns: {id: id, boat: $record.name}}},
          from: [{entity: app.boats}, {entity: app.oars, join: {cardinality: many, keys: {boat: boats.id}}}]}`,
      ],
    });
    follow();
    await eventually("SELECT loaded FROM _ferry_followed", ["t"]);
    await app.rows("UPDATE oars SET boat = 2; UPDATE boats SET name = 'Auk' WHERE id = 2");
    await eventually("SELECT id, boat FROM oars", ["7|Auk"]);
    expect(await warehouse.rows("SELECT nextval(pg_get_serial_sequence('_ferry_dlq', 'id'))")).toEqual(["1"]);
  });

  test("joins, lookup tables, clashes and readers each take in a change that names no record of theirs", async (context) => {
    const { app, follow, eventually, ferryc } = await followedProject(context, {
      app: `
        CREATE TABLE berths (id int PRIMARY KEY, code text, depth int);
        CREATE TABLE boats (id int PRIMARY KEY, name text, berth text, flag text);
        INSERT INTO berths VALUES (1, 'east', 4), (2, 'west', 9);
        INSERT INTO boats VALUES (1, 'Tern', 'east', 'no'), (2, 'Skua', 'west', 'no'), (3, 'Auk', 'north', 'is');`,
      flows: [
        `{name: boats, sink: warehouse,
          from: [{entity: app.boats, as: boat}, {entity: app.berths, as: b, join: {cardinality: one, keys: {code: boat.berth}}}],
          to: {boats: {key: [name], columns: {name: lower(name), depth: b.depth}},
               flags: {distinct: {order_by: [first]}, key: [flag], columns: {flag: flag, first: name}}}}`,
        "{name: deep, from: warehouse.boats, sink: warehouse, where: depth > 5, to: {deep: {key: [name], columns: {name: name}}}}",
        "{name: flown, from: warehouse.flags, sink: warehouse, to: {flown: {key: [flag], columns: '*'}}}",
      ],
    });
    const follower = follow();
    const [DEPTHS, FLAGS] = ["SELECT name, depth FROM boats ORDER BY 1", "SELECT flag, first FROM flown ORDER BY 1"];
    await eventually(DEPTHS, ["auk|∅", "skua|9", "tern|4"]);

    // The record that sought the joined row's old value loses it, and the one that seeks the new value gains it.
    await app.rows("UPDATE berths SET code = 'north' WHERE id = 2");
    await eventually(DEPTHS, ["auk|9", "skua|∅", "tern|4"]);
    await eventually("TABLE deep", ["auk"]);

    // Two records of one chunk hold the key `no`. It stays for as long as either does.
    await eventually(FLAGS, ["is|Auk", "no|Skua"]);
    await app.rows("DELETE FROM boats WHERE id = 2");
    await eventually(FLAGS, ["is|Auk", "no|Tern"]);

    // A record that has lost a key gets it when the winner lets go, though it has not changed itself.
    await app.rows("INSERT INTO boats VALUES (4, 'TERN', 'north', 'fo')");
    await eventually("SELECT source_id FROM _ferry_dlq", ["[4]"]);
    await app.rows("UPDATE boats SET name = 'Loon' WHERE id = 1");
    await eventually(`${DEPTHS}; SELECT count(*) FROM _ferry_dlq`, ["auk|9", "loon|4", "tern|9", "0"]);
    await eventually("SELECT * FROM deep ORDER BY 1", ["auk", "tern"]);
    await eventually(FLAGS, ["fo|TERN", "is|Auk", "no|Loon"]);
    await ferryc("cutover");
    expect((await follower.ended()).exit).toBe(0);
  });

  test.skipIf(!replicaSetUrl)(
    "a document whose _id comes back as another kind of number has one row",
    async (context) => {
      const { docs, warehouse, follow, eventually } = await followedProject(context, {
        docs: { buoys: [{ _id: 1, light: "red" }] },
        flows: ["{name: buoys, from: docs.buoys, sink: warehouse, to: {lights: {columns: {light: light}}}}"],
      });
      const first = follow();
      await eventually("SELECT light FROM lights", ["red"]);
      await first.stop();
      await docs.collection("buoys").deleteOne({ _id: 1 });
      await docs.collection("buoys").insertOne({ _id: new Double(1), light: "green" });
      follow();
      await eventually("SELECT light FROM lights", ["green"]);

      // As if the key of the deleted document were captured a second time.
      const again = `INSERT INTO _ferry_dirty (migration, flow, input, keys, size, written_at)
      VALUES ('example', 'buoys', '', '["\\\\x1001000000"]', 1, now())`;
      await warehouse.rows(again);
      await eventually("SELECT count(*) FROM _ferry_dirty; SELECT light FROM lights", ["0", "green"]);
    },
  );
});
