// Reads a table's rows: all, a range of its key, or those of some keys. `source.ts` is the `Source`, `batch-reader.ts` turns
// a selection into queries, `stream-rows.ts` runs those, and `write-rows.ts` encodes their rows.

export { openMysqlSource } from "./source.js";
