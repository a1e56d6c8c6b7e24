// A dry run is the real run on other connections. Each sink is one transaction that is rolled back, and the state is in
// memory. The files here keep its sequences still, let it read its own writes, take samples, and say what it found.
export { dryRunPlan, type DryRunOptions, type DryRunRequest } from "./dry-run-plan.js";
