import type { Step } from "./step.js";

/** What a Postgres source holds besides its tables' rows, and the steps that bring it to a sink. */
export interface PlanSchemaData {
  readonly source: string;
  readonly sink: string;
  /** Those whose sequences and materialized views the steps list. */
  readonly schemas: readonly string[];
  readonly sequences?: Readonly<Record<"list" | "set", Step>>;
  readonly largeObjects?: Readonly<
    Record<"list" | "digest" | "read" | "copied" | "create" | "empty" | "write" | "note" | "remove", Step>
  >;
  readonly materializedViews?: Readonly<Record<"list" | "order", Step>>;
}
