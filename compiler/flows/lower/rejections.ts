import { failuresOf, lowerFailure } from "../../core/lower/index.js";
import type { Failure, Typed } from "../../core/typed/index.js";
import {
  caseOf,
  code,
  type Code,
  ident,
  insert,
  join,
  literal,
  oneLine,
  select,
  type Select,
  type Sql,
  sql,
  type Statement,
  subquery,
} from "../../sql/index.js";
import { indexColumns, type Rows } from "../ir/index.js";
import { isRuledOut } from "./clean-chunks.js";
import { array, textOrNull } from "./expressions.js";
import type { FlowStep } from "./flow-files.js";
import type { RowTable } from "./row-table.js";
import { type FILTERED, REJECTED } from "./shared-steps.js";
import type { Tables } from "./tables.js";

/** Why a record is rejected. */
export interface Problem {
  readonly column?: string;
  readonly reason: Code;
  /** The offending value, as text. */
  readonly value?: Code;
}

/** A row has the problem if `when` holds. */
export interface RowCheck extends Problem {
  readonly when: Code;
  /** What it tests for, if it comes from an expression. */
  readonly failure?: Failure;
  /** It comes from none, and no row of a clean chunk has the problem. */
  readonly unlessClean?: boolean;
}

export function rowCheck(failure: Failure, column?: string): RowCheck {
  const { when, reason, value } = lowerFailure(failure);
  return { when: when.code, column, reason: literal(reason), value: value.code, failure };
}

export function checksOf(value: Typed, column?: string): readonly RowCheck[] {
  return failuresOf(value).map((failure) => rowCheck(failure, column));
}

function problemArray({ column, reason, value }: Problem): Code {
  return array([textOrNull(column), reason, value ?? sql`NULL`]);
}

/** Rejects the record of each row that a query finds. */
export function reject(
  target: string | undefined,
  problem: Problem,
  found: Omit<Select, "kind" | "columns">,
): Statement {
  const columns = [sql`_record`, textOrNull(target), problemArray(problem)];
  return insert({ table: REJECTED, rows: select({ columns, ...found }) });
}

/** Rejects each record that has one of these rows fail a check. `rows` is undefined for the record itself. */
export function rejectFailing(
  tables: Tables,
  rows: Rows | undefined,
  target: string | undefined,
  checks: readonly RowCheck[],
): Pick<FlowStep, "statements" | "unlessClean"> {
  if (checks.length === 0) return { statements: [] };
  const columns = [...tables.position(rows), { name: "problem", value: firstProblem(checks) }];
  return {
    statements: [rejectProblems(rows, target, tables.select(rows, { columns }))],
    unlessClean: checks.every(({ failure, unlessClean }) =>
      failure ? isRuledOut(tables.flow, rows, failure) : unlessClean,
    ),
  };
}

/** A row's first problem, or null. One `CASE` holds all checks, so that a table is scanned once for them. */
export function firstProblem(checks: readonly RowCheck[]): Code {
  // Of two arms with one condition, the second could never be reached.
  const byCondition = new Map<Sql, RowCheck>();
  for (const check of checks) {
    const condition = oneLine(check.when);
    if (!byCondition.has(condition)) byCondition.set(condition, check);
  }
  const arms = [...byCondition.values()].map((check) => ({ when: check.when, result: problemArray(check) }));
  return caseOf(arms, { listed: true });
}

/** `checked` gives the position and the `problem` of each of `rows`. */
export function rejectProblems(rows: Rows | undefined, target: string | undefined, checked: Select): Statement {
  const found = select({
    columns: [sql`_record`, textOrNull(target), sql`problem`, ...placeOf(rows)],
    // Unfenced, the checks could run below a join, on rows whose parent is filtered out.
    from: subquery({ ...checked, fenced: true, layout: "packed" }, "checked"),
    where: [sql`problem IS NOT NULL`],
    layout: "packed",
  });
  return insert({ table: REJECTED, rows: found });
}

/** Where in its record a row is, such as `parts[2]`. */
function placeOf(rows: Rows | undefined): readonly Sql[] {
  if (!rows?.path.length) return [];
  const pattern = rows.path.map((step) => `${step.replaceAll("%", "%%")}[%s]`).join(".");
  return [sql`format(${literal(pattern)}, ${join(indexColumns(rows.path.length).map(ident))})`];
}

/** Takes every row of the records listed in `list` out of these tables. An empty list costs no scan. */
export function removeRecords(list: typeof REJECTED | typeof FILTERED, from: Iterable<RowTable>): readonly Statement[] {
  const where = [code`EXISTS (TABLE ${ident(list)})`, code`_record IN (SELECT _record FROM ${ident(list)})`];
  return [...new Set(from)].map(({ name }) => ({ kind: "delete", table: name, where }));
}
