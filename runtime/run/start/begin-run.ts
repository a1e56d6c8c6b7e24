import { randomBytes } from "node:crypto";
import { checkStoredCopies } from "../../load/index.js";
import { type Plan, type PlanFlow, scriptsOf } from "../../plan/index.js";
import { pendingScripts, rehearseScripts } from "../../scripts/index.js";
import { type Load, type Preflight, preflightSink } from "../../sink/index.js";
import type { RunFlow, RunRecord } from "../../store/index.js";
import { keysMayClash } from "../../verify/index.js";
import {
  flowOf,
  inputsOf,
  inspectFlows,
  isWrittenByPlan,
  refuseNewTables,
  type RunContext,
  selectFlows,
  sinkNames,
  sinkOf,
} from "../../work/index.js";
import { refuseClosedSequences } from "./closed-sequences.js";
import { type Confirm, confirmFresh } from "./confirm-fresh.js";
import { refuseFollowed } from "./followed-sinks.js";
import { followingBeside, refuseUnreadyTargets } from "./followed-targets.js";
import { refuseLostNumbers } from "./lost-numbers.js";
import { refuseUnloadedReferences } from "./referenced-flows.js";
import { leftToReplay, replayableFlows } from "./replayable-flows.js";
import { readersOf } from "./run-history.js";
import { checkModels } from "./run-models.js";
import { ownProvenance, projectOf } from "./same-project.js";
import { type Evidence, otherSource, standingOf, traceOf } from "./same-source.js";
import { markSources } from "./source-proof.js";
import { checkUnfinishedRuns, checkUnknownRuns } from "./unfinished-runs.js";

/** A run to begin. */
export interface NewRun {
  /** A replay reads the flows' dead letters, and appends. */
  readonly kind: "run" | "replay";
  /** Only these flows, and no models. */
  readonly flows?: readonly string[];
  readonly existingRows?: Load["existingRows"];
  /** Lets `fresh` empty rows that this migration never loaded. */
  readonly yes?: boolean;
  /** Has a replay load the stored copies of records that the source has deleted. */
  readonly stored?: boolean;
  /** The flows are followed once they are loaded. */
  readonly follows?: boolean;
  /** The models alone. */
  readonly modelsOnly?: boolean;
  /** In place of a new id and the clock, for a run whose rows must be the same each time. */
  readonly as?: Pick<RunRecord, "id" | "startedAt">;
}

/** Checks everything that can be checked before a write, and describes the run. It writes nothing. */
export async function beginRun(
  context: RunContext,
  request: NewRun,
  { earlier, planOf }: Pick<Evidence, "earlier" | "planOf">,
  confirm?: Confirm,
): Promise<{ readonly run: RunRecord; readonly notices: readonly string[] }> {
  const { plan } = context.loaded;
  const { kind, stored } = request;
  const replaying = kind === "replay";
  const existingRows = replaying ? "append" : (request.existingRows ?? "refuse");
  const buildsModels = request.flows === undefined;
  const selected = selectFlows(plan, request);
  const intent = { kind, existingRows, buildsModels, flows: selected };
  const following = await followingBeside(context, intent);
  if (following) refuseUnreadyTargets(context, following);
  else if (!request.follows) await refuseFollowed(context, selected);
  if (!replaying) await refuseUnloadedReferences(context, selected, earlier);
  const notices = await checkUnfinishedRuns(context, intent, earlier);
  const loadedElsewhere = await checkUnknownRuns(context, intent, earlier);
  const flows = replaying ? await replayableFlows(context, selected, earlier, notices) : selected;
  const marks = replaying || request.follows ? undefined : await markSources(context, flows);
  const inspection = await inspectFlows(context, flows);
  if (kind === "run" && request.flows === undefined && !request.modelsOnly) await refuseNewTables(context);
  const { identities, places, paths, distinctKeys } = inspection;
  notices.push(...inspection.notices);
  const sources = flows.flatMap(({ driver }) => traceOf(inspection, plan, driver) ?? []);
  const doubted = new Set<PlanFlow>();
  for (const name of sinkNames(context, selected)) {
    const recorded = await ownProvenance(context, name, sources);
    for (const flow of flows.filter(({ sink }) => sink === name)) {
      const standing = await standingOf(flow, recorded.get(flow.name), {
        plan,
        inspection,
        replaying,
        earlier,
        planOf,
      });
      if (standing === "other" && replaying && !stored) throw otherSource(flow);
      if (standing !== "same") doubted.add(flow);
    }
  }
  if (!replaying) notices.push(...readersLeftBehind(plan, flows, earlier));
  const shared = await sharedDatabases(context, flows);
  const runFlow = (flow: PlanFlow): RunFlow => ({
    name: flow.name,
    conditions: [
      ...(existingRows === "append" || flow.mode === "upsert" ? (["appending"] as const) : []),
      ...(replaying || !distinctKeys.has(flow.name) ? (["keys_may_repeat"] as const) : []),
    ],
    readsOwnWrites: readsOwnWrites(plan, flow, shared),
    inPlace: writesItsSource(flow, shared),
    mayBeOtherSource: doubted.has(flow) || undefined,
    ...(replaying && leftToReplay(earlier, flow.name)),
  });
  const run: RunRecord = {
    ...(request.as ?? newIdentity(earlier)),
    configHash: plan.config_hash,
    kind,
    status: "preparing",
    existingRows,
    flows: flows.map(runFlow),
    buildsModels,
    stored,
    follows: request.follows ? { after: {} } : undefined,
    loadedElsewhere,
    identities,
    places,
    paths,
    project: projectOf(context),
    marks,
  };

  const preflights = new Map<string, Preflight>();
  for (const name of sinkNames(context, flows)) {
    const sink = await sinkOf(context, name, run);
    const load = loadOf(context, run, name);
    await refuseLostNumbers(
      sink,
      load.flows.map(({ flow }) => flow),
      run,
    );
    const pending = await pendingScripts(sink, scriptsOf(context.loaded));
    const fresh = existingRows === "fresh" ? load.flows.map(({ flow }) => flow) : [];
    const rehearsed = await rehearseScripts(sink, pending, fresh, (ready) =>
      preflightSink(ready, load, shared.get(name) ?? {}),
    );
    preflights.set(name, rehearsed.found);
    notices.push(...rehearsed.notices);
  }
  notices.push(...[...preflights.values()].flatMap(({ warnings }) => warnings));
  const closed = await Promise.allSettled(
    flows.map((flow) =>
      refuseClosedSequences(context, flow, preflights.get(flow.sink)?.findings.get(flow.name)?.sequenced ?? []),
    ),
  );
  for (const outcome of closed) if (outcome.status === "rejected") throw outcome.reason;
  const informed: RunFlow[] = [];
  for (const planned of run.flows) {
    const flow = flowOf(context, planned.name);
    const found = preflights.get(flow.sink)?.findings.get(flow.name);
    if (replaying && stored) await checkStoredCopies(context, flow);
    const distinct = distinctKeys.has(flow.name) && !found?.conditions.includes("keys_may_repeat");
    informed.push({
      ...planned,
      conditions: [...new Set([...planned.conditions, ...(found?.conditions ?? [])])],
      oneLane: found?.oneLane,
      rewritingTriggers: found?.rewritingTriggers,
      keysMayClash: replaying && flow.mode === "upsert" && keysMayClash(flow, distinct),
    });
  }
  notices.push(...(await checkModels(context, run)));
  if (!request.yes) await confirmFresh(preflights, confirm);
  return { run: { ...run, flows: informed }, notices };
}

function readersLeftBehind(plan: Plan, flows: readonly PlanFlow[], earlier: readonly RunRecord[]): string[] {
  const names = flows.map(({ name }) => name);
  return readersOf(plan, earlier, names)
    .filter(({ name }) => !names.includes(name))
    .map(({ name }) => `\`${name}\` reads what this run writes, and keeps its rows until it is run again`);
}

function newIdentity(earlier: readonly RunRecord[]): Pick<RunRecord, "id" | "startedAt"> {
  // Runs are ordered by their start, whatever the clocks of the machines that began them say.
  const started = Math.max(Date.now(), Date.parse(earlier.at(-1)?.startedAt ?? "1970") + 1);
  const startedAt = new Date(started).toISOString();
  const time = startedAt.slice(0, 19).replace(/[-:]/g, "").replace("T", "-");
  return { id: `${time}-${randomBytes(3).toString("hex")}`, startedAt };
}

/** What a run writes to one of its sinks. */
export function loadOf(context: RunContext, run: RunRecord, sink: string): Load {
  const flows = run.flows.map(({ name, conditions }) => ({ flow: flowOf(context, name), conditions }));
  return {
    flows: flows.filter(({ flow }) => flow.sink === sink),
    existingRows: run.existingRows,
    follows: run.follows !== undefined,
  };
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

function writesItsSource(flow: PlanFlow, shared: SharedDatabases): boolean {
  const schemas = shared.get(flow.sink) ?? {};
  return inputsOf(flow).some(
    (input) =>
      input.shape === "rows" &&
      Object.hasOwn(schemas, input.connection) &&
      flow.targets.some(
        ({ table, relation = { schema: schemas[flow.sink], name: table } }) =>
          relation.name === input.relation.name &&
          relation.schema === (input.relation.schema ?? schemas[input.connection]),
      ),
  );
}

/** Under another connection's name, or through a view, only `depends_on:` tells that a flow reads a target. */
function readsOwnWrites(plan: Plan, flow: PlanFlow, shared: SharedDatabases): string[] {
  if (flow.after.length === 0) return [];
  const tables = new Set(
    plan.flows.flatMap(({ targets }) => targets.map(({ table, relation }) => relation?.name ?? table)),
  );
  const inputs = inputsOf(flow).filter(
    (input) =>
      isWrittenByPlan(input) ||
      (input.shape === "rows" &&
        [...shared.values()].some((same) => Object.hasOwn(same, input.connection)) &&
        (tables.has(input.relation.name) || input.key.length === 0)),
  );
  return [...new Set(inputs.map(({ connection }) => connection))];
}
