import type { Plan, PlanInput } from "../plan/index.js";
import type { Source } from "../records/index.js";
import { overriding } from "./override-source.js";

/** As `rows`, it asks a source not to cut at all. */
export const UNCUT = 2 ** 31 - 1;
export const MOST_PARTITIONS = 16;

/** Whether a flow that reads this entity stages, for each partition, the records that join it. */
export function hasJoinsByRange({ flows }: Plan, { connection, entity }: PlanInput): boolean {
  return flows.some(
    ({ driver, joins }) =>
      driver.connection === connection &&
      driver.entity === entity &&
      joins.some(({ strategy }) => strategy === "co_partition"),
  );
}

/**
 * The source, cut only where that keeps a join small. A dry run is never resumed and has one lane, so it gains nothing
 * else from partitions, and it keeps the locks on each one's temporary tables until it ends.
 */
export function inFewPartitions(source: Source, plan: Plan): Source {
  return overriding(source, {
    async partition(input, rows, options) {
      const whole = await source.partition(input, UNCUT, options);
      const { estimatedRecords = 0 } = whole;
      if (estimatedRecords <= rows || !hasJoinsByRange(plan, input)) return whole;
      return source.partition(input, Math.max(rows, Math.ceil(estimatedRecords / MOST_PARTITIONS)), options);
    },
  });
}
