import { readyForJson } from "../../core/conversions/index.js";
import { jsonObject, lowerElements, lowerFailure, lowerValue, type Value } from "../../core/lower/index.js";
import {
  call,
  clauses,
  code,
  type Code,
  column,
  type Delete,
  fitsIdentifier,
  ident,
  insert,
  type Join,
  listClause,
  literal,
  nameList,
  parenthesized,
  select,
  type Select,
  sql,
  type Statement,
  subquery,
  table,
} from "../../sql/index.js";
import { type Nest, type Predicate, rowAlias, type Rows } from "../ir/index.js";
import { equal, exists, namesOf, operandOf, qualified, sortKey, textOrNull } from "./expressions.js";
import type { FlowStep } from "./flow-files.js";
import { checksOf, rejectFailing, rowCheck } from "./rejections.js";
import { partsOf, positionOf, type TablePart } from "./row-table.js";
import { FILTERED } from "./shared-steps.js";
import type { Tables } from "./tables.js";

// A query selects at most 1,664 values.
const MAX_ROW_MEMBERS = 1600;

/** Fills a target's or nest's table with its rows before any filter of its own. Those above it are filtered. */
export function rowSteps(tables: Tables, rows: Rows): readonly FlowStep[] {
  const checks = "checks" in rows.origin ? rows.origin.checks.map((failure) => rowCheck(lowerFailure(failure))) : [];
  const about = { note: rows.place.path, target: rows.table };
  return [
    {
      file: "check",
      name: `check rows of ${rows.name}`,
      ...about,
      statements: rejectFailing(tables, rows.above, rows.table, checks),
    },
    { file: "load", name: `rows of ${rows.name}`, ...about, statements: fill(tables, rows) },
  ];
}

function fill(tables: Tables, rows: Rows): readonly Statement[] {
  const own = tables.of(rows);
  const above = tables.of(rows.above);
  const source = tables.source(rows);
  const { origin } = rows;
  if (origin.kind === "computed") {
    const numbered = code`${lowerElements(origin.list).code} WITH ORDINALITY`;
    const elements = tables.select(rows.above, {
      columns: [...tables.position(rows.above), sql`element.nth - 1`, sql`element.value`],
      joins: [
        {
          kind: "lateral",
          relation: { kind: "function", call: numbered, alias: "element", columns: ["value", "nth"] },
        },
      ],
    });
    return [insert({ table: own.name, rows: elements })];
  }
  if (!source) return [];
  const copyParts = (query: (from: TablePart) => Omit<Select, "kind">): readonly Statement[] =>
    partsOf(source).map((part, nth) => insert({ table: partsOf(own)[nth]?.name ?? "", rows: select(query(part)) }));
  const position = positionOf(above.depth);
  if (origin.kind === "joined" && above.depth > 0) {
    return copyParts(({ name, columns }) => ({
      columns: [...qualified("above", position), ...qualified("joined", ["_index", ...namesOf(columns)])],
      from: table(above.name, "above"),
      joins: [{ kind: "inner", relation: table(name, "joined"), using: ["_record"] }],
    }));
  }
  const hasParent = exists(
    table(above.name, "above"),
    equal(qualified("above", position), qualified("item", position)),
  );
  const losesParents = origin.kind !== "same" && tables.isFiltered(rows.above);
  if (!tables.own.has(rows)) {
    return losesParents ? [{ kind: "delete", table: own.name, alias: "item", where: [code`NOT ${hasParent}`] }] : [];
  }
  return copyParts(({ name }) => ({
    columns: [sql`*`],
    ...(losesParents ? { from: table(name, "item"), where: [hasParent] } : { from: table(name) }),
  }));
}

/** A predicate's checks, and then the removal of the rows for which it does not hold. Without `rows`, of records. */
export function filterSteps(tables: Tables, rows: Rows | undefined, predicate: Predicate): readonly FlowStep[] {
  const label = predicate.name === predicate.expression ? "" : `: ${predicate.name}`;
  const name = `filter${rows ? ` ${rows.name}` : ""}${label}`;
  const about = { note: predicate.place.path, target: rows?.table };
  const filter = insert({
    with: [{ name: "filtered", statement: { ...deleteFailing(tables, rows, predicate), returning: sql`_record` } }],
    table: FILTERED,
    rows: select({ columns: [sql`_record`, textOrNull(rows?.name), literal(predicate.name)], from: table("filtered") }),
  });
  const checks = rejectFailing(tables, rows, rows?.table, checksOf(predicate.value));
  return [
    { file: "check", name: `check ${name}`, ...about, statements: checks },
    { file: "load", name, ...about, statements: [filter] },
  ];
}

function deleteFailing(tables: Tables, rows: Rows | undefined, { value }: Predicate): Delete {
  const { name, depth, overflow } = tables.of(rows);
  const holds = operandOf(value);
  const tested = tables.select(rows, {
    columns: [...tables.position(rows), { name: "kept", value: holds }],
    fenced: true,
  });
  if (!tested.joins?.length && overflow.length === 0) {
    return { kind: "delete", table: name, alias: rowAlias(depth), where: [code`${holds} IS NOT TRUE`] };
  }
  const position = positionOf(depth);
  const failing = select({
    columns: position.map(ident),
    from: subquery(tested, "tested"),
    where: [sql`kept IS NOT TRUE`],
    layout: "packed",
  });
  return { kind: "delete", table: name, where: [code`${nameList(position)} IN ${parenthesized(failing)}`] };
}

/** Builds a nest's array for each row that has any. */
export function nestStep(tables: Tables, nest: Nest): FlowStep {
  const { rows, columns, orderBy } = nest;
  const depth = rows.path.length;
  const owner = qualified(rowAlias(depth), positionOf(depth - 1));
  const members = columns.map(({ name, value }) => ({ name, value: lowerValue(value) }));
  const order = [
    ...orderBy.map(({ by, descending }) => sortKey(operandOf(by), by.type, descending)),
    ...positionOf(depth)
      .slice(-1)
      .map((index) => column(rowAlias(depth), index)),
  ];
  const { array, joins } = jsonArray(members, listClause(sql`ORDER BY`, order));
  const arrays = tables.select(rows, { columns: [...owner, array], joins, groupBy: owner, layout: "listed" });
  return {
    file: "load",
    name: `nest ${rows.name}`,
    note: rows.place.path,
    target: rows.table,
    statements: [insert({ table: tables.arrays.get(nest)?.name ?? nest.alias, rows: arrays })],
  };
}

/** An aggregate that gives a `jsonb` array of objects, and what its query must join for it. */
function jsonArray(
  members: readonly { readonly name: string; readonly value: Value }[],
  order: Code,
): { readonly array: Code; readonly joins?: readonly Join[] } {
  const fitsRow = members.length <= MAX_ROW_MEMBERS && members.every(({ name }) => name !== "" && fitsIdentifier(name));
  if (!fitsRow) return { array: call(sql`jsonb_agg`, clauses([jsonObject(members).code, order])) };
  // Converting a whole array of rows takes half as long as building each object, and then copying it into the array.
  const columns = members.map(({ name, value }) => ({ name, value: readyForJson(value, value.type).code }));
  return {
    array: call(sql`to_jsonb`, call(sql`array_agg`, clauses([sql`element.*`, order]))),
    joins: [{ kind: "lateral", relation: subquery(select({ columns, layout: "listed" }), "element") }],
  };
}
