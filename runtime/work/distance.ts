// Far from the servers a transaction spends much of its time waiting for answers, so more of them are kept in progress.

import { availableParallelism } from "node:os";
import type { PlanFlow, Tuning } from "../plan/index.js";
import { distantLanes, type Reach } from "../postgres/index.js";
import { askSource } from "./ask-source.js";
import { type RunContext, sinkNames } from "./run-context.js";

/** Nearer than this, a partition's round trips are a small part of its time. */
const DISTANT_MS = 10;

/** The reach of these flows' sinks and drivers, where it is known. Nobody is asked if the run may not widen. */
export async function reachesOf(
  context: RunContext,
  flows: readonly PlanFlow[],
  { sourceMaxConnections, sourceRowsPerSec }: Tuning,
): Promise<readonly (Reach | undefined)[]> {
  if (sourceMaxConnections !== undefined || sourceRowsPerSec !== undefined) return [];
  const sinks = await Promise.all(sinkNames(context, flows).map((name) => context.connections.database(name)));
  if (sinks.some(({ embedded }) => embedded)) return [];
  const sources = new Set(flows.map(({ driver }) => driver.connection));
  const asked = [
    ...sinks.map(async (sink) => sink.reach?.()),
    ...[...sources].map((name) => askSource(context, name, async (source) => source.reach?.())),
  ];
  // A server that cannot be asked now is met again by the work itself, which knows how to wait for it.
  return Promise.all(asked.map((reach) => reach.catch(() => undefined)));
}

/** What `workers` comes to for these flows. */
export async function distantWorkers(context: RunContext, flows: readonly PlanFlow[], tuning: Tuning): Promise<number> {
  if (tuning.workers !== "auto") return tuning.workers;
  const reaches = (await reachesOf(context, flows, tuning)).filter((reach) => reach !== undefined);
  return workersFor(reaches, availableParallelism());
}

/** One for each core; far away up to two, so that one loads while the other waits. */
export function workersFor(reaches: readonly Reach[], cores: number): number {
  const isDistant = reaches.some(({ roundTripMs }) => roundTripMs >= DISTANT_MS);
  return isDistant ? Math.max(cores, distantLanes(reaches, 2 * cores)) : cores;
}
