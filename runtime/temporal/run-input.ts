import { capacityOf } from "../executor/capacity.js";
import { partitionsOf } from "../executor/partitions-of.js";
import { flowOf, type RunContext } from "../executor/run-context.js";
import type { Schedule } from "../executor/schedule.js";
import type { PartitionWork } from "../executor/work-task.js";
import type { FlowInput, RunInput, Stretch } from "./protocol.js";

/** For `workers: auto`: enough to keep a large fleet busy. Workers take only as many as their `--concurrency` allows. */
const AUTO_LANES = 64;
/** A lane reads faster than this, so that this many lanes use the whole of `source_rows_per_sec`. */
const ROWS_PER_SECOND_PER_LANE = 10_000;

/**
 * What the ledger says is left to do, and how much of it at once. The source limits are shared out among the lanes.
 * `snapshots` is the most connections that one source spends on them, and `workers` how many serve the task queue.
 */
export function runInput(
  context: RunContext,
  schedule: Schedule,
  { snapshots, workers }: { readonly snapshots: number; readonly workers: number },
): Omit<RunInput, "reference" | "snapshots"> {
  const { run, tuning, ledger } = schedule;
  const { sourceMaxConnections = Number.POSITIVE_INFINITY, sourceRowsPerSec } = tuning;
  const limits = [
    tuning.workers === "auto" ? AUTO_LANES : tuning.workers,
    // A partition takes a second connection to describe its rejects.
    Math.floor((sourceMaxConnections - snapshots) / 2),
    Math.ceil((sourceRowsPerSec ?? Number.POSITIVE_INFINITY) / ROWS_PER_SECOND_PER_LANE),
  ];
  const lanes = Math.max(1, Math.min(...limits));
  const rowsPerSecond = sourceRowsPerSec === undefined ? undefined : sourceRowsPerSec / lanes;
  const ofOneLane = { ...tuning, workers: 1, sourceRowsPerSec: rowsPerSecond };
  const { chunkBytes, chunkRecords } = capacityOf(ofOneLane, { embedded: false, snapshots: 0 });
  const flows = (run.checks ? [] : run.flows)
    .filter(({ name }) => !ledger.find(name, "finish")?.result)
    .map(({ name }) => flowInput(context, schedule, name, Math.min(lanes, Math.max(1, workers))));
  return { from: run.checks ? "models" : "prepare", flows, lanes, pace: { chunkBytes, chunkRecords, rowsPerSecond } };
}

function flowInput(context: RunContext, schedule: Schedule, name: string, lanes: number): FlowInput {
  const { after, joins } = flowOf(context, name);
  const start = schedule.ledger.find(name, "start")?.result;
  const partitions = start && partitionsOf(schedule, name, start);
  return {
    name,
    after: after.map(({ flow }) => flow),
    cut: { partitionRows: schedule.partitionRows.get(name) ?? schedule.tuning.partitionRows, lanes },
    pending: partitions && stretchesOf(partitions.pending),
    stagedJoins: joins.filter(({ strategy }) => strategy === "stage").map(({ alias }) => alias),
    heldBack: Boolean(partitions?.heldBack.length),
  };
}

/** Partitions start in order, so the only gaps are those that were in progress at a stop or have failed. */
function stretchesOf(pending: readonly PartitionWork[]): Stretch[] {
  const stretches: Stretch[] = [];
  for (const { partition } of pending) {
    const from = stretches.at(-1)?.to === partition ? stretches.pop()?.from : undefined;
    stretches.push({ from: from ?? partition, to: partition + 1 });
  }
  return stretches;
}
