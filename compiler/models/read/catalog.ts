import type { DataType } from "../../../runtime/plan/index.js";
import type { Located, Place } from "../../syntax/diagnostics/index.js";
import type { Expr } from "../../syntax/grammar/index.js";
import type { Cardinality } from "../core/index.js";
import type { MetricDeclaration } from "./metric.js";

/** The names and meanings that a vertical's projects share. */
export interface Catalog extends Place {
  readonly vertical: string;
  readonly canonicalFields: ReadonlyMap<string, CanonicalField>;
  /** Nothing is built from them, but they are in the config hash, to which unfinished runs are pinned. */
  readonly canonicalRelationships: readonly CanonicalRelationship[];
  readonly metricTemplates: ReadonlyMap<string, MetricDeclaration>;
  readonly dateDimension?: DateDimension;
  readonly fxRates?: FxRates;
}

/** What an amount means, beyond its type. */
export interface Meaning {
  readonly unit?: "currency" | "count";
  readonly taxBasis?: "net" | "gross" | "unknown";
  readonly currency?: string;
}

export interface CanonicalField extends Place, Meaning {
  readonly name: string;
  /** Its home, which a project need not declare. */
  readonly entity: string;
  readonly type: DataType;
  readonly description?: string;
  readonly recipes: readonly Recipe[];
}

export interface Recipe extends Place {
  readonly id: string;
  readonly requires: readonly string[];
  /** Absent where the one required name is the value. */
  readonly expr?: Expr;
  readonly types: ReadonlyMap<string, Located<DataType>>;
}

export interface CanonicalRelationship {
  readonly from: string;
  readonly to: string;
  readonly via: string;
  readonly cardinality: Cardinality;
}

export interface DateDimension extends Place {
  readonly name: string;
  readonly startYear: number;
  readonly endYear: number;
}

/** A table in the silver schema that the operator supplies, and the names of its columns. */
export interface FxRates {
  readonly relation: string;
  readonly from: string;
  readonly to: string;
  readonly rate: string;
  readonly validFrom: string;
  readonly validTo: string;
}
