import type { Client } from "pg";
import type { PlanFlow } from "../plan/index.js";
import { advisoryKey, asSubquery, quoteText, sendAhead, together } from "../postgres/index.js";
import { refuseUnguarded, runSettings } from "../sink/index.js";
import {
  ChangeQueue,
  type Claimed,
  DRIVER,
  type FollowedFlow,
  readFollowing,
  readPositions,
  referenceInput,
} from "../store/index.js";
import { type RunContext, sinkOf, type WorkContext, worksKey } from "../work/index.js";
import { ChangeBatch, followTask } from "./change-batch.js";
import { compareFingerprints, currentFingerprints, FlowPaused } from "./fingerprints.js";
import { changedFlows, flowHash } from "./flow-hash.js";
import { followOf, followSink, onSink } from "./followed-plan.js";
import type { Logs } from "./logs.js";

/** The more keys a batch has, the more of them share a page of the tables and their indexes. */
const KEYS_PER_BATCH = 100_000;
const KEYS_OF_A_BACKLOG = 10_000;

export interface Applied {
  /** It took so many keys that more are likely to be waiting. */
  readonly isFull: boolean;
  /** It took nothing. */
  readonly isEmpty: boolean;
  readonly hasClashes: boolean;
  /** The flows that it has queued changes for. */
  readonly queued: readonly string[];
}

const NOTHING: Applied = { isFull: false, isEmpty: true, hasClashes: false, queued: [] };

/** Keeps any other transaction from applying these flows' changes, until this one ends. */
export async function lockFlows(client: Client, context: RunContext, flows: readonly PlanFlow[]): Promise<void> {
  const { plan } = context.loaded;
  const { schema } = await context.connections.database(followSink(plan));
  const keys = flows.map(({ name }) => advisoryKey("apply", schema, plan.name, name));
  await client.query(keys.map((key) => `SELECT pg_advisory_xact_lock(${key})`).join(";\n"));
}

/** Applies the oldest of a flow's queued changes, in one transaction. It throws `FlowPaused` if the flow must not go on. */
export function applyBatch(context: WorkContext, logs: Logs, flow: PlanFlow): Promise<Applied> {
  const { plan } = context.loaded;
  return onSink(context, async (client) => {
    const followed = await takeTurn(client, context, flow);
    if (!followed) return NOTHING;
    if (followed.pause?.needsResync) throw new FlowPaused(followed.pause);
    const queue = new ChangeQueue(client, plan.name);
    const claimed = await queue.claim(flow.name, KEYS_PER_BATCH);
    if (claimed.size === 0) return NOTHING;

    // These positions are no earlier than those at which the claimed keys were captured.
    const task = followTask(context, flow, followed, await readPositions(client, plan.name));
    await refuseUnguarded(client, await sinkOf(context, flow.sink, followed.run), flow);
    const batch = new ChangeBatch(client, context, flow, task, queue);
    await batch.open();
    const rebuilt = await applyClaimed(batch, queue, flow, claimed);
    await batch.regather();
    // After the reads, so that no record is taken for deleted because its table had been swapped for another.
    const now = (await currentFingerprints(context, logs, [flow]))(flow);
    const pause = await compareFingerprints(client, { context, logs }, flow, followed, now);
    if (pause) throw new FlowPaused(pause);
    const size = [...claimed.values()].reduce((sum, { keys }) => sum + keys.size, 0);
    return {
      isFull: Math.max(size, rebuilt) >= KEYS_OF_A_BACKLOG,
      isEmpty: false,
      hasClashes: batch.hasClashes,
      queued: [...queue.added],
    };
  });
}

/** Gives how many records it rebuilt. What each step queues is as old as the changes that it applies. */
async function applyClaimed(batch: ChangeBatch, queue: ChangeQueue, flow: PlanFlow, claimed: Claimed): Promise<number> {
  const { driver, references = [] } = followOf(flow);
  for (const { alias } of flow.joins) {
    const changed = claimed.get(alias);
    if (!changed) continue;
    queue.ageMs = changed.ageMs;
    await batch.refreshMirror(alias, changed.whole ? undefined : [...changed.keys]);
  }
  for (const { table, referrers } of references) {
    const changed = claimed.get(referenceInput(table));
    if (!changed) continue;
    queue.ageMs = changed.ageMs;
    await batch.queueReferrers(referrers, [...changed.keys]);
  }
  const own = claimed.get(DRIVER);
  queue.ageMs = own?.ageMs ?? queue.ageMs;
  if (own?.whole) {
    await (driver ? batch.queueEveryRecord() : batch.reload());
    // Otherwise nothing would be applied for as long as such requests kept coming.
    if (driver && own.keys.size > 0) await batch.rebuild([...own.keys]);
    return own.keys.size;
  }
  // Where a joined row has moved from one record to another, the first must let go of it as the second takes it.
  const keys = new Set([...(own?.keys ?? []), ...(await queue.takeFound(flow.name, KEYS_PER_BATCH))]);
  if (keys.size > 0) await batch.rebuild([...keys]);
  return keys.size;
}

/** Queues the flow's records that lost a key or were refused, and has its refused lookup rows tried again. Gives whether it has any. */
export function requeueClashes(context: RunContext, flow: PlanFlow): Promise<boolean> {
  const { plan, sqlOf } = context.loaded;
  const { driver } = followOf(flow);
  if (!driver) return Promise.resolve(false);
  return onSink(context, async (client) => {
    if (!(await takeTurn(client, context, flow))) return false;
    const queue = new ChangeQueue(client, plan.name);
    const own = [{ flow: flow.name, input: DRIVER }];
    await queue.addFound(own, sqlOf(driver.letters.clashes));
    for (const { touched } of driver.lookups) {
      if (await givesRows(client, sqlOf(touched))) await queue.addNothing(own);
    }
    return queue.added.size > 0;
  });
}

/**
 * The flows for which `applyBatch` and `requeueClashes` would find nothing to do now. It takes the round trips of one,
 * however many there are.
 */
export function settledFlows(context: RunContext): Promise<readonly PlanFlow[]> {
  const { plan, sqlOf } = context.loaded;
  return onSink(context, async (client) => {
    const usual = (await loadedFlows(client, plan.name)).filter(({ pause }) => !pause);
    if (usual.length === 0) return [];
    const flows = plan.flows.filter(({ name }) => usual.some((one) => one.name === name));
    const queued = () => new ChangeQueue(client, plan.name).waiting(flows.map(({ name }) => name));
    const clashing = (flow: PlanFlow) => {
      const { driver } = followOf(flow);
      const steps = driver ? [driver.letters.clashes, ...driver.lookups.map(({ touched }) => touched)] : [];
      return steps.map((step) => async () => ((await givesRows(client, sqlOf(step))) ? [flow.name] : []));
    };
    // A follower's batch that commits meanwhile turns queued keys into clashes, or clashes into keys of later flows.
    const unsettled = await together(client, [queued, ...flows.flatMap(clashing), queued], (ask) => ask());
    return flows.filter(({ name }) => !unsettled.some((names) => names.includes(name)));
  });
}

async function givesRows(client: Client, query: string): Promise<boolean> {
  return (await client.query(`SELECT FROM ${asSubquery(query)} AS found LIMIT 1`)).rowCount === 1;
}

/** The flows whose first load has ended, or only this one. None once following has ended, since their work tables are then dropped. */
async function loadedFlows(client: Client, migration: string, only?: string): Promise<readonly FollowedFlow[]> {
  const following = await readFollowing(client, migration, only);
  return following && !following.cutover && !following.abandoning ? following.flows.filter(({ loaded }) => loaded) : [];
}

/** Takes the flow's lock, and gives its record if its changes may be applied. */
async function takeTurn(client: Client, context: RunContext, flow: PlanFlow): Promise<FollowedFlow | undefined> {
  const { plan } = context.loaded;
  // By this lock, the next follower finds and ends a transaction that a cut connection has left open.
  const works = worksKey(await context.connections.database(flow.sink), plan.name);
  await sendAhead(client, `SELECT pg_advisory_xact_lock_shared(${works})`);
  await lockFlows(client, context, [flow]);
  const [followed] = await loadedFlows(client, plan.name, flow.name);
  if (!followed) return undefined;
  if (followed.hash !== flowHash(context.loaded, flow)) throw changedFlows([flow.name]);
  const settings = Object.entries(runSettings(followed)).map(
    ([name, value]) => `SET LOCAL ${name} = ${quoteText(value)}`,
  );
  await sendAhead(client, settings.join("; "));
  return followed;
}
