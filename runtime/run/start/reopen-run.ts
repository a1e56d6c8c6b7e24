import { EXIT, FerryError } from "../../common/index.js";
import { isScriptPath, type Plan } from "../../plan/index.js";
import { BEGIN_WORK, isFinished, readDoneRecords, type RunRecord, supersederOf } from "../../store/index.js";
import { databaseOf, flowOf, inspectFlows, type RunContext, sinkNames } from "../../work/index.js";

const START_AGAIN = "or start again with `ferryc run --fresh`";

/** The run with this id; or the latest whose flows are unfinished and can be continued; or else the latest. */
export function findRun(plan: Plan, runs: readonly RunRecord[], id: string | undefined): RunRecord {
  const open = runs.findLast((each) => !each.checks && !supersederOf(each, runs));
  const run = id === undefined ? (open ?? runs.at(-1)) : runs.find((each) => each.id === id);
  if (run) return run;
  const message = `the state store has no run ${id === undefined ? "" : `\`${id}\` `}of \`${plan.name}\``;
  if (runs.length > 0) throw refusal("F0805", message, "`ferryc status` lists the runs");
  throw refusal(
    "F0805",
    message,
    "start one with `ferryc run`, or check that `runtime.state` is where the run kept it",
  );
}

/** Whether two plans differ in nothing that changes a row: only in tuning, scripts, and what a rejected record leads to. */
export function mapsAlike(one: Plan, other: Plan): boolean {
  const mapping = ({ name, connections, runtime, flows, models, files }: Plan): string =>
    JSON.stringify([
      name,
      connections,
      runtime.state,
      flows.map((flow) => ({ ...flow, runtime: {} })),
      models,
      Object.entries(files).filter(([path]) => !isScriptPath(path)),
    ]);
  return mapping(one) === mapping(other);
}

/**
 * Refuses a run that today's config or a later run has left behind. `limitsChanged`: the config differs only in
 * `on_error` and `max_errors`, which is let through if the command gives them too.
 */
export function checkResumable(
  today: Plan,
  run: RunRecord,
  runs: readonly RunRecord[],
  { limitsChanged, limitsGiven }: { readonly limitsChanged: boolean; readonly limitsGiven: boolean },
): void {
  if (run.configHash !== today.config_hash && !(limitsChanged && limitsGiven)) {
    const message = `the config has changed since run ${run.id} began: its hash was ${run.configHash}, and is now ${today.config_hash}`;
    throw refusal(
      "F0801",
      message,
      limitsChanged
        ? `to go on with other limits, add \`--on-error\` or \`--max-errors\` to \`ferryc retry ${run.id}\``
        : `undo the change, or pass the plan that it began with as \`--plan\`; ${START_AGAIN}`,
    );
  }
  const later = isFinished(run) ? undefined : supersederOf(run, runs);
  if (later)
    throw refusal("F0803", `run ${run.id} was ended by the later run ${later.id}`, "continue that one instead");
}

/** What to tell someone who resumes a finished run, and may have meant another. */
export function nothingToDo(run: RunRecord, runs: readonly RunRecord[]): string[] {
  const open = runs.filter((each) => !isFinished(each) && !supersederOf(each, runs));
  return [
    `run ${run.id} had finished already`,
    ...open.map(({ id }) => `run ${id} is unfinished: \`ferryc resume ${id}\``),
  ];
}

/** Refuses a run whose sources or sinks are not those that it began with. It writes nothing. */
export async function checkSameEnds(context: RunContext, run: RunRecord): Promise<void> {
  const flows = run.flows.map(({ name }) => flowOf(context, name));
  const help = `point the connection back at it, ${START_AGAIN}`;
  const { identities } = await inspectFlows(context, flows).catch((error: unknown) => {
    if (!(error instanceof FerryError) || error.exit !== EXIT.refused) throw error;
    throw refusal("F0802", `a source is not as it was when run ${run.id} began: ${error.message}`, help);
  });
  const changed = Object.keys(run.identities).find((name) => identities[name] !== run.identities[name]);
  if (changed) throw refusal("F0802", `${changed} is not the one that run ${run.id} began with, or has changed`, help);
  if (run.status === "preparing") return;
  for (const sink of sinkNames(context, flows)) {
    const begins = flows.filter((flow) => flow.sink === sink).map(({ name }) => ({ flow: name, work: BEGIN_WORK }));
    const begun = await readDoneRecords(await databaseOf(context, sink), run.id, begins);
    if (begun.length < begins.length) {
      const message = `the sink \`${sink}\` has no record of run ${run.id}: it was emptied, or a later run took over`;
      throw refusal("F0803", message, "start again with `ferryc run --fresh`");
    }
  }
}

function refusal(code: string, message: string, help: string): FerryError {
  return new FerryError({ code, exit: EXIT.resumeRefused, message, help });
}
