// Rows of plain values, as a database other than Postgres gives them. Such a source finds the `Cell`s, and this folder
// makes batches of them: it checks each against the lock, spells keys and dead letters as for a Postgres row, and reads those back.

export { type Cell, Misfit } from "../cell.js";
export { type CellWriter, cellWriter, type TextWriter, textWriter } from "./cell-writer.js";
export { cellJson } from "./cell-json.js";
export { cellsOfChangeKey, changeKeyOf, keyFieldsOf } from "./change-keys.js";
export { copyStream } from "./copy-stream.js";
export { convertsSafely, driftOf, isDrift, refuseDrift } from "./drift.js";
export { jsonFault } from "./json-fault.js";
export {
  cellsOfCopy,
  cellsOfKey,
  plainInput,
  type PlainRows,
  ROW_FORMAT,
  rowBatch,
  rowsOf,
  sourceIdOf,
  stagedFields,
  UNREADABLE_ROW,
} from "./row-batch.js";
export { dayAt, dayOf, twoDigits } from "./time-text.js";
