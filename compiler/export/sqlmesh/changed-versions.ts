import { WALL_CLOCK } from "../../core/types/index.js";
import type { QueryContext, Relation } from "../../models/lower/index.js";
import { sameKey } from "../../models/lower/silver/index.js";
import {
  anyOf,
  type Code,
  code,
  exists,
  joinOn,
  leftJoinOn,
  oneLine,
  type Query,
  select,
  type Sql,
  sql,
  subquery,
  table,
  tableAt,
  unionAll,
} from "../../sql/index.js";
import { FRESH, versionedColumns } from "../sql/index.js";

/**
 * The versions of a type 2 entity that `FRESH` closes, and those that it opens. SQLMesh's own kind for this starts a
 * late key when it is first seen, and fills the nulls of a version that it closes from the next one.
 */
export function changedVersions(relation: Relation, context: QueryContext): Query {
  const { dialect, runTime } = context;
  const self = context.ref(relation.name);
  const columnsOf = (alias: Sql): Sql[] => relation.columns.map(({ name }) => sql`${alias}.${dialect.ident(name)}`);
  const hasFreshKey = (alias: Sql): Code[] => sameKey(relation, alias, FRESH, dialect);
  const differences = versionedColumns(relation).map(
    ({ name }) => sql`_stored.${dialect.ident(name)} IS DISTINCT FROM ${FRESH}.${dialect.ident(name)}`,
  );
  const stored = tableAt(self, "_stored");
  const isOpenVersion = [...hasFreshKey(sql`_stored`), sql`_stored.valid_to IS NULL`];
  const key = relation.key.map((name) => dialect.ident(name));
  const known = select({ columns: [...key, sql`count(*) AS _versions`], from: tableAt(self), groupBy: key });
  const epoch = dialect.literal("1970-01-01 00:00:00", WALL_CLOCK);

  const closed = select({
    columns: [...columnsOf(sql`_stored`), sql`_stored.valid_from`, sql`${runTime} AS valid_to`],
    from: table(FRESH),
    joins: [joinOn(stored, isOpenVersion)],
    where: [anyOf(differences)],
  });
  const opened = select({
    columns: [
      ...columnsOf(FRESH),
      sql`CASE WHEN _known._versions IS NULL THEN ${epoch} ELSE ${runTime} END AS valid_from`,
      sql`${oneLine(dialect.cast(sql`NULL`, WALL_CLOCK))} AS valid_to`,
    ],
    from: table(FRESH),
    joins: [leftJoinOn(stored, isOpenVersion), leftJoinOn(subquery(known, "_known"), hasFreshKey(sql`_known`))],
    where: [anyOf([sql`_stored.valid_from IS NULL`, ...differences])],
  });
  const deleted = select({
    columns: closed.columns,
    from: stored,
    where: [sql`_stored.valid_to IS NULL`, code`NOT ${exists(table(FRESH), hasFreshKey(sql`_stored`))}`],
  });
  return unionAll([closed, opened, ...(relation.mirrors ? [deleted] : [])]);
}
