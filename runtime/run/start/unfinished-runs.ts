import { EXIT, FerryError } from "../../common/index.js";
import type { PlanFlow } from "../../plan/index.js";
import { begunFlows, readDoneRecords, type RunRecord, supersederOf } from "../../store/index.js";
import { databaseOf, type RunContext, sinkNames } from "../../work/index.js";
import { hasWrongRows, lastLoadOf, readersOf, unfinishedRunOf } from "./run-history.js";

/** As much of a new run as tells what it would do to the unfinished ones. */
export interface Intent extends Pick<RunRecord, "kind" | "existingRows" | "buildsModels"> {
  readonly flows: readonly PlanFlow[];
}

/**
 * Refuses a new run that would abandon an unfinished one, or build on tables that are half-loaded or wrong. A new run may end an
 * unfinished one only by doing all of its work. Gives what its user should know of them.
 */
export async function checkUnfinishedRuns(
  context: RunContext,
  intent: Intent,
  earlier: readonly RunRecord[],
): Promise<string[]> {
  const { plan } = context.loaded;
  const owed = new Map<RunRecord, PlanFlow[]>();
  for (const flow of plan.flows) {
    const run = unfinishedRunOf(earlier, flow.name);
    if (run) owed.set(run, [...(owed.get(run) ?? []), flow]);
  }
  const needed = neededFlows(context, intent, earlier);
  const wrong = plan.flows.find((flow) => buildsOn(intent, needed, flow) && hasWrongRows(earlier, flow.name));
  if (wrong && intent.kind === "run") {
    throw new FerryError({
      code: "F0615",
      exit: EXIT.refused,
      message: `this command needs the tables of the flow \`${wrong.name}\`, whose last checks found them wrong`,
      help: `load it again with \`ferryc run --fresh --flow ${wrong.name}\`; or mend its tables, and \`ferryc replay --flow ${wrong.name}\` checks them again`,
    });
  }
  const notices: string[] = [];
  for (const [run, flows] of owed) {
    const resumable = supersederOf(run, earlier) === undefined;
    const refusal = (harm: string): FerryError =>
      new FerryError({
        code: "F0608",
        exit: EXIT.refused,
        message: `run ${run.id} is unfinished, and ${harm}`,
        help: wayOut(context, run, flows, resumable),
      });
    const left = flows.filter((flow) => !intent.flows.includes(flow));
    if (left.length === flows.length) {
      const used = flows.find(({ name }) => needed.has(name));
      if (used) throw refusal(`this command needs the tables of its flow \`${used.name}\``);
      notices.push(`run ${run.id} stays unfinished: ${wayOut(context, run, flows, resumable)}`);
      continue;
    }
    if (intent.kind === "replay" && run.kind === "run") throw refusal("a replay would end it");
    if (left.length > 0) throw refusal(`this command would end it with ${listed(left)} undone`);
    for (const flow of flows.filter((each) => losesByRestart(intent, each))) {
      if (resumable && !(await hasWritten(context, run, flow))) continue;
      throw refusal(`adding to what it wrote would double or lose rows of \`${flow.name}\``);
    }
    if (resumable) notices.push(`the unfinished run ${run.id} ends here, and this one does its work`);
  }
  return notices;
}

/**
 * File state may be on another machine, so the sinks are asked about the flows that it has no run of. Refuses to build on
 * one that is half-loaded, and gives a replay those that are loaded.
 */
export async function checkUnknownRuns(
  context: RunContext,
  intent: Intent,
  earlier: readonly RunRecord[],
): Promise<string[] | undefined> {
  const { plan } = context.loaded;
  const needed = neededFlows(context, intent, earlier);
  const replaying = intent.kind === "replay";
  if (replaying) for (const { name } of readersOf(plan, earlier, needed, () => true)) needed.add(name);
  const unknown = plan.flows.filter(
    (flow) => (replaying ? needed.has(flow.name) : buildsOn(intent, needed, flow)) && !lastLoadOf(earlier, flow.name),
  );
  const loaded: string[] = [];
  for (const sink of sinkNames(context, unknown)) {
    const begun = await begunFlows(await databaseOf(context, sink), plan.name);
    for (const { flow, run, finished } of begun.filter((each) => unknown.some(({ name }) => name === each.flow))) {
      loaded.push(flow);
      if (finished || earlier.some(({ id }) => id === run)) continue;
      throw new FerryError({
        code: "F0608",
        exit: EXIT.refused,
        message: `run ${run} left the flow \`${flow}\` unfinished, and this state store does not have that run`,
        help: `finish it where its state is, or load it again with \`ferryc run --fresh --flow ${flow}\``,
      });
    }
  }
  return replaying && loaded.length > 0 ? loaded : undefined;
}

/** Whether the new run takes the flow's tables as they are: it reads them, or adds to them. */
function buildsOn(intent: Intent, needed: ReadonlySet<string>, flow: PlanFlow): boolean {
  if (!intent.flows.includes(flow)) return needed.has(flow.name);
  return intent.existingRows === "append" && flow.mode === "insert";
}

/** The flows whose tables the new run reads or would bring up to date. */
function neededFlows({ loaded: { plan } }: RunContext, intent: Intent, earlier: readonly RunRecord[]): Set<string> {
  const needed = new Set(intent.flows.map(({ name }) => name));
  if (intent.kind === "replay") for (const { name } of readersOf(plan, earlier, needed)) needed.add(name);
  // An unfinished run counts on a shared table gaining no rows but its own.
  for (const { sharedBy = [] } of intent.flows.flatMap(({ targets }) => targets))
    for (const name of sharedBy) needed.add(name);
  if (intent.buildsModels) for (const { flow } of plan.models?.sources ?? []) if (flow) needed.add(flow);
  for (const { name, after } of plan.flows.toReversed()) {
    if (needed.has(name)) for (const { flow } of after) needed.add(flow);
  }
  return needed;
}

/**
 * A lookup table's rows wait in a work table, which a new run empties: a record that is not loaded again loses them.
 * And without a key, nothing stops an append from loading a record twice.
 */
function losesByRestart({ kind, existingRows }: Intent, { mode, targets }: PlanFlow): boolean {
  if (kind === "replay") return targets.some(({ distinct }) => distinct);
  if (existingRows !== "append" || mode === "upsert") return false;
  return targets.some(({ distinct, key }) => distinct || key.length === 0);
}

async function hasWritten(context: RunContext, run: RunRecord, { name, sink }: PlanFlow): Promise<boolean> {
  const works = await readDoneRecords(await databaseOf(context, sink), run.id);
  return works.some(({ flow, result }) => flow === name && (result?.counts?.written ?? 0) > 0);
}

function wayOut(
  { loaded: { plan } }: RunContext,
  run: RunRecord,
  flows: readonly PlanFlow[],
  resumable: boolean,
): string {
  const only = flows.length === plan.flows.length ? [] : flows.map(({ name }) => ` --flow ${name}`);
  const again = `load it all again with \`ferryc run --fresh${only.join("")}\``;
  if (!resumable) return again;
  const finish = `finish it with \`ferryc retry ${run.id}\`, to which \`--on-error dead_letter\` or \`--max-errors N\` may be added`;
  return run.configHash === plan.config_hash ? finish : `undo the change to the config and ${finish}; or ${again}`;
}

function listed(flows: readonly PlanFlow[]): string {
  const names = flows.slice(0, 5).map(({ name }) => `\`${name}\``);
  return flows.length > names.length ? `${names.join(", ")} and ${flows.length - names.length} more` : names.join(", ");
}
