import { copyOfCopy, letterContent, letterCopier, readsWithheld } from "../letters/index.js";
import type { Plan, PlanFlow } from "../plan/index.js";
import type { Chunk } from "../records/index.js";
import type { DeadLetter } from "../store/index.js";
import type { Rejection } from "./rejections.js";

export type NewLetter = DeadLetter & Pick<Rejection, "reason">;

/**
 * The dead letters for a chunk's rejections, with no more of each record than `dead_letters:` and `except:` allow.
 * `copyAt` gives the letter whose copy a record was read from, if it was.
 */
export async function lettersOf(
  { plan, flow }: { readonly plan: Plan; readonly flow: PlanFlow },
  chunk: Chunk,
  rejections: readonly Rejection[],
  copyAt: (position: number) => DeadLetter | undefined,
): Promise<NewLetter[]> {
  if (rejections.length === 0) return [];
  const copyOf = letterCopier(flow, letterContent(plan, flow));
  const records = await chunk.describe(rejections.map(({ position }) => position));
  return rejections.map((rejection, at) => {
    const record = records[at];
    if (!record) throw new Error("the source described fewer records than were rejected");
    const { reason, error } = shownRejection(plan, flow, rejection);
    const earlier = copyAt(rejection.position);
    const copy = earlier ? copyOfCopy(copyOf(record), earlier) : copyOf(record);
    const hasNamesake = copy.sourceId === null && (rejection.isKeyTaken || earlier?.hasNamesake === true);
    return { ...copy, target: rejection.target, reason, error, hasNamesake };
  });
}

/** A rejection's words, without its values if they are not to be kept. */
export function shownRejection(plan: Plan, flow: PlanFlow, rejection: Rejection): Rejection["withoutValues"] {
  const hidden = letterContent(plan, flow) === "key" || readsWithheld(flow, rejection.reads);
  return hidden ? rejection.withoutValues : rejection;
}
