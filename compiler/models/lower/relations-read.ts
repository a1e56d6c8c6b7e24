import { postgres } from "../../core/dialects/index.js";
import { sql } from "../../sql/index.js";
import type { RelationName } from "../core/index.js";
import type { Query, QueryContext } from "./relation.js";

/** The relations that a query names, through shared rows too, once each. */
export function relationsRead(query: Query): RelationName[] {
  const read = new Map<string, RelationName>();
  const context: QueryContext = {
    dialect: postgres,
    ref(relation) {
      read.set(`${relation.layer}.${relation.name}`, relation);
      return sql`relation`;
    },
    shared: (rows) => rows.select(context),
    runId: sql`NULL`,
    runTime: sql`NULL`,
  };
  query(context);
  return [...read.values()];
}
