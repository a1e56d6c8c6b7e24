import type { Problem } from "../common/index.js";
import type { Check } from "../results/index.js";
import type { FlowVerification } from "./compare/index.js";

/** What `verify` found. Plain JSON. */
export interface Verification {
  readonly verification_version: 1;
  /** No table has a row that is missing, extra or different, no record is unaccounted for or wrong, no check has failed, and no flow is paused. */
  readonly matches: boolean;
  readonly flows: readonly FlowVerification[];
  /** Why each followed flow that is paused was left out of `flows`. */
  readonly paused?: readonly Problem[];
  /** Of what belongs to no flow, such as large objects. */
  readonly checks?: readonly Check[];
}
