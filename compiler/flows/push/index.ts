// Filters at the source: which records a flow's `where:` is certain to drop, as a condition that the source can test.
// A record that it may reject, or of which the source cannot tell, is still read, and meets the whole filter in SQL.
export { pushFilters } from "./push-filters.js";
