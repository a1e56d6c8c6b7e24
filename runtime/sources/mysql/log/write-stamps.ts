// A session with `sql_log_bin = 0` leaves nothing in the binlog, but InnoDB notes when each table was last written.
import { setTimeout as sleep } from "node:timers/promises";
import type { PlanInput } from "../../../plan/index.js";
import { quoteName, quoteText, type Session } from "../connect/index.js";

/** The server stamps tables by a clock that may lag by a tick. */
const TICK_MS = 20;
const TABLES_PER_QUERY = 200;

interface Stamp {
  /** Null once InnoDB has evicted the table from its cache, until it is written again. */
  readonly writtenAt: string | null;
  /** When it was made, and whether it has rows. */
  readonly state: string;
}

type Stamps = ReadonlyMap<string, Stamp>;

/** The tables that were written. A time that is only forgotten is no sign of a write. */
export function writtenBetween(before: Stamps, after: Stamps): string[] {
  return [...after].flatMap(([name, { writtenAt, state }]) => {
    const earlier = before.get(name);
    return state !== earlier?.state || (writtenAt !== null && writtenAt !== earlier.writtenAt) ? name : [];
  });
}

/** By table. The times are whole seconds, so it waits for the end of one in which a table was written. */
export async function writeStamps(session: Session, inputs: readonly PlanInput[]): Promise<Stamps> {
  const stamps = new Map<string, Stamp>();
  let waitMs = 0;
  for (let from = 0; from < inputs.length; from += TABLES_PER_QUERY) {
    const entities = inputs.slice(from, from + TABLES_PER_QUERY).map(({ entity }) => entity);
    const times = await session.query(`SELECT table_name, create_time, update_time,
        IF(update_time >= NOW(), 1000 - MICROSECOND(NOW(6)) DIV 1000, 0)
      FROM information_schema.tables
      WHERE table_schema = DATABASE() AND table_name IN (${entities.map((name) => quoteText(name)).join(", ")})`);
    const found = times.filter(([name]) => entities.includes(name!));
    if (found.length === 0) continue;
    // `TRUNCATE` may leave both times as they were.
    const tests = found.map(([name]) => `EXISTS (SELECT 1 FROM ${quoteName(name!)})`);
    const [hasRows = []] = await session.query(`SELECT ${tests.join(", ")}`);
    for (const [at, [name, madeAt, writtenAt = null, restOfSecond]] of found.entries()) {
      stamps.set(name!, { writtenAt, state: `${madeAt} ${hasRows[at]}` });
      waitMs = Math.max(waitMs, Number(restOfSecond));
    }
  }
  if (waitMs > 0) await sleep(waitMs + TICK_MS);
  return stamps;
}
