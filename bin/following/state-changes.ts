import { grouped } from "../../runtime/common/index.js";
import type { FollowedFlowStatus, FollowStatus } from "../../runtime/results/index.js";

const MOST_NAMES = 5;

const STATE_WORDS = {
  loading: "loading",
  following: "following",
  waiting: "waiting for the cutover, which reloads what it reads",
} as const;

/**
 * A line for each change of a flow's state, as yet unfit for printing. Flows that change alike share one, but each that
 * pauses has its own, with the reason.
 */
export function stateChanges(before: FollowStatus | undefined, { flows }: FollowStatus): string[] {
  const stateOf = ({ state, problem }: FollowedFlowStatus): string => `${state} ${problem?.message}`;
  const earlier = new Map(before?.flows.map((flow) => [flow.name, stateOf(flow)]));
  const changed = flows.filter((flow) => earlier.get(flow.name) !== stateOf(flow));
  const alike = Object.entries(STATE_WORDS).flatMap(([wanted, words]) => {
    const names = changed.filter(({ state }) => state === wanted).map(({ name }) => name);
    const more = names.length > MOST_NAMES ? ` and ${grouped(names.length - MOST_NAMES)} more` : "";
    return names.length > 0 ? `${names.slice(0, MOST_NAMES).join(", ")}${more}: ${words}` : [];
  });
  const paused = changed
    .filter(({ state }) => state === "paused")
    .flatMap(({ name, problem }) => [
      `${name}: paused${problem ? ` [${problem.code}]: ${problem.message}` : ""}`,
      ...(problem?.help ? [`  help: ${problem.help}`] : []),
    ]);
  return [...alike, ...paused];
}
