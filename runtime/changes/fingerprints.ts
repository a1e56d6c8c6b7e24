// Some changes reach no log: a table is swapped for another, a partition is attached, a column is rewritten. An entity's
// fingerprint shows them, and the flows that read it then stop, so that nothing is deleted for having gone missing.
import type { Client } from "pg";
import { EXIT, FerryError } from "../common/index.js";
import type { Plan, PlanFlow, PlanInput } from "../plan/index.js";
import { isDrift } from "../records/rows/index.js";
import { advanceFingerprints, type FollowedFlow, type Pause, recordPause } from "../store/index.js";
import { askSource, flowOf, type RunContext } from "../work/index.js";
import { currentFollowing, type FlowInput, loggedInputs, onSink } from "./followed-plan.js";
import type { Logs } from "./logs.js";

const ENTITY_IS_MISSING = "F0633";

/** By the input's name in the queue. An entity that does not exist has none. */
export type Fingerprints = Readonly<Record<string, string>>;

/** Ends a batch of a flow that must not go on. */
export class FlowPaused extends FerryError {
  constructor(readonly pause: Pause) {
    super(pause.problem);
  }
}

/** Those of each flow, in one question to each source. */
export async function currentFingerprints(
  context: RunContext,
  logs: Logs,
  flows: readonly PlanFlow[],
): Promise<(flow: PlanFlow) => Fingerprints> {
  const logged = flows.flatMap(loggedInputs);
  const found = new Map(flows.map(({ name }) => [name, new Map<string, string>()]));
  for (const [connection, log] of logs) {
    const inputs = logged.filter(({ planned }) => planned.connection === connection);
    if (inputs.length === 0) continue;
    const prints = await askSource(context, connection, () => log.fingerprints(inputs.map(({ planned }) => planned)));
    for (const [nth, { flow, input }] of inputs.entries()) {
      const print = prints[nth];
      if (print !== undefined) found.get(flow)?.set(input, print);
    }
  }
  return ({ name }) => Object.fromEntries(found.get(name) ?? []);
}

/**
 * Why the flow must pause, if one of its entities is not the one that it has been following. A change by which nothing
 * was missed is recorded, since undoing it later might lose rows.
 */
export async function compareFingerprints(
  client: Client,
  { context, logs }: { readonly context: RunContext; readonly logs: Logs },
  flow: PlanFlow,
  { fingerprints }: FollowedFlow,
  now: Fingerprints,
): Promise<Pause | undefined> {
  const differing = loggedInputs(flow).filter(({ input }) => now[input] !== fingerprints[input]);
  for (const each of differing) {
    if (!Object.hasOwn(now, each.input)) return missing(each);
    const { connection } = each.planned;
    const [earlier = "", later = ""] = [fingerprints[each.input], now[each.input]];
    if (!(await askSource(context, connection, async () => logs.get(connection)?.isContinuous?.(earlier, later))))
      return replaced(context, each, "was replaced or altered in a way that the log does not show");
  }
  if (differing.length > 0)
    await advanceFingerprints(client, context.loaded.plan.name, flow.name, { from: fingerprints, to: now });
  return undefined;
}

/** Compares every flow's, and gives the flows that must pause. One whose entity is back may go on. */
export async function findChangedInputs(context: RunContext, logs: Logs): Promise<Map<string, Pause>> {
  const { name: migration, flows } = context.loaded.plan;
  // The stored ones first, so that they are never the later of the two.
  const following = await currentFollowing(context);
  const fingerprintsOf = await currentFingerprints(context, logs, flows);
  const pauses = new Map<string, Pause>();
  await onSink(context, async (client) => {
    for (const followed of following?.flows ?? []) {
      const flow = flowOf(context, followed.name);
      const pause = followed.pause?.needsResync
        ? followed.pause
        : await compareFingerprints(client, { context, logs }, flow, followed, fingerprintsOf(flow));
      if (pause) pauses.set(flow.name, pause);
      else if (followed.pause?.problem.code === ENTITY_IS_MISSING)
        await recordPause(client, migration, flow.name, null);
    }
  });
  return pauses;
}

/** `how` is all that the log or a fingerprint shows. Where the columns have changed, which no resync mends, it says that instead. */
export async function replaced(context: RunContext, { flow, planned }: FlowInput, how: string): Promise<Pause> {
  const { connection, entity } = planned;
  const drift = await driftOf(context, planned);
  const message = `${drift ?? `\`${connection}.${entity}\` ${how}`}, so the flow \`${flow}\` is paused`;
  // Whether a table of that name exists just now says little, since a deploy may be about to make one.
  const otherwise = /^was (dropped|renamed)/.test(how)
    ? helpForMissing(flow)
    : "stop the follower; `ferryc follow --resync` reads it again";
  const help = drift ? helpForDrift(context.loaded.plan, planned) : otherwise;
  return { problem: { code: "F0631", exit: EXIT.unfinished, message, help }, needsResync: true };
}

/** Refuses a resync of flows that must be compiled and loaded again. */
export async function refuseDriftedInputs(context: RunContext): Promise<void> {
  const { plan } = context.loaded;
  for (const { planned } of plan.flows.flatMap(loggedInputs)) {
    const message = await driftOf(context, planned);
    if (message)
      throw new FerryError({ code: "F0405", exit: EXIT.refused, message, help: helpForDrift(plan, planned) });
  }
}

/** Any other fault of the entity is left for whoever reads it next. */
async function driftOf(context: RunContext, input: PlanInput): Promise<string | undefined> {
  if (input.shape !== "rows") return undefined;
  return askSource(context, input.connection, (source) => source.inspect(input)).then(
    () => undefined,
    (error: unknown) => (isDrift(error) ? error.message : undefined),
  );
}

function helpForDrift({ flows }: Plan, { connection, entity }: PlanInput): string {
  const readers = flows
    .filter((flow) =>
      loggedInputs(flow).some(({ planned }) => planned.connection === connection && planned.entity === entity),
    )
    .map(({ name }) => `--flow ${name}`);
  return `stop the follower, run \`ferryc discover\`, mend the flow if it needs that, and run \`ferryc follow --fresh ${readers.join(" ")}\``;
}

function missing({ flow, planned: { connection, entity } }: FlowInput): Pause {
  const message = `\`${connection}.${entity}\` was dropped or renamed, so the flow \`${flow}\` is paused`;
  const help = helpForMissing(flow);
  return { problem: { code: ENTITY_IS_MISSING, exit: EXIT.unfinished, message, help }, needsResync: false };
}

function helpForMissing(flow: string): string {
  return [
    "its rows stay as they are. Stop the follower. If the source has one of that name again, run `ferryc follow --resync`",
    `If it has a new name, write that in the flow's \`from\`, and run \`ferryc follow --fresh --flow ${flow}\``,
    "If it is gone for good, delete the flow, run `ferryc follow --fresh`, which loads every flow again, and drop its table on the sink",
  ].join(". ");
}
