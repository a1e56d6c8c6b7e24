// The library. `docs/library.md` shows it in use.

// Looking at a source
export { type ProfileOptions, profile } from "./project/profile.js";
export type { EntityProfile, FieldProfile, Finding, Profile } from "./runtime/plan/profile.js";

// Compiling
export { type CompileDirectoryOptions, compile, compileDirectory, schemas } from "./project/library.js";
export { ConfigError } from "./project/disk/config-error.js";
export type { Compilation, CompileOptions } from "./compiler/compile.js";
export type { Diagnostic, Span } from "./compiler/syntax/diagnostics/diagnostic.js";
export { type LoadedPlan, loadPlan, readPlan } from "./runtime/plan/load-plan.js";
export type { Plan } from "./runtime/plan/plan.js";

// Running
export { clean, dryRun, prunePlan, type RunOptions, run, status, verify } from "./project/library.js";
export type { Cleaned, CleanRequest } from "./runtime/clean/index.js";
export type { DryRunRequest } from "./runtime/dry-run/index.js";
export type { DryRunReport } from "./runtime/report/index.js";
export type { RunEvent } from "./runtime/results/run-event.js";
export type { RunRequest } from "./runtime/execute/run-plan.js";
export type { RunReport } from "./runtime/results/index.js";
export type { MigrationStatus } from "./runtime/execute/run-status.js";
export { EXIT, FerryError } from "./runtime/common/ferry-error.js";
export { writeReports } from "./runtime/report/write-reports.js";
export type { Verification } from "./runtime/verify/verification.js";
export type { VerifyOptions } from "./runtime/verify/verify-plan.js";

// Following a live source
export { abandon, cutover, type FollowOptions, follow } from "./project/library.js";
export type { Abandoned, CutoverRequest, FollowRequest } from "./runtime/follow/index.js";
export type { CutoverReport, CutoverStep, FollowEvent, FollowStatus } from "./runtime/results/index.js";

// Models
export { type Answer, type Metrics, type OpenMetricsOptions, openMetrics } from "./project/metrics.js";
export type { ModelProject } from "./compiler/models/lower/index.js";
export { type PlannedQuery, planQuery, type QueryPlan } from "./compiler/models/query/index.js";
export type { ListedMetric, MetricRequest } from "./compiler/models/query/index.js";
export { readStepRegistry } from "./compiler/models/read/steps/index.js";
export type { StepManifest, StepRegistry } from "./compiler/models/read/steps/index.js";
export { compileTarget } from "./compiler/export/index.js";

// Connectors
export {
  type ConnectionOptions,
  type Connector,
  connectors,
  type Database,
  registerConnector,
} from "./runtime/sources/index.js";
export type { Batch, RecordFormat, RowWriter, Source } from "./runtime/records/index.js";
export { type DocumentProvider, documentSource, type SourceDocument } from "./runtime/records/documents/index.js";
