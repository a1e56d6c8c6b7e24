// The checks that need resolved models and change nothing in them. Each gives diagnostics.

export { checkCalendar } from "./check-calendar.js";
export { checkExports } from "./check-exports.js";
export { checkExposures } from "./check-exposures.js";
export { checkMetric } from "./check-metric.js";
export { checkProfiles } from "./check-profiles.js";
export { ratiosOverNulls } from "./check-ratio.js";
