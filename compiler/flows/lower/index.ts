// Lowers checked flows to SQL files, and to the part of plan.json that says in which order their steps run.
//
// `Tables` decides where each flow's rows are staged. The `*-steps.ts` files build steps of statement nodes over those
// tables, and `FlowFiles` prints each step into the file where a reviewer expects it.

export { FlowFiles } from "./flow-files.js";
export { type Project, Tables } from "./tables.js";
