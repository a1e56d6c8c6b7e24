import { constant, helper } from "../fragments/index.js";
import { DECIMAL } from "../types/index.js";
import { type FunctionSpec, REJECTED } from "./function-spec.js";

/** Each mark between groups of digits, with those that programs write in its place. */
const GROUP_MARKS: Readonly<Record<string, string>> = { "": "", ",": ",", ".": ".", " ": " \u00a0\u202f", "'": "'’" };

/** Commas may also group in twos above the thousands, as in India. */
function patternFor(point: string, marks: string): string {
  const fraction = `[${point}][0-9]+`;
  if (marks === "") return `^[+-]?(?:[0-9]+(?:${fraction})?|${fraction})(?:[eE][+-]?[0-9]{1,3})?$`;
  const inTwos = marks === "," ? "|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}" : "";
  return `^[+-]?(?:[0-9]+|[1-9][0-9]{0,2}(?:[${marks}][0-9]{3})+${inTwos})(?:${fraction})?$`;
}

export const PARSE_DECIMAL: FunctionSpec = {
  parameters: { s: "text", sample: "literal" },
  returns([s, sample], { text }) {
    const [, mark = "", point] = /^1([,. ']?)234(?!\1(?<=[,.]))([,.])5$/.exec(sample?.literal ?? "") ?? [];
    if (point === undefined) {
      const help = "write 1234.5 as the text would have it, such as '1234,5', '1.234,5', '1,234.5' or '1 234,5'";
      return { problem: "not a sample of a number", help, at: sample?.expr };
    }
    const marks = GROUP_MARKS[mark] ?? "";
    return {
      type: DECIMAL,
      args: [s],
      options: [patternFor(point, marks), point + marks],
      rejects: `${text}: not a number of that format`,
    };
  },
  lower: ([s], { options: [pattern = "", signs = ""] = [] }) =>
    helper("parse_decimal", s, constant(pattern), constant(signs)),
  doc: "Reads a `decimal` that is written as the sample writes 1234.5: with its point, and with or without its mark (`,`, `.`, `'` or a space) between groups of digits.",
  examples: {
    "parse_decimal('-1.250,50', '1.234,5')": "-1250.50",
    "parse_decimal('1250', '1,234.5')": "1250",
    "parse_decimal('12.50', '1.234,5')": REJECTED,
    "parse_decimal('1.250', '1234,5')": REJECTED,
  },
};
