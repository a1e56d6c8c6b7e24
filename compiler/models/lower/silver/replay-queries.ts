import type { Dialect } from "../../../core/dialects/index.js";
import { UTF8 } from "../../../core/types/index.js";
import {
  anyOf,
  type Code,
  code,
  exists,
  joinOn,
  leftJoinOn,
  listClause,
  oneLine,
  type Relation as Source,
  type Select,
  select,
  type Sql,
  sql,
  subquery,
  table,
  tableAt,
  unionAll,
} from "../../../sql/index.js";
import { type Feed, isMerged, rowColumns } from "../../resolve/silver/index.js";
import type { QueryContext, Rows, SharedRows } from "../index.js";
import { storedColumns } from "./entity-relation.js";
import { dedupedRows, FLAGS, orderedKey, violatesAny, withFlags } from "./evaluated-rows.js";
import { columnsRead, MAPPED, type MappedEntity, mappedRows, workingName } from "./mapped-rows.js";
import { sameKey } from "./newer-rows.js";
import { rejectsName } from "./reject-relation.js";

/** The queries of a replay. The first's rows are written by key, or as new versions; the second is read after that. */
export interface ReplayQueries {
  /** In the entity's columns: for each key, the passing reject that outranks the others and the stored row. */
  readonly winners: Rows;
  /** For each unresolved reject: `reject_id`, `is_resolved`, and today's `failed_rules`. */
  readonly outcomes: Rows;
}

const REJECT_ID = "_ferry_reject_id";

/** Among a reject's `failed_rules` once another row has taken its key. No replay writes it after that. */
export const SUPERSEDED = "(superseded)";

export function replayQueries(entity: MappedEntity): ReplayQueries {
  const replayed: SharedRows = {
    name: `${entity.name}_replayed`,
    description: "Each unresolved reject, put through today's mapping and rules.",
    select: (context) => replayedRows(entity, context),
  };
  return {
    winners: (context) => winners(entity, replayed, context),
    outcomes: (context) => outcomes(entity, replayed, context),
  };
}

function storedRows(
  entity: MappedEntity,
  context: QueryContext,
  extra: readonly Sql[],
  where: readonly Code[] = [],
): Select {
  const { dialect } = context;
  return select({
    columns: [...rowColumns(entity).map(({ name }) => dialect.ident(name)), ...extra, dialect.cast(sql`NULL`, UTF8)],
    from: tableAt(context.ref({ layer: "silver", name: entity.name }), "stored"),
    where: [...(entity.scd === "type2" ? [sql`valid_to IS NULL`] : []), ...where],
  });
}

function replayedRows(entity: MappedEntity, context: QueryContext): Select {
  const { dialect } = context;
  const id = dialect.ident(REJECT_ID);
  const from = (feed: Feed): Source => {
    const restored = columnsRead(entity, feed).map(
      (name) =>
        code`${dialect.restoreBronze(sql`reject.raw`, name, feed.table?.columns.get(name))} AS ${dialect.ident(name)}`,
    );
    const unresolved = select({
      columns: [...restored, sql`reject.reject_id AS ${id}`],
      from: tableAt(context.ref(rejectsName(entity)), "reject"),
      where: [
        sql`reject.resolved_at IS NULL`,
        ...(isMerged(entity) ? [sql`reject.source_relation = ${dialect.string(feed.source)}`] : []),
      ],
    });
    return subquery(unresolved, "delivered");
  };
  const mapped = mappedRows(entity, context, { from, carried: [REJECT_ID] });
  const key = dialect.ident(workingName(entity, "_key"));
  // Several rejects may be versions of one row, so only another key's value is a clash.
  const isShared = (window: Code): Code => code`min(${key}) OVER ${window} <> max(${key}) OVER ${window}`;
  if (!entity.rules.some(({ kind }) => kind === "unique"))
    return withFlags(entity, { ...mapped, isShared, carried: [id] }, context);

  const given = [...mapped.given.values()];
  const all = unionAll([
    select({
      columns: [...rowColumns(entity).map(({ name }) => dialect.ident(name)), ...given, id],
      from: table(MAPPED),
    }),
    storedRows(
      entity,
      context,
      given.map(() => sql`false`),
    ),
  ]);
  const numbered = select({
    columns: [sql`*`, code`dense_rank() OVER (${listClause(sql`ORDER BY`, orderedKey(entity, dialect))}) AS ${key}`],
    from: subquery(all, "known"),
  });
  const queries = [...mapped.queries, { name: "_with_stored", statement: numbered }];
  const flagged = withFlags(entity, { ...mapped, queries, isShared, carried: [id] }, context);
  return select({ columns: [sql`*`], from: subquery(flagged, "flagged"), where: [sql`${id} IS NOT NULL`] });
}

function passes(entity: MappedEntity, { dialect }: QueryContext): Code {
  return code`NOT (${violatesAny(entity, ["quarantine", "fail"], dialect, sql`replayed.${FLAGS}`)})`;
}

function wasSuperseded({ dialect }: QueryContext): Code {
  return dialect.hasAnyName(sql`reject.failed_rules`, [SUPERSEDED]);
}

function winners(entity: MappedEntity, replayed: SharedRows, context: QueryContext): Select {
  const { dialect } = context;
  const id = dialect.ident(REJECT_ID);
  const rows = context.shared(replayed, "replayed");
  const rejects = tableAt(context.ref(rejectsName(entity)), "reject");
  const isSuperseded = exists(rejects, [sql`reject.reject_id = replayed.${id}`, wasSuperseded(context)]);
  const contenders = unionAll([
    select({
      columns: [...rowColumns(entity).map(({ name }) => dialect.ident(name)), FLAGS, id],
      from: rows,
      where: [passes(entity, context), code`NOT ${isSuperseded}`],
    }),
    storedRows(entity, context, [FLAGS], [exists(rows, sameKey(entity, sql`replayed`, sql`stored`, dialect))]),
  ]);
  return select({
    with: [
      { name: "_contenders", statement: contenders },
      {
        name: "_deduped",
        statement: dedupedRows(entity, dialect, "_contenders", ["_ingested_at"], sql`${id} NULLS FIRST`),
      },
    ],
    columns: storedColumns(entity, dialect),
    from: table("_deduped"),
    where: [sql`${id} IS NOT NULL`],
  });
}

function outcomes(entity: MappedEntity, replayed: SharedRows, context: QueryContext): Select {
  const { dialect } = context;
  const identity = [...(isMerged(entity) ? [sql`_source`] : []), sql`_source_row_id`];
  const stored = select({
    columns: [...identity, sql`max(_ingested_at) AS _ingested_at`],
    from: tableAt(context.ref({ layer: "silver", name: entity.name })),
    groupBy: identity,
  });
  const names = entity.rules.map(({ name }) => [name, dialect.hasAnyName(sql`replayed.${FLAGS}`, [name])] as const);
  const id = sql`replayed.${dialect.ident(REJECT_ID)}`;
  return select({
    columns: [
      sql`${id} AS reject_id`,
      // An earlier delivery of the same source row does not resolve it.
      sql`COALESCE(stored._ingested_at >= replayed._ingested_at, false) AS is_resolved`,
      code`${dialect.namesWhere([[SUPERSEDED, oneLine(anyOf([passes(entity, context), wasSuperseded(context)]))], ...names])} AS failed_rules`,
    ],
    from: context.shared(replayed, "replayed"),
    joins: [
      joinOn(tableAt(context.ref(rejectsName(entity)), "reject"), [sql`reject.reject_id = ${id}`]),
      leftJoinOn(
        subquery(stored, "stored"),
        identity.map((column) => sql`stored.${column} = replayed.${column}`),
      ),
    ],
  });
}

/** The conditions under which a replay could still write the reject that a query calls `alias`. */
export function isOpenReject(alias: Sql, dialect: Dialect): Code[] {
  return [
    sql`${alias}.resolved_at IS NULL`,
    code`NOT (${dialect.hasAnyName(sql`${alias}.failed_rules`, [SUPERSEDED])})`,
  ];
}
