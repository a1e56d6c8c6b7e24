// A run's report as a verdict in words, as `report.json` and as an HTML page.
export { flowState, verdictOf } from "./verdict.js";
export { writeReports } from "./write-reports.js";
export { type DryRunReport, dryRunOf } from "./dry-run-report.js";
export { tallyLines } from "./tally-lines.js";
