import type { Dialect } from "../../../core/dialects/index.js";
import { allOf, anyOf, type Code, code, select, sql, tableAt } from "../../../sql/index.js";
import type { Metric } from "../../read/index.js";
import { type Mart, martTable, type Measure } from "../../resolve/gold/index.js";
import type { Audit } from "../index.js";
import type { ColumnSql } from "./condition-sql.js";
import { columnsOf, filteredValueSql, filterSql, rowValueSql } from "./measure-sql.js";

/** Stops a build whose nulls would inflate one of these ratios. None if the mart has none of their denominators. */
export function ratioAudit(mart: Mart, ratios: readonly Metric[]): Audit[] {
  const own = ratios.flatMap(({ name, ratio }) => {
    const denominator = ratio && mart.measures.get(ratio.denominator.value);
    return denominator ? { name, denominator, numerator: mart.measures.get(ratio.numerator.value) } : [];
  });
  if (own.length === 0) return [];
  const fields = new Set(own.flatMap(({ denominator }) => [...denominator.reads.values()].map(({ name }) => name)));
  const audit: Audit = {
    name: `${martTable(mart.name).name}_ratios`,
    blocking: true,
    description: `Rows with a null ${[...fields].join(" or ")}, which would inflate ${own.map(({ name }) => name).join(" or ")} by adding nothing to the denominator. Give the field a \`not_null\` rule, or filter its nulls out of both operands. If such rows belong in the ratio, write \`includes_zero_denominator: true\`.`,
    violations({ dialect }, self) {
      const column = columnsOf(mart, sql`stored`, dialect);
      const inflating = own.map(({ numerator, denominator }) =>
        allOf([
          code`${rowValueSql(denominator, column, dialect)} IS NULL`,
          // The operands have one filter.
          ...(numerator ? [addsTo(numerator, column, dialect)] : filterSql(denominator, column, dialect)),
        ]),
      );
      const key = mart.key.map((name) => column(name).sql);
      return select({ columns: key, from: tableAt(self, "stored"), where: [anyOf(inflating)] });
    },
  };
  return [audit];
}

function addsTo(measure: Measure, column: ColumnSql, dialect: Dialect): Code {
  const value = filteredValueSql(measure, column, dialect);
  return measure.agg === "sum" ? code`(${value}) <> 0` : code`(${value}) IS NOT NULL`;
}
