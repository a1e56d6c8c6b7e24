import type { Check } from "../results/index.js";
import type { FlowVerification } from "./compare/index.js";

/** What `verify` found. Plain JSON. */
export interface Verification {
  readonly verification_version: 1;
  /** No table has a row that is missing, extra or different, no record is unaccounted for or wrong, and no check has failed. */
  readonly matches: boolean;
  readonly flows: readonly FlowVerification[];
  /** Of what belongs to no flow, such as large objects. */
  readonly checks?: readonly Check[];
}
