import type { PlanColumn, PlanTarget } from "../../runtime/plan/index.js";
import type { ChangedRead } from "./changed-reads.js";
import { type Change, diffFilters, meaningOf, meanTheSame, syntaxOf } from "./core/index.js";
import { isSameJoin } from "./diff-joins.js";
import { joinsOf, lineOf, removersOf, type Table, writtenAs } from "./flow-tables.js";
import { editedLets, letsRead, pathsIn } from "./named-values.js";

/** What one flow's tables know of those compared so far, by subject. */
export interface Above {
  /** The columns that get other values, and the tables that get other rows, from any flow. */
  readonly restated: Set<string>;
  /** Those of them that get them from this flow. */
  readonly inFlow: Set<string>;
  /** The tables whose key has other columns, values or types. */
  readonly rekeyed: Set<string>;
  /** This flow's tables that get other rows by an `unnest:`, what they read or a parent's column. */
  readonly reshaped: Set<string>;
  readonly changedRead: ChangedRead;
}

/** What changes in a table although its own text does not. */
export function inheritedChanges(old: Table, current: Table, above: Above): readonly Change[] {
  const { restated, reshaped, changedRead } = above;
  const { subject, flow, target } = current;
  const [lineBefore, line] = [lineOf(old), lineOf(current)];
  const changedInput = changedInputs(old, current, above);

  const filtersAbove = (targets: readonly PlanTarget[]) => targets.slice(0, -1).flatMap(({ where }) => where);
  const isFiltered = line.length > 1 && diffFilters(subject, filtersAbove(lineBefore), filtersAbove(line)).length > 0;
  const joins = joinsOf(current);
  // An ancestor's join has a `$parent` of its own, and reaches this table through the ancestor's rows.
  const ownJoins = joins.filter((join) => join.target === undefined || join.target === target.table);
  const selecting = [
    target.unnest ?? [],
    [...flow.where, ...target.where].map(({ expression }) => expression),
    ownJoins.flatMap(({ keys }) => keys.map(({ equals }) => equals)),
  ].flat();
  const otherRows = reshaped.has(`${flow.sink}.${target.parent}`)
    ? `the rows of ${target.parent}`
    : selecting.map(changedInput).find(Boolean);
  const tablesRead = [flow.driver, ...joins.map(({ input }) => input)].flatMap((input) => writtenAs(input) ?? []);
  const source = tablesRead.find((table) => restated.has(table));
  const otherReads = source === undefined ? changedRead(subject) : `the rows of ${source}`;
  if (otherRows || otherReads || !meanTheSame(old.target.unnest, target.unnest)) reshaped.add(subject);

  const changedJoin = changedJoins(old, current, changedInput);
  const causeOf = (column: PlanColumn, before: PlanColumn): string | undefined =>
    changedInput(column.expression) ??
    changedJoin(column.expression) ??
    changedRead(`${subject}.${column.name}`) ??
    (column.ifNull && before.ifNull && column.default !== before.default ? "its default" : undefined) ??
    (column.onMissing === "set_null" && before.onMissing === "set_null"
      ? changedKeys(`${flow.sink}.${column.looksIn}`, above)
      : undefined);
  return [
    ...follows(subject, isFiltered ? `the filter of ${target.parent}` : (otherRows ?? otherReads)),
    ...target.columns.flatMap((column) => {
      const before = old.target.columns.find(({ name }) => name === column.name);
      const isUnedited = before && meanTheSame(before.expression, column.expression);
      return isUnedited ? follows(`${subject}.${column.name}`, causeOf(column, before)) : [];
    }),
  ];
}

/** Names the changed `$name`, `$parent` column or `$key` that one of the table's expressions reads. */
function changedInputs(old: Table, current: Table, { inFlow }: Above): (expression: string) => string | undefined {
  const { flow, target } = current;
  const editedLet = editedLets(old.flow, flow);
  const isRekeyed = keySalt(lineOf(old)) !== keySalt(lineOf(current));
  return (expression) => {
    if (!expression.includes("$")) return undefined;
    const paths = pathsIn(expression);
    const columns = paths.flatMap(({ sigil, steps: [name] }) =>
      sigil === "parent" && typeof name === "string" ? [name] : [],
    );
    const column = columns.find((name) => inFlow.has(`${flow.sink}.${target.parent}.${name}`));
    if (column !== undefined) return `${target.parent}.${column}`;
    if (isRekeyed && paths.some(({ sigil }) => sigil === "key")) return "the `unnest:` that `$key` is made of";
    return editedLet(expression);
  };
}

/** Names the join that an expression reads, if that now finds other rows. */
function changedJoins(
  old: Table,
  current: Table,
  changedInput: (expression: string) => string | undefined,
): (expression: string) => string | undefined {
  const changed = new Set<unknown>();
  const changedJoin = (expression: string): string | undefined => {
    if (changed.size === 0) return undefined;
    const texts = [expression, ...letsRead(current.flow, expression).map((named) => named.expression)];
    const alias = texts.flatMap(pathsIn).find(({ sigil, steps }) => !sigil && changed.has(steps[0]))?.steps[0];
    return typeof alias === "string" ? `the join ${alias}` : undefined;
  };
  for (const join of joinsOf(current)) {
    const before = old.flow.joins.find(({ alias }) => alias === join.alias);
    const isEdited = before !== undefined && !isSameJoin(before, join);
    if (isEdited || join.keys.some(({ equals }) => changedInput(equals) ?? changedJoin(equals)))
      changed.add(join.alias);
  }
  return changedJoin;
}

/** Why the table that an `on_missing` looks in now has other keys, if it does. */
function changedKeys(table: string, { restated, rekeyed }: Above): string | undefined {
  if (rekeyed.has(table)) return `the key of ${table}`;
  return restated.has(table) ? `the rows of ${table}` : undefined;
}

/** A table has other rows once an `on_missing` that drops or rejects them has another rule, value or table to look in. */
export function lostRows(old: Table, current: Table, above: Above): readonly Change[] {
  const { subject, flow } = current;
  const rules = (table: Table): Map<string, string> =>
    new Map(
      removersOf(table).map(({ target, column }) => [
        `${target.table}.${column.name}`,
        `${column.onMissing} ${column.looksIn}`,
      ]),
    );
  const [before, after] = [rules(old), rules(current)];
  const edited = [...before.keys(), ...after.keys()].find((column) => before.get(column) !== after.get(column));
  if (edited !== undefined) return follows(subject, `the on_missing of ${edited}`);
  const causes = removersOf(current).map(({ target, column }) => {
    const holder = `${flow.sink}.${target.table}`;
    if (above.inFlow.has(`${holder}.${column.name}`)) return `${target.table}.${column.name}`;
    const lookedIn = `${flow.sink}.${column.looksIn}`;
    // Other rows may reject other records.
    const rejects = column.onMissing === "reject" && holder !== subject && above.inFlow.has(holder);
    return changedKeys(lookedIn, above) ?? (rejects ? `the rows of ${target.table}` : undefined);
  });
  return follows(subject, causes.find(Boolean));
}

/** A lookup table keeps other rows once a column that orders them has other values. */
export function reorderedChoice({ subject, target }: Table, restated: ReadonlySet<string>): readonly Change[] {
  const ordering = target.columns.filter(({ name }) =>
    target.distinct?.orderBy?.some((by) => by === name || by === `${name} desc`),
  );
  const changed = ordering.find(({ name }) => restated.has(`${subject}.${name}`));
  return follows(subject, changed && `${target.table}.${changed.name}`);
}

export function follows(subject: string, cause: string | undefined): readonly Change[] {
  return cause === undefined ? [] : [{ class: "RESTATING", subject, detail: `follows ${cause}, which changed` }];
}

/** What `$key` hashes of a line's `unnest:`s: a plain path by its names, and anything else as written, less its spaces. */
function keySalt(line: readonly PlanTarget[]): string {
  const parts = line.flatMap(({ unnest }) => {
    if (unnest === undefined) return [];
    const expr = syntaxOf(unnest);
    return [meaningOf(unnest), expr?.kind === "path" && !expr.sigil ? "" : unnest.replace(/\s+/g, "")];
  });
  return parts.join("\0");
}
