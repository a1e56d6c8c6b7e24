// What is checked before any write. It ends with a rehearsal of the plan's SQL, in a transaction that is rolled back.
export { checkConnectionToFollow } from "./check-followed.js";
export type { FlowFindings } from "./flow-findings.js";
export { type Preflight, preflightSink } from "./preflight-sink.js";
