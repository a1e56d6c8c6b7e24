import type { DataType } from "../../../runtime/plan/index.js";
import { type Sql, sql } from "../../sql/index.js";
import { postgresType } from "../types/index.js";

export function cast(value: Sql, type: DataType): Sql {
  return sql`CAST(${value} AS ${postgresType(type)})`;
}
