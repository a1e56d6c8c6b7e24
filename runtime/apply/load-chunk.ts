import type { DatabaseError } from "pg";
import { EXIT } from "../common/index.js";
import { shownKey } from "../letters/index.js";
import type { Step } from "../plan/index.js";
import { classifyError } from "../postgres/index.js";
import type { Chunk } from "../records/index.js";
import { addCounts, type Counts, NO_COUNTS } from "../results/index.js";
import { StepError } from "../work/index.js";
import type { Refusal } from "./constraints/index.js";
import { isAbout, otherCause } from "./other-cause.js";
import { RefusalFinder } from "./refusal-finder.js";
import { type RejectedRow, type Rejection, rejectionOf, shorten } from "./rejections.js";
import type { Encoded, Reported, Staging } from "./staging.js";

const SAVEPOINT = "SAVEPOINT chunk";
const RELEASE = "RELEASE chunk";
const ROLL_BACK = "ROLLBACK TO SAVEPOINT chunk";

export interface ChunkOptions {
  /** The whole chunk, if it has been encoded already. */
  readonly encoded?: Encoded;
  /** Called once the server has work to do, which is the time to use the CPU for something else. */
  readonly whileLoading?: () => void;
  /** The search for records that Postgres refuses ends after this many, leaving the rest of the chunk unloaded. */
  readonly mostRejections?: number;
}

export interface LoadedChunk {
  readonly counts: Counts;
  /** In source order. */
  readonly rejections: readonly Rejection[];
}

/**
 * Stages a chunk and runs the flow's `load` program. If a constraint refuses a row, it tests all the rows against the
 * constraints. For any other data error, it halves the chunk until the record is found, or until it is quicker to try every row.
 */
export async function loadChunk(staging: Staging, chunk: Chunk, options: ChunkOptions = {}): Promise<LoadedChunk> {
  const { flow } = staging;
  const { clear, load: program } = flow.programs;
  const rejected = new Map<number, RejectedRow>();
  for (const { record, reason } of chunk.unreadable) rejected.set(record, { _record: record, target: null, reason });
  const { mostRejections = Number.POSITIVE_INFINITY } = options;
  const finder = RefusalFinder.of(staging);
  let counts = NO_COUNTS;

  function add(reported: Reported): void {
    counts = addCounts(counts, reported.counts);
    for (const row of reported.rejected) if (!rejected.has(row._record)) rejected.set(row._record, row);
  }

  /** Whether the records could be loaded without those that Postgres refuses. */
  async function sift(encoded: Encoded, size: number): Promise<boolean> {
    const loaded = await finder.load(encoded, size, Math.max(0, mostRejections - rejected.size), options.whileLoading);
    if (!loaded) return false;
    add(loaded);
    for (const { record, refusal, step } of loaded.refused)
      rejected.set(record, refusedRow(staging, record, refusal, step));
    return true;
  }

  async function load(from: number, to: number, encoded = chunk.encode(from, to)): Promise<void> {
    const single = to - from === 1;
    const siftsFirst = !single && to - from === chunk.size && finder.expectsMore;
    if (siftsFirst && (await sift(encoded, to - from))) return;
    const needed = encoded.every(({ isClean }) => isClean)
      ? program.filter(({ unlessClean }) => !unlessClean)
      : program;
    let step: Step | undefined;
    let reported: Reported;
    // Outside the savepoint, Postgres empties the tables in place.
    await staging.sendAhead([...clear, SAVEPOINT]);
    try {
      await (single ? staging.copy(encoded) : staging.copyAhead(encoded));
      // One at a time, to learn which target refuses the record.
      if (single) for (step of program.filter(({ gives }) => !gives)) await staging.send([step]);
      const loading = staging.run(single ? program.filter(({ gives }) => gives) : needed, [RELEASE]);
      options.whileLoading?.();
      reported = await loading;
    } catch (error) {
      if (classifyError(error) !== "data") throw error;
      await staging.send([ROLL_BACK, RELEASE]);
      // What fails without any record, as a statement's trigger may, is no record's fault.
      if (to - from === chunk.size) await staging.send([SAVEPOINT, ...program, ROLL_BACK, RELEASE]);
      finder.note(error, single);
      if (single) {
        const cause = await otherCause(staging, error as DatabaseError);
        if (cause)
          throw notTheRecord(cause, error as DatabaseError, shownKey(flow, (await chunk.sourceIds())[from] ?? null));
        return void rejected.set(from, refusedRow(staging, from, error as DatabaseError, step));
      }
      if (!siftsFirst && finder.foresees(error) && (await sift(encoded, to - from))) return;
      const middle = (from + to) >>> 1;
      await load(from, middle);
      if (rejected.size <= mostRejections) await load(middle, to);
      return;
    }
    add(reported);
  }

  if (chunk.size > 0) await load(0, chunk.size, options.encoded);
  const rejections = [...rejected.values()].sort((a, b) => a._record - b._record).map((row) => rejectionOf(flow, row));
  return { counts: { ...counts, read: chunk.size, rejected: rejections.length }, rejections };
}

function refusedRow({ flow }: Staging, record: number, error: Refusal, step: Step | undefined): RejectedRow {
  const tables = flow.targets.map(({ table }) => table);
  const named = flow.targets.find((target) => isAbout(error, target))?.table ?? step?.target;
  const target = named ?? (tables.length === 1 ? tables[0] : undefined) ?? null;
  const refusal = { code: error.code, constraint: error.constraint };
  return { _record: record, target, column: error.column, reason: error.message, value: error.detail, refusal };
}

function notTheRecord(cause: string, error: DatabaseError, sourceId: string | null): StepError {
  const record = sourceId ? `, while loading the record ${shorten(sourceId)}` : "";
  // No dead letter is made whose settings could hide a value, so what may show one is left to the server's log.
  const showsNoValue = error.table !== undefined || (error.code?.startsWith("22") && !/["«»„]/.test(error.message));
  const said = showsNoValue ? shorten(error.message) : `SQLSTATE ${error.code}, which the server's log explains`;
  const message = `${cause}${record}: ${said}`;
  const help = "mend that on the sink; no record is rejected for it, since any other might fail as well";
  return new StepError({
    problem: { code: "F0601", exit: EXIT.unfinished, message, help },
    cause: "environment",
    stops: "flow",
  });
}
