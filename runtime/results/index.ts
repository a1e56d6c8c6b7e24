// What a run comes to, as plain data: its counts, its checks and its report.
export * from "./counts.js";
export * from "./following.js";
export * from "./run-report.js";
export type { FlowTally, RunEvent } from "./run-event.js";
