// Turns the scenario's writes into traffic on its sources.
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { MongoError } from "mongodb";
import pg from "pg";
import { COLLECTIONS, DOCUMENT_WRITES, insertRow, putDocument, TABLE_WRITES, TABLES } from "./scenario.js";

const MOST_PAUSE_MS = 120;
/** A lost connection, a server that is stopping or starting, a deadlock, and a key that another writer took first. */
const EXPECTED_STATES = /^(08|57|40|23505)/;

export async function fillSources({ app, docs }, dice) {
  const times = (count, make) => Array.from({ length: count }, make);
  const rows = Object.entries(TABLES).flatMap(([name, table]) =>
    times(table.first, () => insertRow(dice, name, table)),
  );
  await app.rows(`${rows.join(";")}; ANALYZE`);
  for (const [name, collection] of Object.entries(COLLECTIONS)) {
    for (let nth = 0; nth < collection.first; nth += 1) await putDocument(dice, docs.collection(name), collection);
  }
  await leaveTrail({ app, docs });
}

/** Writes a new record to both trails, and gives its key. */
export async function leaveTrail({ app, docs }) {
  const id = randomUUID();
  await app.rows(`INSERT INTO trail VALUES ('${id}')`);
  await docs.collection("trail").insertOne({ _id: id });
  return id;
}

/** The statements of a transaction on the source, without its `COMMIT`. */
export function randomTransaction(dice) {
  const write = () => dice.pick(Object.values(TABLE_WRITES))(dice, ...dice.pick(Object.entries(TABLES)));
  return ["BEGIN", write(), ...dice.some(2, write), `INSERT INTO trail VALUES ('${randomUUID()}')`].join(";\n");
}

/** Passes over what a write may meet while faults strike. Anything else is a mistake in the scenario. */
export function ignoreOutage(error) {
  const isExpected =
    error instanceof pg.DatabaseError
      ? EXPECTED_STATES.test(error.code)
      : error instanceof MongoError || error.syscall || /connection/i.test(error.message);
  if (!isExpected) throw error;
}

/** Writes to both sources until `stop`, which gives how many transactions and writes succeeded. */
export function startWriters({ app, docs }, diceFor) {
  const pool = new pg.Pool({ connectionString: app.url }).on("error", () => {});
  pool.on("connect", (client) => client.on("error", () => {}));

  async function writeRows(dice) {
    const [text, isSlow, ending] = [randomTransaction(dice), dice.oneIn(6), dice.oneIn(12) ? "ROLLBACK" : "COMMIT"];
    // One that stays open commits after others that began later.
    await pool.query(`${text}; SELECT pg_sleep(${isSlow ? 0.2 : 0}); ${ending}`);
  }

  async function writeDocuments(dice) {
    // These do not wait for other members, so a primary's crash may take some back.
    const collection = (name) => docs.collection(name, { writeConcern: { w: 1 } });
    const [name, definition] = dice.pick(Object.entries(COLLECTIONS));
    await dice.pick(Object.values(DOCUMENT_WRITES))(dice, collection(name), definition);
    await collection("trail").insertOne({ _id: randomUUID() });
  }

  let [isStopped, writes] = [false, 0];
  const writing = Promise.all(
    [writeRows, writeRows, writeDocuments].map(async (write, nth) => {
      for (const dice = diceFor(`writer ${nth}`); !isStopped; await sleep(dice.roll(MOST_PAUSE_MS))) {
        await write(dice).then(() => (writes += 1), ignoreOutage);
      }
    }),
  ).finally(() => pool.end());
  // `stop` reports a failure.
  writing.catch(() => {});
  return {
    async stop() {
      isStopped = true;
      await writing;
      return writes;
    },
  };
}
