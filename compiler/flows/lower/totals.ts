import { lower } from "../../core/lower/index.js";
import type { Typed } from "../../core/typed/index.js";
import { postgresType } from "../../core/types/index.js";
import {
  bracketed,
  call,
  caseOf,
  chain,
  code,
  type Code,
  column,
  columnsIn,
  type CreateTable,
  ident,
  insert,
  literal,
  parenthesized,
  select,
  type Select,
  sql,
  table,
} from "../../sql/index.js";
import type { Aggregate, Assertion, Flow } from "../ir/index.js";
import { asText, codeOf, operandOf, sortKey } from "./expressions.js";
import type { FlowStep } from "./flow-files.js";
import type { Tables } from "./tables.js";

// The `source.` side of `expect:`: each chunk commits its own totals with its rows, and the assertion adds them up.

const [TRUE, FALSE, AND] = [sql`true`, sql`false`, sql`AND`];

export function sourceAggregates({ assertions }: Flow): readonly Aggregate[] {
  const all = assertions.flatMap((assertion) => assertion.aggregates).filter((one) => one.table === undefined);
  return [...new Map(all.map((aggregate) => [aggregate.name, aggregate])).values()];
}

export function createTotals(tables: Tables): CreateTable {
  const columns = [
    { name: "total", type: sql`text` },
    { name: "value", type: sql`text` },
    { name: "failures", type: sql`bigint` },
  ];
  return { kind: "create table", table: tables.workTable("totals"), columns };
}

function applied({ fn, type }: Aggregate, operand: Code | undefined): Code {
  if (operand === undefined) return sql`count(*)`;
  if (fn === "count_distinct") return call(sql`count`, code`DISTINCT ${operand}`);
  return call(ident(fn), sortKey(operand, type));
}

/** The conditions under which a value cannot be worked out. */
function failuresOf(value: Typed | undefined): readonly Code[] {
  return value ? lower(value).checks.map(({ when }) => when.code) : [];
}

// An assertion never rejects a record. A value that it cannot work out makes it fail.
export function totalsStep(tables: Tables): FlowStep {
  const statements = sourceAggregates(tables.flow).map((aggregate) => {
    const { name, of } = aggregate;
    const arms = failuresOf(of).map((when) => ({ when, result: sql`1` }));
    const failures = arms.length > 0 ? call(sql`count`, caseOf(arms)) : sql`0`;
    const columns = [literal(name), code`${applied(aggregate, of && operandOf(of))}::text`, failures];
    return insert({ table: tables.workTable("totals"), rows: tables.select(undefined, { columns }) });
  });
  return { file: "count", name: "totals", note: `${tables.flow.config.path}.expect`, statements };
}

function totalOf(tables: Tables, aggregate: Aggregate): Select {
  const { name, fn, type, of } = aggregate;
  const target = tables.flow.targets.find(({ config }) => config.table === aggregate.table);
  if (target) {
    return select({ columns: [applied(aggregate, of && operandOf(of))], from: table(target.sqlName, "stored") });
  }
  const part = sql`value::${postgresType(type)}`;
  return select({
    columns: [fn === "count" ? sql`coalesce(sum(${part}), 0)::bigint` : applied(aggregate, part)],
    from: table(tables.workTable("totals")),
    where: [sql`total = ${literal(name)}`],
  });
}

function failureCount(tables: Tables, aggregates: readonly Aggregate[]): Select {
  const where = [code`total IN ${bracketed(aggregates.map(({ name }) => literal(name)))}`];
  return select({ columns: [sql`sum(failures)`], from: table(tables.workTable("totals")), where });
}

// Totals of nothing agree: `abs(a - b) <= 1` and `count(items) == source.sum(n)` pass as two null sides do.
function allEmpty(aggregates: readonly Aggregate[]): Code {
  const isCount = ({ fn }: Aggregate): boolean => fn.startsWith("count");
  if (aggregates.length < 2 || aggregates.every(isCount)) return FALSE;
  const empty = aggregates.map((one) => code`${column("totals", one.name)} ${isCount(one) ? sql`= 0` : sql`IS NULL`}`);
  return chain(empty, AND);
}

export function assertionStep(tables: Tables, assertion: Assertion): FlowStep {
  const { aggregates, left, right, holds, allowsEqual } = assertion;
  const fallible = aggregates.filter((one) => one.table === undefined && failuresOf(one.of).length > 0);
  const hasFailures = sql`failures > 0`;
  const shown = (side: Typed): Code => {
    const read = columnsIn([codeOf(side)]);
    if (!fallible.some(({ name }) => read.some((one) => one.name === name))) return asText(side);
    const unknown = sql`format('unknown: %s source values could not be worked out', failures)`;
    return caseOf([{ when: hasFailures, result: unknown }], { otherwise: asText(side) });
  };
  const totals = select({
    columns: [
      ...aggregates.map((one) => ({ name: one.name, value: parenthesized(totalOf(tables, one)) })),
      ...(fallible.length > 0 ? [{ name: "failures", value: parenthesized(failureCount(tables, fallible)) }] : []),
    ],
    layout: "listed",
  });
  const bothNull = chain(
    [left, right].map((side) => code`${operandOf(side)} IS NULL`),
    AND,
  );
  const verdict = caseOf(
    [
      ...[...(fallible.length > 0 ? [hasFailures] : []), ...failuresOf(holds)].map((when) => ({ when, result: FALSE })),
      { when: bothNull, result: allowsEqual ? TRUE : FALSE },
    ],
    { otherwise: call(sql`coalesce`, codeOf(holds), allowsEqual ? allEmpty(aggregates) : FALSE), listed: true },
  );
  const statement = select({
    with: [{ name: "totals", materialized: true, statement: totals }],
    columns: [
      { name: "holds", value: verdict },
      { name: "left", value: shown(left) },
      { name: "right", value: shown(right) },
    ],
    from: table("totals"),
  });
  return { file: "verify", name: `expect ${assertion.name}`, note: assertion.place.path, statements: [statement] };
}
