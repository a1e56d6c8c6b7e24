import { aliased, code, exists, type Select, select, type Sql, sql, tableAt, union } from "../../../sql/index.js";
import type { Metric } from "../../read/index.js";
import { type EntityMart, type Join, martTable } from "../../resolve/gold/index.js";
import type { Audit, QueryContext, Relation } from "../index.js";
import {
  canQuarantine,
  type MappedEntity,
  outdatedMartRows,
  replacesPartitions,
  sameKey,
  sameParts,
} from "../silver/index.js";
import { martRows } from "./mart-rows.js";
import { canMoveRows, followsJoinedDates, movedRows, movedRowsAudit } from "./moved-rows.js";
import { ratioAudit } from "./ratio-audit.js";

/** `base` is the mart's base, if this project's mappings build it. `ratios` are those whose denominator may be null. */
export function martRelation(mart: EntityMart, base: MappedEntity | undefined, ratios: readonly Metric[]): Relation {
  const columns = [...mart.columns.values()];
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
    outdated: outdatedKeys(mart, base),
    moved: follows && canMoveRows(mart) ? (context, self) => movedRows(mart, context, self) : undefined,
    audits: [
      ...(mart.joins.every(isOnKey) ? [] : [fanoutAudit(mart)]),
      ...(follows ? [movedRowsAudit(mart)] : []),
      ...ratioAudit(mart, ratios),
    ],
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

/** An incremental mart keeps the rows that have aged out of its base, and none that the base has removed. */
function outdatedKeys(mart: EntityMart, base: MappedEntity | undefined): Relation["outdated"] {
  if (mart.materialization === "full") return undefined;
  const queries: ((context: QueryContext, self: Sql) => Select)[] = [];
  if (base && canQuarantine(base)) queries.push((context, self) => outdatedMartRows(base, context, self));
  if (replacesPartitions(mart.base) && mart.base.partitionBy.every(({ value }) => mart.columns.has(value.column)))
    queries.push((context, self) => replacedRows(mart, context, self));
  const [first, second] = queries;
  return first && second ? (context, self) => union([first(context, self), second(context, self)]) : first;
}

/** The keys of the stored rows that the base has lost from a partition which it still has. */
function replacedRows({ base }: EntityMart, context: QueryContext, self: Sql): Select {
  const { dialect } = context;
  const kept = tableAt(context.ref({ layer: "silver", name: base.name }), "kept");
  const partition = base.partitionBy.map(({ value }) => value);
  return select({
    columns: base.key.map((name) => sql`stored.${dialect.ident(name)}`),
    from: tableAt(self, "stored"),
    where: [
      code`NOT ${exists(kept, sameKey(base, sql`kept`, sql`stored`, dialect))}`,
      exists(kept, sameParts(base.columns, partition, sql`kept`, sql`stored`, dialect)),
    ],
  });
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
