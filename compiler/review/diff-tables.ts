import type { PlanColumn, PlanFlow, PlanForeignKey, PlanPredicate, PlanTarget } from "../../runtime/plan/index.js";
import { changedReads } from "./changed-reads.js";
import { type Change, diffByName, diffFilters, ifChanged, meanTheSame } from "./core/index.js";
import { diffColumns, diffRules, diffValues } from "./diff-columns.js";
import { describeInput, diffJoins } from "./diff-joins.js";
import { entityOf, type Table, tablesOf } from "./flow-tables.js";
import { type Above, follows, inheritedChanges, lostRows, reorderedChoice } from "./inherited-changes.js";

/** The flows that write one table, in the plan's order. */
type Writers = readonly [Table, ...Table[]];

/**
 * Tables are matched by name, so renaming a flow or moving a target to another changes nothing by itself.
 * `retyped` has the source paths whose locked type now means other values.
 */
export function diffTables(
  old: readonly PlanFlow[],
  current: readonly PlanFlow[],
  retyped: ReadonlySet<string> = new Set(),
): readonly Change[] {
  const [restated, rekeyed] = [new Set<string>(), new Set<string>()];
  const ofFlows = new Map(
    current.map((flow): [PlanFlow, Above] => {
      const changedRead = changedReads(flow, current, retyped, restated);
      return [flow, { restated, rekeyed, inFlow: new Set(), reshaped: new Set(), changedRead }];
    }),
  );
  const compare = (): readonly Change[] =>
    diffByName(writersOf(old), writersOf(current), ([{ subject }]) => subject, {
      added: ([{ subject }]) => [{ class: "ADDITIVE", subject, detail: "table added" }],
      dropped: ([{ subject }]) => [{ class: "BREAKING", subject, detail: "table dropped" }],
      kept: (before, after) => diffTable(before, after, ({ flow }) => ofFlows.get(flow) as Above),
    });
  // Under `on_missing` and in a shared table, a change can reach a table that was compared before its cause.
  const looksAhead = current.some(({ looksIn, targets }) => looksIn ?? targets.some(({ sharedBy }) => sharedBy));
  const known = (): number =>
    [...ofFlows.values()].reduce((sum, { inFlow, reshaped }) => sum + inFlow.size + reshaped.size, 0) +
    restated.size +
    rekeyed.size;
  for (;;) {
    const before = known();
    const changes = compare();
    if (!looksAhead || known() === before) return changes;
  }
}

function writersOf(flows: readonly PlanFlow[]): readonly Writers[] {
  const writers = new Map<string, [Table, ...Table[]]>();
  for (const table of flows.flatMap(tablesOf)) {
    if (!writers.get(table.subject)?.push(table)) writers.set(table.subject, [table]);
  }
  return [...writers.values()];
}

/** The table's definition is compared once, and its rows writer by writer. */
function diffTable(old: Writers, current: Writers, aboveOf: (table: Table) => Above): readonly Change[] {
  const [[{ target: before }], [{ subject, target }]] = [old, current];
  const { restated, rekeyed } = aboveOf(current[0]);
  const [columnsBefore, columns] = [storedColumns(old), storedColumns(current)];
  const ofColumns = diffColumns(subject, columnsBefore, columns);
  for (const { inFlow } of current.map(aboveOf)) note(ofColumns, restated, inFlow);

  const isShared = old.length > 1 || current.length > 1;
  const ofWriters = pairWriters(old, current).flatMap(([earlier, writer]) => {
    if (!earlier || !writer) {
      return note(ifChanged("RESTATING", subject, "writer", describeWriter(earlier), describeWriter(writer)), restated);
    }
    const changes = diffWriter(earlier, writer, ofColumns, aboveOf(writer));
    return isShared
      ? changes.map((one) => ({ ...one, detail: `in flow ${writer.flow.name}, ${one.detail}` }))
      : changes;
  });

  const ofKey = diffKey(before, current[0], restated);
  const keyColumns = target.key.map((column) => `${subject}.${column}`);
  const isRetyped = ofColumns.some((one) => one.detail === "type changed" && keyColumns.includes(one.subject));
  if (ofKey.length > 0 || isRetyped) rekeyed.add(subject);
  return [...ofColumns, ...ofWriters, ...ofKey, ...diffConstraints(subject, before, target)];
}

function diffWriter(old: Table, current: Table, ofColumns: readonly Change[], above: Above): readonly Change[] {
  const { subject, target } = current;
  const { restated, inFlow } = above;
  const changes = [
    ...diffRows(old, current),
    ...diffValues(subject, old.target.columns, target.columns),
    ...inheritedChanges(old, current, above),
  ];
  note(changes, restated, inFlow);
  // These take rows away or let them in, and leave the values of the others as they were.
  const rules = diffRules(subject, old.target.columns, target.columns, ofColumns);
  const hasOtherRows = changes.some((change) => change.class === "RESTATING" && change.subject === subject);
  const ruled = rules.flatMap((rule) => follows(subject, rule.subject.slice(current.flow.sink.length + 1)));
  const lost = [...lostRows(old, current, above), ...ruled];
  const rows = hasOtherRows ? [] : [...lost, ...reorderedChoice(current, inFlow)].slice(0, 1);
  return [...changes, ...rules, ...note(rows, restated, inFlow)];
}

function note(changes: readonly Change[], ...sets: readonly Set<string>[]): readonly Change[] {
  for (const change of changes) if (change.class === "RESTATING") for (const set of sets) set.add(change.subject);
  return changes;
}

/** A shared column may be null if any writer's may. */
function storedColumns(writers: Writers): readonly PlanColumn[] {
  const nullable = new Set(
    writers.flatMap(({ target }) => target.columns.flatMap((column) => (column.nullable ? column.name : []))),
  );
  return writers[0].target.columns.map((column) => ({ ...column, nullable: nullable.has(column.name) }));
}

/** By their flow's name, then by their source. A table's only writer is the same one, whatever it is called or reads. */
function pairWriters(old: Writers, current: Writers): readonly (readonly [Table | undefined, Table | undefined])[] {
  if (old.length === 1 && current.length === 1) return [[old[0], current[0]]];
  const unpaired = new Set(old);
  const earlier = new Map<Table, Table>();
  for (const likeness of [({ flow }: Table) => flow.name, ({ flow }: Table) => entityOf(flow.driver)]) {
    for (const writer of current.filter((each) => !earlier.has(each))) {
      const match = [...unpaired].find((each) => likeness(each) === likeness(writer));
      if (match && unpaired.delete(match)) earlier.set(writer, match);
    }
  }
  return [
    ...[...unpaired].map((writer) => [writer, undefined] as const),
    ...current.map((writer) => [earlier.get(writer), writer] as const),
  ];
}

function describeWriter(writer: Table | undefined): string | undefined {
  return writer && `flow ${writer.flow.name}, from ${describeInput(writer.flow.driver)}`;
}

function diffRows(old: Table, current: Table): readonly Change[] {
  const { subject } = current;
  const distinct = ({ target }: Table): string | undefined =>
    target.distinct && (target.distinct.orderBy?.join(", ") ?? "true");
  const filters = ({ flow, target }: Table): readonly PlanPredicate[] => [...flow.where, ...target.where];
  const [unnestBefore, unnestAfter] = [old.target.unnest, current.target.unnest];
  return [
    ...ifChanged("RESTATING", subject, "source", describeInput(old.flow.driver), describeInput(current.flow.driver)),
    ...ifChanged("BREAKING", subject, "mode", old.flow.mode, current.flow.mode),
    ...ifChanged("BREAKING", subject, "parent", old.target.parent, current.target.parent),
    ...(meanTheSame(unnestBefore, unnestAfter)
      ? []
      : ifChanged(
          unnestBefore && unnestAfter ? "RESTATING" : "BREAKING",
          subject,
          "unnest",
          unnestBefore,
          unnestAfter,
        )),
    ...ifChanged("RESTATING", subject, "distinct", distinct(old), distinct(current)),
    ...diffFilters(subject, filters(old), filters(current)),
    ...diffJoins(old, current),
  ];
}

function diffKey(old: PlanTarget, { subject, target }: Table, restated: ReadonlySet<string>): readonly Change[] {
  const [before, after] = [old, target].map(({ key }) => (key.length > 0 ? key.join(", ") : undefined));
  if (before !== after) return ifChanged("BREAKING", subject, "key", before, after);
  const isRemapped = target.key.some((column) => restated.has(`${subject}.${column}`));
  return isRemapped ? [{ class: "BREAKING", subject, detail: "rows get other keys" }] : [];
}

function diffConstraints(subject: string, old: PlanTarget, current: PlanTarget): readonly Change[] {
  const indexes = (target: PlanTarget): readonly string[] =>
    target.indexes.map(({ columns, duplicates }) => `${duplicates ? "unique " : ""}index on (${columns.join(", ")})`);
  const describe = ({ columns, references }: PlanForeignKey): string =>
    `foreign key (${columns.join(", ")}) to ${references.table}`;
  const added = (constraint: string): Change[] => [{ class: "ADDITIVE", subject, detail: `${constraint} added` }];
  const dropped = (constraint: string): Change[] => [{ class: "BREAKING", subject, detail: `${constraint} dropped` }];
  return [
    ...diffByName(indexes(old), indexes(current), String, { added, dropped }),
    ...diffByName(old.foreignKeys, current.foreignKeys, describe, {
      added: (key) => added(describe(key)),
      dropped: (key) => dropped(describe(key)),
      // The application's deletes now fail, or take other rows with them.
      kept: (before, after) =>
        ifChanged("BREAKING", subject, `on_delete of the ${describe(after)}`, before.onDelete, after.onDelete),
    }),
  ];
}
