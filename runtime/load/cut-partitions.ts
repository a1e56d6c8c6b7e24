import type { PlanFlow } from "../plan/index.js";
import type { Partitioning } from "../records/index.js";
import { askSource, type FlowTask, readOptions, type WorkContext } from "../work/index.js";

// Each partition scans a `co_partition` join that has no index, so their number must not grow with the data.
const MOST_SCANS = 16;
const RECORDS_WORTH_EVENING = 100_000;

/** Cuts a flow's driver into ranges of about `rows` records, but evenly for its lanes, and no finer than its joins can bear. */
export function cutPartitions(
  context: WorkContext,
  task: FlowTask,
  { driver, joins }: PlanFlow,
  rows: number,
  lanes: number = 1,
): Promise<Partitioning> {
  const options = readOptions(context, task, driver);
  return askSource(context, driver.connection, async (source) => {
    const cut = await source.partition(driver, rows, options);
    const { ranges, estimatedRecords = 0 } = cut;
    if (ranges.length <= MOST_SCANS) {
      // A last round of partitions that leaves lanes idle is a large part of a run that has few rounds.
      const even = Math.ceil(ranges.length / lanes) * lanes;
      const isUneven = estimatedRecords < rows * (even - 0.5);
      const isWorthIt = ranges.length > 1 && lanes > 1 && isUneven && estimatedRecords >= RECORDS_WORTH_EVENING;
      const isCheap = context.connections.connector(driver.connection).cutsByKey;
      return isWorthIt && isCheap ? source.partition(driver, Math.ceil(estimatedRecords / even), options) : cut;
    }
    for (const { input, rangeFields: [field] = [] } of joins) {
      if (field === undefined || (await source.isIndexed?.(input, field))) continue;
      return source.partition(driver, rows * Math.ceil(cut.ranges.length / MOST_SCANS), options);
    }
    return cut;
  });
}

/** Nothing without a snapshot, in which alone the count must equal what the partitions read. */
export async function countDriver(
  context: WorkContext,
  task: FlowTask,
  { driver }: PlanFlow,
): Promise<number | undefined> {
  const options = readOptions(context, task, driver);
  if (options.snapshot === undefined) return undefined;
  return askSource(context, driver.connection, async (source) => source.count?.(driver, options));
}
