import type { FlowFollow } from "./follow.js";
import type { PlanInput } from "./input.js";
import type { Programs } from "./programs.js";
import type { Settling, Step } from "./step.js";
import type { PlanPredicate, PlanTarget } from "./target.js";

/** All SQL runs with the sink's schema as `search_path`, and with the settings `ferry.run_id` and `ferry.started_at`. */
export interface PlanFlow {
  readonly name: string;
  readonly sink: string;
  readonly mode: "insert" | "upsert";
  readonly newFields?: "reject";
  /**
   * Flows that must end first: those under `depends_on:`, those whose tables it reads or looks for missing keys in, and
   * those before it with which it `shares` a table or a cycle.
   */
  readonly after: readonly { readonly flow: string; readonly reason: "declared" | "reads" | "shares" }[];
  /**
   * Present if `on_missing` leads back to this flow. `flows` are all that are on the way, with this one and in order.
   * Once the last has loaded, the steps of all are run together. They change only rows whose transaction is no older than
   * the setting `ferry.written_within`.
   */
  readonly cycle?: Settling & { readonly flows: readonly string[] };
  /** The tables that its `on_missing` looks in, as `PlanTarget.table` names them. */
  readonly looksIn?: readonly string[];
  readonly lets?: readonly { readonly name: string; readonly expression: string }[];
  /** The flow's own `runtime:`, without the run-wide values. */
  readonly runtime: {
    readonly onError?: OnError;
    readonly maxErrors?: number;
    readonly deadLetters?: DeadLetterContent;
    readonly partitionRows?: number;
  };
  readonly driver: PlanInput;
  /**
   * Paths of field names from the driver's record, without array steps: `items[*].sku` is `["items", "sku"]`, and `[]`
   * is the whole record. A path stands for all that lies below it.
   */
  readonly driverFields: {
    /** The key, and each path whose value or kind the flow reads. An array that is only unnested is not one. */
    readonly read: readonly (readonly string[])[];
    /** The fields under any target's `except:`. Another target, or a filter, may read them. */
    readonly withheld: readonly (readonly string[])[];
    /** For a driver without a key: the fields that make the key of a target which has one row for each record. */
    readonly naming?: readonly (readonly string[])[];
  };
  readonly joins: readonly PlanJoin[];
  readonly where: readonly PlanPredicate[];
  /** What the driver's source can test of `where`. No record is dropped by two. They change no row, and no count. */
  readonly pushedFilters?: readonly PushedFilter[];
  /** Parents first. */
  readonly targets: readonly PlanTarget[];
  /** Enum types that its targets need. Each is created unless the sink has a type of that name. */
  readonly enums: readonly { readonly name: string; readonly labels: readonly string[]; readonly create: Step }[];
  readonly programs: Programs;
  /** The tables that `begin` makes. */
  readonly workTables: readonly string[];
  /** The inputs' tables that are too wide for one Postgres row. */
  readonly splitTables?: readonly SplitTable[];
  /**
   * For a plain copy from Postgres. Where this run created the target and no condition of its `lateKey` holds,
   * `COPY (extract) TO` may be piped into `into`, a binary `COPY … FROM STDIN`, in place of staging.
   * `extract` takes a range as the driver's does.
   */
  readonly directCopy?: { readonly extract?: Step; readonly into: Step };
  /** Present under `runtime.follow`. `begin` then also adds the origins, and `end` drops them. */
  readonly follow?: FlowFollow;
  /** After every partition: each gives one row, with `holds` and the texts `left` and `right`. */
  readonly expect: readonly { readonly name: string; readonly expression: string; readonly step: Step }[];
}

/**
 * A table of an input that is kept as several. Each part has `_record` and `depth` indexes, and then the next so many
 * of the input's `columns`. In a join's parts, `_record` counts through the whole entity.
 */
export interface SplitTable {
  readonly depth: number;
  /** The first has the name that the input gives its table. */
  readonly parts: readonly { readonly table: string; readonly columns: number }[];
}

/** A filter of MongoDB's `find`, in Extended JSON. It compares strings byte by byte. */
export type MongoQuery = Readonly<Record<string, unknown>>;

/** Picks records that a predicate is certain to drop, and not to reject, so that they need only be counted. */
export interface PushedFilter {
  /** Its name, as counts give it. */
  readonly predicate: string;
  /** For rows: `SELECT` and a condition on the row `source`. */
  readonly step?: Step;
  /** For documents. */
  readonly query?: MongoQuery;
}

export type OnError = "fail" | "dead_letter";

/** How much of a rejected record its dead letter keeps. Where nothing says, it is `fields`. */
export type DeadLetterContent = "fields" | "record" | "key";

/** Whether the state store commits with a flow's rows, or catches up from the sink's done-records. */
export interface FlowStrategy {
  readonly name: "TxnWithState" | "TxnWithMarker";
  readonly reason: string;
}

export interface PlanJoin {
  readonly alias: string;
  readonly cardinality: "one" | "many";
  /** The target for each of whose rows it is made. Absent if it is made for each record. */
  readonly target?: string;
  /**
   * `stage`: the whole entity is copied, once and before the flow's partitions, into a work table that `begin` made.
   * `co_partition`: each partition copies the rows of its range, or any superset, into a table that `stage` made.
   * Either way the input names that table.
   */
  readonly strategy: "stage" | "co_partition";
  readonly reason: string;
  /** Each of this entity's columns, with the expression that it equals, and its name in staging if that differs. */
  readonly keys: readonly { readonly column: string; readonly equals: string; readonly staged?: string }[];
  /** The source paths that both sides of `keys` read. Older plans lack it. */
  readonly reads?: readonly string[];
  readonly input: PlanInput;
  /** For `co_partition`: the fields that hold the driver's key, in the order of that key. */
  readonly rangeFields?: readonly string[];
  /** After the copy, in its transaction: indexes the table. */
  readonly index: Step;
  /** For `many`, after the load: gives how many of the entity's records were `taken`, and under `stage`, their `total`. */
  readonly taken?: Step;
}
