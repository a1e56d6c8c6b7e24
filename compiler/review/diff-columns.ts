import type { DataType, PlanColumn } from "../../runtime/plan/index.js";
import { findConversion } from "../core/conversions/find-conversion.js";
import { isHeldAsJsonb, isNumber, isText, isTime } from "../core/types/index.js";
import { type Change, diffByName, ifChanged, meanTheSame } from "./core/index.js";

/** What changed in the columns' definitions. `table` is the subject that the columns' names are added to. */
export function diffColumns(
  table: string,
  old: readonly PlanColumn[],
  current: readonly PlanColumn[],
): readonly Change[] {
  const order = (columns: readonly PlanColumn[], others: readonly PlanColumn[]): string =>
    columns.flatMap(({ name }) => (others.some((other) => other.name === name) ? [name] : [])).join(", ");
  return [
    ...diffByName(old, current, ({ name }) => name, {
      dropped: ({ name }) => [{ class: "BREAKING", subject: `${table}.${name}`, detail: "column dropped" }],
      added(column) {
        const isRequired = !column.nullable && column.default === undefined;
        const detail = isRequired ? "required column added" : "column added";
        return [
          {
            class: isRequired ? "BREAKING" : "ADDITIVE",
            subject: `${table}.${column.name}`,
            detail,
            new: column.expression,
          },
        ];
      },
      kept: (before, after) => diffColumn(`${table}.${after.name}`, before, after),
    }),
    ...ifChanged("ADDITIVE", table, "column order", order(old, current), order(current, old)),
  ];
}

function diffColumn(subject: string, old: PlanColumn, current: PlanColumn): readonly Change[] {
  const nullability: Change = current.nullable
    ? { class: "WIDENING", subject, detail: "may now be null" }
    : { class: "BREAKING", subject, detail: "may no longer be null" };
  const identity = (column: PlanColumn): string | undefined => column.identity && "identity: true";
  return [
    ...diffType(subject, old, current),
    ...(old.nullable === current.nullable ? [] : [nullability]),
    ...ifChanged(
      current.default === undefined ? "BREAKING" : "ADDITIVE",
      subject,
      "default",
      old.default,
      current.default,
    ),
    ...ifChanged(current.identity ? "ADDITIVE" : "BREAKING", subject, "identity", identity(old), identity(current)),
  ];
}

/** The edits that give a column other values. */
export function diffValues(
  table: string,
  old: readonly PlanColumn[],
  current: readonly PlanColumn[],
): readonly Change[] {
  return diffKept(table, old, current, (subject, before, after) => [
    ...(meanTheSame(before.expression, after.expression)
      ? []
      : ifChanged("RESTATING", subject, "expression", before.expression, after.expression)),
    ...ifChanged("RESTATING", subject, "if_null", before.ifNull, after.ifNull),
    ...([before, after].some(({ onMissing }) => onMissing === "set_null") ? diffOnMissing(subject, before, after) : []),
  ]);
}

/** The edits to a column that let other rows in. `ofTable` has what `diffColumns` found in the table as a whole. */
export function diffRules(
  table: string,
  old: readonly PlanColumn[],
  current: readonly PlanColumn[],
  ofTable: readonly Change[],
): readonly Change[] {
  const exact = ({ name, exact: names }: PlanColumn): string | undefined =>
    names && (names.includes(name) ? "true" : names.join(", "));
  return diffKept(table, old, current, (subject, before, after) => {
    // One writer of a shared column may refuse null while the table still takes it from another.
    const isOfTable = ofTable.some((one) => one.subject === subject && one.detail.endsWith("be null"));
    return [
      ...ifChanged("RESTATING", subject, "exact", exact(before), exact(after)),
      ...(isOfTable ? [] : ifChanged("RESTATING", subject, "nullable", `${before.nullable}`, `${after.nullable}`)),
      ...([before, after].some(({ onMissing }) => onMissing === "set_null")
        ? []
        : diffOnMissing(subject, before, after)),
    ];
  });
}

function diffOnMissing(subject: string, old: PlanColumn, current: PlanColumn): readonly Change[] {
  const rule = ({ onMissing, looksIn }: PlanColumn): string | undefined =>
    onMissing && (old.onMissing === current.onMissing ? `${onMissing}, if not in ${looksIn}` : onMissing);
  return ifChanged("RESTATING", subject, "on_missing", rule(old), rule(current));
}

function diffKept(
  table: string,
  old: readonly PlanColumn[],
  current: readonly PlanColumn[],
  compare: (subject: string, before: PlanColumn, after: PlanColumn) => readonly Change[],
): readonly Change[] {
  return diffByName(old, current, ({ name }) => name, {
    added: () => [],
    dropped: () => [],
    kept: (before, after) => compare(`${table}.${after.name}`, before, after),
  });
}

function diffType(subject: string, old: PlanColumn, current: PlanColumn): readonly Change[] {
  if (isHeldAsJsonb(old.type) && isHeldAsJsonb(current.type) && old.postgresType === current.postgresType) return [];
  const [before, after] = [describe(old, current), describe(current, old)];
  if (before === after) return [];
  if (old.postgresType === "timestamptz" && current.postgresType === "timestamptz") {
    return ifChanged("RESTATING", subject, "time zone", before, after);
  }
  const isWider = widens(old.type, current.type) && lengthOf(old) <= lengthOf(current);
  return [
    {
      class: isWider ? "WIDENING" : "BREAKING",
      subject,
      detail: isWider ? "type widened" : "type changed",
      old: before,
      new: after,
    },
  ];
}

function describe({ type, typeName, postgresType }: PlanColumn, other: PlanColumn): string {
  if (type.kind === "enum") return `${postgresType} (${type.labels.join(", ")})`;
  return typeName === other.typeName ? postgresType : typeName;
}

function lengthOf({ type, postgresType }: PlanColumn): number {
  return type.kind === "decimal"
    ? Infinity
    : Number(/^(?:character|varchar|timestamp)\D*\((\d+)\)/.exec(postgresType)?.[1] ?? Infinity);
}

/** Whether `to` holds every value of `from`, as the same kind of thing. */
export function widens(from: DataType, to: DataType): boolean {
  if (from.kind === "list" && to.kind === "list") return widens(from.element, to.element);
  if (to.kind === "enum") return from.kind === "enum" && from.labels.every((label) => to.labels.includes(label));
  const conversion = findConversion(from, to);
  return (
    conversion !== undefined &&
    conversion.loss === undefined &&
    [isNumber, isText, isTime].some((is) => is(from) && is(to))
  );
}
