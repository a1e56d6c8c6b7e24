import type { DataType } from "../../../../runtime/plan/index.js";
import type { Column } from "../../core/index.js";

/** The platform's own code, which a project may name and can never hold. */
export type StepRegistry = readonly StepManifest[];

export interface StepManifest {
  readonly ref: string;
  readonly version: number;
  readonly kind: "sql_macro" | "sql_model" | "python_model";
  readonly determinism: "pure" | "seeded" | "nondeterministic";
  /** Stands for the step's dependencies, so that a change to them is a change to the step. */
  readonly runtimeLock: string;
  readonly lineage: "column" | "coarse";
  /** Each list is by name. */
  readonly outputs: readonly StepOutput[];
  readonly inputs: readonly { readonly name: string; readonly grain: string; readonly requires: readonly string[] }[];
  readonly parameters: readonly StepParameter[];
  readonly accepts: readonly Column[];
  /** `pkg.module:function`. */
  readonly entrypoint?: string;
  /** The SQL of the first two tiers. */
  readonly body?: string;
}

export interface StepOutput {
  readonly name: string;
  readonly grain: string;
  readonly key: readonly string[];
  readonly produces: readonly (Column & { readonly required: boolean })[];
  /** Each column, with the sibling output whose key it holds. */
  readonly references: readonly { readonly column: string; readonly output: string }[];
}

export interface StepParameter extends Column {
  readonly default?: string;
  readonly min?: string;
  readonly max?: string;
}

/** A parameter with its value, as `Dialect.literal` takes it. */
export interface BoundParameter {
  readonly name: string;
  readonly type: DataType;
  readonly text: string;
}

/** A step whose placeholders all have a value, or else are what it accepts. */
export interface BoundBody {
  readonly manifest: StepManifest;
  /** With `seed`, if it has one. */
  readonly parameters: readonly BoundParameter[];
}

export function stepName({ ref, version }: { readonly ref: string; readonly version: number }): string {
  return `${ref}@${version}`;
}
