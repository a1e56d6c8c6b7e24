import type { DataType } from "../../../../runtime/plan/index.js";
import type { Typed } from "../../../core/typed/index.js";
import { bronzeType, UTF8 } from "../../../core/types/index.js";
import type { Column } from "../../core/index.js";
import type { TypedExpression } from "../expressions/index.js";
import type { MappingDocument, SourcePath } from "../../read/index.js";
import type { BoundBody } from "../../read/steps/index.js";
import { TRANSFORMS } from "../transforms/index.js";

/** A table that mappings and steps read, as a flow or the lock describes it. */
export interface BronzeTable {
  /** Without a `schema`, it is in the connection's own. */
  readonly relation: { readonly schema?: string; readonly name: string };
  /** The connection's own schema, unless a variable names it. Other tools have connections of their own. */
  readonly ownSchema?: string;
  /** The flows whose target it is: more than one if it is shared. Absent if the lock describes it. */
  readonly flows?: readonly string[];
  /** Whether a follower keeps it equal to its source. */
  readonly isFollowed?: boolean;
  /** Whether an upsert deletes rows from it, as it does the children that a record has lost. */
  readonly losesRows?: boolean;
  readonly columns: ReadonlyMap<string, DataType>;
  /** The columns that are known to hold no null. */
  readonly notNull: readonly string[];
}

/** A mapping, resolved: how one source gives each of an entity's fields. */
export interface Feed {
  readonly mapping: MappingDocument;
  readonly source: string;
  /** Absent for a source that is taken on trust. */
  readonly table?: BronzeTable;
  /** By field. */
  readonly values: ReadonlyMap<string, FieldValue>;
}

export type FieldValue = ChainValue | ComputedValue;

export interface ChainValue {
  readonly kind: "chain";
  readonly path: SourcePath;
  /** The type in which the first step takes the path. */
  readonly start: DataType;
  /** With none, the path is cast straight to the field's type. */
  readonly steps: readonly ChainStep[];
  /** The field that holds each row's currency. */
  readonly currencyField?: string;
}

export interface ChainStep {
  /** A transform's name, or `step` for a macro. */
  readonly name: string;
  readonly args: readonly string[];
  readonly result: DataType;
  readonly formula: { readonly value: Typed } | { readonly macro: BoundBody; readonly accepts: Column };
}

/** A recipe or a macro over some paths, each first cast to its type. */
export interface ComputedValue {
  readonly kind: "computed";
  readonly operands: ReadonlyMap<string, { readonly path: SourcePath; readonly type: DataType }>;
  readonly formula: { readonly recipe: TypedExpression } | { readonly macro: BoundBody };
  readonly type: DataType;
  readonly direct?: SourcePath;
}

/** The type of what a path gives. */
export function pathType(table: BronzeTable | undefined, path: SourcePath): DataType {
  return path.inside.length > 0 ? UTF8 : bronzeType(table?.columns.get(path.column));
}

/** Whether a field is read from a column without nulls, by steps that give none. An unknown table is trusted. */
export function isNeverNull({ table, values }: Feed, field: string): boolean {
  const value = values.get(field);
  if (value?.kind !== "chain" || value.path.inside.length > 0) return false;
  if (value.steps.some(({ name }) => name === "step" || TRANSFORMS.get(name)?.mayGiveNull)) return false;
  // A JSON null is read as a null.
  return !table || (table.notNull.includes(value.path.column) && pathType(table, value.path).kind !== "json");
}

/** Whether a row that leaves this source has been deleted, and has not merely aged out. */
export function holdsAllRows({ mapping, table }: Feed): boolean {
  return mapping.sourceHolds ? mapping.sourceHolds === "all_rows" : table?.isFollowed === true;
}

/** Whether each partition that this source has a row of is known to be all there. */
export function holdsWholePartitions(feed: Feed): boolean {
  return feed.mapping.sourceHolds === "whole_partitions" || holdsAllRows(feed);
}

/** Whether a row that leaves this source may have been deleted by an upsert or have aged out, and nothing says which. */
export function mayDeleteRows(feed: Feed): boolean {
  return feed.table?.losesRows === true && feed.mapping.sourceHolds === undefined && !holdsAllRows(feed);
}
