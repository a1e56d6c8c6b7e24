import type { Partitioning } from "../../../records/index.js";
import { type Column, isPaddedInIndexOnly, type Table } from "../catalog/index.js";
import type { Session } from "../connect/index.js";
import { compared } from "./filters.js";

/** A table of no more rows than this is counted, since the server's estimate may be from before it was filled. */
const COUNTED_ROWS = 20_000;
/** Where a range is read in pages, the first has so many rows. */
export const FIRST_PAGE_ROWS = 2000;
/** Integer keys are cut by arithmetic if at least this share of those between the least and the greatest are in use. */
const DENSE = 0.5;
/** The others sort in one order and compare in another, as an enum does, or have no literal that is sure to be exact. */
const ORDERED_TYPES = /^(\w*int|decimal|date|datetime|timestamp|(var)?(char|binary)|uuid)$/;

/** Cuts a table by the first columns of its key. Without a key it is one range. */
export async function cutRanges(session: Session, table: Table, rows: number): Promise<Partitioning> {
  const [[count] = []] = await session.query(
    `SELECT COUNT(*) FROM (SELECT 1 FROM ${table.sql} LIMIT ${COUNTED_ROWS}) AS some_rows`,
  );
  const isCounted = Number(count) < COUNTED_ROWS;
  const estimatedRecords = isCounted ? Number(count) : Math.max(COUNTED_ROWS, table.rows);
  const columns = orderedColumns(table);
  // How other values compare is up to the server's collations and indexes, which have been known to miss rows.
  const needsCount = columns.some(({ field }) => field.type.kind !== "int");
  // Even an estimate that is far too low is not so low that it matters here.
  if (columns.length === 0 || estimatedRecords <= (isCounted ? rows : rows / 100))
    return { ranges: [{}], estimatedRecords, needsCount: needsCount && estimatedRecords >= FIRST_PAGE_ROWS };
  const even = isCounted ? undefined : await evenBounds(session, table, estimatedRecords, rows);
  const bounds = (even ?? (await walkedBounds(session, table, columns, rows))).map((bound) =>
    bound.map((cell) => cell.toString("hex")),
  );
  const ranges = [undefined, ...bounds].map((from, at) => ({
    ...(from && { from }),
    ...(bounds[at] && { to: bounds[at] }),
  }));
  return {
    ranges,
    estimatedRecords: even ? estimatedRecords : Math.max(estimatedRecords, bounds.length * rows),
    needsCount,
  };
}

/** The first columns of the key, as far as a range of them can be asked for. */
export function orderedColumns({ key, indexes, isMariadb }: Table): readonly Column[] {
  const parts = indexes.find(({ name }) => name === "PRIMARY")?.parts ?? [];
  // MariaDB would look for a range of these in the wrong part of the index, and miss rows.
  const isMisplaced = (column: Column): boolean => isMariadb && isPaddedInIndexOnly(column);
  const end = key.findIndex(
    (column, at) =>
      !ORDERED_TYPES.test(column.dataType) || !column.printsExactly || isMisplaced(column) || parts[at]?.isPrefix,
  );
  return end < 0 ? key : key.slice(0, end);
}

async function evenBounds(
  session: Session,
  { key, sql }: Table,
  records: number,
  rows: number,
): Promise<Buffer[][] | undefined> {
  const [column] = key;
  if (key.length > 1 || column?.field.type.kind !== "int") return undefined;
  const [[least, most] = []] = await session.query(`SELECT MIN(${column.sql}), MAX(${column.sql}) FROM ${sql}`);
  if (!least || !most) return [];
  const span = BigInt(most) - BigInt(least) + 1n;
  if (Number(span) * DENSE > records) return undefined;
  const parts = Math.ceil(Math.min(records, Number(span)) / rows);
  return Array.from({ length: parts - 1 }, (_, at) => [
    Buffer.from(String(BigInt(least) + (span * BigInt(at + 1)) / BigInt(parts))),
  ]);
}

/** Steps through the key's index. Each bound is greater than the one before, whatever is written meanwhile. */
async function walkedBounds(
  session: Session,
  table: Table,
  columns: readonly Column[],
  rows: number,
): Promise<Buffer[][]> {
  const [selected, order] = [
    columns.map((column) => column.selected).join(", "),
    columns.map(({ sql }) => sql).join(", "),
  ];
  const bounds: Buffer[][] = [];
  for (;;) {
    const last = bounds.at(-1);
    const [bound] =
      await session.cells(`SELECT ${selected} FROM ${table.sql} WHERE ${last ? compared(columns, ">", last) : "TRUE"}
      ORDER BY ${order} LIMIT 1 OFFSET ${last ? rows - 1 : rows}`);
    if (!bound) return bounds;
    bounds.push(bound.map((cell) => cell!));
  }
}
