import type { PlanFlow } from "../plan/index.js";
import type { Range, Selection } from "../records/index.js";
import { addCounts, type Counts, NO_COUNTS } from "../results/index.js";
import { askSource, type FlowTask, readOptions, type WorkContext } from "../work/index.js";

/** What to read of a range, and the counts of the records that the flow's pushed filters leave in the source. */
export async function filterAtSource(
  context: WorkContext,
  task: FlowTask,
  { driver, pushedFilters }: PlanFlow,
  range: Range,
): Promise<{ readonly selection: Selection; readonly counts: Counts }> {
  const options = readOptions(context, task, driver);
  const dropped =
    pushedFilters &&
    (await askSource(context, driver.connection, async (source) =>
      source.countFiltered?.(driver, range, pushedFilters, options),
    ));
  const filters = (pushedFilters ?? [])
    .map(({ predicate }, nth) => ({ target: null, predicate, count: dropped?.[nth] ?? 0 }))
    .filter(({ count }) => count > 0);
  const filtered = filters.reduce((sum, { count }) => sum + count, 0);
  return {
    selection: { kind: "range", range, without: pushedFilters?.filter((_, nth) => dropped?.[nth]) },
    counts: addCounts(NO_COUNTS, { ...NO_COUNTS, read: filtered, filtered, filters }),
  };
}
