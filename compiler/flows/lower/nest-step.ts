import { readyForJson } from "../../core/conversions/index.js";
import { jsonObject, lowerValue } from "../../core/lower/index.js";
import {
  call,
  clauses,
  code,
  type Code,
  column,
  columnsIn,
  fitsIdentifier,
  insert,
  type Join as SqlJoin,
  listClause,
  parenthesized,
  select,
  type Select,
  sql,
  subquery,
  table,
} from "../../sql/index.js";
import { type Join, type Nest, rowAlias } from "../ir/index.js";
import { codeOf, fewSortKeys, operandOf, qualified, sortKey } from "./expressions.js";
import type { FlowStep } from "./flow-files.js";
import { matchColumns } from "./match-columns.js";
import { positionOf } from "./row-table.js";
import type { Tables } from "./tables.js";

// A query selects at most 1,664 values.
const MAX_ROW_MEMBERS = 1600;

/** Builds a nest's array for each row that has any. */
export function nestStep(tables: Tables, nest: Nest): FlowStep {
  const { rows } = nest;
  const join = tables.directJoin(nest);
  const arrays = join ? directArrays(tables, nest, join) : groupedArrays(tables, nest);
  return {
    file: "load",
    name: `nest ${rows.name}`,
    note: join
      ? [rows.place.path, `It also makes the join ${join.config.path}, and counts its matches.`]
      : rows.place.path,
    target: rows.table,
    statements: [insert({ table: tables.arrays.get(nest)?.name ?? nest.alias, rows: arrays })],
  };
}

function groupedArrays(tables: Tables, nest: Nest): Select {
  const depth = nest.rows.path.length;
  const owner = qualified(rowAlias(depth), positionOf(depth - 1));
  const order = listClause(sql`ORDER BY`, [
    ...orderOf(nest),
    ...qualified(rowAlias(depth), positionOf(depth).slice(-1)),
  ]);
  const { value, joins } = elementOf(nest);
  const ordered = clauses([value, order]);
  const array = joins ? call(sql`to_jsonb`, call(sql`array_agg`, ordered)) : call(sql`jsonb_agg`, ordered);
  return tables.select(nest.rows, { columns: [...owner, array], joins, groupBy: owner, layout: "listed" });
}

/** Looks up each record's matches in the copy of the joined entity. */
function directArrays(tables: Tables, nest: Nest, join: Join): Select {
  const item = rowAlias(1);
  const sourceOrder = join.order.flatMap((by) =>
    columnsIn([codeOf(by)]).map(({ name }) => sortKey(column(item, name), by.type)),
  );
  const { value, joins } = elementOf(nest);
  const elements = select({
    // Without the cast, the row would be taken apart into its columns.
    columns: [joins ? code`${value}::record` : value],
    from: table(tables.joined(join).name, item),
    joins,
    where: matchColumns(tables, join).map(({ name, other }) => code`${column(item, name)} = ${operandOf(other)}`),
    orderBy: [...orderOf(nest), ...(sourceOrder.length > 0 ? fewSortKeys(sourceOrder) : [column(item, "_record")])],
  });
  const found = tables.select(nest.rows.above, {
    columns: [...tables.position(nest.rows.above), { name: "elements", value: code`ARRAY${parenthesized(elements)}` }],
    fenced: true,
    layout: "listed",
  });
  return select({
    columns: [sql`_record`, sql`to_jsonb(elements)`, sql`cardinality(elements)`],
    from: subquery(found, "found"),
  });
}

function orderOf({ orderBy }: Nest): readonly Code[] {
  return orderBy.map(({ by, descending }) => sortKey(operandOf(by), by.type, descending));
}

/** One element: a row, with the join that gives it, or else a `jsonb` object. */
function elementOf({ columns }: Nest): { readonly value: Code; readonly joins?: readonly SqlJoin[] } {
  const members = columns.map(({ name, value }) => ({ name, value: lowerValue(value) }));
  const fitsRow = members.length <= MAX_ROW_MEMBERS && members.every(({ name }) => name !== "" && fitsIdentifier(name));
  if (!fitsRow) return { value: jsonObject(members).code };
  // Converting a whole array of rows takes half as long as building each object, and then copying it into the array.
  const row = members.map(({ name, value }) => ({ name, value: readyForJson(value, value.type).code }));
  return {
    value: sql`element.*`,
    joins: [{ kind: "lateral", relation: subquery(select({ columns: row, layout: "listed" }), "element") }],
  };
}
