// The user's own SQL under `ferry/sql/`: which sink and stage each file is for, and whether it can run in a transaction.
export { explainScripts } from "./explain-scripts.js";
export { isScriptFile, readScripts } from "./read-scripts.js";
