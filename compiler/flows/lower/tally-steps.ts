// Counts of what befalls records short of being filtered or rejected: joins that miss, and values and rows that are let go.
import { valuesLetGo } from "../../core/lower/index.js";
import type { Typed } from "../../core/typed/index.js";
import {
  caseOf,
  code,
  type Code,
  type CreateTable,
  ident,
  insert,
  literal,
  parenthesized,
  select,
  type Select,
  sql,
  type Statement,
  subquery,
  table,
} from "../../sql/index.js";
import type { Join, Rows, Target } from "../ir/index.js";
import { textOrNull, tuple } from "./expressions.js";
import type { FlowStep } from "./flow-files.js";
import { soughtDigest } from "./origins.js";
import { positionOf, type RowTable } from "./row-table.js";
import { TALLIED } from "./shared-steps.js";
import type { Tables } from "./tables.js";

/** Counts some rows by record, so that those of a record which is rejected later can be left out. */
export function tally(
  tables: Tables,
  rows: Rows | undefined,
  [kind, subject]: readonly [string, string],
  where: Code,
): Statement {
  const [record = sql`_record`] = tables.position(rows);
  const columns = [record, literal(kind), textOrNull(rows?.table || undefined), literal(subject), sql`count(*)`];
  return insert({ table: TALLIED, rows: tables.select(rows, { columns, where: [where], groupBy: [record] }) });
}

export function letGoSteps(
  tables: Tables,
  rows: Rows | undefined,
  subject: string,
  values: readonly Typed[],
): readonly FlowStep[] {
  const statements = values
    .flatMap(valuesLetGo)
    .map(({ text, when }) => tally(tables, rows, ["let go", `${subject}: ${text}`], code`(${when.code})`));
  return statements.length > 0
    ? [{ file: "count", name: `let go in ${rows ? `${rows.name}, ` : ""}${subject}`, statements }]
    : [];
}

/** Whether a row, by its position at the depth of `listed`, is in that table. */
export function isAmong(listed: RowTable, position: readonly Code[]): Code {
  const names = positionOf(listed.depth);
  const own = position.slice(0, names.length);
  const rows = select({ columns: names.map(ident), from: table(listed.name) });
  return code`${tuple(own)} IN ${parenthesized(rows)}`;
}

/** Once only accepted records are left: their joins, and the values that were nulled. */
export function finalTallies(tables: Tables): readonly FlowStep[] {
  const { joins, targets } = tables.flow;
  return [
    ...joins.map(
      (join): FlowStep => ({
        file: "count",
        name: `matches of ${join.input.alias}`,
        statements: matchTallies(tables, join),
      }),
    ),
    ...targets.map(
      (target): FlowStep => ({
        file: "count",
        name: `nulled in ${target.config.table}`,
        statements: nulledTallies(tables, target),
      }),
    ),
  ];
}

function nulledTallies(tables: Tables, { rows, columns }: Target): readonly Statement[] {
  return columns.flatMap(({ name, reference }) => {
    const missing = reference?.onMissing === "set_null" && reference.missing;
    return missing
      ? tally(tables, rows, ["nulled", name], isAmong(tables.missingTable(missing), tables.position(rows)))
      : [];
  });
}

function matchTallies(tables: Tables, join: Join): readonly Statement[] {
  const matched = tables.matched.get(join) ?? tables.sizes(join) ?? tables.record;
  const counts = join.rows ? rowMatches(tables, join, join.rows, matched) : recordMatches(tables, join, matched);
  return [
    insert({ table: TALLIED, rows: counts }),
    ...(join.config.cardinality === "many" ? [noteTaken(tables, join, matched)] : []),
  ];
}

/** The matches of filtered and rejected records have been removed, so those that are left need only be counted. */
function recordMatches({ record, direct }: Tables, join: Join, matched: RowTable): Select {
  const { config, input } = join;
  const oneEach = direct.has(join) ? sql`size > 0` : sql`_index = 0`;
  const count = (of: RowTable, where: readonly Code[] = []): Code =>
    parenthesized(select({ columns: [sql`count(*)`], from: table(of.name), where }));
  const totals = select({
    columns: [
      { name: "records", value: count(record) },
      { name: "matched", value: count(matched, config.cardinality === "many" ? [oneEach] : []) },
    ],
    fenced: true,
  });
  const kinds = sql`(VALUES ('matched', matched), ('unmatched', records - matched))`;
  return select({
    columns: [sql`NULL`, sql`kind`, sql`NULL`, literal(input.alias), sql`count`],
    from: subquery(totals, "totals"),
    joins: [
      { kind: "lateral", relation: { kind: "function", call: kinds, alias: "kinds", columns: ["kind", "count"] } },
    ],
    where: [sql`count > 0`],
  });
}

function rowMatches(tables: Tables, join: Join, rows: Rows, matched: RowTable): Select {
  const own = tables.of(rows);
  const position = positionOf(own.depth);
  const matches = select({ distinct: true, columns: position.map(ident), from: table(matched.name) });
  const kind = caseOf([{ when: sql`matches._record IS NULL`, result: literal("unmatched") }], {
    otherwise: literal("matched"),
  });
  return select({
    columns: [sql`NULL`, kind, literal(rows.table), literal(join.input.alias), sql`count(*)`],
    from: table(own.name),
    joins: [{ kind: "left", relation: subquery(matches, "matches"), using: position }],
    groupBy: [sql`2`],
  });
}

/** How many of a `many` join's records were taken, by what was sought. It is null where no two records seek the same. */
export function takenTable(tables: Tables, { input }: Join): CreateTable {
  const columns = [
    { name: "sought", type: sql`bigint` },
    { name: "taken", type: sql`bigint` },
  ];
  return { kind: "create table", table: tables.workTable(`taken_${input.alias}`), columns };
}

function noteTaken(tables: Tables, join: Join, matched: RowTable): Statement {
  const into = takenTable(tables, join).table;
  const taken = tables.direct.has(join) ? sql`sum(size)` : sql`count(*)`;
  if (join.isOnDriverKey) {
    const where = join.rows ? [isAmong(tables.record, [sql`_record`])] : [];
    return insert({
      table: into,
      rows: select({ columns: [sql`NULL`, taken], from: table(matched.name), where }),
    });
  }
  const sizes = select({
    columns: [sql`_record`, { name: "taken", value: taken }],
    from: table(matched.name),
    where: tables.direct.has(join) ? [sql`size > 0`] : [],
    groupBy: [sql`_record`],
  });
  const sought = tables.select(undefined, {
    columns: [...tables.position(undefined), { name: "sought", value: soughtDigest(join, "other") }],
  });
  const rows = select({
    distinct: true,
    columns: [sql`sought`, sql`taken`],
    from: subquery(sought, "records"),
    joins: [{ kind: "inner", relation: subquery(sizes, "sizes"), using: ["_record"] }],
  });
  return insert({ table: into, rows });
}

/** After the load: gives the number of a `many` join's records that were `taken`, and for a staged one, their `total`. */
export function takenStep(tables: Tables, join: Join): FlowStep {
  const notes = table(takenTable(tables, join).table);
  const once = join.isOnDriverKey
    ? notes
    : subquery(select({ distinct: true, columns: [sql`*`], from: notes }), "sought");
  const total = select({ columns: [sql`count(*)`], from: table(tables.joined(join).name) });
  const columns = [
    { name: "taken", value: sql`coalesce(sum(taken), 0)` },
    ...(join.strategy === "stage" ? [{ name: "total", value: parenthesized(total) }] : []),
  ];
  return { file: "verify", name: `taken of ${join.input.alias}`, statements: [select({ columns, from: once })] };
}
