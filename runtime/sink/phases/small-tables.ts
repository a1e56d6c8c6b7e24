import type { PreparedFlow } from "../../store/index.js";
import type { LoadedFlow } from "../session/index.js";

/** Postgres indexes this many rows in about the time of a round trip to a distant server. */
const MOST_ROWS = 10_000;

/** The names of the targets that a run found empty, and has written few rows to. */
export function smallTables(
  flows: readonly Pick<LoadedFlow, "written">[],
  prepared: ReadonlyMap<string, PreparedFlow["targets"] | null>,
): ReadonlySet<string> {
  const rows = new Map<string, number>();
  for (const { table, rowsBefore } of [...prepared.values()].flatMap((targets) => targets ?? [])) {
    rows.set(table, (rows.get(table) ?? 0) + (rowsBefore > 0 ? Number.POSITIVE_INFINITY : 0));
  }
  for (const { target, inserted } of flows.flatMap(({ written }) => written)) {
    rows.set(target, (rows.get(target) ?? Number.POSITIVE_INFINITY) + inserted);
  }
  return new Set([...rows].flatMap(([table, count]) => (count <= MOST_ROWS ? table : [])));
}
