import { EXIT, FerryError, type Problem } from "../common/index.js";
import { type LoadedPlan, loadPlan } from "../plan/index.js";
import type { Check, FlowReport, FollowStatus } from "../results/index.js";
import { flowReports } from "../run/phases/index.js";
import { Connections } from "../sources/index.js";
import { isFinished, openState, readDoneRecords, type RunRecord, supersederOf } from "../store/index.js";
import { RETRY_LIMITS, withRetries } from "../work/index.js";
import { followStatus } from "./follow-status.js";
import type { RunOptions } from "./run-plan.js";

export interface RunSummary extends Pick<RunRecord, "id" | "kind" | "startedAt" | "configHash"> {
  /** `unfinished` may mean in progress. `superseded`: unfinished, and ended by a later run. */
  readonly status: "unfinished" | "superseded" | "done" | "check_failed";
  /** For the load of a follower: what has become of it. Until `cutover`, `done` says only that the load is. */
  readonly follows?: "following" | "cutover" | "abandoned";
}

export interface MigrationStatus {
  readonly name: string;
  /** Oldest first. */
  readonly runs: readonly RunSummary[];
  /** Present while the migration is followed. */
  readonly follow?: FollowStatus;
  /** The run that was asked for, or the latest. */
  readonly run?: RunSummary & {
    readonly flows: readonly FlowReport[];
    readonly checks: readonly Check[];
    readonly problems: readonly Problem[];
  };
}

/** What the state store knows of a migration. Unless the plan follows its sources, it connects to nothing else. */
export async function runStatus(
  today: LoadedPlan,
  id: string | undefined,
  { workDir, env = process.env }: Pick<RunOptions, "workDir" | "env">,
): Promise<MigrationStatus> {
  const { plan, directory } = today;
  const connections = new Connections(plan.connections, { directory, env });

  async function read(): Promise<MigrationStatus> {
    const state = await openState(today, { connections, workDir, env });
    const records = await state.runs();
    const summarize = (run: RunRecord): RunSummary => {
      const open = !isFinished(run) && supersederOf(run, records) ? "superseded" : "unfinished";
      const status = run.status === "done" || run.status === "check_failed" ? run.status : open;
      const follows = run.follows && (run.follows.ended ?? "following");
      return { id: run.id, kind: run.kind, startedAt: run.startedAt, configHash: run.configHash, status, follows };
    };
    if (records.length === 0 && id === undefined) return { name: plan.name, runs: [] };
    const run = id === undefined ? records.at(-1) : records.find((each) => each.id === id);
    if (!run) {
      const unknown = { name: id ?? "", candidates: records.map((each) => each.id) };
      const message = `the state store has no run \`${id}\` of \`${plan.name}\``;
      throw new FerryError({
        code: "F0805",
        exit: EXIT.usage,
        message,
        help: "`ferryc status` lists the runs",
        unknown,
      });
    }
    const { state: where } = plan.runtime;
    // Where the state store is on a sink, the done-records beside it are never behind.
    const done =
      "connection" in where ? await readDoneRecords(await connections.database(where.connection), run.id) : [];
    const works = [
      ...new Map([...(await state.works(run.id)), ...done].map((w) => [`${w.flow} ${w.work}`, w])).values(),
    ];
    const flows = flowReports(loadPlan(await state.planFiles(run.id), directory).plan, run, works);
    const names = new Set(flows.map(({ name }) => name));
    // What Temporal's workers noted for a command is past once that command has ended.
    const problems = works.flatMap(({ flow, failure }) => (failure && names.has(flow) ? [failure] : []));
    return {
      name: plan.name,
      runs: records.map(summarize),
      run: { ...summarize(run), flows, checks: run.checks ?? [], problems },
    };
  }

  const context = { loaded: today, connections, signal: new AbortController().signal };
  const readAll = async (): Promise<MigrationStatus> => ({ ...(await read()), follow: await followStatus(context) });
  return withRetries(context, readAll, { limit: RETRY_LIMITS.short }).finally(() => connections.close());
}
