/** The most transactions that are kept in progress only to hide the distance to a server. */
export const MOST_DISTANT_LANES = 16;
/** A lane takes a connection to its source and one to its sink, which may be one server. Half is left to others. */
const SPARE_PER_LANE = 4;

/** How far away a server is, and how much room it has. */
export interface Reach {
  readonly roundTripMs: number;
  /** How many more connections it would give this role. None is counted on behind a pooler, which does not say. */
  readonly spareConnections: number;
}

/** How many small jobs on these servers to keep in progress: one for each millisecond to the farthest, within bounds. */
export function distantLanes(reaches: readonly Reach[], workers: number | "auto"): number {
  const limits = [
    Math.max(...reaches.map(({ roundTripMs }) => roundTripMs)),
    ...reaches.map(({ spareConnections }) => spareConnections / SPARE_PER_LANE),
    workers === "auto" ? MOST_DISTANT_LANES : Math.min(workers, MOST_DISTANT_LANES),
  ];
  return Math.max(1, Math.floor(Math.min(...limits)));
}
