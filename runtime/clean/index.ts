// `ferryc clean`: removes what ferryc keeps of a finished migration, on its sinks and in its state store.
export { type Cleaned, type CleanOptions, cleanPlan, type CleanRequest } from "./clean-plan.js";
