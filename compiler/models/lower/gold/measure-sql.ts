import type { DataType } from "../../../../runtime/plan/index.js";
import type { Dialect } from "../../../core/dialects/index.js";
import { DECIMAL } from "../../../core/types/index.js";
import { join, type Sql, sql, trusted } from "../../../sql/index.js";
import { lowerExpression } from "../../expressions/index.js";
import type { Aggregate } from "../../read/index.js";
import type { Mart, Measure } from "../../resolve/gold/index.js";
import { type ColumnSql, conditionSql } from "./condition-sql.js";

/** Names the columns of a mart that a query reads under `alias`. */
export function columnsOf(mart: Mart, alias: Sql, dialect: Dialect): ColumnSql {
  return (name) => {
    const column = mart.columns.get(name);
    if (!column) throw new Error(`${name} was never checked against the mart ${mart.name}`);
    return { sql: sql`${alias}.${dialect.ident(name)}`, type: column.type };
  };
}

/** What a measure aggregates, for one row and whatever its filter says. */
export function rowValueSql({ expression, reads }: Measure, column: ColumnSql, dialect: Dialect): Sql {
  return expression
    ? lowerExpression(expression, dialect, (name) => column(reads.get(name)?.name ?? name).sql)
    : sql`1`;
}

/** The conditions of a measure's own filter. */
export function filterSql({ metric }: Measure, column: ColumnSql, dialect: Dialect): readonly Sql[] {
  return metric.filter.map((condition) => conditionSql(condition, column, dialect));
}

/** Like `rowValueSql`, but null, which every aggregate skips, on a row that the filter leaves out. */
export function filteredValueSql(measure: Measure, column: ColumnSql, dialect: Dialect): Sql {
  const [value, filter] = [rowValueSql(measure, column, dialect), filterSql(measure, column, dialect)];
  return filter.length === 0 ? value : sql`CASE WHEN ${join(filter, " AND ")} THEN ${value} END`;
}

/** A measure over the rows of a group. */
export function measureSql(measure: Measure, column: ColumnSql, dialect: Dialect): Sql {
  return aggregateSql(measure.agg, filteredValueSql(measure, column, dialect), measure.type, dialect);
}

/** `type` is that of the result. `median` is in Postgres's words: no table is built with one. */
export function aggregateSql(agg: Aggregate, value: Sql, type: DataType, dialect: Dialect): Sql {
  switch (agg) {
    case "count_distinct":
      return sql`count(DISTINCT ${value})`;
    case "min":
    case "max":
      return sql`${trusted(agg)}(${dialect.ordered(value, type)})`;
    case "median": {
      // percentile_cont would go through a float. These are the two middle values, or the middle one twice.
      const middle = (order: Sql): Sql =>
        dialect.cast(sql`percentile_disc(0.5) WITHIN GROUP (ORDER BY ${value} ${order})`, DECIMAL);
      return sql`((${middle(sql`ASC`)} + ${middle(sql`DESC`)}) * 0.5)`;
    }
    default:
      return sql`${trusted(agg)}(${value})`;
  }
}
