import { EXIT, FerryError } from "../common/index.js";
import { beforeAnyWrite, type RunOptions, runPlan } from "../execute/index.js";
import { amendPlan, type LoadedPlan } from "../plan/index.js";
import type { DryRunReport } from "../report/index.js";
import type { RunEvent } from "../results/index.js";
import { explainLock, lockMigration, type MigrationLock, modelsConnection, type NewRun } from "../run/start/index.js";
import { scheduleLocally } from "../schedule/local/index.js";
import { Connections } from "../sources/index.js";
import { memoryStore, openState } from "../store/index.js";
import { type RunContext, selectFlows, sinkNames } from "../work/index.js";
import { judge, speaksOfResuming } from "./judge.js";
import { readySinks } from "./ready-sinks.js";
import { Rehearsal } from "./rehearsal.js";
import { dropForeignKeys, withoutWholeChecks } from "./sample-checks.js";

export interface DryRunRequest extends Pick<NewRun, "flows" | "existingRows" | "yes" | "modelsOnly"> {
  /** Only this many records of each flow, spread over it. References and `expect:` are then not checked. */
  readonly sample?: number;
}

export type DryRunOptions = Pick<RunOptions, "workDir" | "env" | "signal" | "onEvent">;

const LARGEST_SAMPLE = 1_000_000;

/**
 * Does all that a run would do, and undoes it. It throws a `FerryError` for what the run would refuse. Any other end is
 * in the report, whose `exit` is 0 only if the run would succeed.
 */
export async function dryRunPlan(
  today: LoadedPlan,
  { sample, ...request }: DryRunRequest,
  options: DryRunOptions,
): Promise<DryRunReport> {
  refuseOddSample(sample);
  const { plan, directory } = today;
  const { workDir, env = process.env } = options;
  const emit = (event: RunEvent): void => {
    if (event.kind !== "notice" || !speaksOfResuming(event.message)) options.onEvent?.(event);
  };
  const notices: string[] = [];
  const notify = (message: string): void => {
    notices.push(message);
    emit({ kind: "notice", message });
  };
  const flows = selectFlows(plan, request);
  const unlimited = withoutLimits(today);
  const loaded = sample === undefined ? unlimited : withoutWholeChecks(unlimited);
  const stop = new AbortController();
  const onLost = (error: FerryError): void => stop.abort(error);
  const signal = AbortSignal.any([stop.signal, ...(options.signal ? [options.signal] : [])]);
  const real = new Connections(plan.connections, { directory, env, notify });
  const rehearsal = new Rehearsal(loaded, real, { sample, signal, onLost });
  const context: RunContext = { loaded, connections: rehearsal, signal, notify };
  const warehouse = modelsConnection(plan, { kind: "run", buildsModels: request.flows === undefined });
  const sinks = [...new Set([...sinkNames(context, flows), ...(warehouse === undefined ? [] : [warehouse])])];
  const locks = new Map<string, MigrationLock>();

  async function lock(): Promise<void> {
    for (const name of sinks) {
      const database = await real.database(name);
      const place = `${await database.identity()}/${database.schema}`;
      if (database.embedded || locks.has(place)) continue;
      const locking = lockMigration(database, plan.name, onLost, notify);
      locks.set(
        place,
        await locking.catch((error: unknown) => explainLock({ ...context, connections: real }, flows, error)),
      );
    }
  }

  async function confirm(question: string): Promise<boolean> {
    const [what = "", ...tables] = question.split("\n");
    const rows = tables.filter((line) => line.startsWith("  - ")).map((line) => line.slice("  - ".length));
    notify(`the run would ask first, or need --yes: ${what} ${rows.join("; ")}`);
    return true;
  }

  const schedule: RunOptions["schedule"] = (running, phases, details) => {
    const perform = phases.perform.bind(phases);
    phases.perform = async (phase, snapshotsOf) => {
      await perform(phase, snapshotsOf);
      if (phase === "preparing" && sample !== undefined) await dropForeignKeys(context, flows);
    };
    return scheduleLocally(running, phases, details);
  };

  try {
    await beforeAnyWrite(context, lock);
    const stored = async () => (await openState(today, { connections: real, workDir, env })).runs();
    const state = memoryStore(await beforeAnyWrite(context, stored));
    await beforeAnyWrite(context, () =>
      readySinks(context, rehearsal, { sinks, flows, warehouse, isSample: sample !== undefined }),
    );
    const how = { workDir, env, signal, onEvent: emit, confirm, connections: rehearsal, state, schedule };
    const report = await runPlan(loaded, { ...request, kind: "run" }, how);
    stop.signal.throwIfAborted();
    return judge(
      plan,
      { ...report, notices: [...new Set([...notices, ...report.notices])] },
      { sample, statements: rehearsal.statements },
    );
  } finally {
    await rehearsal.close();
    await Promise.all([...locks.values()].map((each) => each.release()));
    await real.close();
  }
}

function refuseOddSample(sample: number | undefined): void {
  if (sample === undefined || (Number.isInteger(sample) && sample >= 1 && sample <= LARGEST_SAMPLE)) return;
  const message = `a sample is a whole number of records from 1 to ${LARGEST_SAMPLE}, and not ${sample}`;
  throw new FerryError({ code: "F0660", exit: EXIT.usage, message, help: "leave it out to try every record" });
}

/** So that every record is tried. `judge` applies the limits afterwards. */
function withoutLimits(loaded: LoadedPlan): LoadedPlan {
  const { runtime, flows } = loaded.plan;
  return amendPlan(loaded, {
    runtime: { ...runtime, onError: "dead_letter", maxErrors: undefined },
    flows: flows.map((flow) => ({ ...flow, runtime: { ...flow.runtime, onError: undefined, maxErrors: undefined } })),
  });
}
