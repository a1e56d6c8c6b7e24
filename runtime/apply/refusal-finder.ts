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
  trialOfValues,
  type TriedTarget,
  triedTargets,
  type Verdict,
} from "./constraints/index.js";
import { otherCause } from "./other-cause.js";
import type { Encoded, Reported, Staging } from "./staging.js";

const [NOT_NULL, FOREIGN_KEY, UNIQUE, CHECK] = ["23502", "23503", "23505", "23514"];
/** A value does not convert, or a row or its index entry is too big. An exhausted sequence is no record's fault. */
const MISFIT = /^(22(?!00H)...|54000)$/;
/** Trying every row takes longer than halving for a few records, and pays once this many have been found. */
const MISFITS_BEFORE_TRYING = 8;
/** Halving for one record takes about as long as trying this many rows. */
const ROWS_PER_HALVING = 200;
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

interface Tried {
  readonly verdicts: readonly Verdict[];
  /** The records that the flow's own checks rejected meanwhile. */
  readonly failedChecks: readonly number[];
}

/**
 * Loads records of which constraints refuse some, in a few statements however many those are.
 *
 * Tests on all rows at once pick the suspects. Those alone are inserted one by one, for Postgres's own verdict and words,
 * and rolled back. The flow's program then loads all but the refused. If that succeeds, each refused record clashes with
 * nothing but stored rows and earlier records that were loaded, so the outcome is that of loading record by record.
 *
 * No test finds a misfit, which is a record with a row that is too big or a value that does not convert. Where halving has
 * shown that there are many, every row is first tried by itself.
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
  #hasMetConstraint = false;
  /** How many misfits halving has found since trying every row last proved to be a waste. */
  #misfits = 0;

  private constructor(staging: Staging) {
    this.#staging = staging;
  }

  /** Its last load met refusals, so a plain attempt at the next chunk would probably be wasted. */
  get expectsMore(): boolean {
    return this.#expectsMore;
  }

  get #triesValues(): boolean {
    return this.#misfits >= MISFITS_BEFORE_TRYING;
  }

  /** Takes note of why some records could not be loaded together, or with `isAlone`, why one could not. */
  note(error: unknown, isAlone: boolean): void {
    this.#hasMetConstraint ||= isOfConstraint(error);
    if (isAlone && isOfMisfit(error)) this.#misfits += 1;
  }

  /** Whether it may find the cause of this error. */
  foresees(error: unknown): boolean {
    return this.#targets?.length !== 0 && (isOfConstraint(error) || (this.#triesValues && isOfMisfit(error)));
  }

  /**
   * Gives nothing, having written nothing, if it cannot tell which of these `size` records are refused. After more than
   * `most` refusals, it leaves the rest unloaded.
   */
  async load(encoded: Encoded, size: number, most: number, whileLoading?: () => void): Promise<SiftedLoad | undefined> {
    const staging = this.#staging;
    let loaded: SiftedLoad | undefined;
    await staging.sendAhead([...staging.flow.programs.clear, "SAVEPOINT sifted"]);
    try {
      this.#targets ??= await triedTargets(staging.client, staging.flow, (step) => staging.sqlOf(step));
      if (this.#targets.length > 0) loaded = await this.#sift(this.#targets, encoded, most, whileLoading);
    } catch (error) {
      const isData = classifyError(error) === "data";
      if (!isData && !UNFIT_SQL.test(sqlState(error) ?? "")) throw error;
      if (!isData) this.#targets = [];
    }
    await staging.send([...(loaded ? [] : ["ROLLBACK TO SAVEPOINT sifted"]), "RELEASE sifted"]);
    const refused = loaded?.refused ?? [];
    const misfits = refused.filter(({ refusal }) => MISFIT.test(refusal.code ?? "")).length;
    if (this.#triesValues && misfits * ROWS_PER_HALVING < size) this.#misfits = 0;
    this.#expectsMore = refused.length > misfits || (misfits > 0 && this.#triesValues);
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
    const refused: Refused[] = [];
    const takeOut = async (statementsFor: typeof trial): Promise<Tried | undefined> => {
      const left = Math.max(0, most - refused.length);
      const trying = this.#try(targets, statementsFor(targets, left));
      whileLoading?.();
      const tried = await trying;
      const found = (await this.#refusedIn(targets, tried.verdicts))?.slice(0, left + 1);
      if (!found) return undefined;
      await staging.send(this.#unstage(encoded, found, found.length > left ? found.at(-1)?.record : undefined));
      for (const each of found) refused.push(each);
      return tried;
    };
    if (this.#triesValues && !(await takeOut(trialOfValues))) return undefined;
    const tried = this.#hasMetConstraint ? await takeOut(trialOfConstraints) : { verdicts: [], failedChecks: [] };
    if (!tried) return undefined;
    const { verdicts, failedChecks } = tried;
    const reported = await staging.run(staging.flow.programs.load);

    // A refused record has left its `key:` to another, whose rows the trial did not see. They may have ousted a record
    // that won there, or in an upsert, have freed a value.
    const rejected = new Set(reported.rejected.map(({ _record }) => _record));
    const hasLostWinner = verdicts.some(({ record }) => rejected.has(record));
    const mayHaveFreed = staging.flow.mode === "upsert" && failedChecks.some((record) => !rejected.has(record));
    const hasClashes = refused.some(({ refusal }) => refusal.code === UNIQUE);
    return hasClashes && (hasLostWinner || mayHaveFreed) ? undefined : { ...reported, refused };
  }

  /** Each refused record with its first refusal, in source order. Gives nothing unless all are certain. */
  async #refusedIn(targets: readonly TriedTarget[], verdicts: readonly Verdict[]): Promise<Refused[] | undefined> {
    const refused = new Map<number, Refused>();
    const kinds = new Map<string, Refusal>();
    for (const { record, nth, refusal } of verdicts) {
      const tried = targets[nth];
      if (!refusal || !tried || refused.has(record)) continue;
      if (!isCertain(tried, refusal)) return undefined;
      refused.set(record, { record, refusal, step: tried.step });
      kinds.set(JSON.stringify([refusal.code, refusal.table, refusal.constraint]), refusal);
    }
    for (const refusal of kinds.values()) if (await otherCause(this.#staging, refusal)) return undefined;
    return [...refused.values()].sort((a, b) => a.record - b.record);
  }

  /** Runs the flow's program up to its inserts, and then a trial. It leaves the staged records as they were. */
  async #try(targets: readonly TriedTarget[], statements: readonly string[]): Promise<Tried> {
    const program = this.#staging.flow.programs.load;
    const inserts = targets.map(({ step }) => step);
    const before = program.slice(
      0,
      program.findLastIndex((step) => inserts.includes(step)),
    );
    const results = await this.#staging.send([
      "SAVEPOINT trial",
      ...before.filter((step) => !inserts.includes(step)),
      ...statements,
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

function trialOfConstraints(targets: readonly TriedTarget[], most: number): string[] {
  return [
    ...targets.flatMap((tried, nth) => proposeRows(tried, proposedRows(nth))),
    `CREATE TEMP TABLE ${SUSPECTS} (_record integer)`,
    // A table that is filling has no statistics, and a scan of it for each row would be quadratic.
    "SET LOCAL enable_seqscan = off",
    ...targets.flatMap((tried, nth) => listSuspects(tried, proposedRows(nth))),
    ...trial(targets, most),
  ];
}

function isOfConstraint(error: unknown): boolean {
  return [NOT_NULL, FOREIGN_KEY, UNIQUE, CHECK].includes(sqlState(error) ?? "");
}

function isOfMisfit(error: unknown): boolean {
  return MISFIT.test(sqlState(error) ?? "");
}

/** Whether the records that were left out of the trial could not have averted this refusal. */
function isCertain(tried: TriedTarget, { code, constraint }: Refusal): boolean {
  if (code === FOREIGN_KEY) return tried.outwardKeys.some(({ name }) => name === constraint);
  if (code === UNIQUE) return findsEveryRelease(tried);
  return code === NOT_NULL || code === CHECK || MISFIT.test(code ?? "");
}
