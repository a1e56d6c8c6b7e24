import type { Client } from "pg";
import type { Retention } from "../records/index.js";
import type { FollowedFlowStatus, FollowStatus } from "../results/index.js";
import { ChangeQueue, countLetters, readFollowing, readPositions } from "../store/index.js";
import type { RunContext } from "../work/index.js";
import { onSink, waitingFlows } from "./followed-plan.js";

interface Known {
  readonly running: boolean;
  /** By connection, for the sources that could be asked. */
  readonly retention: ReadonlyMap<string, Retention>;
}

/** Where following stands, by the sink's tables. Absent if the migration is not followed. */
export function readFollowStatus(
  context: RunContext,
  { running, retention }: Known,
): Promise<FollowStatus | undefined> {
  const { plan } = context.loaded;
  const read = async (client: Client): Promise<FollowStatus | undefined> => {
    const following = await readFollowing(client, plan.name);
    if (!following) return undefined;
    const positions = await readPositions(client, plan.name);
    const queued = new Map((await new ChangeQueue(client, plan.name).sizes()).map((size) => [size.flow, size]));
    const letters = await countLetters(client, plan.name);
    const waiting = waitingFlows(plan);
    const records = new Map(following.flows.map((flow) => [flow.name, flow]));

    const flows = plan.flows.map(({ name }): FollowedFlowStatus => {
      const { loaded, pause } = records.get(name) ?? {};
      const { keys = 0, whole = false, oldestSeconds } = queued.get(name) ?? {};
      return {
        name,
        state: pause ? "paused" : !loaded ? "loading" : waiting.has(name) ? "waiting" : "following",
        problem: pause
          ? { code: pause.problem.code, message: pause.problem.message, help: pause.problem.help }
          : undefined,
        queued: keys,
        rereading: whole,
        oldestSeconds: oldestSeconds === undefined ? undefined : tenths(oldestSeconds),
        deadLetters: letters.get(name) ?? 0,
      };
    });
    const sources = positions.map(({ source, capturedSecondsAgo, lastWriteAt }) => ({
      connection: source,
      capturedSecondsAgo: tenths(capturedSecondsAgo),
      retainedBytes: retention.get(source)?.bytes,
      retainedSeconds: retention.get(source)?.seconds,
      lastWriteAt: lastWriteAt === null ? undefined : new Date(lastWriteAt).toISOString(),
    }));
    const isCopying = plan.flows.some(({ name }) => !records.get(name)?.loaded);
    const phase = following.cutover ? "switched" : isCopying ? "copying" : "following";
    const ages = [...sources.map((each) => each.capturedSecondsAgo), ...flows.map((each) => each.oldestSeconds ?? 0)];
    return { phase, running, lagSeconds: phase === "following" ? Math.max(0, ...ages) : undefined, sources, flows };
  };
  return onSink(context, read, { readOnly: true, snapshot: true });
}

function tenths(seconds: number): number {
  return Math.max(0, Math.round(seconds * 10) / 10);
}
