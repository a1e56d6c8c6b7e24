import type { Place } from "../../../syntax/diagnostics/index.js";
import type { Column, Disposition } from "../../core/index.js";
import type { TypedExpression } from "../expressions/index.js";
import type {
  Catalog,
  EntityDeclaration,
  FieldDeclaration,
  MappingDocument,
  Meaning,
  Relationship,
  Scalar,
} from "../../read/index.js";
import type { Feed } from "./feed.js";
import type { WiredStep } from "./wired-step.js";

/** The silver layer, resolved as far as it would go: it is whole only if no error came with it. */
export interface Silver {
  readonly catalog?: Catalog;
  /** Declared, produced by a step or imported; built or not. Parents come before the entities that refer to them. */
  readonly entities: ReadonlyMap<string, Entity>;
  /** Those whose ends and columns exist. */
  readonly relationships: ReadonlyMap<string, Relationship>;
  readonly reconciles: readonly Reconcile[];
  /** By ref. */
  readonly steps: readonly WiredStep[];
}

export interface Entity extends Omit<EntityDeclaration, "key" | "fields" | "quality"> {
  readonly key: readonly string[];
  /** Every declared field, by name. */
  readonly fields: readonly Field[];
  /** The fields that get a column, by name. None if the entity is not built. */
  readonly columns: readonly Field[];
  /** What builds its table, `silver.<name>`. */
  readonly origin: "mappings" | "step" | "import" | "nothing";
  /** By source. */
  readonly mappings: readonly MappingDocument[];
  /** The same mappings, resolved. */
  readonly feeds: readonly Feed[];
  /** Whether a failed cast gives null, for the rules to deal with, and does not stop the run. */
  readonly inQualitySystem: boolean;
  /** `_load_id`, `_ingested_at` and `_source_row_id`, if it has `dedupe` or `quarantine`. */
  readonly ingestion: readonly Column[];
  /** Implicit ones too, by name. With none, `_quality_ok` is always true. */
  readonly rules: readonly Rule[];
}

/** Its unit, tax basis and currency are those of its canonical field. */
export interface Field extends FieldDeclaration, Column, Meaning {
  /** Where a mapping reads it from a wall clock with neither `to_utc` nor `zone_in`, if one does. */
  readonly undeclaredZone?: Place;
}

export type Rule = Place & {
  readonly name: string;
  /** `unknown_member` is `flag`. */
  readonly disposition: Disposition;
} & (
    | { readonly kind: "coercible" | "not_null" | "unique"; readonly field: string }
    | { readonly kind: "range" | "length"; readonly field: string; readonly min?: Scalar; readonly max?: Scalar }
    | { readonly kind: "pattern"; readonly field: string; readonly regex: string }
    | { readonly kind: "in_enum" | "in_set"; readonly field: string; readonly values: readonly string[] }
    | { readonly kind: "expression"; readonly expression: TypedExpression }
    | { readonly kind: "referential"; readonly relationship: Relationship; readonly unknownMember: boolean }
  );

export interface Reconcile extends Place {
  readonly name: string;
  readonly left: ReconcileSide;
  readonly right: ReconcileSide;
  /** The columns that both sides are keyed by. */
  readonly keys: readonly Column[];
  readonly tolerance: string;
  readonly onFail: "flag" | "fail";
}

export interface ReconcileSide {
  readonly entity: string;
  readonly column: Column;
  /** Absent where the side is the entity's own rows. */
  readonly aggregate?: "sum" | "count" | "avg" | "min" | "max";
}

export function isBuilt(entity: Entity): boolean {
  return entity.origin !== "nothing";
}
