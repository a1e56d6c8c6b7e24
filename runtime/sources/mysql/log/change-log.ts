import { setTimeout as sleep } from "node:timers/promises";
import { counted, untilAborted } from "../../../common/index.js";
import { type PlanInput, sha256 } from "../../../plan/index.js";
import type { ChangeLog, LogPosition } from "../../../records/index.js";
import { plainInput } from "../../../records/rows/index.js";
import { errorNumber, type Session } from "../connect/index.js";
import { cascadeFinder } from "./cascades.js";
import { checkFollowable, readSettings, whyNotLogged } from "./checks.js";
import type { Followed } from "./followed.js";
import { preparedXids, readablePlace } from "./gate.js";
import { comparePlaces, endOfLog, type Place, type Position } from "./position.js";
import { readChanges } from "./read-changes.js";
import { stampAt } from "./stream.js";
import { writeStamps, writtenBetween } from "./write-stamps.js";

const LOCK_TIMEOUT = 1205;
const XA_LOOKS = 100;
const BETWEEN_LOOKS_MS = 10;

/** It makes nothing on the server, which keeps its binlog for as long as its settings say. */
export function openBinlog(followed: Followed): ChangeLog {
  const { server, failure } = followed;
  const fail = (error: unknown): never => {
    throw failure(error);
  };
  const start = (signal: AbortSignal): Promise<LogPosition> => {
    const started = readablePlace(server, signal).then(async (place) =>
      JSON.stringify({ ...place, stamp: await stampAt(server, place, signal) } satisfies Position),
    );
    return untilAborted(started.catch(fail), signal);
  };
  const stamps = () => server.lookUp((session) => writeStamps(session, followed.inputs)).catch(fail);
  return {
    check: () => checkFollowable(followed).catch(fail),
    start,
    extend: start,
    async *read(from, signal) {
      try {
        yield* readChanges(followed, JSON.parse(from) as Position, signal);
      } catch (error) {
        signal.throwIfAborted();
        fail(error);
      }
    },
    barrier: () => server.lookUp(endOfLog).then(({ file, offset }) => JSON.stringify({ file, offset }), fail),
    hasReached: (position, barrier) => comparePlaces(JSON.parse(position) as Place, JSON.parse(barrier) as Place) >= 0,
    fingerprints: (inputs) => server.lookUp((session) => fingerprintsOf(followed, session, inputs)).catch(fail),
    openWriters: () => openWriters(followed).catch(fail),
    async watchWrites() {
      const before = await stamps();
      return async () => writtenBetween(before, await stamps());
    },
    retention: async () => ({}),
    remove: async () => [],
  };
}

/** They change with the type of a column that is read, and once a table can no longer be followed. */
async function fingerprintsOf(
  followed: Followed,
  session: Session,
  inputs: readonly PlanInput[],
): Promise<(string | undefined)[]> {
  const cascadesInto = cascadeFinder(followed, session, await readSettings(session));
  const found = await followed.tables(session, inputs);
  const faults = new Map<string, string | undefined>();
  for (const table of found.values()) faults.set(table.name, whyNotLogged(table, await cascadesInto(table)));
  return inputs.map((input) => {
    const table = found.get(input.entity);
    if (!table) return undefined;
    const { columns, everyColumn } = plainInput(input);
    const read = table.columns.filter(({ name }) => everyColumn || columns.includes(name));
    const types = read.map(({ name, columnType, charset }) => JSON.stringify([name, columnType, charset])).sort();
    return sha256(JSON.stringify([types, table.key.map(({ name }) => name), faults.get(table.name)]));
  });
}

/** Only a lock shows which tables a transaction has written to. It is given up at once, or after waiting for a second. */
async function openWriters({ server, inputs, tables }: Followed): Promise<string[]> {
  const session = await server.connect();
  try {
    await session.query("SET lock_wait_timeout = 1, innodb_lock_wait_timeout = 1");
    for (const { name, sql } of (await tables(session, inputs)).values()) {
      try {
        await session.query(`LOCK TABLES ${sql} READ`);
        await session.query("UNLOCK TABLES");
      } catch (error) {
        if (errorNumber(error) !== LOCK_TIMEOUT) throw error;
        return [
          `an open transaction has written to \`${name}\`; \`information_schema.innodb_trx\` lists those that are open`,
        ];
      }
    }
    // In MariaDB, a prepared transaction whose session has ended holds no lock on its tables.
    const prepared = session.isMariadb ? (await lingeringXids(session)).length : 0;
    return prepared > 0 ? [`\`XA RECOVER\` lists ${counted(prepared, "prepared transaction")}`] : [];
  } finally {
    session.close();
  }
}

/** Those that stay prepared for a second. Nothing says what they wrote to, and another database's may come and go all the time. */
async function lingeringXids(session: Session): Promise<readonly string[]> {
  let xids = await preparedXids(session);
  for (let look = 0; look < XA_LOOKS && xids.length > 0; look += 1) {
    await sleep(BETWEEN_LOOKS_MS);
    const now = await preparedXids(session);
    xids = xids.filter((xid) => now.includes(xid));
  }
  return xids;
}
