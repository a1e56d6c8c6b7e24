import type { Dialect } from "../../../core/dialects/index.js";
import { convert } from "../../../core/lower/index.js";
import { bronzeType, INT64, JSON_TYPE, NAMES, UTF8, WALL_CLOCK } from "../../../core/types/index.js";
import {
  aliased,
  allOf,
  anyOf,
  type Code,
  code,
  exists,
  integer,
  joinOn,
  parenthesized,
  type Relation as Source,
  type Select,
  select,
  type Sql,
  sql,
  subquery,
  tableAt,
  unionAll,
} from "../../../sql/index.js";
import type { Column, RelationName } from "../../core/index.js";
import { placeOf } from "../../read/index.js";
import { type Entity, type Feed, isMerged, keyColumns, rowIdType } from "../../resolve/silver/index.js";
import type { Audit, QueryContext, Relation, SharedRows } from "../index.js";
import { evaluatedRows, FLAGS, violatesAny } from "./evaluated-rows.js";
import { fenceOf } from "./layers.js";
import { columnsRead, type MappedEntity } from "./mapped-rows.js";
import { sameKey } from "./newer-rows.js";

export function rejectsName(entity: Entity): RelationName {
  return { layer: "silver", name: `${entity.name}__reject` };
}

export function mappingLabel(entity: Entity, feed: Feed): string {
  return `${feed.source}->${entity.name}`;
}

/** `silver.<entity>__reject`, for an entity with `quarantine`. */
export function rejectRelation(entity: MappedEntity): Relation {
  const columns = (type: Column["type"], ...names: string[]): Column[] => names.map((name) => ({ name, type }));
  return {
    ...placeOf(entity.quarantine ?? entity),
    name: rejectsName(entity),
    role: "rejects",
    columns: [
      ...columns(UTF8, "reject_id", "source_relation", "mapping"),
      ...columns(INT64, "mapping_version"),
      ...columns(NAMES, "failed_rules"),
      ...columns(JSON_TYPE, "key_values", "raw"),
      ...entity.ingestion,
      ...columns(WALL_CLOCK, "first_seen", "last_seen", "resolved_at", "last_evaluated_at"),
    ],
    key: ["reject_id"],
    materialization: "incremental_by_key",
    partitionBy: [],
    keepStored: ["first_seen", "last_evaluated_at"],
    select: (context) => unionAll(entity.feeds.map((feed) => rejectRows(entity, feed, context))),
    audits: [conservationAudit(entity)],
  };
}

/** Each part is prefixed by its length, so that no two pairs of source and row give one text. */
function rejectId(dialect: Dialect, source: string, rowId: Code): Code {
  const prefix = dialect.string(`S${Array.from(source).length}:${source}S`);
  return dialect.sha256(code`${prefix} || ${dialect.cast(code`length(${rowId})`, UTF8)} || ':' || ${rowId}`);
}

/** What a reject holds in `key_values`, for a row of the entity under this alias. */
function keyValues(entity: Entity, alias: Sql, dialect: Dialect): Code {
  return dialect.jsonObject(
    keyColumns(entity).map(({ name, type }) => [name, sql`${alias}.${dialect.ident(name)}`, type]),
  );
}

/** Whether the row under this alias is the source row of `reject`. */
export function isRowOfReject(entity: Entity, alias: Sql): Code {
  const sameSource = isMerged(entity) ? [sql`${alias}._source = reject.source_relation`] : [];
  return allOf([...sameSource, sql`${alias}._source_row_id = reject._source_row_id`]);
}

/** Joins `reject` to the rows, `kept`, that this run stores and that close it: its own source row, or a later one of its key. */
export function closingRows(entity: MappedEntity, context: QueryContext): Required<Pick<Select, "joins" | "where">> {
  const { dialect } = context;
  const isSameRow = isRowOfReject(entity, sql`kept`);
  // Under any other `dedupe` a later delivery may lose, which the stored row's own fields tell a replay.
  const laterWins = !entity.dedupe || entity.dedupe.field.value === "_ingested_at";
  const isLater = [
    sql`kept._ingested_at > reject._ingested_at`,
    ...entity.key.map((name) => sql`kept.${dialect.ident(name)} IS NOT NULL`),
  ];
  const hasKey = code`reject.key_values = ${keyValues(entity, sql`kept`, dialect)}`;
  return {
    joins: [joinOn(context.shared(evaluatedRows(entity), "kept"), [hasKey])],
    where: [
      code`NOT (${violatesAny(entity, ["quarantine"], dialect, sql`kept.${FLAGS}`)})`,
      laterWins ? anyOf([isSameRow, allOf(isLater)]) : isSameRow,
    ],
  };
}

export function divertedRows(entity: MappedEntity): SharedRows {
  return {
    name: rejectsName(entity).name,
    description: "The rows that violate a rule whose `on_fail` is `quarantine`.",
    select: (context) =>
      select({
        columns: [sql`*`],
        from: context.shared(evaluatedRows(entity), "evaluated"),
        where: [violatesAny(entity, ["quarantine"], context.dialect)],
      }),
  };
}

// The raw columns are fetched again by row id, so that the rows which are kept never carry them through a sort.
function rejectRows(entity: MappedEntity, feed: Feed, context: QueryContext): Select {
  const { dialect } = context;
  const redacted = entity.quarantine?.redact.map(({ column }) => column) ?? [];
  const kept = new Set([...columnsRead(entity, feed), ...feed.mapping.unmapped.map(({ column }) => column)]);
  const raw = [...kept].filter((name) => !redacted.includes(name)).sort();

  const idType = feed.table?.columns.get("_source_row_id");
  const read = { sql: dialect.readBronze(sql`source._source_row_id`, idType), type: bronzeType(idType) };
  const sourceId = convert(
    { dialect, lenient: true, subject: entity.name, once: (value) => value },
    read,
    rowIdType(entity),
  );
  const rowId = sql`diverted._source_row_id`;
  const values: Record<string, Code> = {
    reject_id: rejectId(dialect, feed.source, rowIdType(entity).kind === "utf8" ? rowId : dialect.cast(rowId, UTF8)),
    source_relation: dialect.string(feed.source),
    mapping: dialect.string(mappingLabel(entity, feed)),
    mapping_version: dialect.cast(integer(1), INT64),
    failed_rules: sql`diverted.${FLAGS}`,
    key_values: keyValues(entity, sql`diverted`, dialect),
    raw: dialect.jsonObject(
      raw.map((name) => [name, sql`source.${dialect.ident(name)}`, feed.table?.columns.get(name)]),
    ),
    ...Object.fromEntries(entity.ingestion.map(({ name }) => [name, sql`diverted.${dialect.ident(name)}`])),
    first_seen: sql`diverted._ingested_at`,
    last_seen: sql`diverted._ingested_at`,
    resolved_at: dialect.cast(sql`NULL`, WALL_CLOCK),
    last_evaluated_at: dialect.cast(sql`NULL`, WALL_CLOCK),
  };
  return select({
    columns: Object.entries(values).map(([name, value]) => aliased(value, dialect.ident(name))),
    from: context.shared(divertedRows(entity), "diverted"),
    joins: [
      joinOn(tableAt(context.ref({ layer: "bronze", name: feed.source }), "source"), [code`${sourceId} = ${rowId}`]),
    ],
    where: isMerged(entity) ? [sql`diverted._source = ${dialect.string(feed.source)}`] : [],
  });
}

/** Counts what the two tables hold, and not what their statements were meant to write. */
function conservationAudit(entity: MappedEntity): Audit {
  return {
    name: `${entity.name}_conservation`,
    blocking: true,
    description: "Every row that survives dedupe must be either kept or quarantined.",
    violations(context, self) {
      const { dialect } = context;
      const evaluated = context.shared(evaluatedRows(entity), "evaluated");
      const diverted = context.shared(divertedRows(entity), "diverted");
      const stored = tableAt(context.ref({ layer: "silver", name: entity.name }), "kept");
      const count = (from: Source, ...where: Code[]): Code =>
        parenthesized(select({ columns: [sql`count(*)`], from, where }));
      const isDiverted = violatesAny(entity, ["quarantine"], dialect, sql`evaluated.${FLAGS}`);
      const hasKey = sameKey(entity, sql`kept`, sql`evaluated`, dialect);
      const source = isMerged(entity) ? sql`diverted._source` : dialect.string(entity.feeds[0]?.source ?? "");
      const sameRow = [sql`reject._source_row_id = diverted._source_row_id`, sql`reject.source_relation = ${source}`];
      const holdsOnlyThisRun = entity.scd === "type1" && entity.materialization === "full";
      const carried = context.carried?.(entity.name);
      const written = carried ? code`${count(stored)} - ${count(tableAt(carried))}` : count(stored);
      const counts = [
        { name: "survivors", value: count(evaluated) },
        {
          name: "kept",
          value: holdsOnlyThisRun ? written : count(evaluated, code`NOT (${isDiverted})`, exists(stored, hasKey)),
        },
        { name: "diverted", value: count(diverted, exists(tableAt(self, "reject"), sameRow)) },
      ];
      return select({
        columns: [sql`survivors`, sql`kept`, sql`diverted`],
        from: subquery(select({ columns: counts, fenced: fenceOf(dialect) }), "counts"),
        where: [sql`kept + diverted <> survivors`],
      });
    },
  };
}
