import { WALL_CLOCK } from "../../core/types/index.js";
import { lines, select, subquery, unionAll } from "../../models/core/index.js";
import type { QueryContext, Relation } from "../../models/lower/index.js";
import { join, type Sql, sql } from "../../sql/index.js";
import { FRESH, keyParts, sameAsFresh, versionedColumns } from "../sql/index.js";

/**
 * The versions of a type 2 entity that `FRESH` closes, and those that it opens. SQLMesh's own kind for this starts a
 * late key when it is first seen, and fills the nulls of a version that it closes from the next one.
 */
export function changedVersions(relation: Relation, context: QueryContext): Sql {
  const { dialect, runTime } = context;
  const self = context.ref(relation.name);
  const columnsOf = (table: Sql): Sql[] => relation.columns.map(({ name }) => sql`${table}.${dialect.ident(name)}`);
  const sameKey = (table: Sql): Sql => sameAsFresh(table, keyParts(relation), relation, dialect);
  const differences = versionedColumns(relation).map(
    ({ name }) => sql`_stored.${dialect.ident(name)} IS DISTINCT FROM ${FRESH}.${dialect.ident(name)}`,
  );
  const hasChanged = sql`(${join(differences, "\n    OR ")})`;
  const openVersion = sql`JOIN ${self} AS _stored ON ${sameKey(sql`_stored`)} AND _stored.valid_to IS NULL`;
  const key = relation.key.map((name) => dialect.ident(name));
  const known = select({ columns: [...key, sql`count(*) AS _versions`], from: [self], groupBy: key });
  const epoch = dialect.literal("1970-01-01 00:00:00", WALL_CLOCK);

  const closed = select({
    columns: [...columnsOf(sql`_stored`), sql`_stored.valid_from`, sql`${runTime} AS valid_to`],
    from: [FRESH, openVersion],
    where: [hasChanged],
  });
  const opened = select({
    columns: [
      ...columnsOf(FRESH),
      sql`CASE WHEN _known._versions IS NULL THEN ${epoch} ELSE ${runTime} END AS valid_from`,
      sql`${dialect.cast(sql`NULL`, WALL_CLOCK)} AS valid_to`,
    ],
    from: [FRESH, sql`LEFT ${openVersion}`, sql`LEFT JOIN ${subquery(known)} AS _known ON ${sameKey(sql`_known`)}`],
    where: [lines(sql`_stored.valid_from IS NULL`, sql`  OR ${hasChanged}`)],
  });
  return unionAll([closed, opened]);
}
