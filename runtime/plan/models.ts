import type { DataType } from "./data-type.js";
import type { Step } from "./step.js";

/**
 * The models' tables, all built in one transaction. Its SQL runs with the connection's schema as `search_path`, and
 * with the settings `ferry.run_id` and `ferry.started_at`.
 */
export interface PlanModels {
  /** Absent where the project only writes files for other tools. */
  readonly connection?: string;
  /** The tables that it reads and does not build. */
  readonly sources: readonly PlanModelSource[];
  /** Defines the `pg_temp` functions. */
  readonly functions: readonly Step[];
  /** Each after those that it reads. */
  readonly tables: readonly PlanModelTable[];
  /** Parents first. */
  readonly quarantines: readonly PlanQuarantine[];
  /** What no table shows, for `ferryc plan` to print. */
  readonly metrics: readonly { readonly name: string; readonly mart?: string; readonly missing: readonly string[] }[];
}

export interface PlanModelSource {
  /** Without a `schema`, it is in the connection's own. */
  readonly relation: { readonly schema?: string; readonly name: string };
  /** The flow that writes it. A shared table is listed once for each writer. */
  readonly flow?: string;
  readonly columns: readonly ExpectedColumn[];
}

export interface ExpectedColumn {
  readonly name: string;
  /** Absent where any will do. */
  readonly kind?: DataType["kind"];
}

export interface PlanModelTable {
  readonly schema: string;
  readonly name: string;
  readonly role: "entity" | "rejects" | "reconcile" | "step" | "mart" | "rollup" | "calendar" | "quality";
  /** All but `full` keep rows from earlier runs. */
  readonly materialization: "full" | "incremental_by_key" | "incremental_by_partition" | "history";
  /** `type` is as it stands in `CREATE TABLE`. */
  readonly columns: readonly { readonly name: string; readonly type: string; readonly renamedFrom?: string }[];
  readonly key: readonly string[];
  /**
   * For a table that every project on the warehouse writes: this one's parts. Its SQL leaves alone those in the setting
   * `ferry.parts_of_others`.
   */
  readonly parts?: readonly string[];
  /**
   * For an entity whose build would lose replayed rows: the table in `schema` that lists them, by `source_relation`
   * and `source_row_id`.
   */
  readonly replayed?: string;
  /** For a rollup: the table in `schema` of the rows that it still counts, and that its mart no longer has. */
  readonly aged?: {
    readonly name: string;
    readonly columns: readonly { readonly name: string; readonly type: string; readonly renamedFrom?: string }[];
  };
  /** It was declared incremental, and is `full` because its source holds every row. */
  readonly mirrors?: boolean;
  /** The tables that its rows come from, with their schemas where they have one. */
  readonly reads: readonly string[];
  /** Run if the table does not exist. */
  readonly create: Step;
  readonly actions: readonly ModelAction[];
}

export type ModelAction =
  /** With `contract`, it makes the temporary `table` from a step's own SQL, which must give exactly those columns. */
  | {
      readonly kind: "prepare";
      readonly step: Step;
      readonly contract?: StepContract;
      /** It reads what a run has computed from bronze, so a replay leaves it out. */
      readonly onlyInRun?: boolean;
    }
  /** The rows that its last statement affects are those that the report counts. */
  | { readonly kind: "write"; readonly step: Step }
  /** It gives a few violations, each with the number of them all in `_violations`. */
  | {
      readonly kind: "audit";
      readonly step: Step;
      readonly name: string;
      readonly blocking: boolean;
      readonly description: string;
    };

export interface StepContract {
  readonly use: string;
  readonly table: string;
  readonly columns: readonly ExpectedColumn[];
}

export interface PlanQuarantine {
  /** The names of two tables of the plan, in `schema`. */
  readonly entity: string;
  readonly rejects: string;
  readonly schema: string;
  readonly retention: string;
  /** Its last step gives one row, with the numbers `resolved` and `remaining`. */
  readonly replay: readonly Step[];
  /** One `DELETE`. */
  readonly prune: Step;
}
