import type { DataType } from "../../../../runtime/plan/index.js";
import type { Column, Period, RelationName } from "../../core/index.js";
import type { TypedExpression } from "../expressions/index.js";
import type { Aggregate, GoldTable, Metric, Relationship, ViaStep } from "../../read/index.js";
import type { Entity, Field } from "../silver/index.js";

export interface Join {
  readonly step: ViaStep;
  readonly relationship: Relationship;
  /** The join that it starts from; the base if there is none. */
  readonly from?: Join;
  readonly entity: Entity;
}

export type MartColumn = Column &
  (
    | { readonly kind: "field"; readonly entity: Entity; readonly field: Field; readonly join?: Join }
    /** `source` is the column that the role buckets: a field of the base, or a joined one. */
    | { readonly kind: "role"; readonly role: string; readonly period: Period; readonly source: string }
    | { readonly kind: "generated" }
  );

export type FieldColumn = Extract<MartColumn, { kind: "field" }>;
export type RoleColumn = Extract<MartColumn, { kind: "role" }>;

/** One row for each row of its base. */
export interface Mart extends GoldTable {
  /** Absent for the quality mart, which is built from the rules' outcomes. */
  readonly base?: Entity;
  readonly key: readonly string[];
  readonly currentOnly: boolean;
  readonly joins: readonly Join[];
  /** By name. */
  readonly columns: ReadonlyMap<string, MartColumn>;
  /** Every metric that it lists, by name, computed ones too. */
  readonly listed: readonly string[];
  /** By name. */
  readonly measures: ReadonlyMap<string, Measure>;
  readonly costHint: number;
}

export type EntityMart = Mart & { readonly base: Entity };

/** A metric that aggregates rows, with its names bound to the columns of one mart. */
export interface Measure {
  readonly metric: Metric;
  readonly agg: Aggregate;
  /** Absent where it counts rows. */
  readonly expression?: TypedExpression;
  /** The column that each name in the expression reads. */
  readonly reads: ReadonlyMap<string, MartColumn>;
  /** Of the aggregate. */
  readonly type: DataType;
  /** For a semi-additive one, the day bucket of the role of its `over` column. */
  readonly overDay?: RoleColumn;
}

export interface Rollup extends GoldTable {
  readonly of: Mart;
  /** By name, as are the measures. */
  readonly keep: readonly MartColumn[];
  readonly measures: readonly Measure[];
  /** The ratios that it lists, which add no column. */
  readonly ratios: readonly string[];
}

/** The day bucket of each date role, by role. */
export function rolesOf(columns: ReadonlyMap<string, MartColumn>): readonly RoleColumn[] {
  return [...columns.values()]
    .filter((column) => column.kind === "role")
    .filter((column) => column.period === "day")
    .sort((a, b) => (a.role < b.role ? -1 : 1));
}

/** The field that the column of this name shows, or buckets. */
export function fieldColumn(name: string, columns: ReadonlyMap<string, MartColumn>): FieldColumn | undefined {
  const column = columns.get(name);
  const shown = column?.kind === "role" ? columns.get(column.source) : column;
  return shown?.kind === "field" ? shown : undefined;
}

/** The column that this one takes its value from: a role from its date, and a joined key from the column that it matched. */
export function originOf(name: string, columns: ReadonlyMap<string, MartColumn>): string {
  const column = columns.get(name);
  const shown = fieldColumn(name, columns);
  if (!shown) return column?.kind === "role" ? column.source : name;
  let [field, join] = [shown.field.name, shown.join];
  while (join) {
    const matched = join.relationship.via.find(({ to }) => to.value === field);
    if (!matched) break;
    [field, join] = [matched.from.value, join.from];
  }
  return (join?.step.prefix ?? "") + field;
}

export function roleColumnName(role: string, period: Period): string {
  return `${role}_${period}`;
}

/** The table of a mart or a rollup. */
export function martTable(name: string): RelationName {
  return { layer: "gold", name: `mart_${name}` };
}
