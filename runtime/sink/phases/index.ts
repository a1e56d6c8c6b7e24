// What a run does to a sink before and after the load: preparing targets, finishing and checking them, and restoring
// them after a stop.
export { addForeignKeys } from "./add-foreign-keys.js";
export { buildIndexes, buildKey, buildKeys, onePerTable } from "./build-keys.js";
export { byTable, checkForeignKeys } from "./check-foreign-key.js";
export { checkExpect, finalizeSink, recordOutcome, restore } from "./finalize-sink.js";
export { findConflicts } from "./find-conflicts.js";
export { moveSequences } from "./move-sequences.js";
export { prepareSink } from "./prepare-sink.js";
export { restoreSink } from "./restore-sink.js";
export { suspendForeignKeys } from "./suspend-foreign-keys.js";
export { dropWorkTables } from "./work-tables.js";
export { smallTables } from "./small-tables.js";
