import { DATE, INT64, UTF8 } from "../../../core/types/index.js";
import {
  caseOf,
  chain,
  type Code,
  code,
  generatedName,
  parenthesized,
  type Relation as Source,
  type Select,
  select,
  type Sql,
  sql,
  subquery,
  table,
  tableAt,
  trusted,
  unionAll,
  valuesList,
} from "../../../sql/index.js";
import { PERIODS } from "../../core/index.js";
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

function qualityRows(entities: readonly MappedEntity[], silver: Silver, context: QueryContext): Select {
  const { dialect } = context;
  const named = (name: string): Sql => dialect.ident(generatedName(`_${name}`));
  const source = (entity: Entity | undefined): Sql[] => {
    const mappings = entity?.feeds.map((feed) => mappingLabel(entity, feed)).sort() ?? [];
    return [dialect.string(entity?.name ?? ""), dialect.string(mappings.join(","))];
  };
  // An entity's counts are read once for all its rules: Trino computes a named query again for each reader.
  const ofEntities = entities.map((entity) => {
    const countOf = (counts: readonly (readonly [rule: string, count: Code])[]): Code =>
      caseOf(
        counts.map(([rule, count]) => ({ when: dialect.string(rule), result: count })),
        { subject: sql`rules.rule`, otherwise: sql`0` },
      );
    const total = (count: Code | undefined): Code => (count ? countOf([[WHOLE_ENTITY, count]]) : sql`0`);
    const rules = [{ name: WHOLE_ENTITY, disposition: WHOLE_ENTITY }, ...entity.rules].map(({ name, disposition }) => [
      dialect.string(name),
      dialect.string(disposition),
    ]);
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
      from: table(countsName(entity)),
      joins: [{ kind: "cross", relation: valuesList(rules, "rules", ["rule", "disposition"]) }],
    });
  });
  const ofReconciles = silver.reconciles.map((check) => {
    const names = [
      ...source(silver.entities.get(check.left.entity)),
      dialect.string(check.name),
      dialect.string(check.onFail),
    ];
    const columns = [...names, sql`0`, sql`count(*) FILTER (WHERE NOT within_tolerance)`, sql`0`, sql`0`];
    return select({ columns, from: tableAt(context.ref(reconcileName(check))) });
  });
  const selects = [...ofEntities, ...ofReconciles];
  const today = dialect.cast(context.runTime, DATE);
  return select({
    with: entities.map((entity) => ({ name: countsName(entity), statement: populationCounts(entity, named, context) })),
    columns: [
      ...LABELS.map((label) => code`${dialect.cast(dialect.ident(label), UTF8)} AS ${dialect.ident(label)}`),
      ...COUNTS.map((count) => code`${dialect.cast(trusted(count), INT64)} AS ${trusted(count)}`),
      code`${context.runId} AS run_id`,
      code`${today} AS run_date`,
      ...PERIODS.map((period) => code`${dialect.truncate(period, context.runTime, DATE)} AS run_${trusted(period)}`),
    ],
    from: subquery(unionAll(selects), "counted", [...LABELS, ...COUNTS]),
  });
}

function countsName(entity: Entity): string {
  return generatedName(`_${entity.name}_counts`);
}

/** One row, of what bronze gives in this run, and not of earlier runs. Rules are looked up once for each set of flags. */
function populationCounts(entity: MappedEntity, named: (rule: string) => Sql, context: QueryContext): Select {
  const { dialect } = context;
  const tallies = select({
    columns: [sql`${FLAGS} AS names`, sql`count(*) AS tally`],
    from: context.shared(evaluatedRows(entity), "evaluated"),
    groupBy: [FLAGS],
  });
  const total = (condition: Code): Code => code`COALESCE(sum(tally) FILTER (WHERE ${condition}), 0)`;
  return select({
    columns: [
      sql`COALESCE(sum(tally), 0) AS evaluated`,
      code`${total(violatesAny(entity, ["quarantine"], dialect, sql`names`))} AS quarantined`,
      ...entity.rules.map(({ name }) => code`${total(dialect.hasAnyName(sql`names`, [name]))} AS ${named(name)}`),
    ],
    from: subquery(tallies, "tallies"),
  });
}

function deduped(entity: MappedEntity, context: QueryContext): Code | undefined {
  if (!entity.dedupe) return undefined;
  const count = (from: Source): Code => parenthesized(select({ columns: [sql`count(*)`], from }));
  const delivered = entity.feeds.map(({ source }) => count(tableAt(context.ref({ layer: "bronze", name: source }))));
  return code`${chain(delivered, sql`+`)} - ${count(context.shared(evaluatedRows(entity), "survivors"))}`;
}
