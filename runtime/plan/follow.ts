import type { Settling, Step } from "./step.js";

/** What a plan has under `runtime.follow`. All its flows write to one sink. */
export interface PlanFollow {
  /** The entities, as `<connection>.<entity>`, that are loaded at the start and again at cutover, and not followed. */
  readonly reload: readonly string[];
  /** One for each Postgres source of which any table is followed. */
  readonly publications: readonly PlanPublication[];
}

/** Its steps run on the source, with the connection's schema as `search_path`. */
export interface PlanPublication {
  readonly connection: string;
  /** Lowercase letters, digits and `_`, and at most 40 of them. */
  readonly name: string;
  /** Creates it without tables. */
  readonly create: Step;
  readonly tables: readonly { readonly entity: string; readonly add: Step }[];
}

/**
 * How a flow takes in changes. A row's **origin** is the key of the record that it was made from: the log names
 * records, and their origins find the rows to take back. A step that "gives keys" is a query for one column, `key`, in
 * the form of a `ChangeKey`. A step that "takes keys" has a JSON array of those as `$1`.
 */
export interface FlowFollow {
  /** Absent if the driver is reloaded. Then none of its joins is followed either, and `remove` takes back every row. */
  readonly driver?: FollowedDriver;
  readonly joins: readonly Mirror[];
  /** Once, after the load and its keys: indexes the origins. It may be repeated. */
  readonly index: readonly Step[];
  /** Once per batch, after `stage`: creates the temporary tables. */
  readonly stage: readonly Step[];
  /** Takes back all that the listed records made, but for their dead letters. */
  readonly remove: readonly Step[];
  /** The `load` program, without the totals. It runs under `FOLLOWING`. */
  readonly load: readonly Step[];
  /** The tables that other flows follow. Unless the driver is reloaded, `keys` gives those of the listed records' rows. */
  readonly read: readonly { readonly table: string; readonly keys?: Step }[];
  /**
   * The tables that an `on_missing` looks in. `keys` gives those that the table has only for the sake of the listed
   * records, or of any record if the driver is reloaded.
   */
  readonly referenced?: readonly { readonly table: string; readonly keys: Step }[];
  /** Its columns with `on_missing`. Absent if it has none, or if the driver is reloaded. */
  readonly references?: readonly FollowedReference[];
  /** The flow's part of its `cycle`, for the rows of the listed records, or for all if the driver is reloaded. */
  readonly settle?: Settling;
}

export interface FollowedReference {
  /** `<table>.<column>`. */
  readonly name: string;
  /** The table that it refers to. */
  readonly table: string;
  /** Takes keys of that table, and gives keys: the driver's records that refer to one. */
  readonly referrers: Step;
}

/** What holds while changes are applied, besides what the load found out. */
export const FOLLOWING = ["appending", "keys_may_repeat"] as const;

export interface FollowedDriver {
  /** Takes keys: lists the records that the other steps are about, in place of any that were listed. */
  readonly list: Step;
  /** The source may take keys for equal that origins tell apart, and so give a record whose key was not asked for. */
  readonly hasLooseKeys: boolean;
  /** Gives keys: every origin that the sink has. */
  readonly origins: Step;
  /** The Postgres type of each part of an origin. */
  readonly originTypes: readonly string[];
  /** Each table that has origins: the targets that are not lookup tables, and work tables. */
  readonly tables: readonly OriginTable[];
  readonly letters: {
    /** Notes dead letters: `$1` has their keys, as for `list`, `$2` their ids, and `$3` whether each is a clash. */
    readonly add: Step;
    /** Forgets those of the listed records, and gives their ids as `letter`. */
    readonly remove: Step;
    /** Gives keys: the records that lost a key to another, or that a table refused. They may load at a later try. */
    readonly clashes: Step;
  };
  readonly lookups: readonly FollowedLookup[];
}

export interface OriginTable {
  readonly table: string;
  readonly role: "target" | "links" | "held" | "letters";
  /** In a target they are columns that copy the source's key, or else `_ferry_origin_N`, which `begin` adds. */
  readonly origin: readonly string[];
}

/** A `distinct:` target. A work table lists the keys whose rows must be chosen again; `remove` adds to it. */
export interface FollowedLookup {
  readonly table: string;
  /** After `load`: adds the keys that the listed records now hold. */
  readonly touch: Step;
  /** Gives the `id` of each entry of the list. */
  readonly touched: Step;
  /** Gives keys: those of the list. Present if another flow follows the table. */
  readonly keys?: Step;
  /** Each is one statement, with an array of such ids as `$1`. They choose those keys' rows, and take them off the list. */
  readonly regather: readonly Step[];
}

/** The sink's copy of a joined entity. Its records are first copied into the temporary table that the input names. */
export interface Mirror {
  readonly alias: string;
  readonly table: string;
  /** Puts the copied records in place of all that it has. */
  readonly replace: readonly Step[];
  /** Absent if the entity is reloaded. */
  readonly changes?: {
    /** Takes keys. */
    readonly list: Step;
    /** Puts the copied records in place of the listed ones. */
    readonly refresh: readonly Step[];
    readonly origin: readonly string[];
    readonly originTypes: readonly string[];
  };
  /** After either, gives keys: the driver's records that sought a row which has changed. */
  readonly drivers?: Step;
}
