import type { Relation } from "../../models/lower/index.js";
import { code, exists, select, sql, subquery, table, unionAll } from "../../sql/index.js";
import { sameKey } from "../../models/lower/silver/index.js";
import { FRESH } from "./stored-rows.js";

/**
 * A mart that is merged by key, and also writes again each kept row whose joined date has changed. One that replaces
 * partitions would lose the rest of that row's partition, so its audit stops the build instead.
 */
export function movingRows(relation: Relation): Relation {
  const { moved, materialization } = relation;
  if (!moved || materialization !== "incremental_by_key") return relation;
  return {
    ...relation,
    selectOver(context, self) {
      const { dialect } = context;
      const columns = relation.columns.map(({ name }) => dialect.ident(name));
      const isFresh = exists(table(FRESH), sameKey(relation, sql`_moved`, FRESH, dialect));
      const kept = select({ columns, from: subquery(moved(context, self), "_moved"), where: [code`NOT ${isFresh}`] });
      const rows = unionAll([select({ columns, from: table(FRESH) }), kept]);
      return { ...rows, with: [{ name: FRESH, statement: relation.select(context) }] };
    },
  };
}
