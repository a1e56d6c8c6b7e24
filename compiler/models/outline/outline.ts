import type { Disposition } from "../core/index.js";

/** Raised whenever the same models would be outlined differently, since two such outlines cannot be compared. */
export const OUTLINE_VERSION = 1;

/** Where a compiled directory keeps it. */
export const OUTLINE_FILE = "models/outline.json";

/** What a project's models mean, without where or how it was written. Every list is sorted, unless its order matters. */
export interface Outline {
  readonly outline_version: typeof OUTLINE_VERSION;
  readonly prefix?: string;
  /** Each alias, with the fingerprint of the project that it stands for. */
  readonly imports?: readonly Definition[];
  /** Parents first. */
  readonly entities: readonly EntityOutline[];
  readonly relationships: readonly Definition[];
  readonly reconciles: readonly Definition[];
  readonly steps: readonly StepOutline[];
  readonly metrics: readonly MetricOutline[];
  /** Rollups too. */
  readonly marts: readonly MartOutline[];
  readonly calendar?: { readonly name: string; readonly start_year: number; readonly end_year: number };
  readonly exposures: readonly ExposureOutline[];
}

export interface Named {
  readonly name: string;
}

export interface Definition extends Named {
  readonly definition: string;
}

export interface EntityOutline extends Named {
  readonly grain: string;
  readonly key: readonly string[];
  readonly scd: string;
  readonly materialization: string;
  readonly partition_by: readonly string[];
  readonly arrival_lag?: string;
  readonly dedupe: readonly string[];
  readonly retention?: string;
  readonly redact: readonly string[];
  readonly fields: readonly FieldOutline[];
  /** Each is named for its source. */
  readonly mappings: readonly MappingOutline[];
  readonly rules: readonly RuleOutline[];
}

export interface FieldOutline extends Named {
  readonly type: string;
  readonly required: boolean;
  /** It has a column. */
  readonly stored: boolean;
  /** The canonical field, with its unit, tax basis and currency. */
  readonly canonical?: string;
  readonly description?: string;
  readonly assert?: string;
  readonly renamed_from?: string;
}

export interface MappingOutline extends Named {
  /** `columns` are those of the source that the field is made from. */
  readonly fields: readonly (Definition & { readonly columns: readonly string[] })[];
  readonly unmapped: readonly string[];
  /** Absent for `latest_rows`. */
  readonly source_holds?: string;
  readonly freshness?: string;
}

export interface RuleOutline extends Named {
  readonly kind: string;
  readonly disposition: Disposition;
  /** The fields that it tests. */
  readonly fields: readonly string[];
  readonly min?: string;
  readonly max?: string;
  readonly values?: readonly string[];
  /** Its pattern, expression or relationship. */
  readonly test?: string;
}

export interface StepOutline extends Definition {
  readonly wiring: readonly string[];
  readonly inputs: readonly { readonly layer: string; readonly name: string }[];
  /** The entities that it builds. */
  readonly outputs: readonly string[];
}

export interface MetricOutline extends Definition {
  readonly description?: string;
  readonly grain?: string;
  readonly additivity: string;
  readonly requires: readonly string[];
  readonly missing: readonly string[];
  /** The metrics that it is computed from. */
  readonly inputs: readonly string[];
  /** As `entity.field`. */
  readonly reads: readonly string[];
  readonly uses_calendar?: true;
  /** The mart that answers for it. */
  readonly mart?: string;
}

export interface MartOutline extends Named {
  /** A mart's base entity, or else the mart that it rolls up. */
  readonly base?: string;
  readonly of?: string;
  readonly reading?: string;
  readonly materialization: string;
  readonly partition_by: readonly string[];
  readonly cost_hint?: number;
  /** Each is named for its prefix and relationship. */
  readonly joins: readonly (Definition & { readonly relationship: string; readonly role_of?: string })[];
  /** `field` is the `entity.field` that it shows, or buckets if it has a `period`. A bucket of a joined date has its join's `prefix`. */
  readonly columns: readonly (Named & { readonly field: string; readonly period?: string; readonly prefix?: string })[];
  /** Each `entity.field` by which a row finds a joined date that has a role. */
  readonly dated_through?: readonly string[];
  readonly measures: readonly string[];
}

export interface ExposureOutline extends Named {
  readonly kind: string;
  readonly owner: string;
  readonly url?: string;
  readonly metrics: readonly string[];
  readonly marts: readonly string[];
}
