import type { QueryContext, Relation } from "../../models/lower/index.js";
import { mappedEntities, rejectsName } from "../../models/lower/silver/index.js";
import type { Silver } from "../../models/resolve/silver/index.js";
import { leftJoinOn, type Query, select, type Sql, sql, table, tableAt, unionAll } from "../../sql/index.js";
import { earlierRejects } from "./earlier-rejects.js";
import { FRESH } from "./stored-rows.js";

/**
 * The rows to write, with the stored value of each column that keeps one. Not every engine can merge some columns and
 * leave others, and every one can join. A table of rejects also gets again the earlier ones that the run changes.
 */
export function keepingStored(relation: Relation, self: Sql, silver: Silver, context: QueryContext): Query {
  const { columns, key, keepStored = [] } = relation;
  const { dialect } = context;
  const [fresh, stored] = [
    (name: string): Sql => sql`${FRESH}.${dialect.ident(name)}`,
    (name: string): Sql => sql`_stored.${dialect.ident(name)}`,
  ];
  const sameKey = key.map((name) => sql`${stored(name)} = ${fresh(name)}`);
  const written = select({
    columns: columns.map(({ name }) =>
      keepStored.includes(name)
        ? sql`COALESCE(${stored(name)}, ${fresh(name)}) AS ${dialect.ident(name)}`
        : fresh(name),
    ),
    from: table(FRESH),
    joins: [leftJoinOn(tableAt(self, "_stored"), sameKey)],
  });
  const entity = mappedEntities(silver).find((each) => rejectsName(each).name === relation.name.name);
  return unionAll(entity ? [written, earlierRejects(entity, relation, self, context)] : [written]);
}
