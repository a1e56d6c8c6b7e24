// What a follower must do before it can apply changes, and whether it may. Nothing here connects.
import { changedFlows, flowHash, followRefusal, reloadedInputs, withReaders } from "../changes/index.js";
import { EXIT, FerryError } from "../common/index.js";
import type { LoadedPlan, Plan, PlanFlow } from "../plan/index.js";
import type { Following, RunRecord } from "../store/index.js";
import { isWrittenByPlan, selectFlows } from "../work/index.js";

export interface FollowRequest {
  /** Empties the targets and loads them again. */
  readonly fresh?: boolean;
  /** With `fresh`: only these flows and those that read them, while the others go on. */
  readonly flows?: readonly string[];
  /** Takes a new position in each log, and reads every record again. */
  readonly resync?: boolean;
  /** Lets `fresh` empty rows that this migration never loaded. */
  readonly yes?: boolean;
}

/** The load that comes first, if there is one. */
export type FirstLoad =
  | { readonly kind: "none" }
  | { readonly kind: "resume"; readonly run: RunRecord }
  | {
      readonly kind: "begin";
      readonly flows: readonly PlanFlow[];
      readonly fresh: boolean;
      /** Nothing is kept of what was followed before. */
      readonly startsOver: boolean;
    };

export function planFirstLoad(
  loaded: LoadedPlan,
  request: FollowRequest,
  following: Following | undefined,
  runs: readonly RunRecord[],
): FirstLoad {
  const { plan } = loaded;
  const again = withReaders(plan, request.fresh ? selectFlows(plan, request).map(({ name }) => name) : []);
  const chosen = plan.flows.filter(({ name }) => again.has(name));
  if (following?.cutover) throw switchedAlready(plan);
  if (request.fresh && !request.flows) return { kind: "begin", flows: plan.flows, fresh: true, startsOver: true };
  if (!following) {
    if (request.flows || request.resync)
      throw followRefusal(`\`${plan.name}\` is not being followed`, "`ferryc follow` begins");
    return { kind: "begin", flows: plan.flows, fresh: false, startsOver: true };
  }

  refuseChangedFlows(loaded, following, chosen);
  const unloaded = following.flows.filter((flow) => !flow.loaded);
  const run = runs.find(({ id }) => id === unloaded[0]?.run.id);
  if (chosen.length === 0 && run) return { kind: "resume", run };
  // A new run ends the unfinished one, so it takes over that one's flows.
  const flows = plan.flows.filter((flow) => chosen.includes(flow) || unloaded.some(({ name }) => name === flow.name));
  return flows.length === 0 ? { kind: "none" } : { kind: "begin", flows, fresh: true, startsOver: false };
}

/** Refuses a plan whose flows are not those that were loaded, but for any that are to be loaded `again`. */
export function refuseChangedFlows(loaded: LoadedPlan, following: Following, again: readonly PlanFlow[] = []): void {
  const { flows } = loaded.plan;
  if (following.abandoning) {
    throw followRefusal(
      "following was abandoned part-way",
      "`ferryc follow --abandon` finishes that, and `ferryc follow --fresh` starts over",
    );
  }
  const gone = following.flows.find(({ name }) => !flows.some((flow) => flow.name === name));
  if (gone) {
    throw new FerryError({
      code: "F0806",
      exit: EXIT.resumeRefused,
      message: `the flow \`${gone.name}\` is being followed, and the config no longer has it`,
      help: "put it back, or start over with `ferryc follow --fresh`",
    });
  }
  const hashes = new Map(following.flows.map(({ name, hash }) => [name, hash]));
  const changed = flows.filter((flow) => !again.includes(flow) && hashes.get(flow.name) !== flowHash(loaded, flow));
  if (changed.length > 0) throw changedFlows([...again, ...changed].map(({ name }) => name));
}

/** Refuses entities that have no key to be followed by, unless the config has them reloaded. */
export function refuseKeyless({ flows, follow }: Plan): void {
  const entities = flows.flatMap(reloadedInputs);
  const unlisted = entities.filter(
    ({ planned }) => !follow?.reload.includes(`${planned.connection}.${planned.entity}`),
  );
  if (unlisted.length === 0) return;
  const names = [...new Set(unlisted.map(({ planned }) => `${planned.connection}.${planned.entity}`))];
  const one = names.length === 1;
  const addKey = unlisted.every(({ planned }) => isWrittenByPlan(planned))
    ? "a `key:`"
    : "a primary key and run `ferryc discover`";
  throw followRefusal(
    `${names.map((name) => `\`${name}\``).join(", ")} ${one ? "has" : "have"} no key, so a change cannot be traced to its record`,
    `give ${one ? "it" : "each"} ${addKey}; or have ${one ? "it" : "them"} loaded again at cutover, with \`runtime: {follow: {reload: [${[...(follow?.reload ?? []), ...names].join(", ")}]}}\``,
  );
}

export function switchedAlready({ name }: Plan): FerryError {
  return followRefusal(`\`${name}\` has been cut over, and only has to be tidied up`, "`ferryc cutover` finishes that");
}
