// A record that is absent has been deleted only if this is the source that it was read from.
import { join } from "node:path";
import { EXIT, FerryError } from "../../common/index.js";
import type { Plan, PlanFlow, PlanInput } from "../../plan/index.js";
import type { Provenance, RunRecord, SourceTrace } from "../../store/index.js";
import { digest, entityPhrase, type FlowsInspection, isWrittenByPlan } from "../../work/index.js";
import { lastLoadOf } from "./run-history.js";

type Standing = "same" | "other" | "unknown";

/** What a run that is about to begin knows of its sources, now and before. */
export interface Evidence {
  readonly plan: Plan;
  readonly inspection: FlowsInspection;
  readonly replaying: boolean;
  readonly earlier: readonly RunRecord[];
  readonly planOf: (run: string) => Promise<Plan>;
}

export function traceOf(
  run: Pick<RunRecord, "identities" | "places" | "paths"> | undefined,
  plan: Plan | undefined,
  input: PlanInput,
): SourceTrace | undefined {
  const phrase = entityPhrase(input);
  const identity = run?.identities[phrase];
  if (identity === undefined) return undefined;
  const statedPath = plan && statedPathOf(plan, input);
  return { phrase, identity, place: run?.places?.[phrase], path: run?.paths?.[phrase], statedPath };
}

function statedPathOf({ connections }: Plan, input: PlanInput): string | undefined {
  const { options: { path } = {}, base = "." } = connections.find(({ name }) => name === input.connection) ?? {};
  return typeof path === "string" && !path.includes("${") ? digest(join(base, path)) : undefined;
}

/** How a flow's driver stands to the one that its dead letters came from. */
export async function standingOf(
  flow: PlanFlow,
  recorded: Provenance | undefined,
  evidence: Evidence,
): Promise<Standing> {
  if (isWrittenByPlan(flow.driver)) return "same";
  const standing = await compareWithLoad(flow, recorded?.source, evidence);
  return standing === "same" && recorded?.onlyLettersOf ? "unknown" : standing;
}

/** Documents and CSV are mended by editing or importing them again, which changes their identity and not where they are. */
async function compareWithLoad(
  { name, driver }: PlanFlow,
  recorded: SourceTrace | undefined,
  { plan, inspection, replaying, earlier, planOf }: Evidence,
): Promise<Standing> {
  const ownLoad = lastLoadOf(earlier, name);
  const own = traceOf(ownLoad, undefined, driver);
  const [before, now] = [recorded ?? own, traceOf(inspection, plan, driver)];
  if (!before || !now) return "unknown";
  if (before.identity === now.identity && !inspection.vague.has(now.phrase)) return "same";
  if (before.phrase !== now.phrase) return "unknown";
  if (now.place === undefined && now.path === undefined) return driver.shape === "rows" ? "other" : "unknown";
  if (before.place === now.place && before.path === now.path) return "same";

  // The project may have been moved or cloned with its files. But a copy that loads files of its own has other records.
  const mayHaveMoved = (own ? own.identity === before.identity : true) && (replaying || !recorded);
  if (mayHaveMoved && now.statedPath !== undefined) {
    // ferryc 0.1.0 recorded no paths, but its state has the plan.
    const stated = recorded?.statedPath ?? (ownLoad && statedPathOf(await planOf(ownLoad.id), driver));
    if (stated === now.statedPath) return "same";
  }
  return before.place === undefined ? "unknown" : "other";
}

export function otherSource({ name, driver }: PlanFlow): FerryError {
  return new FerryError({
    code: "F0616",
    exit: EXIT.refused,
    message: `${entityPhrase(driver)} is in another database than the one that \`${name}\` was loaded from`,
    help: "point the connection back at it; or `ferryc replay --stored` reads this one, and takes no record for deleted",
  });
}
