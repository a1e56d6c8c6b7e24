import type { ExposureOutline, MartOutline, MetricOutline, Outline } from "../../models/outline/index.js";
import { type About, addedOrDropped, compareFacts, compareNamed, type Finding, finding } from "./finding.js";
import { CALENDAR_NODE, rowsNode } from "./impact.js";

type ColumnOutline = MartOutline["columns"][number];

export function diffGold(before: Outline, after: Outline): readonly Finding[] {
  const exposureAbout = ({ name }: ExposureOutline): About => ({ subject: `exposure:${name}`, touches: [] });
  return [
    ...compareNamed(before.metrics, after.metrics, { ...addedOrDropped(metricAbout), kept: diffMetric }),
    ...compareNamed(before.marts, after.marts, { ...addedOrDropped(martAbout), kept: diffMart }),
    ...diffCalendar(before, after),
    ...compareNamed(before.exposures, after.exposures, {
      ...addedOrDropped(exposureAbout),
      kept: (old, now) =>
        compareFacts(exposureAbout(now), old, now, {
          kind: "ADDITIVE",
          owner: "ADDITIVE",
          url: "ADDITIVE",
          metrics: "ADDITIVE",
          marts: "ADDITIVE",
        }),
    }),
  ];
}

function metricAbout({ name }: MetricOutline): About {
  return { subject: `metric:${name}`, touches: [`metric.${name}`] };
}

/** A change to a mart's rows reaches the measures that it answers for. */
function martAbout({ name }: MartOutline): About {
  return { subject: `mart:${name}`, touches: [rowsNode(name)] };
}

function diffMetric(old: MetricOutline, now: MetricOutline): readonly Finding[] {
  const about = metricAbout(now);
  const [was, is] = [old.missing.length === 0, now.missing.length === 0];
  const reachability = is
    ? finding(about, "ADDITIVE", "is now reachable")
    : finding(about, "BREAKING", `is now unreachable, for want of ${now.missing.join(", ")}`);
  return [
    ...(was === is ? [] : [reachability]),
    ...compareFacts(about, old, now, {
      grain: "BREAKING",
      additivity: "RESTATING",
      definition: "RESTATING",
      requires: "RESTATING",
      description: "ADDITIVE",
    }),
  ];
}

function diffMart(old: MartOutline, now: MartOutline): readonly Finding[] {
  const about = martAbout(now);
  const part = (label: string, touches = about.touches): About => ({ ...about, label, touches });
  const join = ({ name }: MartOutline["joins"][number]): About => part(`join ${name}`);
  const measures = (mart: MartOutline) => mart.measures.map((name) => ({ name }));
  return [
    ...compareFacts(about, old, now, {
      base: "BREAKING",
      of: "BREAKING",
      reading: "BREAKING",
      materialization: "BREAKING",
      partition_by: "ADDITIVE",
      cost_hint: "ADDITIVE",
    }),
    ...compareNamed(old.joins, now.joins, {
      ...addedOrDropped(join),
      kept: (was, is) => compareFacts(join(is), was, is, { definition: "BREAKING", role_of: "ADDITIVE" }),
    }),
    ...diffColumns(old, now),
    ...compareNamed(measures(old), measures(now), {
      ...addedOrDropped(({ name }: { name: string }) =>
        part(`measure ${name}`, [`mart.${now.name}`, ...(now.of ? [] : [`metric.${name}`])]),
      ),
    }),
  ];
}

function diffColumns(old: MartOutline, now: MartOutline): readonly Finding[] {
  // Only a date role places the measures. Any other column is a dimension, which no metric's value depends on.
  const about = ({ name, period }: ColumnOutline): About => ({
    ...martAbout(now),
    ...(!period && { touches: [`mart.${now.name}`] }),
    label: `column ${name}`,
  });
  const only = (one: MartOutline, other: MartOutline) =>
    one.columns.filter(({ name }) => !other.columns.some((twin) => twin.name === name));
  // Under the same joins, a field that shows under another name has itself been renamed.
  const sameJoins = old.joins.every(({ name }) => now.joins.some((twin) => twin.name === name));
  const twinOf = (column: ColumnOutline, among: readonly ColumnOutline[]) =>
    sameJoins && !column.period ? among.find(({ field, period }) => field === column.field && !period) : undefined;
  const [gone, come] = [only(old, now), only(now, old)];
  return compareNamed(old.columns, now.columns, {
    added(column) {
      const was = twinOf(column, gone);
      if (was) return [finding(about(column), "RENAME", "renamed", { old: was.name, new: column.name })];
      // A rollup's columns are its key, so one more splits its rows.
      return [finding(about(column), now.of ? "BREAKING" : "ADDITIVE", "added")];
    },
    dropped: (column) => (twinOf(column, come) ? [] : [finding(about(column), "BREAKING", "dropped")]),
    kept: (was, is) => compareFacts(about(is), was, is, { field: "BREAKING", period: "BREAKING", prefix: "BREAKING" }),
  });
}

function diffCalendar({ calendar: old }: Outline, { calendar: now }: Outline): readonly Finding[] {
  const about: About = { subject: `calendar:${(now ?? old)?.name}`, touches: [CALENDAR_NODE] };
  if (!old || !now)
    return old === now ? [] : [now ? finding(about, "ADDITIVE", "added") : finding(about, "BREAKING", "dropped")];
  return compareFacts(about, old, now, {
    name: "BREAKING",
    start_year: now.start_year > old.start_year ? "BREAKING" : "ADDITIVE",
    end_year: now.end_year < old.end_year ? "BREAKING" : "ADDITIVE",
  });
}
