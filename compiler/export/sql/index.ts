// The SQL that the dbt and SQLMesh projects share, and what their engines cannot do.

export { inexactValues, withAsciiClasses } from "./engine-limits.js";
export { exportContext, qualified, relationId, tablePlace } from "./export-context.js";
export { keepingStored } from "./keeping-stored.js";
export { movingRows } from "./moving-rows.js";
export { refuseStrays } from "./refuse-strays.js";
export { pruneStatement, replayStatements } from "./replay-statements.js";
export { comparableKey, FRESH, versionedColumns, wholeKey } from "./stored-rows.js";
export { unsupportedNames } from "./unsupported-names.js";
export { unsupportedRollups } from "./unsupported-rollups.js";
