import {
  allOf,
  bracketed,
  type Code,
  code,
  commas,
  FILL,
  filled,
  group,
  indent,
  NEW_LINE,
  SPACE_OR_BREAK,
  separated,
} from "./code.js";
import { layOut } from "./lay-out.js";
import { comment, ident, integer, type Sql, sql, trusted } from "./sql.js";
import {
  type ColumnDefinition,
  type CommonTable,
  type CreateTable,
  type Fence,
  type Insert,
  type Join,
  type Name,
  type Named,
  type Query,
  type Quoted,
  type Relation,
  select,
  type Select,
  type Statement,
  type TableName,
  type Update,
} from "./statement.js";

/** A part of a statement, or nothing where the statement lacks it. */
type Clause = Code | false | undefined;

/** The statement's text, with its semicolon. */
export function printStatement(statement: Statement): Sql {
  return printCode(statementCode(statement));
}

/** As `printStatement`, for a caller that has the statement's code already. */
export function printCode(statement: Code): Sql {
  return layOut(code`${statement};`);
}

/** The statement's text without a semicolon, as other tools take it. */
export function printQuery(statement: Statement): Sql {
  return layOut(statementCode(statement));
}

/** Whether a relation has a row for which all of these hold. */
export function exists(from: Relation, where: readonly Code[] = [], joins?: readonly Join[]): Code {
  return code`EXISTS ${parenthesized(select({ columns: [sql`1`], from, joins, where }))}`;
}

/** Rows that are written out, one on each line. */
export function valuesList(rows: readonly (readonly Code[])[], alias: string, columns: readonly string[]): Relation {
  return {
    kind: "function",
    call: code`(VALUES${listed(rows.map((row) => bracketed(row)))}${NEW_LINE})`,
    alias,
    columns,
  };
}

/** A query in parentheses, for use in an expression. */
export function parenthesized(query: Query): Code {
  return bracketed([statementCode(query)]);
}

/** A table's name, with its schema if it has one. */
export function tableName(table: TableName): Sql {
  if (typeof table === "string") return ident(table);
  return table.schema === undefined ? ident(table.name) : sql`${ident(table.schema)}.${ident(table.name)}`;
}

/** Names in parentheses. */
export function nameList(names: readonly string[]): Code {
  return bracketed(names.map(ident));
}

/** A keyword and its list, which moves to indented lines, one for each item, if it is too long. */
export function listClause(keyword: Code, items: readonly Code[]): Code {
  const only = items[0];
  if (only === undefined) return keyword;
  if (items.length === 1) return code`${keyword} ${only}`;
  return group(code`${keyword}${indent(code`${SPACE_OR_BREAK}${commas(items)}`)}`);
}

/** The parts on one line, or else on a line each. */
export function clauses(parts: readonly Clause[], between: Code = SPACE_OR_BREAK): Code {
  const present = parts.filter((part) => part !== false && part !== undefined);
  return group(separated(present, between));
}

export function statementCode(statement: Statement): Code {
  switch (statement.kind) {
    case "select":
      return withCommonTables(statement.with, selectCode(statement));
    case "set operation": {
      const all = clauses(statement.queries.map(statementCode), code`${SPACE_OR_BREAK}${trusted(statement.operator)} `);
      return withCommonTables(statement.with, statement.fenced ? clauses([all, fenceClause(statement.fenced)]) : all);
    }
    case "insert":
      return withCommonTables(statement.with, insertCode(statement));
    case "update":
      return clauses([
        code`UPDATE ${relationCode({ kind: "table", name: statement.table, alias: statement.alias })}`,
        setClause(statement),
        ...fromClauses(statement.from, statement.joins),
        whereClause(statement.where),
        statement.returning && code`RETURNING ${statement.returning}`,
      ]);
    case "delete":
      return clauses([
        code`DELETE FROM ${relationCode({ kind: "table", name: statement.table, alias: statement.alias })}`,
        whereClause(statement.where),
        statement.returning && code`RETURNING ${statement.returning}`,
      ]);
    case "create table":
      return createTableCode(statement);
    case "create table as": {
      const name = relationCode({ kind: "table", name: statement.table });
      const head = statement.temporary ? code`CREATE TEMP TABLE ${name} ON COMMIT DROP` : code`CREATE TABLE ${name}`;
      return code`${head} AS${NEW_LINE}${statementCode(statement.rows)}`;
    }
    case "create index":
      return words([
        statement.unique ? sql`CREATE UNIQUE INDEX` : sql`CREATE INDEX`,
        statement.name !== undefined && ident(statement.name),
        code`ON ${tableName(statement.table)} ${nameList(statement.columns)}`,
      ]);
    case "command":
      return statement.text;
  }
}

function words(parts: readonly Clause[]): Code {
  return clauses(parts, sql` `);
}

function nameCode(name: Name): Code {
  return typeof name === "string" ? ident(name) : name.quoted;
}

function isQuoted(name: TableName | Quoted): name is Quoted {
  return typeof name !== "string" && "quoted" in name;
}

function fenceClause(fence: Fence | undefined): Clause {
  return fence && (fence === "parallel" ? sql`OFFSET '0'` : sql`OFFSET 0`);
}

function setClause(update: Update): Code {
  if ("set" in update)
    return listClause(
      sql`SET`,
      update.set.map(({ name, value }) => code`${ident(name)} = ${value}`),
    );
  return code`SET ${typeof update.columns === "string" ? ident(update.columns) : nameList(update.columns)} = ${update.values}`;
}

/** Each item on an indented line of its own, after the line so far. */
export function listed(items: readonly Code[]): Code {
  return indent(code`${NEW_LINE}${separated(items, code`,${NEW_LINE}`)}`);
}

function withCommonTables(tables: readonly CommonTable[] | undefined, main: Code): Code {
  if (!tables?.length) return main;
  const definitions = tables.map(({ name, materialized, statement }) =>
    words([code`${nameCode(name)} AS`, materialized && sql`MATERIALIZED`, bracketed([statementCode(statement)])]),
  );
  return code`WITH ${separated(definitions, code`,${NEW_LINE}`)}${NEW_LINE}${main}`;
}

function selectCode(query: Select): Code {
  const { from, joins, where, groupBy = [], having, orderBy = [], limit, fenced, layout } = query;
  return clauses(
    [
      selectList(query),
      ...fromClauses(from, joins),
      whereClause(where),
      groupBy.length > 0 && listClause(sql`GROUP BY`, groupBy),
      having && code`HAVING ${having}`,
      orderBy.length > 0 && listClause(sql`ORDER BY`, orderBy),
      limit !== undefined && sql`LIMIT ${integer(limit)}`,
      fenceClause(fenced),
      query.locks && sql`FOR NO KEY UPDATE`,
    ],
    layout === "packed" ? FILL : SPACE_OR_BREAK,
  );
}

function selectList({ distinct, columns, layout }: Select): Code {
  const keyword = words([
    sql`SELECT`,
    distinct && (distinct === true ? sql`DISTINCT` : code`DISTINCT ON ${bracketed(distinct)}`),
  ]);
  const items = columns.map((one) => (isNamed(one) ? code`${one.value} AS ${ident(one.name)}` : one));
  if (layout === "listed") return code`${keyword}${listed(items)}`;
  return layout === "packed" ? code`${keyword} ${filled(items)}` : listClause(keyword, items);
}

function isNamed(selected: Code | Named): selected is Named {
  return typeof selected !== "string" && "value" in selected;
}

function fromClauses(from: Relation | undefined, joins: readonly Join[] = []): readonly Clause[] {
  return [from && code`FROM ${relationCode(from)}`, ...joins.map(joinCode)];
}

function joinCode(join: Join): Code {
  const relation = relationCode(join.relation);
  switch (join.kind) {
    case "inner":
    case "left": {
      const joined = code`${join.kind === "left" ? sql`LEFT JOIN` : sql`JOIN`} ${relation}`;
      if ("using" in join) return code`${joined} USING ${nameList(join.using)}`;
      return code`${joined}${group(indent(code`${SPACE_OR_BREAK}ON ${allOf(join.on)}`))}`;
    }
    case "cross":
      return code`CROSS JOIN ${relation}`;
    case "lateral":
      return code`CROSS JOIN LATERAL ${relation}`;
    case "left lateral":
      return code`LEFT JOIN LATERAL ${relation} ON true`;
  }
}

function relationCode(relation: Relation): Code {
  const alias = relation.alias !== undefined && code`AS ${nameCode(relation.alias)}`;
  switch (relation.kind) {
    case "table": {
      const { name } = relation;
      if (isQuoted(name)) return words([name.quoted, alias]);
      return words([typeof name !== "string" && name.only && sql`ONLY`, tableName(name), alias]);
    }
    case "subquery":
      return words([parenthesized(relation.query), alias, relation.columns && nameList(relation.columns)]);
    case "function": {
      const names = words([alias, relation.columns && nameList(relation.columns)]);
      return code`${relation.call}${group(indent(code`${SPACE_OR_BREAK}${names}`))}`;
    }
    case "joined":
      return words([
        bracketed([clauses([relationCode(relation.from), ...(relation.joins ?? []).map(joinCode)])]),
        alias,
      ]);
  }
}

function whereClause(conditions: readonly Code[] = []): Clause {
  const only = conditions[0];
  return only && code`WHERE ${conditions.length === 1 ? only : allOf(conditions)}`;
}

function insertCode({ table, columns, overriding, rows, onConflict, returning }: Insert): Code {
  return clauses(
    [
      words([
        sql`INSERT INTO ${tableName(table)}`,
        columns && nameList(columns),
        overriding && sql`OVERRIDING SYSTEM VALUE`,
      ]),
      statementCode(rows),
      onConflict && conflictClause(onConflict),
      returning && code`RETURNING ${returning}`,
    ],
    rows.kind === "select" && rows.layout === "packed" ? FILL : SPACE_OR_BREAK,
  );
}

function conflictClause({ key, update = [] }: NonNullable<Insert["onConflict"]>): Code {
  const assignments = update.map((name) => sql`${ident(name)} = excluded.${ident(name)}`);
  const action = update.length > 0 ? code`DO UPDATE SET${listed(assignments)}` : sql`DO NOTHING`;
  return words([sql`ON CONFLICT`, key && nameList(key), action]);
}

function createTableCode({ table, temporary, columns, primaryKey }: CreateTable<TableName>): Code {
  const entries = [...columns.map(columnCode), ...(primaryKey ? [code`PRIMARY KEY ${nameList(primaryKey)}`] : [])];
  const lines = entries.map((entry, nth) => {
    const note = columns[nth]?.comment;
    return words([nth < entries.length - 1 ? code`${entry},` : entry, note !== undefined && sql`-- ${comment(note)}`]);
  });
  return words([
    temporary ? sql`CREATE TEMP TABLE` : sql`CREATE TABLE`,
    tableName(table),
    code`(${indent(code`${NEW_LINE}${separated(lines, NEW_LINE)}`)}${NEW_LINE})`,
    temporary && sql`ON COMMIT DROP`,
  ]);
}

function columnCode(column: ColumnDefinition): Code {
  return words([
    ident(column.name),
    column.type,
    column.identity && sql`GENERATED BY DEFAULT AS IDENTITY`,
    column.default && code`DEFAULT ${column.default}`,
    column.notNull && sql`NOT NULL`,
  ]);
}
