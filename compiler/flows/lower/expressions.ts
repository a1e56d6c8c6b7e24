import type { DataType } from "../../../runtime/plan/index.js";
import { operand } from "../../core/fragments/index.js";
import { lowerValue, textOf } from "../../core/lower/index.js";
import type { Typed } from "../../core/typed/index.js";
import { isText } from "../../core/types/index.js";
import {
  bracketed,
  call,
  chain,
  clauses,
  code,
  type Code,
  column,
  commas,
  listClause,
  literal,
  parenthesized,
  type Relation,
  select,
  type Select,
  type Sql,
  sql,
  subquery,
  table,
  type TableName,
} from "../../sql/index.js";
import type { StagedColumn } from "../ir/index.js";

// The small expressions and queries that steps are built from.

export function codeOf(value: Typed): Code {
  return lowerValue(value).code;
}

/** In parentheses, unless it needs none beside any operator. */
export function operandOf(value: Typed): Code {
  return operand(lowerValue(value)).code;
}

export function asText(value: Typed): Code {
  return textOf(lowerValue(value)).code;
}

export function textOrNull(text: string | undefined): Sql {
  return text === undefined ? sql`NULL` : literal(text);
}

export function namesOf(columns: readonly { readonly name: string }[]): readonly string[] {
  return columns.map(({ name }) => name);
}

export function qualified(alias: string, names: readonly string[]): readonly Code[] {
  return names.map((name) => column(alias, name));
}

/** Columns to look up in a table. As `text`, they would miss both the padding and the index of a `char(n)` there. */
export function sought(values: readonly Code[], columns: readonly StagedColumn[]): readonly Code[] {
  return values.map((value, nth) => (columns[nth]?.postgresType === "text" ? code`${value}::varchar` : value));
}

/** One value as it is, or several as a row. */
export function tuple(values: readonly Code[]): Code {
  return values.length === 1 ? commas(values) : bracketed(values);
}

export function equal(left: readonly Code[], right: readonly Code[]): Code {
  return chain([tuple(left), tuple(right)], sql`=`);
}

export function array(items: readonly Code[]): Code {
  return bracketed(items, sql`ARRAY[`, sql`]`);
}

export function exists(from: Relation, condition: Code): Code {
  return code`EXISTS ${parenthesized(select({ columns: [], from, where: [condition] }))}`;
}

/**
 * The conditions under which a row of a table, called `stored`, has one of these keys in these columns. Both forms reach
 * it by index, where a join would scan the whole table for every chunk. `types` are needed if one may be an array.
 */
export function amongKeys(
  name: TableName,
  names: readonly string[],
  keys: Select,
  types: readonly StagedColumn[] = [],
): readonly Code[] {
  const link = tuple(qualified("stored", names));
  const hasArray = types.some(({ postgresType }) => postgresType.endsWith("[]"));
  if (names.length === 1 && !hasArray) return [code`${link} = ANY (ARRAY${parenthesized(keys)})`];
  const ofOneKey = select({
    columns: [sql`ctid`],
    from: table(name, "candidate"),
    where: [equal(qualified("candidate", names), qualified("sought", names))],
    fenced: true,
  });
  const found = select({
    columns: [sql`found.ctid`],
    from: subquery(keys, "sought", names),
    joins: [{ kind: "lateral", relation: subquery(ofOneKey, "found") }],
  });
  // Each partition of a table numbers its own rows, so the place alone is not enough.
  return [code`stored.ctid = ANY (ARRAY${parenthesized(found)})`, code`${link} IN ${parenthesized(keys)}`];
}

/** The first few values of these columns that break a rule, each with a count of its rows. */
export function offenders(columns: readonly Code[], rows: Pick<Select, "from" | "where" | "having">): Select {
  return select({
    columns: [
      { name: "value", value: code`${tuple(columns)}::text` },
      { name: "count", value: sql`count(*)` },
    ],
    ...rows,
    groupBy: columns,
    orderBy: columns,
    limit: 20,
  });
}

/** A call of a window function. */
export function over(
  fn: Code,
  { partitionBy, orderBy }: { partitionBy?: readonly Code[]; orderBy?: readonly Code[] },
): Code {
  const window = clauses([
    partitionBy && listClause(sql`PARTITION BY`, partitionBy),
    orderBy && listClause(sql`ORDER BY`, orderBy),
  ]);
  return code`${fn} OVER ${bracketed([window])}`;
}

/** Text sorts by code point, whatever the sink's locale: an enum's label and a `json` string too. */
export function sortKey(value: Code, type: DataType, descending: boolean = false): Code {
  return commas(sortedBy(value, type).map((key) => (descending ? code`${key} DESC` : key)));
}

function sortedBy(value: Code, type: DataType): readonly Code[] {
  if (type.kind === "json") {
    const stringsTied = code`CASE jsonb_typeof(${value}) WHEN 'string' THEN '""' ELSE ${value} END`;
    return [stringsTied, code`(${value} #>> '{}') COLLATE "C"`];
  }
  return [isText(type.kind === "list" ? type.element : type) ? code`${value} COLLATE "C"` : value];
}

// A query may select and sort by 1,664 values in all, and a row of values counts as one.
const MAX_SORT_KEYS = 400;

/** Ascending sort keys, of which there may be one for every column of the widest table. */
export function fewSortKeys(keys: readonly Code[]): readonly Code[] {
  if (keys.length <= MAX_SORT_KEYS) return keys;
  const rows = Array.from({ length: Math.ceil(keys.length / MAX_SORT_KEYS) }, (_, nth) => nth * MAX_SORT_KEYS);
  return rows.map((from) => call(sql`ROW`, ...keys.slice(from, from + MAX_SORT_KEYS)));
}
