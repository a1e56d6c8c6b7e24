import { untilAborted } from "../../../common/index.js";
import type { ReadOptions } from "../../../records/index.js";
import type { Column, Table } from "../catalog/index.js";
import { errorNumber, type Limits, type RawRows, type Session, SharedSnapshot } from "../connect/index.js";
import { compared } from "./filters.js";
import { FIRST_PAGE_ROWS, orderedColumns } from "./key-ranges.js";
import type { Lookups } from "./lookups.js";

/** For rows that are passed on at once. Small batches stay in the processor's cache, and keep the sink at work. */
export const PASSING: Limits = { chunkBytes: 2 ** 18, chunkRecords: 10_000 };
const OUT_OF_SORT_MEMORY = 1038;
/** From the default of 256 KB, that many steps reach 1 GB. */
const MOST_SORT_STEPS = 6;
/** A page is as many rows as should take half of this, by the size of those before. */
const MOST_HELD_BYTES = 2 ** 22;

export interface Reading extends Limits, Partial<Pick<ReadOptions, "snapshot" | "signal">> {
  readonly inBinary?: boolean;
}

export function selectOf(table: Table, columns: readonly Column[]): string {
  return `SELECT ${columns.map(({ selected }) => selected).join(", ")} FROM ${table.sql}`;
}

/** The answer to a query of a table, on a connection of its own or on one of the snapshot's. */
export async function* streamRows(
  lookups: Lookups,
  entity: string,
  query: string,
  { snapshot, signal, inBinary, ...limits }: Reading,
): AsyncGenerator<RawRows> {
  const { server } = lookups;
  let loan: ReturnType<SharedSnapshot["borrow"]> | undefined;
  try {
    // A view may call `NOW()`, and must give the same rows again when the run verifies it.
    const stopsClock = (await lookups.table(entity)).type === "VIEW";
    loan =
      snapshot === undefined
        ? server.connect().then((session) => ({ session, giveBack: () => server.release(session) }))
        : SharedSnapshot.find(snapshot).borrow({ stopsClock });
    const { session } = await (signal ? untilAborted(loan, signal) : loan);
    yield* withRoomToSort(session, () => session[inBinary ? "binaryBatches" : "batches"](query, limits, signal));
  } catch (error) {
    signal?.throwIfAborted();
    throw lookups.failure(entity, "rows", error);
  } finally {
    loan?.then(({ giveBack }) => giveBack()).catch(() => {});
  }
}

/** These columns, among which are the key's, of the rows that meet a condition, in the order of the key. */
export function orderedRows(
  lookups: Lookups,
  table: Table,
  columns: readonly Column[],
  filter: string,
  reading: Reading,
  limit?: number,
): AsyncGenerator<RawRows> {
  const order = table.key.length > 0 ? ` ORDER BY ${table.key.map(({ sql }) => sql).join(", ")}` : "";
  const query = `${selectOf(table, columns)} WHERE ${filter}${order}${limit === undefined ? "" : ` LIMIT ${limit}`}`;
  return streamRows(lookups, table.name, query, reading);
}

/**
 * The same for a range of the key. Where readers take turns on a connection, each takes a page of rows and gives the
 * connection back before it passes them on. So the sink still works on several ranges at once.
 */
export async function* rangeRows(
  lookups: Lookups,
  table: Table,
  columns: readonly Column[],
  filter: string,
  options: Reading,
): AsyncGenerator<RawRows> {
  const { key } = table;
  // A view's column may give a number that is wider than its declared type, and binary would cut that short.
  const reading = { ...options, inBinary: table.type !== "VIEW" };
  if (key.length === 0 || orderedColumns(table).length < key.length || !SharedSnapshot.isContended(reading.snapshot))
    return yield* orderedRows(lookups, table, columns, filter, reading);
  for (let [rest, limit] = [filter, FIRST_PAGE_ROWS]; ; ) {
    const held: RawRows[] = [];
    let [last, count, bytes] = [undefined as RawRows | undefined, 0, 0];
    for await (const rows of orderedRows(lookups, table, columns, rest, reading, limit)) {
      [last, count, bytes] = [rows, count + rows.size, bytes + rows.bytes.length];
      held.push(rows);
      if (bytes > MOST_HELD_BYTES) yield* held.splice(0);
    }
    yield* held;
    if (!last || count < limit) return;
    const cells = last.cells(last.size - 1);
    const lastKey = key.map((column) => cells[columns.indexOf(column)]!);
    rest = `${filter} AND ${compared(key, ">", lastKey)}`;
    limit = Math.ceil((count * MOST_HELD_BYTES) / 2 / bytes);
  }
}

/** MySQL sorts rows with their JSON and geometry, and fails before it sends any if one is larger than its buffer. */
async function* withRoomToSort(session: Session, read: () => AsyncGenerator<RawRows>): AsyncGenerator<RawRows> {
  let hasSent = false;
  for (let step = 0; ; step += 1) {
    try {
      for await (const rows of read()) {
        hasSent = true;
        yield rows;
      }
      return;
    } catch (error) {
      if (errorNumber(error) !== OUT_OF_SORT_MEMORY || hasSent || step === MOST_SORT_STEPS) throw error;
      await session.query("SET sort_buffer_size = @@sort_buffer_size * 4");
    }
  }
}
