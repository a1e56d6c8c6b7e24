import { EXIT, FerryError } from "../common/index.js";
import { type LoadedPlan, type PlanFlow, sha256, type Step } from "../plan/index.js";

const hashes = new WeakMap<PlanFlow, string>();

/**
 * A hash of all that decides a flow's rows and work tables. It leaves out the flow's budget and tuning, which other flows
 * read it, what the lock says of columns that it does not read, and the constraints that only a cutover builds.
 */
export function flowHash({ sqlOf }: LoadedPlan, flow: PlanFlow): string {
  const known = hashes.get(flow);
  if (known !== undefined) return known;
  const { driver } = flow.follow ?? {};
  const follow = {
    ...flow.follow,
    read: undefined,
    referenced: undefined,
    driver: driver && { ...driver, lookups: driver.lookups.map((lookup) => ({ ...lookup, keys: undefined })) },
  };
  const targets = flow.targets.map((target) => ({
    ...target,
    indexes: target.indexes.filter(({ duplicates }) => duplicates === undefined),
    foreignKeys: undefined,
  }));
  const meaning = JSON.stringify(
    { ...flow, runtime: undefined, after: undefined, pushedFilters: undefined, follow, targets },
    (key, value: unknown) => {
      if (key === "locked") return undefined;
      return isStep(value) ? [sqlOf(value), value.when, value.numbers] : value;
    },
  );
  const hash = sha256(meaning);
  hashes.set(flow, hash);
  return hash;
}

function isStep(value: unknown): value is Step {
  return typeof value === "object" && value !== null && "file" in value && "name" in value;
}

export function changedFlows(names: readonly string[]): FerryError {
  const listed = names.map((name) => `\`${name}\``).join(", ");
  return new FerryError({
    code: "F0806",
    exit: EXIT.resumeRefused,
    message: `${names.length === 1 ? `the flow ${listed} is` : `the flows ${listed} are`} new, or changed since being loaded`,
    help: `undo the change; or \`ferryc follow --fresh --flow ${names.join(" --flow ")}\` loads what changed again, while the other flows go on`,
  });
}
