import type { Dialect } from "../../../core/dialects/index.js";
import { type Code, code, type Select, select, type Sql, subquery, tableAt } from "../../../sql/index.js";
import { placeOf } from "../../read/index.js";
import { type Entity, rowColumns, tableColumns } from "../../resolve/silver/index.js";
import type { QueryContext, Relation, Rows } from "../index.js";
import { assertAudits } from "./assert-audits.js";
import { entityAudits } from "./entity-audits.js";
import { evaluatedRows, FLAGS, violatesAny } from "./evaluated-rows.js";
import type { MappedEntity } from "./mapped-rows.js";
import { isNewerThanBronze, newestRows, replacesPartitions } from "./newer-rows.js";
import { canQuarantine, outdatedRows } from "./outdated-rows.js";

/** The select list of an entity's table, over rows that have their flags. */
export function storedColumns(entity: Entity, dialect: Dialect): Code[] {
  return [
    ...rowColumns(entity).map(({ name }) => dialect.ident(name)),
    FLAGS,
    code`${dialect.hasNoName(FLAGS)} AS _quality_ok`,
  ];
}

/** `silver.<entity>`, for an entity that mappings build. */
export function entityRelation(entity: MappedEntity): Relation {
  const evaluated = evaluatedRows(entity);
  const diverts = canQuarantine(entity);
  const isIncremental = entity.scd === "type1" && entity.materialization !== "full";
  const keepsNewer = entity.dedupe !== undefined && (isIncremental || entity.scd === "type2");
  const givesAgain = keepsNewer && replacesPartitions(entity);
  const kept: Rows = (context) => {
    const hasOtherReaders = entity.inQualitySystem || givesAgain;
    return select({
      columns: storedColumns(entity, context.dialect),
      from: hasOtherReaders ? context.shared(evaluated, "evaluated") : subquery(evaluated.select(context), "evaluated"),
      where: diverts ? [code`NOT (${violatesAny(entity, ["quarantine"], context.dialect)})`] : [],
    });
  };
  const newerKeys = (context: QueryContext, self: Sql): Select =>
    select({
      columns: entity.key.map((name) => context.dialect.ident(name)),
      from: tableAt(self, "stored"),
      where: [isNewerThanBronze(entity, context)],
    });
  return {
    ...placeOf(entity),
    name: { layer: "silver", name: entity.name },
    role: "entity",
    columns: tableColumns(entity),
    key: entity.key,
    materialization: entity.scd === "type2" ? "history" : entity.materialization,
    partitionBy: entity.partitionBy.map(({ value }) => value),
    outdated: diverts && isIncremental ? (context, self) => outdatedRows(entity, context, self) : undefined,
    select: kept,
    selectOver: keepsNewer ? (context, self) => newestRows(entity, kept(context), context, self) : undefined,
    givenAgain: givesAgain ? newerKeys : undefined,
    audits: [...entityAudits(entity), ...assertAudits(entity)],
  };
}
