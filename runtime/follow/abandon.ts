import { currentFollowing, currentPositions, onSink, sinkName } from "../changes/index.js";
import type { LoadedPlan } from "../plan/index.js";
import type { Check } from "../results/index.js";
import { lockMigration, ownProvenance } from "../run/start/index.js";
import { abandonSink } from "../sink/index.js";
import { forgetFollowing, recordAbandoning } from "../store/index.js";
import { sinkOf, withRetries } from "../work/index.js";
import { isEmbedded } from "./embedded-sink.js";
import { endRuns } from "./end-runs.js";
import { switchedAlready } from "./plan-start.js";
import { briefly, type FollowOptions, inSession, type Session, stoppable } from "./session.js";
import { nameOnSources, removeLogs, removeUnrecordedLogs } from "./start-logs.js";

export interface Abandoned {
  /** False if the migration was not being followed. */
  readonly abandoned: boolean;
  /** The connections on which a slot and a publication were dropped. */
  readonly cleaned: readonly string[];
  readonly notices: readonly string[];
}

/** Stops following for good: removes what was made on the sources and the sink. The targets keep the rows that they have. */
export async function abandonPlan(loaded: LoadedPlan, options: FollowOptions): Promise<Abandoned> {
  if (isEmbedded(loaded.plan, sinkName(loaded.plan))) return { abandoned: false, cleaned: [], notices: [] };
  return inSession(loaded, options, async (outer) => {
    const notices: string[] = [];
    const { session, stop } = stoppable({ ...outer, notify: (message) => void notices.push(message) });
    const database = await session.connections.database(sinkName(loaded.plan));
    await briefly(session, () => ownProvenance(session, database.name));
    const lock = await briefly(session, () => lockMigration(database, loaded.plan.name, stop, session.notify));
    try {
      const cleaned = await abandon(session);
      if (cleaned) return { abandoned: true, cleaned, notices };
      return {
        abandoned: false,
        cleaned: await removeUnrecordedLogs(session, await nameOnSources(session, database)),
        notices,
      };
    } finally {
      await lock.release();
    }
  });
}

async function abandon(session: Session): Promise<string[] | undefined> {
  const { plan } = session.loaded;
  const following = await briefly(session, () => currentFollowing(session));
  if (!following) return undefined;
  if (following.cutover) throw switchedAlready(plan);
  await withRetries(session, () => onSink(session, (client) => recordAbandoning(client, plan.name)));
  // The sources first, since a slot does harm for as long as it stays.
  const cleaned = await removeLogs(
    session,
    following.sink,
    await withRetries(session, () => currentPositions(session)),
  );

  const stale = (flow: string): Check => {
    const message = "following was abandoned, so the targets lack what the source has been given since";
    return { kind: "source", flow, name: flow, status: "failed", message };
  };
  await withRetries(session, () =>
    endRuns(
      session,
      following,
      { ended: "abandoned" },
      following.flows.map(({ name }) => stale(name)),
    ),
  );
  const run = following.flows[0]?.run ?? { id: "abandon", startedAt: new Date().toISOString() };
  await withRetries(session, async () => abandonSink(await sinkOf(session, sinkName(plan), run)));
  await withRetries(session, () => onSink(session, (client) => forgetFollowing(client, plan.name)));
  return cleaned;
}
