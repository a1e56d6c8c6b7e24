import { execFile } from "node:child_process";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { MongoClient } from "mongodb";
import { startPostgres } from "../../test/support/servers/postgres.js";
import { startReplicaSet, tellMember } from "../../test/support/servers/replica-set.js";
import { clearingBacklog, STEADY_PER_SECOND } from "../backlog.js";
import { batches, fill, order } from "../orders.js";
import { POSTGRES_SETTINGS, RUNTIME } from "../stage.js";

/** `--growth` lengthens the backlog alone: the source, and the time of steady writing, stop growing at scale 1. */
const atMost = (scaled, count) => Math.max(2, Math.min(count, scaled(count)));
const STEADY_SECONDS = 15;
const TICKS_PER_SECOND = 20;
/** Postgres starts no subscription's worker within this long of the last time that it started one. */
const WORKER_RESTART_MS = 5000;

/** ferryc as the follower of `clearingBacklog`. `finish` is given the project's commands. */
function follower(stage, name, { source, flows, finish }) {
  const ferryc = stage.project(name, {
    "connections.yaml": `connections: [${source}, {name: warehouse, type: postgres, url: "\${WAREHOUSE_URL}"}]`,
    "runtime.yaml": `runtime: {${RUNTIME}, follow: true}`,
    "flows/main.yaml": flows,
  });
  return {
    command: ferryc("follow"),
    isLoaded: "SELECT FROM _ferry_followed HAVING bool_and(loaded)",
    isIdle: "NOT EXISTS (SELECT FROM _ferry_dirty)",
    finish: () => finish(ferryc),
  };
}

const METERS = "CREATE TABLE meters (id bigint PRIMARY KEY, units bigint, site text)";
const DIGEST = "SELECT count(*), sum(hashtext(m::text)) FROM (SELECT id, units, site FROM meters) AS m";

/** A table on a source server of its own, followed by ferryc and by a subscription. `backlog` is SQL. */
async function besideSubscription(stage, name, { rows, records, backlog, steadySeconds }) {
  const server = await startPostgres({ settings: { ...POSTGRES_SETTINGS, wal_level: "logical" } });
  const url = `${server.url}/postgres`;
  const program = (command, ...args) => promisify(execFile)(join(server.bin, command), [...args, url]);
  const sql = async (...statements) =>
    (await program("psql", "-XqAt", "-v", "ON_ERROR_STOP=1", ...statements.flatMap((each) => ["-c", each]))).stdout;
  await sql(
    METERS,
    `INSERT INTO meters SELECT n, 0, md5(n::text) FROM generate_series(1, ${rows}) AS n`,
    "VACUUM ANALYZE meters",
  );
  const reading = stage.write(
    "reading.sql",
    `\\set meter random(1, ${rows})\nUPDATE meters SET units = units + 1 WHERE id = :meter;\n`,
  );

  let marks = 0;
  const source = {
    writeBacklog: () => sql("SET synchronous_commit = off", backlog, "CHECKPOINT"),
    writeSteadily:
      steadySeconds &&
      (() =>
        program("pgbench", "-n", "-c", "4", "-f", reading, `--rate=${STEADY_PER_SECOND}`, `--time=${steadySeconds}`)),
    async mark() {
      marks += 1;
      await sql(`INSERT INTO meters VALUES (${-marks}, 0, 'mark')`);
      return `SELECT FROM meters WHERE id = ${-marks}`;
    },
  };
  const compare = async (who) => {
    if ((await sql(DIGEST)) !== stage.sql("warehouse", DIGEST))
      throw new Error(`${who} left rows that differ from the source's`);
  };

  const ours = follower(stage, name, {
    source: `{name: app, type: postgres, url: "${url}"}`,
    flows: `flows: [{name: meters, from: app.meters, sink: warehouse, to: {meters: {key: [id], columns: "*"}}}]`,
    finish: (ferryc) => compare("ferryc").then(() => stage.execute(ferryc("follow", "--abandon"))),
  });
  const subscription = {
    command: stage.script("subscribe", "ALTER SUBSCRIPTION meters ENABLE"),
    isLoaded: "SELECT FROM pg_subscription_rel WHERE srsubstate = 'r'",
    async prepare() {
      await sql("CREATE PUBLICATION meters FOR TABLE meters");
      stage.sql(
        "warehouse",
        `${METERS}; CREATE SUBSCRIPTION meters CONNECTION '${url}' PUBLICATION meters WITH (enabled = false);`,
      );
    },
    async stop() {
      stage.sql("warehouse", "ALTER SUBSCRIPTION meters DISABLE");
      while (await sql("SELECT 1 FROM pg_replication_slots WHERE active")) await sleep(20);
    },
    rest: () => sleep(WORKER_RESTART_MS),
    async finish() {
      await compare("logical replication");
      stage.sql("warehouse", "DROP SUBSCRIPTION meters");
      await sql("DROP PUBLICATION meters");
    },
  };
  return {
    records,
    contenders: {
      ferryc: clearingBacklog(stage, source, ours),
      "logical replication": clearingBacklog(stage, source, subscription),
    },
    servers: { source: server.pid() },
    close: () => server.stop(),
  };
}

/** A backlog of transactions that each update one row, and then the lag at a steady rate of them. */
export function catchUp(stage, scaled) {
  const [rows, records] = [atMost(scaled, 1_000_000), scaled(300_000)];
  const backlog = `DO $$ BEGIN
    FOR nth IN 1..${records} LOOP
      UPDATE meters SET units = units + 1 WHERE id = 1 + abs(hashint4(nth)::bigint) % ${rows};
      COMMIT;
    END LOOP;
  END $$`;
  return besideSubscription(stage, "catch-up", {
    rows,
    records,
    backlog,
    steadySeconds: atMost(scaled, STEADY_SECONDS),
  });
}

/** One transaction that updates every row. */
export function largeTransaction(stage, scaled) {
  const records = scaled(1_000_000);
  const backlog = "UPDATE meters SET units = units + 1 WHERE id > 0";
  return besideSubscription(stage, "large-transaction", { rows: records, records, backlog });
}

const JOINED_ORDERS = `flows:
  - name: orders
    from:
      - {entity: shop.orders, as: o}
      - {entity: shop.buyers, as: b, join: {cardinality: one, keys: {_id: o.customer.id}}}
    sink: warehouse
    where: deleted_at == null
    to:
      orders:
        key: [id]
        columns: {id: _id, buyer: b.name, status: lower(status), total_cents: int(round(total * 100))}
      order_items:
        parent: orders
        unnest: items
        key: [order_id, line_no]
        columns: {order_id: $parent.id, line_no: $index, sku: sku, qty: int(qty)}
`;

/** A backlog of changes to orders and to the buyers that they are joined to, and then the lag at a steady rate of them. */
export async function followDocuments(stage, scaled) {
  const [orders, buyers, records] = [atMost(scaled, 300_000), atMost(scaled, 100_000), scaled(100_000)];
  const server = await startReplicaSet();
  await tellMember(server.members[0], { setParameter: 1, wiredTigerEngineRuntimeConfig: "cache_size=4G" });
  const client = await MongoClient.connect(server.url);
  const shop = client.db("shop");
  const placed = (nth) => ({ ...order(nth), customer: { id: `b${nth % buyers}` } });
  await fill({ shop }, "orders", orders, placed);
  await fill({ shop }, "buyers", buyers, (nth) => ({ _id: `b${nth}`, name: `buyer ${nth}` }));

  // One change in ten renames a buyer. The others give an order the total and the items of another.
  let changes = 0;
  const change = () => {
    changes += 1;
    const [spread, { total, items }] = [changes * 7919, order(orders + changes)];
    return changes % 10 === 0
      ? { buyers: { filter: { _id: `b${(spread / 10) % buyers}` }, update: { $set: { name: `renamed ${changes}` } } } }
      : { orders: { filter: { _id: order(spread % orders)._id }, update: { $set: { total, items } } } };
  };
  const write = (batch) =>
    Promise.all(
      ["orders", "buyers"].map(async (name) => {
        const updates = batch.flatMap((each) => (each[name] ? { updateOne: each[name] } : []));
        if (updates.length > 0) await shop.collection(name).bulkWrite(updates);
      }),
    );

  let marks = 0;
  const source = {
    async writeBacklog() {
      for (const batch of batches(records, change)) await write(batch);
    },
    async writeSteadily() {
      const [began, perTick] = [performance.now(), STEADY_PER_SECOND / TICKS_PER_SECOND];
      for (let tick = 1; tick <= TICKS_PER_SECOND * atMost(scaled, STEADY_SECONDS); tick += 1) {
        const batch = Array.from({ length: perTick }, change);
        await Promise.all([
          write(batch),
          sleep(Math.max(0, began + (1000 * tick) / TICKS_PER_SECOND - performance.now())),
        ]);
      }
    },
    async mark() {
      marks += 1;
      const { _id, status, total } = order(orders + marks);
      await shop.collection("orders").insertOne({ _id, status, total });
      return `SELECT FROM orders WHERE id = '${_id.toHexString()}'`;
    },
  };
  const ours = follower(stage, "follow-documents", {
    source: `{name: shop, type: mongo, url: "${server.url}", database: shop}`,
    flows: JOINED_ORDERS,
    // A cutover fails unless every row equals what the source now gives.
    finish: (ferryc) => stage.execute(ferryc("cutover")),
  });
  return {
    records,
    contenders: { ferryc: clearingBacklog(stage, source, ours) },
    servers: { source: server.members[0].pid() },
    close: () => client.close().then(server.stop),
  };
}
