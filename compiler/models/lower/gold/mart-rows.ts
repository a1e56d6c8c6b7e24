import { DATE, WALL_CLOCK } from "../../../core/types/index.js";
import {
  type Code,
  code,
  generatedName,
  leftJoinOn,
  quoted,
  type Relation as Source,
  type Select,
  type Sql,
  sql,
  tableAt,
} from "../../../sql/index.js";
import { UniqueNames } from "../../core/index.js";
import { type EntityMart, fieldColumn, type Join, type MartColumn } from "../../resolve/gold/index.js";
import type { Entity } from "../../resolve/silver/index.js";
import type { QueryContext } from "../index.js";

/** The rows of a mart, and how its SQL names a column of the base, or of one of its joins. */
export interface MartRows extends Pick<Select, "from" | "joins" | "where"> {
  readonly column: (name: string, join?: Join) => Sql;
  readonly value: (column: MartColumn) => Code;
}

/** `stored` is a table to join from in place of the base, with the same columns. */
export function martRows(
  { base, joins, columns, currentOnly }: EntityMart,
  context: QueryContext,
  stored?: Sql,
): MartRows {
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
  const value = (shown: MartColumn): Code => {
    if (shown.kind === "field") return column(shown.field.name, shown.join);
    if (shown.kind === "generated") return sql`NOT ${column("_quality_ok")}`;
    const source = field(shown.source);
    const day = columns.get(shown.source)?.type.kind === "date" ? source : dialect.cast(source, DATE);
    return shown.period === "day" ? day : dialect.truncate(shown.period, day, DATE);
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
    value,
    from: stored ? tableAt(stored, quoted(alias())) : rowsIn(base),
    joins: joins.map((joined) => {
      const keys = joined.relationship.via.map(
        ({ from, to }) => sql`${column(to.value, joined)} = ${column(from.value, joined.from)}`,
      );
      return leftJoinOn(rowsIn(joined.entity, joined), [...keys, ...version(joined)]);
    }),
    where: currentOnly ? [sql`${column("valid_to")} IS NULL`] : [],
  };
}
