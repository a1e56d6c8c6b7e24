import type { RunPhases } from "../../run/phases/index.js";
import type { Environment } from "../../sources/index.js";
import { capacityOf, distantWorkers, flowOf, type RunContext, sinkNames } from "../../work/index.js";
import { type FlowProblems, holdSnapshots, performAll, recordedProgress, type Schedule } from "../index.js";
import { Lanes } from "./lanes.js";
import { LocalPerformer } from "./local-performer.js";

/** Performs a run's works on this machine. Without `env`, it starts no thread. */
export async function scheduleLocally(
  context: RunContext,
  phases: RunPhases,
  planned: Schedule,
  env?: Environment,
): Promise<FlowProblems> {
  const { run } = planned;
  const flows = run.flows.map(({ name }) => flowOf(context, name));
  const tuning = { ...planned.tuning, workers: await distantWorkers(context, flows, planned.tuning) };
  const schedule = { ...planned, tuning };
  const sinks = await Promise.all(sinkNames(context, run.flows).map((name) => context.connections.database(name)));
  const { snapshots, count } = holdSnapshots(context, schedule);
  const capacity = capacityOf(tuning, { embedded: sinks.some(({ embedded }) => embedded), snapshots: count });
  const lanes = new Lanes(context, { capacity, rowsPerSecond: tuning.sourceRowsPerSec, env });
  const performer = new LocalPerformer(context, { schedule, phases, lanes, snapshots });
  try {
    return performer.conclude(await performAll(recordedProgress(context, schedule), performer));
  } finally {
    await Promise.all([lanes.close(), snapshots?.release()]);
  }
}
