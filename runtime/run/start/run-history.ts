import type { Plan, PlanFlow } from "../../plan/index.js";
import type { Check } from "../../results/index.js";
import type { RunRecord } from "../../store/index.js";

// What a migration's earlier runs, oldest first, say of each of its flows.

function hasFlow(run: RunRecord, flow: string): boolean {
  return run.flows.some(({ name }) => name === flow);
}

/** The latest run that read all of the flow's source, or began to. */
export function lastLoadOf(runs: readonly RunRecord[], flow: string): RunRecord | undefined {
  return runs.findLast((run) => run.kind === "run" && hasFlow(run, flow));
}

/** The latest run or replay of the flow. */
function lastRunOf(runs: readonly RunRecord[], flow: string): RunRecord | undefined {
  return runs.findLast((run) => hasFlow(run, flow));
}

/** The run that has left the flow's records unloaded, or its tables without their keys and checks. */
export function unfinishedRunOf(runs: readonly RunRecord[], flow: string): RunRecord | undefined {
  return [lastLoadOf(runs, flow), lastRunOf(runs, flow)].find((run) => run && !run.checks);
}

/** The flow's checks that failed when they were last made. */
export function failedChecks(runs: readonly RunRecord[], flow: string): readonly Check[] {
  const failed = (check: Check): boolean => check.flow === flow && check.status === "failed";
  // The triggers of another flow's tables may have changed this one's.
  const checked = runs.findLast((run) => run.checks && (hasFlow(run, flow) || run.checks.some(failed)));
  return checked?.checks?.filter(failed) ?? [];
}

/** Whether one of those says that the flow's tables do not hold what its source gave. */
export function hasWrongRows(runs: readonly RunRecord[], flow: string): boolean {
  return failedChecks(runs, flow).some(({ kind }) =>
    ["balance", "count", "trigger", "source", "distinct"].includes(kind),
  );
}

/**
 * The flows that have been loaded and that read these flows' tables, directly or through others, in the plan's order.
 * Those of a cycle read each other's and their own.
 */
export function readersOf(
  plan: Plan,
  runs: readonly RunRecord[],
  flows: Iterable<string>,
  isLoaded = (flow: string): boolean => runs.some((run) => run.loadedElsewhere?.includes(flow)),
): PlanFlow[] {
  const read = new Set(flows);
  const cycles = new Set(plan.flows.flatMap(({ name, cycle }) => (read.has(name) ? (cycle?.flows ?? []) : [])));
  const byName = new Map(plan.flows.map((flow) => [flow.name, flow]));
  return plan.flows.filter(({ name, cycle }) => {
    const after = (cycle?.flows ?? [name]).flatMap((each) => byName.get(each)?.after ?? []);
    const loaded = lastLoadOf(runs, name)?.flows.find((each) => each.name === name);
    // Under another connection's name, or through a view, only `depends_on:` tells that a flow reads a target.
    const mayRead = (loaded?.readsOwnWrites.length ?? 0) > 0;
    const reads =
      (loaded !== undefined || isLoaded(name)) &&
      (cycles.has(name) || after.some(({ flow, reason }) => read.has(flow) && (reason === "reads" || mayRead)));
    if (reads) read.add(name);
    return reads;
  });
}

/** What was made from a table before a replay added to it, and has not been made again since. */
export function behindReplays(plan: Plan, runs: readonly RunRecord[]): { flows: PlanFlow[]; models: boolean } {
  const behind = new Set<string>();
  let [built, models] = [false, false];
  for (const [at, run] of runs.entries()) {
    const names = run.flows.map(({ name }) => name);
    if (run.kind === "run") {
      for (const name of names) behind.delete(name);
      if (run.models) [built, models] = [true, false];
      continue;
    }
    built ||= run.loadedElsewhere !== undefined && plan.models?.connection !== undefined;
    const changed = run.changed ?? names;
    const readers = readersOf(plan, runs.slice(0, at + 1), changed).map(({ name }) => name);
    for (const name of readers) behind.add(name);
    models ||= built && [...changed, ...readers].some((name) => plan.models?.sources.some(({ flow }) => flow === name));
  }
  for (const { name } of readersOf(plan, runs, behind)) behind.add(name);
  return { flows: plan.flows.filter(({ name }) => behind.has(name)), models };
}
