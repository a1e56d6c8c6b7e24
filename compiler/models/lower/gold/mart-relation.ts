import { DATE, WALL_CLOCK } from "../../../core/types/index.js";
import {
  aliased,
  type Code,
  code,
  generatedName,
  leftJoinOn,
  quoted,
  type Relation as Source,
  type Select,
  select,
  type Sql,
  sql,
  tableAt,
} from "../../../sql/index.js";
import { UniqueNames } from "../../core/index.js";
import { type EntityMart, fieldColumn, type Join, type MartColumn, martTable } from "../../resolve/gold/index.js";
import type { Entity } from "../../resolve/silver/index.js";
import type { Audit, QueryContext, Relation } from "../index.js";
import { canQuarantine, type MappedEntity, outdatedMartRows } from "../silver/index.js";

/** The rows of a mart, and how its SQL names a column of the base, or of one of its joins. */
interface Rows extends Pick<Select, "from" | "joins" | "where"> {
  readonly column: (name: string, join?: Join) => Sql;
  /** The field that the mart shows under this name. */
  readonly field: (name: string) => Sql;
}

/** `base` is the mart's base, if this project's mappings build it. */
export function martRelation(mart: EntityMart, base: MappedEntity | undefined): Relation {
  const columns = [...mart.columns.values()];
  const followsQuarantine = base && mart.materialization !== "full" && canQuarantine(base);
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
    audits: mart.joins.every(isOnKey) ? [] : [fanoutAudit(mart)],
    select(context) {
      const rows = rowsOf(mart, context);
      const { dialect } = context;
      const value = (column: MartColumn): Code => {
        if (column.kind === "field") return rows.column(column.field.name, column.join);
        if (column.kind === "generated") return sql`NOT ${rows.column("_quality_ok")}`;
        const source = rows.field(column.source);
        const day = mart.columns.get(column.source)?.type.kind === "date" ? source : dialect.cast(source, DATE);
        return column.period === "day" ? day : dialect.truncate(column.period, day, DATE);
      };
      return select({
        ...rows,
        layout: "listed",
        columns: columns.map((column) => aliased(value(column), dialect.ident(column.name))),
      });
    },
  };
}

function rowsOf({ base, joins, columns, currentOnly }: EntityMart, context: QueryContext): Rows {
  const { dialect } = context;
  const names = new UniqueNames([base.name]);
  const aliases = new Map(
    joins.map((joined) => [joined, generatedName(names.take(joined.step.prefix.replace(/(?<=.)_$/, "")))]),
  );
  const alias = (joined?: Join): Sql => dialect.ident((joined && aliases.get(joined)) ?? base.name);
  const column = (name: string, joined?: Join): Sql => sql`${alias(joined)}.${dialect.ident(name)}`;
  const field = (name: string): Sql => {
    const shown = fieldColumn(name, columns);
    return column(shown?.field.name ?? name, shown?.join);
  };
  const rowsIn = (entity: Entity, joined?: Join): Source =>
    tableAt(context.ref({ layer: "silver", name: entity.name }), quoted(alias(joined)));

  const version = (joined: Join): Code[] => {
    const [from, to] = [column("valid_from", joined), column("valid_to", joined)];
    if (!joined.step.asOf) return joined.step.current ? [sql`${to} IS NULL`] : [];
    const at = dialect.cast(field(joined.step.asOf.value), WALL_CLOCK);
    return [code`${from} <= ${at}`, code`(${to} IS NULL OR ${at} < ${to})`];
  };
  return {
    column,
    field,
    from: rowsIn(base),
    joins: joins.map((joined) => {
      const keys = joined.relationship.via.map(
        ({ from, to }) => sql`${column(to.value, joined)} = ${column(from.value, joined.from)}`,
      );
      return leftJoinOn(rowsIn(joined.entity, joined), [...keys, ...version(joined)]);
    }),
    where: currentOnly ? [sql`${column("valid_to")} IS NULL`] : [],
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
      const rows = rowsOf(mart, context);
      const key = mart.key.map((name) => rows.column(name));
      return select({ ...rows, columns: key, groupBy: key, having: sql`count(*) > 1` });
    },
  };
}
