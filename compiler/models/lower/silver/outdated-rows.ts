import type { Dialect } from "../../../core/dialects/index.js";
import {
  type Code,
  code,
  deleteFrom,
  exists,
  joinOn,
  type Query,
  quoted,
  type Select,
  select,
  type Sql,
  sql,
  type Statement,
  subquery,
  tableAt,
  trusted,
  union,
} from "../../../sql/index.js";
import { type Column } from "../../core/index.js";
import { holdsWholePartitions, rowColumns } from "../../resolve/silver/index.js";
import type { QueryContext, Relation } from "../index.js";
import { FLAGS } from "./evaluated-rows.js";
import { canViolate, type MappedEntity } from "./mapped-rows.js";
import { isNewer, isNewerThanBronze, replacesPartitions, sameKey, sameParts } from "./newer-rows.js";
import { divertedRows } from "./reject-relation.js";
import { partitionValue } from "./rule-violation.js";

export function canQuarantine(entity: MappedEntity): boolean {
  return entity.rules.some((rule) => rule.disposition === "quarantine" && canViolate(entity, rule));
}

/**
 * The keys of an incremental entity's stored rows that its quarantined rows make out of date. Such a key is still in
 * bronze, so its stored row has not merely aged out. Where the source holds whole partitions, one that comes again in the
 * same partition stands for all of it. Any other stands for none: it may have come alone, or have a wrong date.
 */
export function outdatedRows(entity: MappedEntity, context: QueryContext, self: Sql): Query {
  const { dialect } = context;
  const key = entity.key.map((name) => sql`stored.${dialect.ident(name)}`);
  const quarantined = (alias: Sql) => quarantinedKeys(entity, { self, alias, columns: rowColumns(entity) }, context);
  const ofKeys = select({ columns: key, ...quarantined(sql`stored`) });
  if (!replacesPartitions(entity) || !entity.feeds.every(holdsWholePartitions)) return ofKeys;

  const partition = entity.partitionBy.map(({ value }) => value);
  const { from, joins, where } = quarantined(sql`earlier`);
  const inPartition = [sql`diverted`, sql`stored`].flatMap((alias) =>
    sameParts(rowColumns(entity), partition, sql`earlier`, alias, dialect),
  );
  const ofPartitions = select({
    columns: key,
    from: tableAt(self, "stored"),
    where: [
      exists(from, [...where, ...inPartition], joins),
      ...(entity.dedupe ? [code`NOT ${isNewerThanBronze(entity, context)}`] : []),
    ],
  });
  return union([ofKeys, ofPartitions]);
}

/** The keys of an incremental mart's stored rows that its base has in quarantine, and has no row for. */
export function outdatedMartRows(base: MappedEntity, context: QueryContext, self: Sql): Select {
  const { dialect } = context;
  const { where, ...joined } = quarantinedKeys(base, { self, alias: sql`stored`, columns: base.columns }, context);
  const kept = tableAt(context.ref({ layer: "silver", name: base.name }), "kept");
  return select({
    columns: base.key.map((name) => sql`stored.${dialect.ident(name)}`),
    ...joined,
    where: [...where, code`NOT ${exists(kept, sameKey(base, sql`kept`, sql`stored`, dialect))}`],
  });
}

/** Joins a stored table to the quarantined rows of its keys. A late copy of an earlier revision is left out. */
function quarantinedKeys(
  entity: MappedEntity,
  { self, alias, columns }: { readonly self: Sql; readonly alias: Sql; readonly columns: readonly Column[] },
  context: QueryContext,
): Required<Pick<Select, "from" | "joins" | "where">> {
  const { dialect } = context;
  const on = sameKey(entity, sql`diverted`, alias, dialect);
  const newer = isNewer(entity, columns, [alias, sql`diverted`], dialect);
  return {
    from: tableAt(self, quoted(alias)),
    joins: [joinOn(context.shared(divertedRows(entity), "diverted"), on)],
    where: [...hasReadableKey(entity, dialect), ...(newer ? [code`NOT ${newer}`] : [])],
  };
}

/** A key that failed a cast is null, and is not that of a stored row whose key is null. */
function hasReadableKey(entity: MappedEntity, dialect: Dialect): Code[] {
  const names = entity.rules
    .filter((rule) => rule.kind === "coercible" && entity.key.includes(rule.field) && canViolate(entity, rule))
    .map(({ name }) => name);
  return names.length > 0 ? [code`NOT (${dialect.hasAnyName(sql`diverted.${FLAGS}`, names)})`] : [];
}

/** The statement that deletes from `self` the rows which are out of date and which the write would leave, if any can be. */
export function removeOutdated(relation: Relation, self: Sql, context: QueryContext): Statement | undefined {
  if (!relation.outdated) return undefined;
  const isOutdated = hasKeyAmong(relation, relation.outdated(context, self), context.dialect);
  return deleteFrom(quoted(self), [isOutdated]);
}

/** For the `WHERE` of a `DELETE`. Trino takes no alias there, so `keys` get names of their own, and a bare name is the table's. */
export function hasKeyAmong(relation: Relation, keys: Query, dialect: Dialect): Code {
  const key = relation.key.map((column, at) => ({
    ...partitionValue(dialect, { column }, relation.columns),
    name: trusted(`_key_${at + 1}`),
  }));
  return exists(
    subquery(
      keys,
      "_keys",
      key.map(({ name }) => name),
    ),
    key.map((part) => dialect.sameKey(sql`_keys.${part.name}`, part.sql, part.type)),
  );
}
