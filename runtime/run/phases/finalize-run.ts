import { shownChecks } from "../../letters/index.js";
import type { PlanFlow } from "../../plan/index.js";
import type { Check, Counts } from "../../results/index.js";
import {
  dropWorkTables,
  finalizeSink,
  type LoadedFlow,
  readyToFollow,
  restoreSink,
  type Sink,
} from "../../sink/index.js";
import type { RunRecord, WorkRecord } from "../../store/index.js";
import { askSource, type RunContext, sinkNames, sinkOf } from "../../work/index.js";
import { loadOf } from "../start/index.js";
import { checkAgain } from "./check-again.js";
import { flowTotals } from "./flow-totals.js";
import { copySchemaData } from "./schema-data-steps.js";
import { type SnapshotsOf, verifyRun } from "./verify-run.js";

/** Once every flow has finished: builds keys and indexes, and makes the run's checks. It may be repeated. */
export async function finalizeRun(
  context: RunContext,
  run: RunRecord,
  works: readonly WorkRecord[],
  snapshotsOf: SnapshotsOf | undefined,
  onceKeyed: (sink: Sink) => Promise<readonly Check[]>,
): Promise<Check[]> {
  const checks: Check[] = [];
  const totalsOf = flowTotals(works);
  const appended = run.existingRows === "append" ? "`--append` adds to rows that this run did not write" : undefined;
  const skipExpect = run.kind === "replay" ? "a replay reads only dead letters" : appended;
  for (const name of sinkNames(context, run.flows)) {
    const loaded: LoadedFlow[] = [];
    const flows = loadOf(context, run, name).flows.map(({ flow }) => flow);
    const sequences = await Promise.all(flows.map((flow) => sourceSequences(context, flow)));
    for (const [place, flow] of flows.entries()) {
      const totals = totalsOf(flow.name);
      checks.push(checkRecords(flow.name, totals.counts), ...totals.checks);
      const written = totals.counts.targets;
      loaded.push({ flow, written, sourceSequences: sequences[place] ?? {}, skipExpect });
    }
    const { sink, checks: copied } = await copySchemaData(context, run, await sinkOf(context, name, run), snapshotsOf);
    checks.push(...copied, ...(await finalizeSink(sink, loaded, onceKeyed)));
  }
  const again = await checkAgain(context, run);
  const isReplaced = (check: Check): boolean =>
    check.status === "skipped" && again.some(({ flow, name }) => flow === check.flow && name === check.name);
  const verified = await verifyRun(context, run, works, snapshotsOf);
  return shownChecks(context.loaded.plan, [...checks.filter((check) => !isReplaced(check)), ...again, ...verified]);
}

/** In place of `finalizeRun` for flows that are to be followed: builds what applying changes needs. */
export async function readyRun(context: RunContext, run: RunRecord, works: readonly WorkRecord[]): Promise<Check[]> {
  const totalsOf = flowTotals(works);
  const checks: Check[] = [];
  for (const name of sinkNames(context, run.flows)) {
    const sink = await sinkOf(context, name, run);
    const loaded = loadOf(context, run, name).flows.map((load) => ({
      ...load,
      written: totalsOf(load.flow.name).counts.targets,
    }));
    checks.push(...(await readyToFollow(sink, loaded)));
    // So that the cutover has only to copy what has changed.
    checks.push(...(await copySchemaData(context, run, sink)).checks);
  }
  return shownChecks(context.loaded.plan, checks);
}

/** Once the checks are recorded. */
export async function cleanUpRun(context: RunContext, run: RunRecord): Promise<void> {
  for (const name of sinkNames(context, run.flows)) {
    const flows = loadOf(context, run, name).flows.map(({ flow }) => flow);
    await dropWorkTables(await sinkOf(context, name, run), flows);
  }
}

/** When a run stops short: puts back what was dropped for the load. */
export async function restoreRun(context: RunContext, run: RunRecord): Promise<void> {
  for (const name of sinkNames(context, run.flows)) await restoreSink(await sinkOf(context, name, run));
}

function checkRecords(flow: string, { read, written, filtered, rejected }: Counts): Check {
  const holds = read === written + filtered + rejected;
  const message = `${read} read ${holds ? "=" : "is not"} ${written} written + ${filtered} filtered + ${rejected} rejected`;
  return { kind: "balance", flow, name: flow, status: holds ? "passed" : "failed", message };
}

/** The last value of the source's sequence, for each column of the driver that a target copies. */
export async function sourceSequences(
  context: RunContext,
  { driver, targets }: PlanFlow,
): Promise<Record<string, string>> {
  const copied = new Set(targets.flatMap(({ columns }) => columns.flatMap(({ copies }) => copies ?? [])));
  const values = await Promise.all(
    [...copied].map(async (column) => {
      const sequence = await askSource(context, driver.connection, async (source) => source.sequence?.(driver, column));
      return sequence?.lastValue === undefined ? [] : [[column, sequence.lastValue] as const];
    }),
  );
  return Object.fromEntries(values.flat());
}
