import { currentFollowing, followSink, openLogs, readFollowStatus } from "../changes/index.js";
import { untilAborted } from "../common/index.js";
import type { Retention } from "../records/index.js";
import type { FollowStatus } from "../results/index.js";
import { isRunning } from "../store/index.js";
import { findNewTables, type RunContext } from "../work/index.js";

const PATIENCE_WITH_SOURCES_MS = 3000;

/** Where following stands, for a process that is not the follower. A source that does not answer is left out of it. */
export async function followStatus(context: RunContext): Promise<FollowStatus | undefined> {
  const { plan } = context.loaded;
  if (!plan.follow || plan.flows.length === 0) return undefined;
  const following = await currentFollowing(context);
  if (!following) return undefined;

  const retention = new Map<string, Retention>();
  let newTables: readonly string[] = [];
  const askSources = async (): Promise<void> => {
    const logs = [...(await openLogs(context, following.sink))];
    await Promise.allSettled(logs.map(async ([name, log]) => retention.set(name, await log.retention())));
    newTables = await findNewTables(context);
  };
  await untilAborted(askSources(), AbortSignal.timeout(PATIENCE_WITH_SOURCES_MS)).catch(() => {});
  const running = await isRunning(await context.connections.database(followSink(plan)), plan.name);
  const status = await readFollowStatus(context, { running, retention });
  return status && newTables.length > 0 ? { ...status, newTables } : status;
}
