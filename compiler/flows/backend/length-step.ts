import { cast, constant, helper } from "../../expression/fragment.js";
import { ident, sql } from "../../sql/sql.js";
import { UTF8 } from "../../types/scalar-types.js";
import { isText } from "../../types/type-predicates.js";
import type { Target } from "../ir.js";
import { type ColumnCheck, rejectFailing } from "./rejections.js";
import type { StepText } from "./sql-file.js";
import type { Tables } from "./tables.js";

/** Rejects text that an existing column is too short for. If the excess were spaces, Postgres would cut it silently. */
export function lengthStep(tables: Tables, { config, rows, columns }: Target): StepText {
  const checks = columns.flatMap(({ name, type, value }): ColumnCheck[] => {
    const limit = helper("max_length", constant(ident(config.table)), constant(name)).sql;
    const check = { column: name, reason: "too long for the column" };
    if (isText(type)) return [{ ...check, when: sql`length(${value.sql}) > ${limit}`, value: value.sql }];
    if (type.kind !== "list" || !isText(type.element)) return [];
    const longest = sql`(SELECT max(length(_element)) FROM unnest(${value.sql}) AS _element)`;
    return [{ ...check, when: sql`${longest} > ${limit}`, value: cast(value, UTF8).sql }];
  });
  return {
    name: `lengths in ${config.table}`,
    when: ["limited_text"],
    statements: rejectFailing(tables, rows, config.table, checks),
  };
}
