// Everything that ferryc remembers of flows and runs. On a sink, that is the `_ferry_` tables: committed work, dead
// letters, which tables it created and loaded, and the changes that it must undo. The record of runs is in files, or
// in two more tables. Those all come from the one list in migrations.ts. following.ts has the tables that exist only
// while a source is followed. No other folder queries any of them.
export * from "./change-queue.js";
export * from "./changes.js";
export { countLetters, type DeadLetter, DeadLetters, flowsWithLetters, hasDeadLetters } from "./dead-letters.js";
export * from "./done-records.js";
export * from "./expected-letters.js";
export { fileStore } from "./file-state.js";
export * from "./following.js";
export * from "./id-numbers.js";
export * from "./is-running.js";
export { LetterMatcher } from "./letter-matcher.js";
export * from "./loaded-tables.js";
export { memoryStore } from "./memory-state.js";
export { NamedLetters } from "./named-letters.js";
export { openState } from "./open-state.js";
export * from "./positions.js";
export { postgresStore } from "./postgres-state.js";
export * from "./prepared-flows.js";
export * from "./provenance.js";
export { queuedKeys } from "./queued-keys.js";
export * from "./scripts.js";
export { inspectStore, migrateStore, refuseUnlessMigratable } from "./schema.js";
export * from "./state-store.js";
export { WorkLedger } from "./work-ledger.js";
export { STORE_TABLES } from "./migrations.js";
export { countIrreplaceable, forgetMigration, type Irreplaceable } from "./forget-migration.js";
export { removeFileState } from "./remove-file-state.js";
