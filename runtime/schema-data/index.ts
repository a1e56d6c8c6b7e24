// What a Postgres source holds besides its tables' rows: sequence positions, large objects and the contents of
// materialized views. Runs and cutovers bring it to the sink, and every step may be repeated.
export { type Ends, endsOf } from "./ends.js";
export { compareLargeObjects, copyLargeObjects } from "./large-objects.js";
export { refreshViews } from "./refresh-views.js";
export { positionSequences } from "./sequences.js";
