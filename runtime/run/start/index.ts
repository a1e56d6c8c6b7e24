// Whether a run may begin or continue: the migration's lock, what earlier runs left, the sources, and each sink's
// preflight. Nothing here writes.
export { beginRun, loadOf, type NewRun } from "./begin-run.js";
export type { Confirm } from "./confirm-fresh.js";
export { explainLock, refuseFollowed } from "./followed-sinks.js";
export { followingBeside } from "./followed-targets.js";
export { lockMigration, type MigrationLock } from "./migration-lock.js";
export { checkResumable, checkSameEnds, findRun, mapsAlike, nothingToDo } from "./reopen-run.js";
export { reopenScripts } from "./reopen-scripts.js";
export { behindReplays, failedChecks, hasWrongRows, lastLoadOf, readersOf, unfinishedRunOf } from "./run-history.js";
export { modelsConnection, runModels, warehouseOf } from "./run-models.js";
export { mappedTables, ownProvenance } from "./same-project.js";
export { traceOf } from "./same-source.js";
export { brokenSnapshot, snapshotName, unprovedFlows } from "./source-proof.js";
