import { lowerElements } from "../../core/lower/index.js";
import {
  code,
  type Delete,
  ident,
  insert,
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
import { type Predicate, rowAlias, type Rows } from "../ir/index.js";
import { equal, exists, namesOf, operandOf, qualified, textOrNull } from "./expressions.js";
import type { FlowStep } from "./flow-files.js";
import { checksOf, rejectFailing, rowCheck } from "./rejections.js";
import { partsOf, positionOf, type TablePart } from "./row-table.js";
import { FILTERED } from "./shared-steps.js";
import type { Tables } from "./tables.js";

/** Fills a target's or nest's table with its rows before any filter of its own. Those above it are filtered. */
export function rowSteps(tables: Tables, rows: Rows): readonly FlowStep[] {
  const checks = "checks" in rows.origin ? rows.origin.checks.map((failure) => rowCheck(failure)) : [];
  const about = { note: rows.place.path, target: rows.table };
  return [
    {
      file: "check",
      name: `check rows of ${rows.name}`,
      ...about,
      ...rejectFailing(tables, rows.above, rows.table, checks),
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
    { file: "check", name: `check ${name}`, ...about, ...checks },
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
