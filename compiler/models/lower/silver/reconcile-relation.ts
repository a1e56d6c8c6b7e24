import type { DataType } from "../../../../runtime/plan/index.js";
import {
  BOOL,
  DECIMAL,
  decimal,
  digitsOfType,
  INT64,
  MAX_PRECISION,
  sameType,
  widest,
} from "../../../core/types/index.js";
import {
  aliased,
  code,
  type Join,
  leftJoinOn,
  type Select,
  select,
  type Sql,
  sql,
  table,
  tableAt,
  trusted,
  union,
} from "../../../sql/index.js";
import type { RelationName } from "../../core/index.js";
import { placeOf } from "../../read/index.js";
import type { Reconcile, ReconcileSide, Silver } from "../../resolve/silver/index.js";
import type { QueryContext, Relation } from "../index.js";

export function reconcileName(check: Reconcile): RelationName {
  return { layer: "silver", name: `${check.name}__reconcile` };
}

function valueType({ aggregate, column }: ReconcileSide): DataType {
  if (aggregate === "sum") return decimal(MAX_PRECISION, digitsOfType(column.type)?.scale ?? 0);
  return aggregate === "count" ? INT64 : aggregate === "avg" ? DECIMAL : column.type;
}

/** `silver.<check>__reconcile`: both sides of every key that either has. */
export function reconcileRelation(check: Reconcile, silver: Silver): Relation {
  const key = check.keys.map(({ name }) => name);
  const [left, right] = [valueType(check.left), valueType(check.right)];
  const difference = widest(left, right, 1);
  return {
    ...placeOf(check),
    name: reconcileName(check),
    role: "reconcile",
    columns: [
      ...check.keys,
      { name: "left_value", type: left },
      { name: "right_value", type: right },
      { name: "difference", type: difference },
      { name: "within_tolerance", type: BOOL },
    ],
    key,
    materialization: "full",
    partitionBy: [],
    select(context) {
      const { dialect } = context;
      const keys = key.map((name) => dialect.ident(name));
      // Postgres cannot plan a FULL JOIN on a condition that takes nulls for equal.
      const attach = (side: Sql): Join => {
        const on = check.keys.map(({ name, type }) =>
          dialect.sameKey(sql`${side}.${dialect.ident(name)}`, sql`_keys.${dialect.ident(name)}`, type),
        );
        return leftJoinOn(tableAt(side), on);
      };
      const gap = code`abs(${dialect.stored(sql`left_value`, difference)} - right_value)`;
      return select({
        with: [
          { name: "_left", statement: sideRows(check, "left", silver, context) },
          { name: "_right", statement: sideRows(check, "right", silver, context) },
          {
            name: "_keys",
            statement: union(["_left", "_right"].map((side) => select({ columns: keys, from: table(side) }))),
          },
        ],
        columns: [
          ...keys.map((name) => sql`_keys.${name}`),
          sql`left_value`,
          sql`right_value`,
          code`${dialect.stored(gap, difference)} AS difference`,
          code`COALESCE(${gap} <= ${dialect.literal(check.tolerance, DECIMAL)}, false) AS within_tolerance`,
        ],
        from: table("_keys"),
        joins: [attach(sql`_left`), attach(sql`_right`)],
      });
    },
    audits: [
      {
        name: `${check.name}_reconcile`,
        blocking: check.onFail === "fail",
        description: `Both sides ${check.onFail === "fail" ? "must" : "should"} have every key, and differ by at most ${check.tolerance}.`,
        violations: ({ dialect }, self) =>
          select({
            columns: [...key, "left_value", "right_value"].map((name) => dialect.ident(name)),
            from: tableAt(self),
            where: [sql`NOT within_tolerance`],
          }),
      },
    ],
  };
}

function sideRows(check: Reconcile, which: "left" | "right", silver: Silver, context: QueryContext): Select {
  const { dialect } = context;
  const side = check[which];
  const entity = silver.entities.get(side.entity);
  const column = dialect.ident(side.column.name);
  const keys = check.keys.map(({ name, type }) => {
    const own = entity?.columns.find((field) => field.name === name)?.type ?? type;
    return aliased(
      sameType(own, type) ? dialect.ident(name) : dialect.cast(dialect.ident(name), type),
      dialect.ident(name),
    );
  });
  const aggregated =
    side.aggregate === "avg"
      ? dialect.divide(sql`sum(${column})`, sql`count(${column})`)
      : side.aggregate && sql`${trusted(side.aggregate)}(${column})`;
  return select({
    columns: [
      ...keys,
      code`${aggregated ? dialect.stored(aggregated, valueType(side)) : column} AS ${trusted(which)}_value`,
    ],
    from: tableAt(context.ref({ layer: "silver", name: side.entity })),
    where: entity?.scd === "type2" ? [sql`valid_to IS NULL`] : [],
    groupBy: aggregated ? check.keys.map(({ name }) => dialect.ident(name)) : [],
  });
}
