import type { Client } from "pg";
import { EXIT, FerryError } from "../common/index.js";
import type { Plan } from "../plan/index.js";
import { hasWrongRows, unfinishedRunOf } from "../run/start/index.js";
import { isFailedScript } from "../scripts/index.js";
import { describeTargets, flowsOn, type Sink } from "../sink/index.js";
import { allChanges, isFinished, loadedTables, readFollowing, type RunRecord, supersederOf } from "../store/index.js";

const MEND =
  "`ferryc status` shows what failed; mend it, and then `ferryc replay` or `ferryc run --fresh` finishes the tables";

export function notFinished(plan: Pick<Plan, "name">, reason: string, help: string): FerryError {
  return new FerryError({
    code: "F0664",
    exit: EXIT.refused,
    message: `\`${plan.name}\` is not finished: ${reason}`,
    help,
  });
}

/** Refuses a migration whose runs say that a later command still needs them. */
export function refuseUnfinishedRuns(plan: Plan, runs: readonly RunRecord[]): void {
  const last = runs.at(-1);
  const owed = plan.flows.flatMap(({ name }) => unfinishedRunOf(runs, name) ?? []);
  // A run of the models alone has nothing that a later one could supersede.
  const open = runs.filter(
    (run) => !isFinished(run) && !supersederOf(run, runs) && (run.flows.length > 0 || run === last),
  );
  const [unfinished] = [...open, ...owed];
  if (unfinished) {
    const help = `finish it with \`ferryc retry ${unfinished.id}\`, or load it all again with \`ferryc run --fresh\``;
    throw notFinished(plan, `run ${unfinished.id} is unfinished`, help);
  }
  const wrong = plan.flows.find(({ name }) => hasWrongRows(runs, name));
  if (wrong) throw notFinished(plan, `the last checks of the flow \`${wrong.name}\` found its tables wrong`, MEND);
  const script = last?.checks?.find(isFailedScript);
  if (script)
    throw notFinished(plan, `the script ${script.name} has failed`, "mend it, and `ferryc resume` tries it again");
}

export async function refuseFollowedSink(client: Client, plan: Plan, sink: string): Promise<void> {
  if (!(await readFollowing(client, plan.name))) return;
  const help = "`ferryc cutover` finishes that, and `ferryc follow --abandon` gives it up";
  throw notFinished(plan, `it is being followed into \`${sink}\``, help);
}

/** Refuses a sink on which only ferryc's `tables` know what a target still lacks. */
export async function refuseUnrestored(client: Client, on: Sink, tables: readonly string[]): Promise<void> {
  const [plan, sink] = [on.plan, on.database.name];
  const change = (await allChanges(client, { migration: plan.name })).find(({ kind }) => kind !== "work table");
  if (change) {
    const reason = `the ${change.kind} \`${change.name}\` of \`${change.table}\` on \`${sink}\` has yet to be restored or validated`;
    throw notFinished(plan, reason, MEND);
  }
  const loaded = tables.includes("_ferry_loaded") ? await loadedTables(client, on) : [];
  const unfinished = [...loaded].flatMap(([oid, finished]) => (finished ? [] : oid));
  const targets = unfinished.length > 0 ? await describeTargets(client, on, flowsOn(on)) : [];
  const [table] = [...targets].find(([, { oid }]) => unfinished.includes(oid)) ?? [];
  if (table !== undefined)
    throw notFinished(plan, `\`${table}\` on \`${sink}\` lacks a key, an index or a valid foreign key`, MEND);
}
