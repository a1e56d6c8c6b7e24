import type { Client } from "pg";
import { applies, type Condition, FOLLOWING, type PlanFlow, type Step } from "../../plan/index.js";
import { planHazards, planTriggersToFollow, runAction } from "../alter/index.js";
import type { Table } from "../inspect/index.js";
import type { Load, Sink } from "../session/index.js";

export interface RehearsedStep {
  readonly step: Step;
  readonly values?: unknown[];
}

const NO_KEYS = "[]";

/** Has the `kept` targets as a follower will find them, empty and tied to nothing, until the rehearsal rolls back. */
export async function prepareToFollow(
  client: Client,
  sink: Sink,
  load: Load,
  kept: ReadonlyMap<string, Table>,
): Promise<void> {
  if (kept.size === 0) return;
  const flows = load.flows.map(({ flow }) => flow);
  for (const action of await planTriggersToFollow(client, sink, flows)) await runAction(client, action);
  if (load.existingRows !== "fresh") return;
  for (const { table, key } of (await planHazards(client, sink, load)).foreignKeys) {
    await runAction(client, { kind: "drop foreign key", table, key });
  }
  await runAction(client, { kind: "truncate", tables: [...kept.values()] });
}

/** What a follower runs of a flow, from its beginning, for a batch that has no keys. */
export function stepsOfFollowing({ programs, follow }: PlanFlow, found: readonly Condition[]): RehearsedStep[] {
  if (follow === undefined) return [];
  const { driver, joins } = follow;
  const rehearsed: RehearsedStep[] = [];
  const add = (steps: readonly (Step | undefined)[], how?: Pick<RehearsedStep, "values">): void => {
    for (const step of steps) if (step && applies(step, [...found, ...FOLLOWING])) rehearsed.push({ step, ...how });
  };
  for (const step of programs.begin) if (applies(step, found)) rehearsed.push({ step });
  add([...follow.index, ...programs.functions, ...programs.stage, ...follow.stage]);
  for (const { changes, replace, drivers } of joins) {
    add([changes?.list], { values: [NO_KEYS] });
    add([...(changes?.refresh ?? []), ...replace, drivers]);
  }
  add([driver?.list], { values: [NO_KEYS] });
  add([...follow.read.map(({ keys }) => keys), ...follow.remove, driver?.letters.remove]);
  add([...programs.clear, ...follow.load]);
  add([driver?.letters.add], { values: [NO_KEYS, [], []] });
  for (const { touch, touched, keys, regather } of driver?.lookups ?? []) {
    add([touch, touched, keys]);
    add(regather, { values: [[]] });
  }
  for (const { referrers } of follow.references ?? []) add([referrers], { values: [NO_KEYS] });
  add([
    ...(follow.referenced ?? []).map(({ keys }) => keys),
    ...(follow.settle?.drop ?? []),
    ...(follow.settle?.setNull ?? []),
  ]);
  add([driver?.origins, driver?.letters.clashes]);
  return rehearsed;
}
