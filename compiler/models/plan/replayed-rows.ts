import {
  bracketed,
  type Code,
  code,
  deleteFrom,
  exists,
  generatedName,
  ident,
  insert,
  joinOn,
  literal,
  select,
  type Sql,
  sql,
  type Statement,
  table,
  type TableName,
} from "../../sql/index.js";
import { type RelationName } from "../core/index.js";
import type { Relation } from "../lower/index.js";
import { type Delivered, evaluatedRows, mappedEntities, type MappedEntity, sameKey } from "../lower/silver/index.js";
import { martTable } from "../resolve/gold/index.js";
import { holdsAllRows, isMerged, tableColumns } from "../resolve/silver/index.js";
import type { ModelStep, PlanContext } from "./plan-context.js";

// A replay may write a row that bronze no longer has, which a build that replaces rows would lose. So a table beside
// the entity lists the ids of such rows. It outlasts their rejects, which are pruned.

/** The list of an entity's replayed rows. None where a build leaves alone the keys that bronze lacks, or must drop them. */
export function replayedList(entity: MappedEntity): RelationName | undefined {
  if (!entity.quarantine || entity.scd === "type2" || entity.materialization === "incremental_by_key") return undefined;
  if (entity.feeds.every(holdsAllRows)) return undefined;
  return { layer: "silver", name: generatedName(`_ferry_replayed_${entity.name}`) };
}

/** A row's source, id and time of delivery, as the list holds them. A later delivery may use an id again. */
function idOf(entity: MappedEntity, alias: Sql): Sql[] {
  const source = isMerged(entity) ? sql`${alias}._source` : literal(entity.feeds[0]?.source ?? "");
  return [source, sql`CAST(${alias}._source_row_id AS text)`, sql`${alias}._ingested_at`];
}

/** Whether the entity's row with the key of the row `alias` is one that a replay wrote. */
function isReplayed(entity: MappedEntity, list: RelationName, alias: Sql, context: PlanContext): Code {
  const id = bracketed(idOf(entity, sql`replayed`));
  const isListed = [code`(listed.source_relation, listed.source_row_id, listed.ingested_at) = ${id}`];
  return exists(
    table(context.placeOf({ layer: "silver", name: entity.name }), "replayed"),
    sameKey(entity, sql`replayed`, alias, context.dialect),
    [joinOn(table(context.placeOf(list), "listed"), isListed)],
  );
}

/** Adds the rows of a work table to the list. */
export function listRows(entity: MappedEntity, list: TableName, rows: string): Statement {
  return insert({
    table: list,
    columns: ["source_relation", "source_row_id", "ingested_at"],
    rows: select({ columns: idOf(entity, sql`replayed`), from: table(rows, "replayed") }),
    onConflict: {},
  });
}

/** Sets aside the replayed rows that the entity's build must keep, and gives the step that puts them back after it. */
export function carryReplayedRows(entity: MappedEntity, name: RelationName, context: PlanContext): ModelStep {
  const [list, place] = [context.placeOf(name), context.placeOf({ layer: "silver", name: entity.name })];
  const [stored, evaluated] = [table(place, "stored"), context.shared(evaluatedRows(entity), "fresh")];
  const columns = tableColumns(entity).map((column) => column.name);
  const hasStoredKey = (other: Sql): Code[] => sameKey(entity, other, sql`stored`, context.dialect);
  // A row that was stored before the entity had a second mapping has no `_source`.
  const value = (column: Sql): Sql =>
    column === sql`_source` ? sql`listed.source_relation AS _source` : sql`stored.${column}`;
  const isListed = [
    sql`listed.source_row_id = CAST(stored._source_row_id AS text)`,
    sql`listed.ingested_at = stored._ingested_at`,
    ...(isMerged(entity) ? [sql`listed.source_relation = COALESCE(stored._source, listed.source_relation)`] : []),
  ];
  const isSameDelivery = [
    ...(isMerged(entity) ? [sql`fresh._source = listed.source_relation`] : []),
    sql`fresh._source_row_id = stored._source_row_id`,
    sql`fresh._ingested_at = stored._ingested_at`,
  ];
  const carried = context.temporary(
    `${entity.name}_carried`,
    "The rows that a replay wrote, and that bronze does not have.",
    select({
      columns: columns.map(ident).map(value),
      from: stored,
      joins: [joinOn(table(list, "listed"), isListed)],
      where: [
        exists(table(list)),
        code`NOT ${exists(evaluated, hasStoredKey(sql`fresh`))}`,
        // Under a new mapping of the key, bronze may still have the row.
        code`NOT ${exists(evaluated, isSameDelivery)}`,
      ],
    }),
  );
  context.carriedRows.set(entity.name, ident(carried));
  const missing = select({
    columns: [sql`*`],
    from: table(carried, "carried"),
    where: [code`NOT ${exists(stored, hasStoredKey(sql`carried`))}`],
  });
  return {
    name: "keep replayed rows",
    note: "Each stays until bronze has its key again.",
    statements: [
      insert({ table: place, columns, rows: missing }),
      deleteFrom(list, []),
      listRows(entity, list, carried),
    ],
  };
}

/** Absent where every row comes from bronze. Only a `full` base has replayed rows without the rest of their partitions. */
export function deliveredRows({ role, name }: Relation, context: PlanContext): Delivered | undefined {
  if (role !== "mart") return undefined;
  const { gold, silver } = context.project;
  const mart = [...gold.marts.values()].find((each) => martTable(each.name).name === name.name);
  const base = mappedEntities(silver).find((entity) => entity.name === mart?.base?.name);
  const list = base?.materialization === "full" ? replayedList(base) : undefined;
  return base && list && ((alias) => [code`NOT ${isReplayed(base, list, alias, context)}`]);
}
