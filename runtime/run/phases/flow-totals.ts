import { mergeGroups } from "../../apply/index.js";
import type { Problem } from "../../common/index.js";
import {
  addCounts,
  type Check,
  type Counts,
  type FlowReport,
  NO_COUNTS,
  type RejectionGroup,
} from "../../results/index.js";
import type { WorkRecord } from "../../store/index.js";

export interface FlowTotals {
  readonly finished: boolean;
  readonly partitions: FlowReport["partitions"];
  readonly estimatedRecords?: number;
  /** How many records the source said that it has, if it was asked. */
  readonly records?: number;
  readonly counts: Counts;
  readonly rejections: readonly RejectionGroup[];
  readonly checks: readonly Check[];
  /** Why each failed partition failed. */
  readonly failures: readonly Problem[];
}

/** Adds up a run's work records, by flow. */
export function flowTotals(works: readonly WorkRecord[]): (flow: string) => FlowTotals {
  const byFlow = new Map<string, WorkRecord[]>(works.map(({ flow }) => [flow, []]));
  for (const work of works) byFlow.get(work.flow)?.push(work);
  const settled = works.flatMap(({ result }) => result?.settled ?? []);
  return (flow) => {
    // In a fixed order, so that a report does not depend on which partition ended first.
    const own = (byFlow.get(flow) ?? []).toSorted(
      (a, b) => a.work.length - b.work.length || (a.work < b.work ? -1 : 1),
    );
    const results = own.flatMap(({ result }) => result ?? []);
    const start = own.find(({ work }) => work === "start")?.result;
    const failures = own.flatMap(({ failure }) => failure ?? []);
    const checks = results.flatMap((result) => result.checks ?? []);
    const done = own.filter(({ work, result }) => result && work.startsWith("partition ")).length;
    return {
      finished: own.some(({ work, result }) => result && work === "finish"),
      partitions: { total: start?.ranges?.length ?? 0, done, failed: failures.length },
      estimatedRecords: start?.estimatedRecords,
      records: start?.records,
      counts: [...results, ...settled.filter((each) => each.flow === flow)]
        .flatMap(({ counts }) => counts ?? [])
        .reduce(addCounts, NO_COUNTS),
      rejections: mergeGroups(results.flatMap(({ rejections }) => rejections ?? [])),
      // Each partition that a trigger got in the way of gives the same check.
      checks: [...new Map(checks.map((check) => [JSON.stringify(check), check])).values()],
      failures,
    };
  };
}
