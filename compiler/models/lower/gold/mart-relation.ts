import { aliased, select, sql } from "../../../sql/index.js";
import { type EntityMart, type Join, martTable } from "../../resolve/gold/index.js";
import type { Audit, Relation } from "../index.js";
import { canQuarantine, type MappedEntity, outdatedMartRows } from "../silver/index.js";
import { martRows } from "./mart-rows.js";
import { canMoveRows, followsJoinedDates, movedRows, movedRowsAudit } from "./moved-rows.js";

/** `base` is the mart's base, if this project's mappings build it. */
export function martRelation(mart: EntityMart, base: MappedEntity | undefined): Relation {
  const columns = [...mart.columns.values()];
  const followsQuarantine = base && mart.materialization !== "full" && canQuarantine(base);
  const follows = followsJoinedDates(mart);
  return {
    span: mart.span,
    path: mart.path,
    name: martTable(mart.name),
    role: "mart",
    columns,
    key: mart.key,
    materialization: mart.materialization,
    partitionBy: mart.partitionBy.map((partition) => partition.value),
    outdated: followsQuarantine ? (context, self) => outdatedMartRows(base, context, self) : undefined,
    moved: follows && canMoveRows(mart) ? (context, self) => movedRows(mart, context, self) : undefined,
    audits: [...(mart.joins.every(isOnKey) ? [] : [fanoutAudit(mart)]), ...(follows ? [movedRowsAudit(mart)] : [])],
    select(context) {
      const rows = martRows(mart, context);
      const { dialect } = context;
      return select({
        ...rows,
        layout: "listed",
        columns: columns.map((column) => aliased(rows.value(column), dialect.ident(column.name))),
      });
    },
  };
}

/** The entity's own audits keep its key unique, so such a join cannot match twice. */
function isOnKey({ relationship, entity }: Join): boolean {
  return entity.key.every((name) => relationship.via.some(({ to }) => to.value === name));
}

function fanoutAudit(mart: EntityMart): Audit {
  const unproved = mart.joins.filter((joined) => !isOnKey(joined)).map(({ relationship }) => relationship.name);
  return {
    name: `${martTable(mart.name).name}_fanout`,
    blocking: true,
    beforeBuild: true,
    description: `Rows of ${mart.base.name} with several matches through ${unproved.join(" or ")}, which would be counted as often. Remove the duplicates, or join on the whole key.`,
    violations(context) {
      const rows = martRows(mart, context);
      const key = mart.key.map((name) => rows.column(name));
      return select({ ...rows, columns: key, groupBy: key, having: sql`count(*) > 1` });
    },
  };
}
