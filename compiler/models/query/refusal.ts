import type { Diagnostic } from "../../syntax/diagnostics/index.js";

// A request gets one refusal: the first of these that applies.
const PRECEDENCE = [
  "UnknownMember",
  "UnreachableAtGrain",
  "AmbiguousDimension",
  "InvalidRequest",
  "FilterTypeMismatch",
  "UnsupportedTextOperator",
  "UnsupportedSetRelation",
  "UnsupportedHierarchy",
  "UnsupportedNegation",
  "FilterTooComplex",
  "InvalidLiteral",
  "UnsupportedSortNulls",
  "UnsupportedPagination",
] as const;

export type RefusalCode = (typeof PRECEDENCE)[number];

/** Why a request is not answered. */
export interface Refusal extends Diagnostic {
  readonly code: RefusalCode;
}

/** Notes a refusal. The caller carries on, since one that takes precedence may still turn up. */
export type Refuse = (code: RefusalCode, message: string, help?: string) => void;

/** The refusals of one request. */
export class Refusals {
  private readonly byCode = new Map<RefusalCode, Refusal>();

  readonly refuse: Refuse = (code, problem, help) => {
    const unsupportedFilter = PRECEDENCE.indexOf(code) > PRECEDENCE.indexOf("FilterTypeMismatch");
    const message = unsupportedFilter ? `${problem} (UnsupportedFilter)` : problem;
    if (!this.byCode.has(code)) this.byCode.set(code, { severity: "error", code, message, help });
  };

  /** The one to report. */
  get first(): Refusal | undefined {
    return PRECEDENCE.map((code) => this.byCode.get(code)).find(Boolean);
  }
}
