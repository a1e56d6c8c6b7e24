// An existing table's constraints, read from the catalog, and the SQL that tests a whole chunk against them.
export { findsEveryRelease, listSuspects, proposedRows, proposeRows, SUSPECTS } from "./suspects.js";
export { type Refusal, trial, trialOfValues, type Verdict } from "./trial.js";
export { type TriedTarget, triedTargets } from "./tried-targets.js";
