import { grouped } from "../../runtime/common/index.js";
import type { FollowedFlowStatus, FollowStatus } from "../../runtime/results/index.js";

const MOST_NAMES = 5;

// The reason for a pause comes in a notice.
const STATE_WORDS = {
  loading: "loading",
  following: "following",
  waiting: "waiting for the cutover to reload",
  paused: "paused",
} as const satisfies Record<FollowedFlowStatus["state"], string>;

/** A line for each state that flows have come into, with their names. */
export function stateChanges(before: FollowStatus | undefined, { flows }: FollowStatus): string[] {
  const earlier = new Map(before?.flows.map(({ name, state }) => [name, state]));
  const changed = flows.filter(({ name, state }) => earlier.get(name) !== state);
  return Object.entries(STATE_WORDS).flatMap(([wanted, words]) => {
    const names = changed.filter(({ state }) => state === wanted).map(({ name }) => name);
    const more = names.length > MOST_NAMES ? ` and ${grouped(names.length - MOST_NAMES)} more` : "";
    return names.length > 0 ? `${names.slice(0, MOST_NAMES).join(", ")}${more}: ${words}` : [];
  });
}
