import { EXIT, FerryError } from "../../common/index.js";
import type { PlanFlow } from "../../plan/index.js";
import { begunFlows, type RunRecord } from "../../store/index.js";
import { databaseOf, type RunContext, sinkNames } from "../../work/index.js";
import { lastLoadOf } from "./run-history.js";

/** Refuses a run of some flows whose `on_missing` would take keys for missing only because others have not loaded them. */
export async function refuseUnloadedReferences(
  context: RunContext,
  flows: readonly PlanFlow[],
  earlier: readonly RunRecord[],
): Promise<void> {
  const { plan } = context.loaded;
  const others = plan.flows.filter((flow) => !flows.includes(flow));
  const looksIn = (flow: PlanFlow, other: PlanFlow): boolean =>
    flow.sink === other.sink && other.targets.some(({ table }) => flow.looksIn?.includes(table));
  const unknown = others.filter(
    (other) => flows.some((flow) => looksIn(flow, other)) && !lastLoadOf(earlier, other.name),
  );
  const begun = new Set<string>();
  for (const sink of sinkNames(context, unknown)) {
    for (const { flow } of await begunFlows(await databaseOf(context, sink), plan.name)) begun.add(flow);
  }
  const ofCycles = others.filter(({ name }) => flows.some(({ cycle }) => cycle?.flows.includes(name)));
  const wanted = new Set([...ofCycles, ...unknown.filter(({ name }) => !begun.has(name))]);
  const [first] = wanted;
  if (!first) return;
  const why = ofCycles.length > 0 ? "is in a cycle with this run's flows" : "has not been loaded";
  throw new FerryError({
    code: "F0615",
    exit: EXIT.refused,
    message: `\`on_missing\` needs the keys of the flow \`${first.name}\`, which ${why}`,
    help: `add \`${[...wanted].map(({ name }) => `--flow ${name}`).join(" ")}\``,
  });
}
