import type { ExistingTable, LeftBehind, Profile } from "../../../runtime/plan/index.js";
import { TO_FILL_IN } from "../../config/index.js";
import { writePath } from "../../syntax/grammar/index.js";
import type { ColumnDraft, FlowDraft, TargetDraft } from "../draft.js";
import { draftColumns, type Outcome } from "./draft-columns.js";
import { lockedAsText, misfitCsvFields } from "./in-format.js";
import { isBookkeeping, matchTables, type TableMatches } from "./match-tables.js";
import { type Placement, tableLabel } from "./placement.js";
import { expressionOf, recordOf, type SourceValue } from "./source-values.js";

export type Remark = Omit<LeftBehind, "kind">;

/** Flows into tables that exist, and all that did not match. */
export interface Mapping {
  readonly flows: readonly FlowDraft[];
  /** Entities that found no table, and fields that found no column. */
  readonly leftBehind: readonly LeftBehind[];
  /** Tables that found no entity. */
  readonly unusedTables: readonly Remark[];
  /** Columns that found no field, and are left null or to their default. */
  readonly unusedColumns: readonly Remark[];
  /** Columns that need a value and found no field. The flows do not compile until the user gives them one. */
  readonly toFillIn: readonly Remark[];
  /** Columns whose mapping has a comment. */
  readonly toCheck: readonly Remark[];
}

const PRIVATE_KEYS = "the keys that are like addresses or tokens, and any field that appears later";

/** Gives the entities of `flows` new targets, among the tables that a sink has. */
export function draftInto(flows: readonly FlowDraft[], tables: readonly ExistingTable[], profile?: Profile): Mapping {
  const records = flows.map((flow) => {
    const found = profile?.entities.find(({ name }) => name === flow.entity);
    const locked = new Set(flow.schema.fields.map(({ name }) => name));
    return { flow, source: recordOf(flow, found), hasPrivateKeys: found?.dataKeys?.some((key) => !locked.has(key)) };
  });
  const matches = matchTables(records, tables);
  const asText = misfitCsvFields(matches.placements);
  if (asText.size > 0)
    return draftInto(
      flows.map((flow) => lockedAsText(flow, asText.get(flow))),
      tables,
      profile,
    );
  // With no column to write, a table has only its name in common with the source.
  const placements = matches.placements.filter((placement) => hasFields(placement, matches.placements));
  const outcomes = new Map(placements.map((placement) => [placement, draftColumns(placement, placements)]));
  const remarks = (of: (outcome: Outcome) => boolean): readonly Remark[] =>
    [...outcomes].flatMap(([{ table }, columns]) =>
      columns.filter(of).map(({ column, draft, obstacle }) => ({
        name: `${tableLabel(table)}.${column.name}`,
        reason: draft && draft.expr !== TO_FILL_IN ? draft.notes?.join(" ") : obstacle,
      })),
    );
  return {
    flows: records.flatMap(({ flow, hasPrivateKeys }) => {
      const targets = [...outcomes].filter(([each]) => each.flow === flow).map((each) => targetOf(...each));
      const { entity, schema } = flow;
      const proposed = targets.map((target) => ({
        ...target,
        columns: target.columns.map((each) => asProposed(each, flow)),
      }));
      return targets.length > 0 ? { entity, schema, rejectsNewFields: !hasPrivateKeys, targets: proposed } : [];
    }),
    leftBehind: records.flatMap(({ flow, source, hasPrivateKeys }) => [
      ...unmatched(source, matches, outcomes),
      ...(hasPrivateKeys && placements.some((each) => each.flow === flow)
        ? [{ kind: "field", name: `${source.label}.*`, reason: PRIVATE_KEYS }]
        : []),
    ]),
    unusedTables: tables
      .filter((table) => !placements.some((placement) => placement.table === table))
      .map((table) => ({ name: tableLabel(table), reason: whyUnused(table, tables, matches) })),
    unusedColumns: remarks(({ draft, column, obstacle }) => !draft && (!column.isSerial || obstacle !== undefined)),
    toFillIn: remarks(({ draft }) => draft?.expr === TO_FILL_IN),
    toCheck: remarks(({ draft }) => draft?.expr !== TO_FILL_IN && Boolean(draft?.notes?.length)),
  };
}

/** A table's column that is converted exactly is first read as its survey proposed, as to make a zero date null. */
function asProposed(column: ColumnDraft, { schema, targets: [own] }: FlowDraft): ColumnDraft {
  if (!schema.relation || !column.more?.exact) return column;
  const proposed = own?.columns.find(({ name, more }) => more?.exact && writePath([name]) === column.expr);
  if (!proposed || proposed.expr === column.expr) return column;
  return { ...column, expr: proposed.expr, notes: [...(column.notes ?? []), ...(proposed.notes ?? [])] };
}

function hasFields(placement: Placement, all: readonly Placement[]): boolean {
  const hasOwn = [...placement.columns.values()].some(({ kind }) => kind === "field" || kind === "in doubt");
  return hasOwn || all.some((child) => child.parent === placement && hasFields(child, all));
}

function targetOf({ table, source, parent }: Placement, outcomes: readonly Outcome[]): TargetDraft {
  const columns = outcomes.flatMap(({ draft }) => draft ?? []);
  const hasKey = table.key.every((name) => columns.some((column) => column.name === name));
  return {
    table: table.name,
    schema: table.schema,
    notes: [],
    parent: parent?.table.name,
    unnest: source.element && expressionOf(source),
    where: parent && !source.element ? `${expressionOf(source)} != null` : undefined,
    key: hasKey ? table.key : [],
    columns,
  };
}

/** What of a record reaches no column. An object or an array of which nothing does is named once. */
function unmatched(
  record: SourceValue,
  { doubts, placements }: TableMatches,
  outcomes: ReadonlyMap<Placement, readonly Outcome[]>,
): readonly LeftBehind[] {
  const taken = new Set<SourceValue>();
  const reasons = new Map<SourceValue, string>();
  const rivals = new Map<SourceValue, string[]>();
  const doubt = (value: SourceValue, name: string): unknown => rivals.set(value, [...(rivals.get(value) ?? []), name]);
  for (const [{ source }, table] of doubts) doubt(source, tableLabel(table));
  for (const [{ table, columns }, ofTable] of outcomes) {
    for (const { column, value, obstacle } of ofTable) {
      const [filling, name] = [columns.get(column), `${tableLabel(table)}.${column.name}`];
      if (filling?.kind === "in doubt") for (const each of filling.values) doubt(each, name);
      if (value && obstacle) reasons.set(value, `it is named like ${name}, but ${obstacle.replace(value.label, "it")}`);
      else if (value) taken.add(value);
    }
  }
  for (const [value, names] of rivals) {
    const reason = names.length > 1 ? `it could be ${names.join(" or ")}` : `${names.join()} is named like another too`;
    reasons.set(value, reason);
  }
  const root = placements.find(({ source }) => source === record);
  if (!root || !outcomes.has(root)) {
    const lack = record.fields.length > 0 ? "has none of its fields" : "is named like it, but it has no documents";
    return [
      { kind: "entity", name: record.label, reason: root ? `${tableLabel(root.table)} ${lack}` : reasons.get(record) },
    ];
  }
  const partsOf = ({ fields, element }: SourceValue): readonly SourceValue[] => (element ? [element] : fields);
  const isTouched = (value: SourceValue): boolean =>
    partsOf(value).some((part) => taken.has(part) || reasons.has(part) || isTouched(part));
  const list = (value: SourceValue): readonly LeftBehind[] => {
    if (taken.has(value)) return [];
    return isTouched(value)
      ? partsOf(value).flatMap(list)
      : [{ kind: "field", name: value.label, reason: reasons.get(value) }];
  };
  return record.fields.flatMap(list);
}

function whyUnused(table: ExistingTable, all: readonly ExistingTable[], { doubts }: TableMatches): string | undefined {
  if (isBookkeeping(table, all)) return "it is the ORM's own";
  const rivals = doubts.filter(([, to]) => to === table).map(([{ source }]) => source.label);
  return rivals.length > 0 ? `it is not clear whether ${rivals.join(" or ")} is meant for it` : undefined;
}
