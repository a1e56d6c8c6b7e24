import { applies, type Condition, FOLLOWING, type PlanFlow, type Step } from "../../plan/index.js";

export interface RehearsedStep {
  readonly step: Step;
  readonly values?: unknown[];
  /** It would scan a table, which may be full until `--fresh` empties it. */
  readonly explained?: boolean;
}

const NO_KEYS = "[]";

/** What a follower runs of a flow, from its beginning, for a batch that has no keys. */
export function stepsOfFollowing({ programs, follow }: PlanFlow, found: readonly Condition[]): RehearsedStep[] {
  if (follow === undefined) return [];
  const { driver, joins } = follow;
  const rehearsed: RehearsedStep[] = [];
  const add = (steps: readonly (Step | undefined)[], how?: Omit<RehearsedStep, "step">): void => {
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
  add([driver?.origins, driver?.letters.clashes], { explained: true });
  return rehearsed;
}
