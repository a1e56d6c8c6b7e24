import { randomBytes } from "node:crypto";
import { EXIT, FerryError } from "../ferry-error.js";
import type { PlanFlow } from "../plan/flow.js";
import type { Plan } from "../plan/plan.js";
import type { FlowFindings } from "../sink/flow-findings.js";
import { preflightSink } from "../sink/preflight-sink.js";
import type { Load } from "../sink/sink.js";
import { isFinished, type RunFlow, type RunRecord, supersederOf } from "../state/state-store.js";
import { closedSequences } from "./closed-sequences.js";
import { inspectFlows, isWrittenByPlan } from "./inspect-flows.js";
import { replayableFlows } from "./replayable-flows.js";
import { flowOf, inputsOf, type RunContext, sinkNames, sinkOf } from "./run-context.js";
import { checkModels } from "./run-models.js";

/** A run to begin. */
export interface NewRun {
  /** A replay reads the flows' dead letters, and appends. */
  readonly kind: "run" | "replay";
  /** Only these flows, and no models. */
  readonly flows?: readonly string[];
  readonly existingRows?: Load["existingRows"];
  /** The models alone. */
  readonly modelsOnly?: boolean;
  /** In place of a new id and the clock, for a run whose rows must be the same each time. */
  readonly as?: Pick<RunRecord, "id" | "startedAt">;
}

export function selectFlows(plan: Plan, { flows, modelsOnly }: Pick<NewRun, "flows" | "modelsOnly">): PlanFlow[] {
  const names = plan.flows.map(({ name }) => name);
  const unknown = flows?.find((name) => !names.includes(name));
  if (unknown !== undefined) {
    const message = `there is no flow \`${unknown}\``;
    throw new FerryError({ code: "F0107", exit: EXIT.usage, message, unknown: { name: unknown, candidates: names } });
  }
  return modelsOnly ? [] : plan.flows.filter(({ name }) => flows?.includes(name) ?? true);
}

/** Checks everything that can be checked before a write, and describes the run. It writes nothing. */
export async function beginRun(
  context: RunContext,
  request: NewRun,
  earlier: readonly RunRecord[],
): Promise<{ readonly run: RunRecord; readonly notices: readonly string[] }> {
  const { plan } = context.loaded;
  const replaying = request.kind === "replay";
  const selected = { flows: selectFlows(plan, request), notices: [] };
  const { flows, notices: passedOver } = replaying ? await replayableFlows(context, selected.flows) : selected;
  const existingRows = replaying ? "append" : (request.existingRows ?? "refuse");
  const { identities, distinctKeys } = await inspectFlows(context, flows);
  const shared = await sharedDatabases(context, flows);
  const runFlow = (flow: PlanFlow): RunFlow => ({
    name: flow.name,
    conditions: [
      ...(existingRows === "append" || flow.mode === "upsert" ? (["appending"] as const) : []),
      ...(replaying || !distinctKeys.has(flow.name) ? (["keys_may_repeat"] as const) : []),
    ],
    readsOwnWrites: readsOwnWrites(plan, flow, shared),
  });
  // Runs are ordered by their start, whatever the clocks of the machines that began them say.
  const started = Math.max(Date.now(), Date.parse(earlier.at(-1)?.startedAt ?? "1970") + 1);
  const startedAt = new Date(started).toISOString();
  const run: RunRecord = {
    id: `${startedAt.slice(0, 19).replace(/[-:]/g, "").replace("T", "-")}-${randomBytes(3).toString("hex")}`,
    configHash: plan.config_hash,
    kind: request.kind,
    startedAt,
    ...request.as,
    status: "preparing",
    existingRows,
    flows: flows.map(runFlow),
    buildsModels: request.flows === undefined,
    identities,
  };

  const notices = endedRuns(run, earlier).map(({ id }) => `the unfinished run ${id} ends here, and cannot be resumed`);
  const findings = new Map<string, FlowFindings>();
  for (const name of sinkNames(context, flows)) {
    const sink = await sinkOf(context, name, run);
    const preflight = await preflightSink(sink, loadOf(context, run, name), shared.get(name) ?? {});
    notices.push(...preflight.warnings);
    for (const [flow, found] of preflight.findings) findings.set(flow, found);
  }
  for (const flow of flows)
    notices.push(...(await closedSequences(context, flow, findings.get(flow.name)?.sequenced ?? [])));
  notices.push(...(await checkModels(context, run)));
  const informed = run.flows.map((flow) => ({
    ...flow,
    conditions: [...new Set([...flow.conditions, ...(findings.get(flow.name)?.conditions ?? [])])],
  }));
  return { run: { ...run, flows: informed }, notices: [...passedOver, ...notices] };
}

/** What a run writes to one of its sinks. */
export function loadOf(context: RunContext, run: RunRecord, sink: string): Load {
  const flows = run.flows.map(({ name, conditions }) => ({ flow: flowOf(context, name), conditions }));
  return { flows: flows.filter(({ flow }) => flow.sink === sink), existingRows: run.existingRows };
}

function endedRuns(run: RunRecord, earlier: readonly RunRecord[]): RunRecord[] {
  const ended = earlier.filter((each) => !isFinished(each) && supersederOf(each, [...earlier, run]) === run);
  const resumable = ended.find(({ kind, configHash }) => kind === "run" && configHash === run.configHash);
  if (run.kind === "run" || !resumable) return ended;
  throw new FerryError({
    code: "F0608",
    exit: EXIT.refused,
    message: `run ${resumable.id} is unfinished, and a replay would end it`,
    help: `finish it first, with \`ferryc retry ${resumable.id}\``,
  });
}

type SharedDatabases = ReadonlyMap<string, Readonly<Record<string, string>>>;

/** For each sink, the source connections that are that very database, with their schemas. */
async function sharedDatabases(context: RunContext, flows: readonly PlanFlow[]): Promise<SharedDatabases> {
  const { connections } = context;
  const describe = async (name: string) => {
    const database = await connections.database(name);
    return { name, schema: database.schema, identity: await database.identity() };
  };
  const names = new Set(flows.flatMap(inputsOf).map(({ connection }) => connection));
  const sources = [];
  for (const name of names) if (connections.connector(name).openDatabase) sources.push(await describe(name));
  const shared = new Map<string, Record<string, string>>();
  for (const name of sinkNames(context, flows)) {
    const sink = await describe(name);
    const same = [sink, ...sources].filter(({ identity }) => identity === sink.identity);
    shared.set(name, Object.fromEntries(same.map((each) => [each.name, each.schema])));
  }
  return shared;
}

/** Under another connection's name, or through a view, only `depends_on:` tells that a flow reads a target. */
function readsOwnWrites(plan: Plan, flow: PlanFlow, shared: SharedDatabases): string[] {
  if (flow.after.length === 0) return [];
  const tables = new Set(plan.flows.flatMap(({ targets }) => targets.map(({ table }) => table)));
  const inputs = inputsOf(flow).filter(
    (input) =>
      isWrittenByPlan(input) ||
      (input.shape === "rows" &&
        [...shared.values()].some((same) => Object.hasOwn(same, input.connection)) &&
        (tables.has(input.relation.name) || input.key.length === 0)),
  );
  return [...new Set(inputs.map(({ connection }) => connection))];
}
