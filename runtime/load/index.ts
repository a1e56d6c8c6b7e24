// A flow's works (start, join, partition, finish), each one transaction that commits exactly once with its done-record.
// A replay is the same works over dead letters.
export { performWork } from "./perform-work.js";
export { checkStoredCopies } from "./replay-letters.js";
export { loadWithoutLetters } from "./replay-rivals.js";
export { type Limit, limitsOf } from "./error-budget.js";
