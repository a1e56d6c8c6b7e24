import type { OffsetRule } from "./value-dialect.js";

// What text converts to each type, the same on every engine, whose own casts all take more. In the portable subset.

export const INT_TEXT = "^ *[+-]?[0-9]+ *$";
export const DECIMAL_TEXT = "^ *[+-]?(?:[0-9]+[.]?[0-9]*|[.][0-9]+)(?:[eE][+-]?[0-9]{1,3})? *$";
export const TRUE_WORDS: readonly string[] = ["true", "t", "yes", "y", "on", "1"];
export const FALSE_WORDS: readonly string[] = ["false", "f", "no", "n", "off", "0"];

const DAY = "[0-9]{4}-(?:0[1-9]|1[0-2])-(?:0[1-9]|[12][0-9]|3[01])";
const TIME = "[Tt ](?:[01][0-9]|2[0-3]):[0-5][0-9](?::[0-5][0-9](?:[.][0-9]{1,12})?)?";
const OFFSET = "(?:Z|[+-](?:0[0-9]|1[0-5])(?::?[0-5][0-9])?)";

/** These let 31 April through: the day must still be checked against its month. */
export const ISO_TEXT: Readonly<Record<OffsetRule, string>> = {
  refused: `^${DAY}(?:${TIME}Z?)?$`,
  required: `^${DAY}${TIME}${OFFSET}$`,
  allowed: `^${DAY}(?:${TIME}${OFFSET}?)?$`,
};

/** The least magnitude that, once rounded, no longer fits: `99.995` for `decimal(4,2)`. */
export function overflowsAt({ precision, scale }: { precision: number; scale: number }): string {
  return `${"9".repeat(precision - scale) || "0"}.${"9".repeat(scale)}5`;
}
