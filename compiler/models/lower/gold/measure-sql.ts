import type { DataType } from "../../../../runtime/plan/index.js";
import { type Dialect, whenThen } from "../../../core/dialects/index.js";
import { DECIMAL } from "../../../core/types/index.js";
import { chain, type Code, code, type Sql, sql, trusted } from "../../../sql/index.js";
import { lowerExpression } from "../../resolve/expressions/index.js";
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
export function rowValueSql({ expression, reads }: Measure, column: ColumnSql, dialect: Dialect): Code {
  return expression
    ? lowerExpression(expression, dialect, (name) => column(reads.get(name)?.name ?? name).sql)
    : sql`1`;
}

/** The conditions of a measure's own filter. */
export function filterSql({ metric }: Measure, column: ColumnSql, dialect: Dialect): readonly Code[] {
  return metric.filter.map((condition) => conditionSql(condition, column, dialect));
}

/** Like `rowValueSql`, but null, which every aggregate skips, on a row that the filter leaves out. */
export function filteredValueSql(measure: Measure, column: ColumnSql, dialect: Dialect): Code {
  const [value, filter] = [rowValueSql(measure, column, dialect), filterSql(measure, column, dialect)];
  return filter.length === 0 ? value : whenThen([[chain(filter, sql`AND`), value]]);
}

/** A measure over the rows of a group. */
export function measureSql(measure: Measure, column: ColumnSql, dialect: Dialect): Code {
  return aggregateSql(measure.agg, filteredValueSql(measure, column, dialect), measure.type, dialect);
}

/** `type` is that of the result. `median` is in Postgres's words: no table is built with one. */
export function aggregateSql(agg: Aggregate, value: Code, type: DataType, dialect: Dialect): Code {
  switch (agg) {
    case "count_distinct":
      return code`count(DISTINCT ${value})`;
    case "min":
    case "max":
      return code`${trusted(agg)}(${dialect.ordered(value, type)})`;
    case "median": {
      // percentile_cont would go through a float. These are the two middle values, or the middle one twice.
      const middle = (order: Code): Code =>
        dialect.cast(code`percentile_disc(0.5) WITHIN GROUP (ORDER BY ${value} ${order})`, DECIMAL);
      return code`((${middle(sql`ASC`)} + ${middle(sql`DESC`)}) * 0.5)`;
    }
    default:
      return code`${trusted(agg)}(${value})`;
  }
}
