import { DATE, INT64, UTF8 } from "../../../core/types/index.js";
import { generatedName, join, type Sql, sql, trusted } from "../../../sql/index.js";
import { caseOf, listOf, PERIODS, select, subquery, unionAll } from "../../core/index.js";
import { placeOf } from "../../read/index.js";
import type { Entity, Silver } from "../../resolve/silver/index.js";
import type { QueryContext, Relation } from "../index.js";
import {
  evaluatedRows,
  FLAGS,
  mappedEntities,
  type MappedEntity,
  mappingLabel,
  reconcileName,
  violatesAny,
} from "../silver/index.js";

const LABELS = ["entity", "mapping", "rule", "disposition"] as const;
const COUNTS = ["rows_evaluated", "rows_failed", "rows_quarantined", "rows_deduped"] as const;
const WHOLE_ENTITY = "(entity)";

/** `gold.mart_data_quality`, if any mapped entity has rules or there is a reconcile check. */
export function qualityMart(silver: Silver): Relation | undefined {
  const entities = mappedEntities(silver).filter(({ rules }) => rules.length > 0);
  const first = entities[0] ?? silver.reconciles[0];
  if (!first) return undefined;
  return {
    ...placeOf(first),
    name: { layer: "gold", name: "mart_data_quality" },
    role: "quality",
    columns: [
      ...LABELS.map((name) => ({ name, type: UTF8 })),
      ...COUNTS.map((name) => ({ name, type: INT64 })),
      { name: "run_id", type: UTF8 },
      ...["date", ...PERIODS].map((period) => ({ name: `run_${period}`, type: DATE })),
    ],
    key: ["entity", "rule"],
    materialization: "full",
    partitionBy: [],
    sharing: {
      partOfRow: sql`entity || '.' || rule`,
      parts: [
        ...entities.flatMap(({ name, rules }) =>
          [WHOLE_ENTITY, ...rules.map((rule) => rule.name)].map((rule) => `${name}.${rule}`),
        ),
        ...silver.reconciles.map(({ left, name }) => `${left.entity}.${name}`),
      ],
    },
    select: (context) => qualityRows(entities, silver, context),
    audits: [],
  };
}

function qualityRows(entities: readonly MappedEntity[], silver: Silver, context: QueryContext): Sql {
  const { dialect } = context;
  const named = (name: string): Sql => dialect.ident(generatedName(`_${name}`));
  const source = (entity: Entity | undefined): Sql[] => {
    const mappings = entity?.feeds.map((feed) => mappingLabel(entity, feed)).sort() ?? [];
    return [dialect.string(entity?.name ?? ""), dialect.string(mappings.join(","))];
  };
  // An entity's counts are read once for all its rules: Trino computes a named query again for each reader.
  const ofEntities = entities.map((entity) => {
    const countOf = (counts: readonly (readonly [rule: string, count: Sql])[]): Sql =>
      caseOf(
        counts.map(([rule, count]) => [sql`rules.rule = ${dialect.string(rule)}`, count]),
        sql`0`,
      );
    const total = (count: Sql | undefined): Sql => (count ? countOf([[WHOLE_ENTITY, count]]) : sql`0`);
    const rules = [{ name: WHOLE_ENTITY, disposition: WHOLE_ENTITY }, ...entity.rules].map(
      ({ name, disposition }) => sql`(${dialect.string(name)}, ${dialect.string(disposition)})`,
    );
    return select({
      columns: [
        ...source(entity),
        sql`rules.rule`,
        sql`rules.disposition`,
        total(sql`evaluated`),
        countOf(entity.rules.map(({ name }) => [name, named(name)])),
        total(sql`quarantined`),
        total(deduped(entity, context)),
      ],
      from: [
        named(`${entity.name}_counts`),
        listOf(sql`CROSS JOIN (VALUES`, rules, sql`) AS rules (rule, disposition)`),
      ],
    });
  });
  const ofReconciles = silver.reconciles.map((check) => {
    const names = [
      ...source(silver.entities.get(check.left.entity)),
      dialect.string(check.name),
      dialect.string(check.onFail),
    ];
    return sql`SELECT ${join(names)}, 0, count(*) FILTER (WHERE NOT within_tolerance), 0, 0 FROM ${context.ref(reconcileName(check))}`;
  });
  const selects = [...ofEntities, ...ofReconciles];
  const today = dialect.cast(context.runTime, DATE);
  return select({
    with: entities.map((entity) => [named(`${entity.name}_counts`), populationCounts(entity, named, context)]),
    columns: [
      ...LABELS.map((label) => sql`${dialect.cast(dialect.ident(label), UTF8)} AS ${dialect.ident(label)}`),
      ...COUNTS.map((count) => sql`${dialect.cast(trusted(count), INT64)} AS ${trusted(count)}`),
      sql`${context.runId} AS run_id`,
      sql`${today} AS run_date`,
      ...PERIODS.map((period) => sql`${dialect.truncate(period, context.runTime, DATE)} AS run_${trusted(period)}`),
    ],
    from: [
      sql`${subquery(unionAll(selects))} AS counted (${join([...LABELS, ...COUNTS].map((name) => dialect.ident(name)))})`,
    ],
  });
}

/** One row, of what bronze gives in this run, and not of earlier runs. Rules are looked up once for each set of flags. */
function populationCounts(entity: MappedEntity, named: (rule: string) => Sql, context: QueryContext): Sql {
  const { dialect } = context;
  const tallies = select({
    columns: [sql`${FLAGS} AS names`, sql`count(*) AS tally`],
    from: [sql`${context.shared(evaluatedRows(entity))} AS evaluated`],
    groupBy: [FLAGS],
  });
  const total = (condition: Sql): Sql => sql`COALESCE(sum(tally) FILTER (WHERE ${condition}), 0)`;
  return select({
    columns: [
      sql`COALESCE(sum(tally), 0) AS evaluated`,
      sql`${total(violatesAny(entity, ["quarantine"], dialect, sql`names`))} AS quarantined`,
      ...entity.rules.map(({ name }) => sql`${total(dialect.hasAnyName(sql`names`, [name]))} AS ${named(name)}`),
    ],
    from: [sql`${subquery(tallies)} AS tallies`],
  });
}

function deduped(entity: MappedEntity, context: QueryContext): Sql | undefined {
  if (!entity.dedupe) return undefined;
  const delivered = entity.feeds.map(
    ({ source }) => sql`(SELECT count(*) FROM ${context.ref({ layer: "bronze", name: source })})`,
  );
  return sql`${join(delivered, " + ")} - (SELECT count(*) FROM ${context.shared(evaluatedRows(entity))} AS survivors)`;
}
