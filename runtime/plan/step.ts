/**
 * What the executor finds out about a flow when a run begins, and keeps for the whole run.
 * `appending`: a target may hold rows that this run did not write (`--append`, `replay`, an upsert).
 * `keys_may_repeat`: the source does not vouch that no two records have one key, as the target compares keys.
 * `limited_text`: an existing column holds fewer characters than the flow may give it.
 * `strict_lookup`: an existing lookup table has triggers, indexes or the like that no temporary likeness has.
 */
export type Condition = "appending" | "keys_may_repeat" | "limited_text" | "strict_lookup";

/**
 * A chunk of documents is clean if no row has an `_unfit`, every decimal is finite with at most `digits` before its point,
 * and the `keyColumn`, if there is one, is never null or longer than `keyBytes`. Stored plans rely on these numbers.
 */
export const CLEAN = { digits: 12, keyBytes: 128 } as const;

/** The SQL that follows the line `-- step: <name>` in a compiled file, up to the next such line. */
export interface Step {
  /** Relative to the plan's directory. */
  readonly file: string;
  /** Unique in its file. */
  readonly name: string;
  /** It runs only if one of these holds; always, if there is no list. */
  readonly when?: readonly Condition[];
  /** It would do nothing in a `CLEAN` chunk, so it need not be run for one. */
  readonly unlessClean?: boolean;
  /** The target that it is for, which is to blame if Postgres refuses a record here. */
  readonly target?: string;
  /** What its rows say. Such a step is one statement, and comes after those of its program that give nothing. */
  readonly gives?: Answer;
  /**
   * It gives one row of arrays, as text: one for each column of some rows' positions, and then one of their values. Each
   * row that has a value goes `into` that table, with the number that `_ferry_ids` has for the `tag` and the value.
   */
  readonly numbers?: { readonly tag: string; readonly into: string };
  /**
   * For a step that names a target with its schema, which no temporary table can hide: the same step for temporary
   * copies, which are named as `PlanTarget.table` says.
   */
  readonly onCopies?: Pick<Step, "file" | "name">;
}

/**
 * `rejected`: a row per rejected record, in order: `_record`, `target`, `column`, `place`, `reason`, `value`.
 * `filtered`: `target`, `predicate`, `count`. With a null `target` it counts records; otherwise that target's rows.
 * `written`: `target`, `inserted`, `updated`, `deleted`: what the target should have gained, whatever its triggers did.
 * `offenders`: a `value` and a `count` for some of the values that fail a check.
 * `tallies`: the fields of a `Tally`.
 */
export type Answer = "rejected" | "filtered" | "written" | "offenders" | "tallies";

/**
 * `on_missing` for tables that are complete only once the rows are written. Each step gives `tallies`. Those that `drop`
 * are repeated until none finds a row, and the others follow.
 */
export interface Settling {
  readonly drop: readonly Step[];
  /** They do at once what would take `drop` a turn for each link of a chain. */
  readonly dropChains?: readonly Step[];
  readonly setNull: readonly Step[];
}

/** The reason of a record that is rejected because another has its key. */
export const KEY_IS_TAKEN = "another record has this key";

/** Whether a step runs under these conditions. */
export function applies({ when }: Step, conditions: readonly Condition[]): boolean {
  return when?.some((condition) => conditions.includes(condition)) ?? true;
}
