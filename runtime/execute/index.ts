// What the commands and the library call: run or continue a plan, read its status, or prune its rejects.
export { beforeAnyWrite } from "./before-any-write.js";
export { prunePlan } from "./prune-plan.js";
export { type RunOptions, runPlan, type RunRequest } from "./run-plan.js";
export { type MigrationStatus, runStatus, type RunSummary } from "./run-status.js";
