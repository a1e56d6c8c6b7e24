// Whether a followed flow can be verified, and whether a verdict still says anything about it.
import type { Client } from "pg";
import { changedFlows, flowHash, onSink } from "../../changes/index.js";
import { EXIT, FerryError } from "../../common/index.js";
import type { LoadedPlan, PlanFlow } from "../../plan/index.js";
import { transaction, withClient } from "../../postgres/index.js";
import { type FollowedFlow, type Following, isRunning, readFollowing, recordVerified } from "../../store/index.js";
import { databaseOf, type RunContext } from "../../work/index.js";

const NOT_READY = "F0704";
const NEEDS_RESYNC = ["F0631", "F0633"];

/** With this flow alone. Absent unless the migration is followed into the flow's sink, and has not been cut over. */
export async function followingOf(context: RunContext, flow: PlanFlow): Promise<Following | undefined> {
  const database = await databaseOf(context, flow.sink);
  const following = await withClient(database, (client) =>
    transaction(client, database.schema, () => readFollowing(client, context.loaded.plan.name, flow.name), {
      readOnly: true,
    }),
  );
  return following?.cutover ? undefined : following;
}

/** Refuses flows that are not the ones that were loaded, or that no follower could keep up. */
export function refuseUnready(loaded: LoadedPlan, followed: ReadonlyMap<PlanFlow, Following>): void {
  if ([...followed.values()].some(({ abandoning }) => abandoning))
    throw notReady("following was abandoned part-way", "`ferryc follow --abandon` finishes that");
  const changed = [...followed].filter(([flow, { flows }]) => flows[0]?.hash !== flowHash(loaded, flow));
  if (changed.length > 0) throw changedFlows(changed.map(([{ name }]) => name));
  for (const { name, loaded: isLoaded } of [...followed.values()].flatMap(({ flows }) => flows)) {
    if (!isLoaded)
      throw notReady(`the flow \`${name}\` is still loading`, "verify it once `ferryc follow` has loaded it");
  }
}

/** Whether the error is that of a paused flow, which says nothing of the others. */
export function isPause(error: unknown): error is FerryError {
  return error instanceof FerryError && NEEDS_RESYNC.includes(error.code);
}

/** Whether `follow` is what mends the error. */
export function isAboutFollowing({ code }: FerryError): boolean {
  return code === NOT_READY || NEEDS_RESYNC.includes(code);
}

export async function refuseWithoutFollower(context: RunContext, { name, sink }: PlanFlow): Promise<void> {
  if (await isRunning(await databaseOf(context, sink), context.loaded.plan.name)) return;
  throw notReady(
    `the flow \`${name}\` differs from its sources, and no follower is running to show which of that is new`,
    "start `ferryc follow`, and verify beside it",
  );
}

export function noPosition(source: string): FerryError {
  const help = "verify once `ferryc follow` is following it again";
  return notReady(`a resync has not yet taken a new position in the log of \`${source}\``, help);
}

/** A flow as it was followed when its verification began. */
export class FollowedSince {
  private constructor(
    private readonly context: RunContext,
    private readonly restarts: number,
    /** As in `Following`. */
    readonly sink: string,
    readonly followed: FollowedFlow,
  ) {}

  static async now(context: RunContext, flow: PlanFlow): Promise<FollowedSince> {
    const following = await followingOf(context, flow);
    if (!following) throw overtaken(flow.name);
    refuseUnready(context.loaded, new Map([[flow, following]]));
    return new FollowedSince(context, following.restarts, following.sink, following.flows[0]!);
  }

  /** Throws if the flow has been started over, resynced, abandoned or cut over since. */
  async confirm(client: Client): Promise<void> {
    const { name, run } = this.followed;
    const now = await readFollowing(client, this.context.loaded.plan.name, name);
    const goesOn = now && !now.cutover && !now.abandoning && now.restarts === this.restarts;
    if (!goesOn || now.flows[0]?.run.id !== run.id) throw overtaken(name);
  }

  async record(verdict: { readonly passed: boolean; readonly storage: string }): Promise<void> {
    await onSink(this.context, async (client) => {
      await this.confirm(client);
      await recordVerified(client, this.context.loaded.plan.name, this.followed.name, verdict);
      // The flow's row is locked now. So a restart has either committed, or will erase the verdict.
      await this.confirm(client);
    });
  }
}

function overtaken(flow: string): FerryError {
  return notReady(
    `following was restarted, resynced or ended while the flow \`${flow}\` was being verified`,
    "run `ferryc verify` again",
  );
}

function notReady(message: string, help: string): FerryError {
  return new FerryError({ code: NOT_READY, exit: EXIT.unfinished, message, help });
}

/** Whether the sink has a record of following any of the migration's flows. */
export async function hasFollowing(context: RunContext, sink: string): Promise<boolean> {
  const database = await databaseOf(context, sink);
  const following = await withClient(database, (client) =>
    transaction(client, database.schema, () => readFollowing(client, context.loaded.plan.name), { readOnly: true }),
  );
  return following !== undefined;
}
