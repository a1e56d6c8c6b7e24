import type { Located, Place } from "../../syntax/diagnostics/index.js";
import type { Disposition, Duration } from "../core/index.js";
import type { Scalar, SourcePath } from "./entity-model.js";

export interface MappingDocument extends Place {
  readonly source: Located<string>;
  readonly target: Located<string>;
  /** Those under `key:` and those under `fields:`, by name. */
  readonly fields: readonly FieldMapping[];
  readonly unmapped: readonly SourcePath[];
  /** Absent unless the mapping says. */
  readonly sourceHolds?: (typeof SOURCE_HOLDS)[number];
  readonly freshness?: Freshness;
}

export interface Freshness extends Place {
  readonly warnAfter: Duration;
  readonly errorAfter: Duration;
}

interface FieldMappingBase extends Place {
  readonly name: string;
  readonly isKey: boolean;
  readonly quality: readonly FieldRuleDeclaration[];
}

export interface ChainMapping extends FieldMappingBase {
  readonly kind: "chain";
  readonly from: SourcePath;
  readonly transform: readonly TransformStep[];
  readonly zoneIn?: Located<string>;
  readonly currencyIn?: Located<{ readonly code: string } | { readonly column: string }>;
}

export interface RecipeMapping extends FieldMappingBase {
  readonly kind: "recipe";
  readonly recipe: Located<string>;
  readonly from: ReadonlyMap<string, SourcePath>;
  readonly direct?: SourcePath;
}

export interface MacroMapping extends FieldMappingBase {
  readonly kind: "macro";
  /** `ref@version`. */
  readonly step: Located<string>;
  readonly from: ReadonlyMap<string, SourcePath>;
  readonly parameters: ReadonlyMap<string, Scalar>;
}

export type FieldMapping = ChainMapping | RecipeMapping | MacroMapping;

export interface TransformStep extends Place {
  readonly name: string;
  readonly args: readonly Scalar[];
}

export type FieldRuleDeclaration = Place & { readonly onFail: Disposition } & (
    | { readonly rule: "coercible" | "not_null" | "in_enum" | "unique" }
    | { readonly rule: "range" | "length"; readonly min?: Scalar; readonly max?: Scalar }
    | { readonly rule: "pattern"; readonly regex: string }
    | { readonly rule: "in_set"; readonly values: readonly Scalar[] }
  );

/** The paths that its value is made from. */
export function pathsOf(field: FieldMapping): readonly SourcePath[] {
  return field.kind === "chain" ? [field.from] : [...field.from.values()];
}

/** What a source holds: every row; every row of some partitions; or whichever rows came last. */
export const SOURCE_HOLDS = ["all_rows", "whole_partitions", "latest_rows"] as const;
