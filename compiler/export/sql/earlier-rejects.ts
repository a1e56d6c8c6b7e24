import type { Dialect } from "../../core/dialects/index.js";
import type { QueryContext, Relation } from "../../models/lower/index.js";
import {
  closingRows,
  isOpenReject,
  isRowOfReject,
  type MappedEntity,
  SUPERSEDED,
} from "../../models/lower/silver/index.js";
import { holdsAllRows } from "../../models/resolve/silver/index.js";
import {
  allOf,
  anyOf,
  bracketed,
  code,
  exists,
  join,
  leftJoinOn,
  type Select,
  select,
  type Sql,
  sql,
  subquery,
  table,
  tableAt,
} from "../../sql/index.js";
import { FRESH } from "./stored-rows.js";

/**
 * The rejects of earlier runs that this run closes or redacts, as they are to be written again. ferryc's plan does the
 * same in `plan/earlier-rejects.ts`.
 */
export function earlierRejects(entity: MappedEntity, { columns }: Relation, self: Sql, context: QueryContext): Select {
  const { dialect } = context;
  const redacted = [...new Set(entity.quarantine?.redact.map(({ column }) => column))];
  const whole = entity.feeds.filter(holdsAllRows).map(({ source }) => dialect.string(source));
  // This run neither diverted nor stored it, so a source that holds every row has lost it.
  const isDeleted = allOf([
    sql`_closed.reject_id IS NULL`,
    code`_stored.source_relation IN ${bracketed(whole)}`,
    ...isOpenReject(sql`_stored`, dialect),
  ]);
  const deletions = whole.length > 0 ? [isDeleted] : [];
  const mark = dialect.namesWhere([[SUPERSEDED, anyOf([sql`NOT _closed.is_mended`, ...deletions])]]);
  const changed = new Map([
    ["failed_rules", code`${mark} || _stored.failed_rules AS failed_rules`],
    [
      "resolved_at",
      sql`CASE WHEN _closed.is_mended THEN ${context.runTime} ELSE _stored.resolved_at END AS resolved_at`,
    ],
  ]);
  if (redacted.length > 0) changed.set("raw", sql`${withoutMembers(sql`_stored.raw`, redacted, dialect)} AS raw`);
  const reasons = [sql`_closed.reject_id`, ...redacted.map((name) => dialect.jsonAt(sql`_stored.raw`, [name], "text"))];
  return select({
    columns: columns.map(({ name }) => changed.get(name) ?? sql`_stored.${dialect.ident(name)}`),
    from: tableAt(self, "_stored"),
    joins: [
      leftJoinOn(subquery(closedRejects(entity, self, context), "_closed"), [
        sql`_closed.reject_id = _stored.reject_id`,
      ]),
    ],
    where: [
      code`NOT ${exists(table(FRESH), [sql`${FRESH}.reject_id = _stored.reject_id`])}`,
      anyOf([...reasons.map((reason) => code`${reason} IS NOT NULL`), ...deletions]),
    ],
  });
}

/** The open rejects whose keys this run stores: from their own source row, which mends them, or from a later one. */
function closedRejects(entity: MappedEntity, self: Sql, context: QueryContext): Select {
  const { dialect } = context;
  const { joins, where } = closingRows(entity, context);
  return select({
    columns: [sql`reject.reject_id`, code`bool_or(${isRowOfReject(entity, sql`kept`)}) AS is_mended`],
    from: tableAt(self, "reject"),
    joins,
    where: [...isOpenReject(sql`reject`, dialect), ...where],
    groupBy: [sql`reject.reject_id`],
  });
}

function withoutMembers(object: Sql, names: readonly string[], dialect: Dialect): Sql {
  const listed = join(names.map((name) => dialect.string(name)));
  switch (dialect.name) {
    case "postgres":
      return sql`${object} - ARRAY[${listed}]`;
    case "duckdb":
      return sql`json_merge_patch(${object}, ${dialect.string(JSON.stringify(Object.fromEntries(names.map((name) => [name, null]))))})`;
    case "trino":
      return sql`CAST(map_filter(CAST(${object} AS MAP(VARCHAR, JSON)), (_name, _value) -> _name NOT IN (${listed})) AS JSON)`;
  }
}
