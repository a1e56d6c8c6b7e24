import { code, exists, quoted, type Select, select, type Sql, sql, tableAt } from "../../../sql/index.js";
import { type Mart, martTable, type Rollup } from "../../resolve/gold/index.js";
import type { QueryContext, Relation } from "../index.js";
import { canQuarantine, type MappedEntity, outdatedMartRows } from "../silver/index.js";
import { columnsOf, measureSql } from "./measure-sql.js";

/** `base` is the mart's base, if this project's mappings build it. */
export function rollupRelation(rollup: Rollup, base: MappedEntity | undefined): Relation {
  const { of: mart, keep, measures } = rollup;
  const rollsUp: Relation["rollsUp"] = {
    name: martTable(mart.name),
    forgetsRows: forgetsRows(mart),
    columns: columnsCounted(rollup),
    quarantined: base && canQuarantine(base) ? (context, rows) => outdatedMartRows(base, context, rows) : undefined,
  };
  const isIncremental = rollup.materialization !== "full";
  return {
    span: rollup.span,
    path: rollup.path,
    name: martTable(rollup.name),
    role: "rollup",
    columns: [...keep, ...measures.map(({ metric, type }) => ({ name: metric.name, type }))],
    key: keep.map((column) => column.name),
    materialization: rollup.materialization,
    partitionBy: rollup.partitionBy.map((partition) => partition.value),
    rollsUp: isIncremental ? rollsUp : undefined,
    outdated: isIncremental && !rollsUp.forgetsRows ? (context, self) => emptyGroups(rollup, context, self) : undefined,
    audits: [],
    select(context) {
      const { dialect } = context;
      const alias = dialect.ident(mart.name);
      const column = columnsOf(mart, alias, dialect);
      const kept = keep.map(({ name }) => column(name).sql);
      const totals = measures.map((measure) => {
        const total = dialect.stored(measureSql(measure, column, dialect), measure.type);
        return code`${total} AS ${dialect.ident(measure.metric.name)}`;
      });
      return select({
        columns: [...kept, ...totals],
        from: tableAt(context.ref(martTable(mart.name)), quoted(alias)),
        groupBy: kept,
      });
    },
  };
}

function columnsCounted({ of: mart, keep, measures }: Rollup): string[] {
  const dedupe = mart.base?.dedupe;
  const names = new Set([
    ...mart.key,
    ...keep.map(({ name }) => name),
    ...measures.flatMap(({ reads, metric }) => [
      ...[...reads.values()].map(({ name }) => name),
      ...metric.filter.flatMap(({ dimension, column }) => [dimension, column]),
    ]),
    ...(dedupe ? [dedupe.field, ...dedupe.tieBreak].map(({ value }) => value) : []),
  ]);
  return [...mart.columns.keys()].filter((name) => names.has(name));
}

function forgetsRows({ materialization, base }: Mart): boolean {
  return materialization === "full" && (!base || (base.materialization === "full" && base.scd !== "type2"));
}

/** The stored groups of which the mart has no row. */
function emptyGroups({ of: mart, keep }: Rollup, context: QueryContext, self: Sql): Select {
  const { dialect } = context;
  const stored = (name: string): Sql => sql`stored.${dialect.ident(name)}`;
  const isInMart = exists(
    tableAt(context.ref(martTable(mart.name)), "detail"),
    keep.map(({ name, type }) => dialect.sameKey(sql`detail.${dialect.ident(name)}`, stored(name), type)),
  );
  return select({
    columns: keep.map(({ name }) => stored(name)),
    from: tableAt(self, "stored"),
    where: [code`NOT ${isInMart}`],
  });
}
