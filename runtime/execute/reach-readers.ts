import { EXIT, FerryError } from "../common/index.js";
import { type Limit, limitsOf } from "../load/index.js";
import type { PlanFlow } from "../plan/index.js";
import { withClient } from "../postgres/index.js";
import type { Check, RunReport } from "../results/index.js";
import { behindReplays, lastLoadOf, type NewRun } from "../run/start/index.js";
import { isFailedScript } from "../scripts/index.js";
import { describeTargets, rolledBack } from "../sink/index.js";
import { DeadLetters, type RunRecord } from "../store/index.js";
import { flowMatches, verifyFlow } from "../verify/index.js";
import { type RunContext, sinkOf, withRetries } from "../work/index.js";
import { groupsOf, withTied } from "./reload-groups.js";

// A replay adds to tables that other flows and the models may have read. Each of those is made again, by a run of its own.

export interface Reach {
  readonly context: RunContext;
  readonly runs: readonly RunRecord[];
  /** Those readers that `reloadableFlows` vouched for just before the replay, when their tables could still match. */
  readonly reloadable: ReadonlySet<string>;
  readonly run: (request: NewRun) => Promise<RunReport>;
}

const NO_RUN = { id: "verify", startedAt: new Date(0).toISOString() };

/**
 * Those of these flows whose tables and dead letters hold nothing that loading them afresh would not put back.
 * `replaying` are the flows whose letters a replay is about to settle.
 */
export async function reloadableFlows(
  context: RunContext,
  flows: readonly PlanFlow[],
  replaying: readonly { readonly name: string }[] = [],
): Promise<Set<string>> {
  const reloadable = new Set<string>();
  for (const flow of flows) {
    const lettersMatter = !replaying.some(({ name }) => name === flow.name);
    if (await withRetries(context, () => holdsOnlyItsOwn(context, flow, lettersMatter))) reloadable.add(flow.name);
  }
  return reloadable;
}

async function holdsOnlyItsOwn(context: RunContext, flow: PlanFlow, lettersMatter: boolean): Promise<boolean> {
  const sink = await sinkOf(context, flow.sink, NO_RUN);
  const { tables, letters } = await withClient(sink.database, (client) =>
    rolledBack(client, sink, async () => ({
      tables: await describeTargets(client, sink, [flow]),
      letters: await new DeadLetters(client, { migration: sink.plan.name, flow: flow.name, run: NO_RUN.id }).count(),
    })),
  );
  const allMapped = flow.targets.every(({ table, columns }) => {
    const { hasTriggers = false, columns: existing = [] } = tables.get(table) ?? {};
    return !hasTriggers && existing.every(({ name, generated }) => generated || columns.some((c) => c.name === name));
  });
  if (!allMapped) return false;
  const {
    tables: compared,
    rejected,
    unaccounted,
  } = await verifyFlow(context, flow, { limit: 0, forgivesNulled: true });
  // Any further letter may be all that is left of a record.
  const keepsLetters = !lettersMatter || letters <= rejected - unaccounted.count;
  return keepsLetters && compared.every(({ extra, different }) => extra.count + different.count === 0);
}

/** Whether a run of these flows would reject more records than it may, and so stop with their tables emptied. */
async function wouldStop(context: RunContext, flows: readonly PlanFlow[]): Promise<boolean> {
  let total = 0;
  for (const flow of flows) {
    const { rejected } = await withRetries(context, () => verifyFlow(context, flow, { limit: 0 }));
    total += rejected;
    const isPassed = ({ setting, scope, most }: Limit): boolean =>
      (setting === "max_errors" && scope === "run" ? total : rejected) > most;
    if (limitsOf(context.loaded.plan, flow).some(isPassed)) return true;
  }
  return false;
}

async function allMatch(context: RunContext, flows: readonly PlanFlow[]): Promise<boolean> {
  for (const flow of flows) {
    if (!flowMatches(await withRetries(context, () => verifyFlow(context, flow, { limit: 0 })))) return false;
  }
  return true;
}

/** Loads again what is behind a replay, and adds that to its report. What cannot be without a loss fails a check. */
export async function reachReaders(replayed: RunReport, { context, runs, reloadable, run }: Reach): Promise<RunReport> {
  const { plan } = context.loaded;
  const behind = behindReplays(plan, runs);
  const loaded = plan.flows.filter((flow) => behind.flows.includes(flow) || lastLoadOf(runs, flow.name));
  const again = withTied(loaded, behind.flows);
  // What the replay itself wrote to a reader may have come from a stored copy, which no source can give again.
  const vouched = [...reloadable].filter((name) => !runs.at(-1)?.changed?.includes(name));
  const unsure = again.filter(({ name }) => !vouched.includes(name));
  const safe = new Set([...vouched, ...(await reloadableFlows(context, unsure))]);
  const left = new Set<string>();
  let report = replayed;
  const fail = (name: string, why: string, command: string): void => {
    const message = `it reads a table that a replay has added to, and ${why}; \`ferryc run ${command}\` makes it again`;
    const check: Check = { kind: "reader", name, status: "failed", message };
    report = { ...report, outcome: "check_failed", exit: EXIT.checkFailed, checks: [...report.checks, check] };
    left.add(name);
  };
  /** Gives the refusal, if the run was refused. */
  const runAgain = async (request: NewRun): Promise<string | undefined> => {
    try {
      report = joinReports(report, await run(request));
      return undefined;
    } catch (error) {
      if (!(error instanceof FerryError) || error.exit !== EXIT.refused) throw error;
      return `ferryc could not make it again: ${error.message}`;
    }
  };

  for (const flows of groupsOf(again, safe)) {
    const names = flows.map((flow) => flow.name);
    const isSafe = names.every((name) => safe.has(name));
    // An upsert alone would keep the rows that its flow no longer gives.
    const fresh = isSafe || flows.some(({ mode }) => mode === "insert");
    const command = `${fresh ? "--fresh " : ""}--flow ${names.join(" --flow ")}`;
    let why: string | undefined;
    if (flows.some(({ after }) => after.some(({ flow }) => left.has(flow)))) {
      why = "a flow that it waits for is behind too";
    } else if (isSafe && (await wouldStop(context, flows))) {
      why = "it would now reject more records than it may";
    } else if (!fresh || isSafe) {
      context.notify?.(`loading ${names.map((each) => `\`${each}\``).join(", ")} again, to take in what was replayed`);
      const before = report.problems.length;
      why = await runAgain({ kind: "run", flows: names, existingRows: fresh ? "fresh" : "refuse" });
      if (report.problems.length > before) return report;
    } else if (!(await allMatch(context, flows))) {
      why = "emptying its tables would lose what it did not write";
    }
    if (why !== undefined) for (const each of flows) if (behind.flows.includes(each)) fail(each.name, why, command);
  }
  if ((behind.models || modelsAwaitScript(context, runs)) && report.outcome === "done") {
    const why = await runAgain({ kind: "run", modelsOnly: true });
    if (why !== undefined) fail("models", why, "--models");
  }
  return report;
}

/** Whether a script's failure kept the latest run of the whole plan from building its models. */
function modelsAwaitScript({ loaded }: RunContext, runs: readonly RunRecord[]): boolean {
  const last = runs.findLast(({ kind, buildsModels }) => kind === "run" && buildsModels);
  const wereLeft = last?.models === undefined && (last?.checks?.some(isFailedScript) ?? false);
  return wereLeft && runs.at(-1)?.buildsModels === true && loaded.plan.models?.connection !== undefined;
}

function joinReports(first: RunReport, next: RunReport): RunReport {
  const { outcome, exit } = next.outcome === "done" ? first : next;
  // A new build of the models counts again the rows that are still quarantined.
  const earlier = (first.models ?? []).filter(({ effect }) => !next.models || effect !== "still quarantined");
  const models = [...earlier, ...(next.models ?? [])];
  return {
    ...first,
    outcome,
    exit,
    endedAt: next.endedAt,
    seconds: next.seconds,
    // A flow that was loaded again has rejected the same records again.
    flows: [...first.flows.filter(({ name }) => !next.flows.some((flow) => flow.name === name)), ...next.flows],
    models: models.length > 0 ? models : undefined,
    checks: [...first.checks, ...next.checks],
    problems: [...first.problems, ...next.problems],
    notices: [...new Set([...first.notices, ...next.notices])],
  };
}
