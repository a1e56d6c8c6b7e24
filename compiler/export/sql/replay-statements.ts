import { templates } from "#generated/templates-targets.js";
import { INT64, UTF8, WALL_CLOCK } from "../../core/types/index.js";
import { hoursOf } from "../../models/core/index.js";
import type { QueryContext } from "../../models/lower/index.js";
import { type MappedEntity, rejectsName, replayQueries } from "../../models/lower/silver/index.js";
import type { Quarantine } from "../../models/read/index.js";
import { keyColumns, tableColumns } from "../../models/resolve/silver/index.js";
import {
  generatedName,
  join,
  oneLine,
  printQuery,
  type Query,
  quoted,
  render,
  select,
  type Sql,
  sql,
  subquery,
  tableAt,
} from "../../sql/index.js";

export interface ReplayOptions {
  /** How to name a table that lasts as long as the replay. Trino has no temporary ones. */
  workTable(name: string): Sql;
  /** What else the tool keeps in a new version of a type 2 entity, from `_fresh`, whose `_ferry_now` is the time. */
  readonly versionColumns?: readonly { readonly name: Sql; readonly value: Sql }[];
}

/** An entity's replay, in statements that every engine takes. They have no semicolons. */
export function replayStatements(entity: MappedEntity, context: QueryContext, options: ReplayOptions): Sql[] {
  const { dialect } = context;
  const queries = replayQueries(entity);
  const work = (role: string): Sql => options.workTable(generatedName(`_ferry_${entity.name}_${role}`));
  // Trino takes no alias in UPDATE or DELETE, so a table goes by its bare name.
  const own = dialect.ident(entity.name);
  const inBoth = (name: string): [Sql, Sql] => [sql`_fresh.${dialect.ident(name)}`, sql`${own}.${dialect.ident(name)}`];
  const sameKey = keyColumns(entity).map(({ name, type }) => oneLine(dialect.sameKey(...inBoth(name), type)));
  const changed = entity.columns.map(({ name }) => join(inBoth(name), " IS DISTINCT FROM "));
  const view = {
    table: context.ref({ layer: "silver", name: entity.name }),
    rejects: context.ref(rejectsName(entity)),
    winners: work("winners"),
    outcomes: work("outcomes"),
    own,
    // Trino has no UPDATE … FROM, and Postgres 15 cannot merge into a view, which is what SQLMesh names.
    merges: dialect.name === "trino",
    columns: join(tableColumns(entity).map(({ name }) => dialect.ident(name))),
    sameKey: join(sameKey, " AND "),
    changed: join(changed, " OR "),
    history: entity.scd === "type2",
    epoch: dialect.literal("1970-01-01 00:00:00", WALL_CLOCK),
    versionColumns: options.versionColumns ?? [],
  };
  const { winners, outcomes } = view;
  const filled = (name: Sql, found: Query): Sql[] => {
    const rows = select({ columns: [sql`*`, sql`${context.runTime} AS _ferry_now`], from: subquery(found, "found") });
    return [sql`DROP TABLE IF EXISTS ${name}`, printQuery({ kind: "create table as", table: quoted(name), rows })];
  };
  return [
    ...filled(winners, queries.winners(context)),
    ...(keepsEveryKey(entity) ? [] : [stopAtAnyRow(entity, winners, context)]),
    render(templates["replay-retire"], view),
    render(templates["replay-insert"], view),
    ...filled(outcomes, queries.outcomes(context)),
    render(templates["replay-settle"], view),
    sql`DROP TABLE ${winners}`,
    sql`DROP TABLE ${outcomes}`,
  ];
}

function keepsEveryKey({ scd, materialization }: MappedEntity): boolean {
  return scd === "type2" || materialization === "incremental_by_key";
}

/** The tool's next build would drop a replayed row if its key had left bronze by then, so the replay writes none. */
function stopAtAnyRow(entity: MappedEntity, winners: Sql, { dialect }: QueryContext): Sql {
  const message = `UnsupportedByTarget: build ${entity.name} to take the rows that bronze still has. To replay others, give it the materialization incremental_by_key, or a build would drop them. One is the source row `;
  return printQuery(
    select({
      columns: [dialect.raise(message, dialect.cast(sql`min(_source_row_id)`, UTF8), INT64)],
      from: tableAt(winners),
    }),
  );
}

/** Deletes the rejects that are past their retention. */
export function pruneStatement(entity: MappedEntity, { retention }: Quarantine, context: QueryContext): Sql {
  const cutOff = sql`${context.runTime} - INTERVAL ${context.dialect.string(String(hoursOf(retention)))} HOUR`;
  return sql`DELETE FROM ${context.ref(rejectsName(entity))} WHERE COALESCE(resolved_at, last_seen) < ${cutOff}`;
}
