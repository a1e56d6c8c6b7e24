// Changes to targets, as typed actions. The plan-*.ts files decide on them and only read; explain.ts gives their SQL;
// apply.ts runs and records them; and undo.ts takes back what is on record.
export type { Action } from "./action.js";
export { applyActions, runAction } from "./apply.js";
export { createEnums } from "./create-enums.js";
export { createSchemas } from "./create-schemas.js";
export { printAction } from "./explain.js";
export { refuseSuspendedByOthers, suspendedByOthers } from "./other-migrations.js";
export { type Hazards, planHazards, planOriginDrops, planTriggersToFollow } from "./plan-following.js";
export { planDrops, planEnumLabels, planTruncations, sortForFresh } from "./plan-fresh.js";
export { planIndexes, planIndexesToFollow } from "./plan-indexes.js";
export { planAutovacuum, planEnumCasts, planForeignKeyDrop, planKey, planTriggers } from "./plan-load.js";
export { createStandIns } from "./stand-ins.js";
export { undo, undoEarlierRuns } from "./undo.js";
export { mirrorsSource, planCheckDrops } from "./plan-checks.js";
