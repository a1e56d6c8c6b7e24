// What the executor vouches for in a clean chunk, and so which checks cannot fail there.
import { CLEAN } from "../../../runtime/plan/index.js";
import { scaledField } from "../../core/lower/index.js";
import type { Failure, Field, Typed } from "../../core/typed/index.js";
import { keyColumnOf } from "../analyse/index.js";
import { type Flow, rowAlias, type Rows } from "../ir/index.js";

/** Every number up to 10^18 is an int64. */
const INT64_DIGITS = 18;

/** Whether none of these rows can have the failure in a clean chunk. `rows` is undefined for the record itself. */
export function isRuledOut(flow: Flow, rows: Rows | undefined, failure: Failure): boolean {
  if (flow.driver.staging.shape !== "documents") return false;
  const isOfChunk = ({ alias }: Pick<Field, "alias">): boolean => chunkAliases(rows).includes(alias);
  if (failure.kind === "unfit") return isOfChunk(failure);
  if (failure.kind === "null") return isRecordKey(flow, failure.of);
  const scaled = failure.kind === "beyond_int64" ? scaledField(failure.of) : undefined;
  return scaled?.field.source !== undefined && isOfChunk(scaled.field) && scaled.digits + CLEAN.digits <= INT64_DIGITS;
}

/** In a clean chunk, it is short and never null. */
export function isRecordKey(flow: Flow, value: Typed): boolean {
  return value.kind === "field" && value.field.alias === rowAlias(0) && value.field.column === keyColumnOf(flow);
}

/** What a statement over these rows calls the tables that come with the chunk. Joined documents do not. */
function chunkAliases(rows: Rows | undefined): readonly string[] {
  if (!rows) return [rowAlias(0)];
  return [...chunkAliases(rows.above), ...(rows.origin.kind === "staged" ? [rowAlias(rows.path.length)] : [])];
}
