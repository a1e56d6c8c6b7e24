import { postgres } from "../../core/dialects/index.js";
import { sql, subquery } from "../../sql/index.js";
import type { RelationName } from "../core/index.js";
import type { QueryContext } from "./relation.js";

/** The relations that a query names, through shared rows too, once each. */
export function relationsRead(query: (context: QueryContext) => unknown): RelationName[] {
  const read = new Map<string, RelationName>();
  const context: QueryContext = {
    dialect: postgres,
    ref(relation) {
      read.set(`${relation.layer}.${relation.name}`, relation);
      return sql`relation`;
    },
    shared: (rows, alias) => subquery(rows.select(context), alias),
    runId: sql`NULL`,
    runTime: sql`NULL`,
  };
  query(context);
  return [...read.values()];
}
