import type { PlanFlow } from "../plan/index.js";
import type { Range, Selection } from "../records/index.js";
import { type Counts, NO_COUNTS } from "../results/index.js";
import { askSource, type FlowTask, readOptions, type WorkContext } from "../work/index.js";

interface FilteredRange {
  /** What to read. */
  readonly selection: Selection;
  /** The counts of the records that stayed in the source, once it has sent so many. */
  countLeft(sent: number): Counts;
}

/** Has the source apply a flow's pushed filters to a range, if it will. */
export async function filterAtSource(
  context: WorkContext,
  task: FlowTask,
  { driver, pushedFilters = [] }: PlanFlow,
  range: Range,
): Promise<FilteredRange> {
  const options = readOptions(context, task, driver);
  const counted =
    pushedFilters.length > 0 &&
    (await askSource(context, driver.connection, async (source) =>
      source.countFiltered?.(driver, range, pushedFilters, options),
    ));
  if (!counted) return { selection: { kind: "range", range }, countLeft: () => NO_COUNTS };
  const { dropped, total = 0 } = counted;
  return {
    selection: { kind: "range", range, without: pushedFilters.filter((_, nth) => dropped[nth] !== 0) },
    countLeft(sent) {
      // It is negative only if the source has grown since it counted.
      const rest = total - sent - sum(dropped);
      const filters = pushedFilters
        .map(({ predicate }, nth) => ({ target: null, predicate, count: dropped[nth] ?? rest }))
        .filter(({ count }) => count > 0);
      const filtered = sum(filters.map(({ count }) => count));
      return { ...NO_COUNTS, read: filtered, filtered, filters };
    },
  };
}

function sum(counts: readonly number[]): number {
  return counts.reduce((total, count) => total + count, 0);
}
