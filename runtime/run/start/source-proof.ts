import pLimit, { type LimitFunction } from "p-limit";
import type { PlanFlow } from "../../plan/index.js";
import type { RunFlow, RunRecord, WorkId, WorkRecord } from "../../store/index.js";
import { askSource, entityPhrase, flowOf, inputsOf, type RunContext } from "../../work/index.js";

// A target is its source only if all of the source was read as it stood at one moment. One snapshot shows that, and so
// does a mark from before the first read that still holds after the last.

const MOST_AT_ONCE = 4;

/** Each question to a source takes a connection, and may have to wait for an idle server. */
function limitOf({ loaded }: RunContext): LimitFunction {
  return pLimit(Math.min(MOST_AT_ONCE, loaded.plan.runtime.tuning.sourceMaxConnections ?? MOST_AT_ONCE));
}

/** Marks the entities that no snapshot covers. */
export async function markSources(context: RunContext, flows: readonly PlanFlow[]): Promise<Record<string, string>> {
  const inputs = new Map(flows.flatMap(inputsOf).map((input) => [entityPhrase(input), input]));
  const marks = await limitOf(context).map(inputs, async ([phrase, input]) => {
    const mark = await askSource(context, input.connection, async (source) => source.mark?.(input));
    return mark === undefined ? [] : [[phrase, mark] as const];
  });
  return Object.fromEntries(marks.flat());
}

/** Which snapshot a flow reads a connection in: the run's, or its own if it reads what the run wrote. */
export function snapshotName(flow: RunFlow, connection: string): string {
  return flow.readsOwnWrites.includes(connection) ? `${connection} ${flow.name}` : connection;
}

/** The record, kept with a run's works, that says that not all was read in this one snapshot. */
export function brokenSnapshot(name: string): WorkId {
  return { flow: `snapshot ${name}`, work: "broken" };
}

/** Of each flow whose sources are not shown to have stood still while the run read them, the reason. */
export async function unprovedFlows(
  context: RunContext,
  run: RunRecord,
  works: readonly WorkRecord[],
): Promise<Map<string, string>> {
  const recorded = new Set(works.map(({ flow, work }) => `${flow} ${work}`));
  const asked = new Map<string, Promise<boolean>>();
  const reasons = await limitOf(context).map(run.flows, async (flow): Promise<[string, string][]> => {
    for (const input of inputsOf(flowOf(context, flow.name))) {
      const phrase = entityPhrase(input);
      const mark = run.marks?.[phrase];
      // A source that has snapshots marks only what they do not cover.
      if (mark === undefined && (await context.connections.source(input.connection)).snapshot) {
        const broken = brokenSnapshot(snapshotName(flow, input.connection));
        // A run without marks was begun by a ferryc that recorded no broken snapshot either.
        if (run.marks && !recorded.has(`${broken.flow} ${broken.work}`)) continue;
        return [[flow.name, `${phrase} was not read in one snapshot`]];
      }
      if (mark === undefined) return [[flow.name, `${phrase} cannot say whether it changed during the run`]];
      const ask = (): Promise<boolean> =>
        askSource(context, input.connection, async (source) => (await source.isUnchanged?.(input, mark)) ?? false);
      asked.set(phrase, asked.get(phrase) ?? ask());
      if (!(await asked.get(phrase))) return [[flow.name, `${phrase} may have changed during the run`]];
    }
    return [];
  });
  return new Map(reasons.flat());
}
