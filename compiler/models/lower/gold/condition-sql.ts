import type { DataType } from "../../../../runtime/plan/index.js";
import { type Dialect, commaList } from "../../../core/dialects/index.js";
import { anyOf, type Code, code, type Sql, sql } from "../../../sql/index.js";
import { type Clause, type Condition, showValue, wantsNull } from "../../read/index.js";
import { fitValue } from "../../resolve/gold/index.js";

/** How SQL names a mart column, and its type. */
export type ColumnSql = (name: string) => { readonly sql: Sql; readonly type: DataType };

const ORDERINGS = { gt: sql`>`, gte: sql`>=`, lt: sql`<`, lte: sql`<=` };

/** A checked condition as SQL that is safe beside `AND`. */
export function conditionSql(condition: Condition, columnSql: ColumnSql, dialect: Dialect): Code {
  const { op } = condition;
  const { sql: column, type } = columnSql(condition.dimension);
  if (op === "is_null") return wantsNull(condition) ? code`${column} IS NULL` : code`${column} IS NOT NULL`;
  const values = condition.values.map((value) => {
    const text = fitValue(value, type);
    if (text === undefined) throw new Error(`${showValue(value)} was never checked against ${condition.dimension}`);
    return dialect.literal(text, type);
  });
  const operand = condition.column === undefined ? commaList(values) : columnSql(condition.column).sql;
  switch (op) {
    case "eq":
      return code`${column} = ${operand}`;
    case "ne":
      return code`${column} <> ${operand}`;
    case "in":
      return code`${column} IN (${operand})`;
    case "not_in":
      return code`${column} NOT IN (${operand})`;
    case "like":
      return anyOf(values.map((pattern) => code`${column} LIKE ${pattern}`));
    case "ilike":
      return anyOf(values.map((pattern) => code`${column} ILIKE ${pattern}`));
    default:
      return code`${dialect.ordered(column, type)} ${ORDERINGS[op]} ${operand}`;
  }
}

export function clauseSql(clause: Clause, columnSql: ColumnSql, dialect: Dialect): Code {
  return anyOf(clause.map((condition) => conditionSql(condition, columnSql, dialect)));
}
