import { EXIT, FerryError } from "../../../common/index.js";
import type { Field, RowInput } from "../../../plan/index.js";
import { convertsSafely, driftOf, refuseDrift } from "../../../records/rows/index.js";
import { isTransient, ServerError, type Session } from "../connect/index.js";
import { zeroOf } from "./discover.js";
import { columnsNamed, type Table } from "./tables.js";

/** Refuses a table that has drifted from the lock, or of which this role cannot read all that the flow means to copy. */
export async function refuseUnfitTable(session: Session, input: RowInput, table: Table): Promise<void> {
  const columnOf = ({ name }: Field) => columnsNamed(table, [name])[0]!;
  // A value that a bool cannot hold rejects its record, and is never changed.
  const isSafe = (now: Field, locked: Field): boolean =>
    convertsSafely(now, locked) ||
    (locked.type.kind === "bool" && columnOf(now).columnType.startsWith("tinyint(1)")) ||
    (locked.type.kind === "utf8" && locked.declared === undefined && zeroOf(columnOf(now)) !== undefined);
  const now = { fields: table.columns.map(({ field }) => field), key: table.key.map(({ name }) => name) };
  refuseDrift(input, driftOf(input, now, { typeName: (field) => columnOf(field).columnType, isSafe }));

  // The catalog does not list a column that the role has no right to, so only `*` shows that there is one.
  const columns = columnsNamed(table, input.columns).map(({ sql }) => sql);
  const reason = await whyUnreadable(session, table, [...(input.everyColumn ? ["*"] : []), ...columns]);
  if (reason === undefined) return;
  throw new FerryError({
    code: "F0405",
    exit: EXIT.refused,
    message: `cannot read \`${input.connection}.${input.entity}\`: ${reason}`,
    help: reason.includes("denied") ? `grant the connection's user SELECT on ${table.sql}` : undefined,
  });
}

export async function whyUnreadable(
  session: Session,
  table: Table,
  columns: readonly string[],
): Promise<string | undefined> {
  try {
    await session.query(`SELECT ${columns.join(", ")} FROM ${table.sql} LIMIT 0`);
    return undefined;
  } catch (error) {
    if (!(error instanceof ServerError) || isTransient(error)) throw error;
    return error.message;
  }
}
