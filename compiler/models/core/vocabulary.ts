// The words and small grammars that several kinds of document share.

import { INGESTION_COLUMNS } from "../../config/index.js";
import type { Period } from "../../core/dialects/index.js";

export { type Period, PERIODS } from "../../core/dialects/index.js";

/** A period is a whole number of either days or months. */
export const DAYS_IN: Partial<Record<Period, number>> = { day: 1, week: 7 };
export const MONTHS_IN: Partial<Record<Period, number>> = { month: 1, quarter: 3, year: 12 };

export type Cardinality = "many_to_one" | "one_to_one" | "one_to_many";
export type Materialization = "full" | "incremental_by_key" | "incremental_by_partition";
export type Disposition = "flag" | "quarantine" | "fail";

/** `col`, or `days(col)`. */
export interface Partition {
  readonly column: string;
  readonly bucket?: "hour" | "day" | "month" | "year";
}

export interface Duration {
  readonly count: number;
  readonly unit: "h" | "d" | "w";
}

const HOURS = { h: 1, d: 24, w: 168 };

export function hoursOf(duration: Duration): number {
  return duration.count * HOURS[duration.unit];
}

/** No field, metric or role may have one of these names. */
export const RESERVED_MEMBERS: readonly string[] = [
  "metric_time",
  "_quality_flags",
  "_quality_ok",
  "_quality_repairs",
  "_source",
  "has_quality_flags",
  ...INGESTION_COLUMNS,
];

/** The first word of every lineage node that is not an entity's field. No entity may have such a name. */
export const RESERVED_ENTITIES: readonly string[] = ["canonical", "exposure", "mart", "metric", "source", "step"];
