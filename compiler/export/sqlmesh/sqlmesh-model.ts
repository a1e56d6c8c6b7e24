import type { Dialect } from "../../core/dialects/index.js";
import { type Partition, type RelationName } from "../../models/core/index.js";
import {
  type Audit,
  columnsOfTable,
  type QueryContext,
  type Relation,
  relationsRead,
} from "../../models/lower/index.js";
import { hasKeyAmong, partitionValue, removeOutdated } from "../../models/lower/silver/index.js";
import type { Silver } from "../../models/resolve/silver/index.js";
import {
  type Code,
  code,
  deleteFrom,
  exists,
  join,
  listed,
  NEW_LINE,
  printCode,
  printQuery,
  type Query,
  quoted,
  select,
  type Sql,
  sql,
  type Statement,
  statementCode,
  subquery,
  trusted,
} from "../../sql/index.js";
import { comparableKey, FRESH, keepingStored, refuseStrays, relationId } from "../sql/index.js";
import { changedVersions } from "./changed-versions.js";
import { auditName, builtInAudit } from "./sqlmesh-audits.js";

/** The other tables that these queries read. SQLMesh resolves such a name only if it is among a model's parents. */
export function otherTablesRead(queries: readonly Audit["violations"][], own: RelationName): RelationName[] {
  const read = relationsRead((context) => queries.map((query) => query(context, sql`own`)));
  return read.filter((relation) => relationId(relation) !== relationId(own));
}

/** The `MODEL` block, and then the `SELECT`. */
export function sqlmeshModel(relation: Relation, silver: Silver, context: QueryContext): Sql {
  const { dialect } = context;
  const { audits, partitionBy } = relation;
  const parents = new Map(relationsRead(relation.select).map((read) => [relationId(read), read]));
  const queries = [...audits.map(({ violations }) => violations), ...(relation.outdated ? [relation.outdated] : [])];
  const further = otherTablesRead(queries, relation.name).filter((read) => !parents.has(relationId(read)));
  const columns = columnsOfTable(relation);
  const properties = [
    sql`name ${context.ref(relation.name)}`,
    code`kind ${kindOf(relation, dialect)}`,
    sql`grain ${tuple(relation.key, dialect)}`,
    partitionBy.length > 0 && sql`partitioned_by (${join(partitionBy.map((part) => partition(part, dialect)))})`,
    further.length > 0 &&
      sql`depends_on (${join([...parents.values(), ...further].map((parent) => context.ref(parent)))})`,
    block(
      sql`columns`,
      columns.map(({ name, type }) => sql`${dialect.ident(name)} ${dialect.typeName(type)}`),
    ),
    audits.length > 0 &&
      block(
        sql`audits`,
        audits.map((audit) => builtInAudit(audit, dialect) ?? auditName(audit)),
      ),
  ].filter((property) => property !== false);
  const clearing = [
    removeOutdated(relation, sql`@this_model`, context),
    refuseStrays(relation, sql`@this_model`, context),
    relation.materialization === "incremental_by_partition" ? clearPartitions(relation, context) : undefined,
  ].flatMap((statement) =>
    statement
      ? printCode(code`@IF(@runtime_stage = 'evaluating',${listed([statementCode(statement)])}${NEW_LINE})`)
      : [],
  );
  const rows = printQuery(rowsOf(relation, silver, context));
  // Only Postgres can write through the view that SQLMesh names there.
  const body = relation.role === "calendar" && dialect.name === "postgres" ? [sql`${rows};`, alsoOnPlan(rows)] : [rows];
  return join([printCode(block(sql`MODEL`, properties)), ...clearing, ...body], "\n\n");
}

/** A changed model waits for the next run, and by then another project may have planned its own calendar. */
function alsoOnPlan(days: Sql): Sql {
  const insert = [sql`INSERT INTO @this_model`, days, sql`EXCEPT SELECT * FROM @this_model;`];
  return join([sql`ON_VIRTUAL_UPDATE_BEGIN;`, ...insert, sql`ON_VIRTUAL_UPDATE_END;`], "\n");
}

/** A keyword, and in parentheses a line for each item. */
function block(keyword: Sql, items: readonly Code[]): Code {
  return code`${keyword} (${listed(items)}${NEW_LINE})`;
}

function tuple(names: readonly string[], dialect: Dialect): Sql {
  return sql`(${join(names.map((name) => dialect.ident(name)))})`;
}

function partition({ column, bucket }: Partition, dialect: Dialect): Sql {
  if (!bucket) return dialect.ident(column);
  return sql`${trusted(dialect.name === "trino" ? bucket : `${bucket}s`)}(${dialect.ident(column)})`;
}

/**
 * Every table that keeps rows is merged by key. A range of time would leave out late rows and null times, and keep both
 * copies of a row whose time moves. Bronze may no longer have the stored rows, so no change may rebuild the table.
 */
function kindOf({ materialization, key, role }: Relation, dialect: Dialect): Code {
  if (materialization === "full") return sql`FULL`;
  const parts = key.map((name) =>
    role === "rejects" || role === "calendar" ? dialect.ident(name) : comparableKey(name, dialect),
  );
  const uniqueKey = sql`unique_key (${join(materialization === "history" ? [...parts, sql`valid_from`] : parts)})`;
  return block(sql`INCREMENTAL_BY_UNIQUE_KEY`, [uniqueKey, sql`forward_only true`, sql`disable_restatement true`]);
}

/** The statement before the merge that empties each partition which there are rows for. */
function clearPartitions(relation: Relation, context: QueryContext): Statement {
  const { dialect } = context;
  // Trino takes no alias in DELETE, so the fresh partitions have names of their own, and a bare name is the table's.
  const parts = relation.partitionBy.map((part, at) => ({
    ...partitionValue(dialect, part, relation.columns),
    name: trusted(`_partition_${at + 1}`),
  }));
  const rows = relation.selectOver?.(context, sql`@this_model`) ?? relation.select(context);
  const partitions = select({
    columns: parts.map((part) => code`${part.sql} AS ${part.name}`),
    from: subquery(rows, "every_row"),
    groupBy: parts.map((part) => part.sql),
  });
  const matches = parts.map((part) => dialect.sameKey(sql`${FRESH}.${part.name}`, part.sql, part.type));
  const givenAgain = relation.givenAgain?.(context, sql`@this_model`);
  return deleteFrom(quoted(sql`@this_model`), [
    exists(subquery(partitions, FRESH), matches),
    ...(givenAgain ? [code`NOT ${hasKeyAmong(relation, givenAgain, dialect)}`] : []),
  ]);
}

function rowsOf(relation: Relation, silver: Silver, context: QueryContext): Query {
  const rows = relation.selectOver?.(context, context.ref(relation.name)) ?? relation.select(context);
  const fresh = [{ name: FRESH, statement: rows }];
  if (relation.materialization === "history") return { ...changedVersions(relation, context), with: fresh };
  if (!relation.keepStored) return rows;
  return { ...keepingStored(relation, context.ref(relation.name), silver, context), with: fresh };
}
