import type { ExistingColumn, ExistingTable } from "../../../runtime/plan/index.js";
import type { FlowDraft } from "../draft.js";
import type { SourceValue } from "./source-values.js";

/** A table, and what of the source goes into it. */
export interface Placement {
  readonly table: ExistingTable;
  readonly flow: FlowDraft;
  /** The record, an array or an embedded object. */
  readonly source: SourceValue;
  /** The forms of the names that its rows go by, in the source and on the sink. */
  readonly names: readonly string[];
  readonly parent?: Placement;
  /** A column that is not here is left to its default. */
  readonly columns: ReadonlyMap<ExistingColumn, Filling>;
}

export type Filling =
  | { readonly kind: "field"; readonly value: SourceValue }
  | { readonly kind: "parent"; readonly column: string }
  | { readonly kind: "position" }
  /** A key that no field is named like. It is made from the record's own key if that is one field, or else from `$key`. */
  | { readonly kind: "new key"; readonly value?: SourceValue }
  | { readonly kind: "in doubt"; readonly values: readonly SourceValue[] };

export type Reference = ExistingColumn["references"][number];

export function refersTo(reference: Reference, table: ExistingTable): boolean {
  return reference.table === table.name && reference.schema === table.schema;
}

export function isSoleKey({ key }: ExistingTable, { name }: ExistingColumn): boolean {
  return key.length === 1 && key[0] === name;
}

/** As `parent:`, `references:` and messages name it. */
export function tableLabel({ schema, name }: Pick<ExistingTable, "schema" | "name">): string {
  return schema === undefined ? name : `${schema}.${name}`;
}
