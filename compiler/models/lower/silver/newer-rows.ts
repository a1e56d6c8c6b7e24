import type { Dialect } from "../../../core/dialects/index.js";
import {
  allOf,
  call,
  type CaseArm,
  caseOf,
  chain,
  type Code,
  code,
  exists,
  join,
  type Query,
  select,
  type Sql,
  sql,
  subquery,
  table,
  tableAt,
  unionAll,
} from "../../../sql/index.js";
import { type Column, type Partition } from "../../core/index.js";
import { type Entity, isMerged, rowColumns, tableColumns } from "../../resolve/silver/index.js";
import type { QueryContext, Relation } from "../index.js";
import { evaluatedRows } from "./evaluated-rows.js";
import type { MappedEntity } from "./mapped-rows.js";
import { partitionValue } from "./rule-violation.js";

// `dedupe` chooses among the rows in bronze. Where an entity keeps rows that have left bronze, they take part too.

/** Whether two rows with these columns agree in each of these columns or partitions. Null matches null. */
export function sameParts(
  columns: readonly Column[],
  parts: readonly Partition[],
  one: Sql,
  other: Sql,
  dialect: Dialect,
): Code[] {
  return parts.map((part) => {
    const valueIn = (alias: Sql) => partitionValue(dialect, part, columns, sql`${alias}.`);
    return dialect.sameKey(valueIn(one).sql, valueIn(other).sql, valueIn(one).type);
  });
}

export function keyParts({ key }: Pick<Relation, "key">): Partition[] {
  return key.map((column) => ({ column }));
}

export function sameKey(rows: Pick<Relation, "columns" | "key">, one: Sql, other: Sql, dialect: Dialect): Code[] {
  return sameParts(rows.columns, keyParts(rows), one, other, dialect);
}

/**
 * Whether `dedupe` would choose the row `stored` over the row `delivered`, as far as the stored table's `columns` can
 * tell. It is never null, and there is none if they tell nothing.
 */
export function isNewer(
  entity: Entity,
  columns: readonly Column[],
  [stored, delivered]: readonly [Sql, Sql],
  dialect: Dialect,
): Code | undefined {
  const sorts = entity.dedupe ? [entity.dedupe.field, ...entity.dedupe.tieBreak] : [];
  const inBoth = (name: string): Sql[] => [stored, delivered].map((row) => sql`${row}.${dialect.ident(name)}`);
  const arms: CaseArm[] = [];
  for (const { value: name } of sorts) {
    const column = columns.find((each) => each.name === name);
    if (!column) break;
    const ranked = inBoth(name).map((value) => dialect.ordered(value, column.type));
    const result = call(sql`COALESCE`, chain(ranked, sql`>`), sql`${stored}.${dialect.ident(name)} IS NOT NULL`);
    arms.push({ when: join(inBoth(name), " IS DISTINCT FROM "), result });
  }
  if (arms.length === 0) return undefined;
  // One delivery is never newer than itself, as it would seem to be once a mapping gives it a lower value.
  const delivery = [...entity.ingestion.map(({ name }) => name), ...(isMerged(entity) ? ["_source"] : [])];
  if (delivery.every((name) => columns.some((column) => column.name === name))) {
    const isSame = delivery.map((name) => join(inBoth(name), " = "));
    arms.unshift({ when: allOf(isSame), result: sql`false` });
  }
  return caseOf(arms, { otherwise: sql`false` });
}

/** The conditions under which the row `stored` is a newer revision of the row `delivered`. */
function isNewerRevision(entity: Entity, dialect: Dialect): Code[] {
  const rows = [sql`stored`, sql`delivered`] as const;
  return [...sameKey(entity, ...rows, dialect), isNewer(entity, rowColumns(entity), rows, dialect) ?? sql`false`];
}

/** Whether the row `stored` is newer than the one that bronze has for its key, be that kept or quarantined. */
export function isNewerThanBronze(entity: MappedEntity, context: QueryContext): Code {
  return exists(context.shared(evaluatedRows(entity), "delivered"), isNewerRevision(entity, context.dialect));
}

/**
 * `rows`, less those of which `self` has a newer revision. Such a stored row is given again if its partition is about
 * to be replaced.
 */
export function newestRows(entity: MappedEntity, rows: Query, context: QueryContext, self: Sql): Query {
  const { dialect } = context;
  const isCurrent = entity.scd === "type2" ? [sql`stored.valid_to IS NULL`] : [];
  const newest = select({
    columns: [sql`*`],
    from: subquery(rows, "delivered"),
    where: [code`NOT ${exists(tableAt(self, "stored"), [...isCurrent, ...isNewerRevision(entity, dialect)])}`],
  });
  if (!replacesPartitions(entity)) return newest;
  const partition = entity.partitionBy.map(({ value }) => value);
  const kept = select({
    columns: tableColumns(entity).map(({ name }) => dialect.ident(name)),
    from: tableAt(self, "stored"),
    where: [
      isNewerThanBronze(entity, context),
      exists(table("_newest"), sameParts(rowColumns(entity), partition, sql`_newest`, sql`stored`, dialect)),
    ],
  });
  const both = unionAll([select({ columns: [sql`*`], from: table("_newest") }), kept]);
  return { ...both, with: [{ name: "_newest", statement: newest }] };
}

export function replacesPartitions({ scd, materialization }: Entity): boolean {
  return scd === "type1" && materialization === "incremental_by_partition";
}
