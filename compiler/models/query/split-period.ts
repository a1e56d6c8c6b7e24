import { type Period, PERIODS } from "../core/index.js";
import { type Clause, type Condition, wantsNull } from "../read/index.js";
import { MOST_DAYS } from "./periods.js";

const DAY_MS = 86_400_000;

/** The first day of one of the answer's periods, if the filters on the axis keep some of its days and not all. */
export function splitPeriod(filters: readonly Clause[], grain: Period): string | undefined {
  if (grain === "day") return undefined;
  const tests = filters.map((clause) =>
    clause.map((condition) => ({
      condition,
      bucket: PERIODS.find((period) => period === condition.dimension) ?? "day",
      days: condition.values.flatMap((value) => (value.kind === "string" ? [Date.parse(value.text)] : [])),
    })),
  );
  const isKept = (day: number): boolean =>
    tests.every((clause) => clause.some(({ condition, bucket, days }) => holds(condition, startOf(bucket, day), days)));
  // A filter can change its verdict only where a bucket that it names starts or ends.
  const edges = tests
    .flat()
    .flatMap(({ bucket, days }) => days.flatMap((day) => [startOf(bucket, day), startOfNext(bucket, day)]));
  const cut = edges.find(
    (day) => !Number.isNaN(day) && day !== startOf(grain, day) && isKept(day) !== isKept(day - DAY_MS),
  );
  return cut === undefined ? undefined : new Date(startOf(grain, cut)).toISOString().slice(0, 10);
}

function holds(condition: Condition, day: number, values: readonly number[]): boolean {
  const [bound = day] = values;
  switch (condition.op) {
    case "eq":
    case "in":
      return values.includes(day);
    case "ne":
    case "not_in":
      return !values.includes(day);
    case "gt":
      return day > bound;
    case "gte":
      return day >= bound;
    case "lt":
      return day < bound;
    case "lte":
      return day <= bound;
    case "is_null":
      return !wantsNull(condition);
    case "like":
    case "ilike":
      return true;
  }
}

function startOf(period: Period, day: number): number {
  const date = new Date(day);
  if (period === "day") return day;
  if (period === "week") return day - ((date.getUTCDay() + 6) % 7) * DAY_MS;
  const months = { month: 1, quarter: 3, year: 12 }[period];
  return date.setUTCMonth(date.getUTCMonth() - (date.getUTCMonth() % months), 1);
}

function startOfNext(period: Period, day: number): number {
  return startOf(period, startOf(period, day) + MOST_DAYS[period] * DAY_MS);
}
