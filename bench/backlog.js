// How a follower is timed: it loads and is stopped, the source is written, and the clock runs until it has caught up.
import { setTimeout as sleep } from "node:timers/promises";
import pg from "pg";
import { runUntil } from "./measure.js";

const BETWEEN_LOOKS_MS = 20;
const UNDEFINED_TABLE = "42P01";
export const STEADY_PER_SECOND = 1000;

/** Waits until a query of the warehouse gives a row. */
async function untilFound(stage, query, signal) {
  const client = new pg.Client(stage.env.WAREHOUSE_URL);
  await client.connect();
  const isFound = () =>
    client.query(query).then(
      ({ rowCount }) => rowCount > 0,
      (error) => error.code !== UNDEFINED_TABLE && Promise.reject(error),
    );
  try {
    while (!(await isFound())) await sleep(BETWEEN_LOOKS_MS, undefined, { signal });
  } finally {
    await client.end();
  }
}

/**
 * A contender that clears a source's backlog, and then keeps up with steady writes if the source has them.
 *
 * The `source` can `writeBacklog`, perhaps `writeSteadily`, and `mark`: write a record, and give the query that finds it
 * on the warehouse. The `follower` has a `command` that sets it going, and a query that gives a row once it `isLoaded`.
 * It may `prepare`, `stop` and `rest`, and must `finish`, which checks its rows and removes its slot. `isIdle` is a
 * condition that holds once it has applied all that it has captured.
 */
export function clearingBacklog(stage, source, { command, isLoaded, isIdle = "true", prepare, stop, rest, finish }) {
  const following = (work) => runUntil(command, stage.env, work).finally(stop);
  const drained = (marked) => `SELECT WHERE EXISTS (${marked}) AND ${isIdle}`;

  /** The longest that any of a series of marks took to arrive. */
  async function longestLag({ signal }) {
    await untilFound(stage, await source.mark(), signal);
    let [isWriting, longestMs] = [true, 0];
    const probe = async () => {
      while (isWriting) {
        const marked = await source.mark();
        const written = performance.now();
        await untilFound(stage, marked, signal);
        longestMs = Math.max(longestMs, performance.now() - written);
        await sleep(100);
      }
    };
    await Promise.all([source.writeSteadily().finally(() => (isWriting = false)), probe()]);
    await untilFound(stage, drained(await source.mark()), signal);
    return { lagSeconds: longestMs / 1000 };
  }

  let last;
  return {
    command,
    stop,
    // The source changes from round to round, so `finish` compares with that, and not with the other contenders.
    otherRows: true,
    async before() {
      await prepare?.();
      await following(({ signal }) => untilFound(stage, isLoaded, signal));
      await source.writeBacklog();
      last = await source.mark();
      await rest?.();
    },
    until: ({ signal }) => untilFound(stage, drained(last), signal),
    async after() {
      const figures = source.writeSteadily && (await following(longestLag));
      await finish();
      return figures;
    },
  };
}
