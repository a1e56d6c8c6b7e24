import { code, sql } from "../../sql/index.js";
import { helper } from "../fragments/index.js";
import { isProblem, literalOf } from "../typed/index.js";
import { BOOL, UTF8 } from "../types/index.js";
import type { FunctionGroup, FunctionSpec, Result } from "./function-spec.js";
import { spelled } from "./standalone-forms.js";

function matching(
  name: "regexp_like" | "regexp_extract" | "regexp_replace",
  result: Result,
): Pick<FunctionSpec, "returns" | "lower"> {
  return {
    returns([s, given, ...rest], { semantics }) {
      const checked = semantics.pattern(given?.literal ?? "");
      if (isProblem(checked)) return { ...checked, at: given?.expr };
      return { ...result, args: [s, literalOf(checked.pattern), ...rest], options: [checked.pattern] };
    },
    lower: (args) => helper(name, ...args),
  };
}

export const PATTERN_FUNCTIONS: FunctionGroup = {
  regexp_like: {
    parameters: { s: "text", pattern: "literal" },
    ...matching("regexp_like", { type: BOOL }),
    standalone: ([s = sql`NULL`], dialect, { options: [pattern = ""] = [] }) => code`(${dialect.matches(s, pattern)})`,
    doc: "Whether the pattern matches anywhere. Start it with `(?i)` to ignore case.",
    examples: { "regexp_like('a1', '^[a-z]\\d$')": "t", "regexp_like('Big Cat', '(?i)\\bcat\\b')": "t" },
  },
  regexp_extract: {
    parameters: { s: "text", pattern: "literal" },
    ...matching("regexp_extract", { type: UTF8, nullable: true }),
    doc: "The first match's first group, or the whole match if there is no group. Null if there is no match.",
    examples: { "regexp_extract('a@b.org', '@(\\w+)')": "b", "regexp_extract('abc', '\\d+')": null },
  },
  regexp_replace: {
    parameters: { s: "text", pattern: "literal", replacement: "text" },
    ...matching("regexp_replace", { type: UTF8 }),
    standalone: spelled(`(regexp_replace($1 COLLATE "und-x-icu", $2, $3 COLLATE "und-x-icu", 'g') COLLATE "default")`),
    postgresOnly: "no form",
    doc: "Replaces every match. In the replacement, `\\1` is the first group and `\\&` the match.",
    examples: { "regexp_replace('a1b22', '(\\d+)', '<\\1>')": "a<1>b<22>" },
  },
};
