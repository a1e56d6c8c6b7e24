import type { Step } from "../plan/index.js";
import { classifyError, quoteName, sqlState } from "../postgres/index.js";
import {
  findsEveryRelease,
  listSuspects,
  proposedRows,
  proposeRows,
  type Refusal,
  SUSPECTS,
  trial,
  type TriedTarget,
  triedTargets,
  type Verdict,
} from "./constraints/index.js";
import { otherCause } from "./other-cause.js";
import type { Encoded, Reported, Staging } from "./staging.js";

const [NOT_NULL, FOREIGN_KEY, UNIQUE, CHECK] = ["23502", "23503", "23505", "23514"];
/** Postgres cannot run the tests, as when a `CHECK` names a system column or the table has every column that it may. */
const UNFIT_SQL = /^(42|54|0A)/;

export interface Refused {
  readonly record: number;
  readonly refusal: Refusal;
  /** The step that would have raised it. */
  readonly step: Step;
}

export interface SiftedLoad extends Reported {
  readonly refused: readonly Refused[];
}

/**
 * Loads records of which constraints refuse some, in a few statements however many those are.
 *
 * Tests on all rows at once pick the suspects. Those alone are inserted one by one, for Postgres's own verdict and words,
 * and rolled back. The flow's program then loads all but the refused. If that succeeds, each refused record clashes with
 * nothing but stored rows and earlier records that were loaded, so the outcome is that of loading record by record.
 */
export class RefusalFinder {
  static readonly #finders = new WeakMap<Staging, RefusalFinder>();

  /** The same one for a whole transaction, in which the targets' locks keep their constraints as they are. */
  static of(staging: Staging): RefusalFinder {
    const finder = this.#finders.get(staging) ?? new RefusalFinder(staging);
    this.#finders.set(staging, finder);
    return finder;
  }

  readonly #staging: Staging;
  #targets: readonly TriedTarget[] | undefined;
  #expectsMore = false;

  private constructor(staging: Staging) {
    this.#staging = staging;
  }

  /** Its last load met refusals, so a plain attempt at the next chunk would probably be wasted. */
  get expectsMore(): boolean {
    return this.#expectsMore;
  }

  /** Whether it may find the cause of this error. */
  foresees(error: unknown): boolean {
    return this.#targets?.length !== 0 && [NOT_NULL, FOREIGN_KEY, UNIQUE, CHECK].includes(sqlState(error) ?? "");
  }

  /**
   * Gives nothing, having written nothing, if it cannot tell which records are refused. After more than `most`
   * refusals, it leaves the rest unloaded.
   */
  async load(encoded: Encoded, most: number, whileLoading?: () => void): Promise<SiftedLoad | undefined> {
    const staging = this.#staging;
    let loaded: SiftedLoad | undefined;
    await staging.sendAhead([...staging.flow.programs.clear, "SAVEPOINT sifted"]);
    try {
      this.#targets ??= await triedTargets(staging.client, staging.flow, (step) => staging.sqlOf(step));
      if (this.#targets.length > 0) loaded = await this.#sift(this.#targets, encoded, most, whileLoading);
    } catch (error) {
      const isUnfit = UNFIT_SQL.test(sqlState(error) ?? "");
      if (classifyError(error) !== "data" && !isUnfit) throw error;
      if (classifyError(error) !== "data") this.#targets = [];
    }
    await staging.send([...(loaded ? [] : ["ROLLBACK TO SAVEPOINT sifted"]), "RELEASE sifted"]);
    this.#expectsMore = Boolean(loaded?.refused.length);
    return loaded;
  }

  async #sift(
    targets: readonly TriedTarget[],
    encoded: Encoded,
    most: number,
    whileLoading?: () => void,
  ): Promise<SiftedLoad | undefined> {
    const staging = this.#staging;
    await staging.copy(encoded);
    const trying = this.#try(targets, most);
    whileLoading?.();
    const { verdicts, failedChecks } = await trying;
    const refused: Refused[] = [];
    for (const { record, nth, refusal } of verdicts) {
      const tried = targets[nth];
      if (!refusal || !tried) continue;
      if (!isCertain(tried, refusal)) return undefined;
      refused.push({ record, refusal, step: tried.step });
    }
    const kinds = new Map(refused.map(({ refusal }) => [JSON.stringify([refusal.table, refusal.constraint]), refusal]));
    for (const refusal of kinds.values()) if (await otherCause(staging, refusal)) return undefined;

    const last = refused.length > most ? (refused.at(-1)?.record ?? 0) : undefined;
    await staging.send(this.#unstage(encoded, refused, last));
    const reported = await staging.run(staging.flow.programs.load);

    // A refused record has left its `key:` to another, whose rows the trial did not see. They may have ousted a record
    // that won there, or in an upsert, have freed a value.
    const rejected = new Set(reported.rejected.map(({ _record }) => _record));
    const hasLostWinner = verdicts.some(({ record }) => rejected.has(record));
    const mayHaveFreed = staging.flow.mode === "upsert" && failedChecks.some((record) => !rejected.has(record));
    const hasClashes = refused.some(({ refusal }) => refusal.code === UNIQUE);
    return hasClashes && (hasLostWinner || mayHaveFreed) ? undefined : { ...reported, refused };
  }

  /** Runs the flow's program up to its inserts, and tries the suspects. It leaves the staged records as they were. */
  async #try(targets: readonly TriedTarget[], most: number): Promise<{ verdicts: Verdict[]; failedChecks: number[] }> {
    const program = this.#staging.flow.programs.load;
    const inserts = targets.map(({ step }) => step);
    const before = program.slice(
      0,
      program.findLastIndex((step) => inserts.includes(step)),
    );
    const results = await this.#staging.send([
      "SAVEPOINT trial",
      ...before.filter((step) => !inserts.includes(step)),
      ...targets.flatMap((tried, nth) => proposeRows(tried, proposedRows(nth))),
      `CREATE TEMP TABLE ${SUSPECTS} (_record integer)`,
      // A table that is filling has no statistics, and a scan of it for each row would be quadratic.
      "SET LOCAL enable_seqscan = off",
      ...targets.flatMap((tried, nth) => listSuspects(tried, proposedRows(nth))),
      ...trial(targets, most),
      ...program.filter(({ gives }) => gives === "rejected"),
      "ROLLBACK TO SAVEPOINT trial",
      "RELEASE trial",
    ]);
    const [verdicts = [], rejected = []] = results.slice(-4).map(({ rows }) => rows);
    return { verdicts, failedChecks: rejected.map(({ _record }: { _record: number }) => _record) };
  }

  /** Statements that take the refused records out of staging, and any after `last`. */
  #unstage(encoded: Encoded, refused: readonly Refused[], last: number | undefined): string[] {
    if (refused.length === 0) return [];
    const { splitTables = [] } = this.#staging.flow;
    const tables = encoded.flatMap<{ readonly table: string }>(
      ({ table }) => splitTables.find(({ parts }) => parts[0]?.table === table)?.parts ?? [{ table }],
    );
    const isRefused = `_record = ANY ('{${refused.map(({ record }) => record).join()}}')`;
    const where = last === undefined ? isRefused : `${isRefused} OR _record > ${last}`;
    return [...new Set(tables.map(({ table }) => `DELETE FROM ${quoteName(table)} WHERE ${where}`))];
  }
}

/** Whether the records that were left out of the trial could not have averted this refusal. */
function isCertain(tried: TriedTarget, { code, constraint }: Refusal): boolean {
  if (code === FOREIGN_KEY) return tried.outwardKeys.some(({ name }) => name === constraint);
  if (code === UNIQUE) return findsEveryRelease(tried);
  return code === NOT_NULL || code === CHECK;
}
