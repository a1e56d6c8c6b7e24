// A record that is absent has been deleted only if this is the source that it was read from.
import { EXIT, FerryError } from "../../common/index.js";
import type { PlanFlow, PlanInput } from "../../plan/index.js";
import type { Provenance, RunRecord, SourceTrace } from "../../store/index.js";
import { entityPhrase, type FlowsInspection, isWrittenByPlan } from "../../work/index.js";
import { lastLoadOf } from "./run-history.js";

type Standing = "same" | "other" | "unknown";

export function traceOf(
  run: Pick<RunRecord, "identities" | "places" | "instances"> | undefined,
  input: PlanInput,
): SourceTrace | undefined {
  const phrase = entityPhrase(input);
  const identity = run?.identities[phrase];
  if (identity === undefined) return undefined;
  return { phrase, identity, place: run?.places?.[phrase], instance: run?.instances?.[phrase] };
}

/**
 * How a flow's driver stands to the one that its dead letters came from. Documents and CSV are mended by editing their
 * file or importing them again, which changes their identity, so for those the place counts too.
 */
export function standingOf(
  { name, driver }: PlanFlow,
  inspection: FlowsInspection,
  recorded: Provenance | undefined,
  earlier: readonly RunRecord[],
): Standing {
  if (isWrittenByPlan(driver)) return "same";
  const before = recorded?.source ?? traceOf(lastLoadOf(earlier, name), driver);
  const now = traceOf(inspection, driver);
  if (!before || !now) return "unknown";
  const same = recorded?.hasOlderLetters ? "unknown" : "same";
  if (before.identity === now.identity && !inspection.vague.has(now.phrase)) return same;
  if (before.phrase !== now.phrase) return "unknown";
  const isMendedInPlace = driver.shape === "documents" || driver.locked?.csv || now.place !== undefined;
  if (!isMendedInPlace || (before.place !== undefined && before.place !== now.place)) return "other";
  return before.instance === now.instance && before.place === now.place ? same : "unknown";
}

export function otherSource({ name, driver }: PlanFlow): FerryError {
  return new FerryError({
    code: "F0616",
    exit: EXIT.refused,
    message: `${entityPhrase(driver)} is in another database than the one that \`${name}\` was loaded from`,
    help: "point the connection back at it; or `ferryc replay --stored` reads this one, and takes no record for deleted",
  });
}
