import { expect, test } from "vitest";
import { scanRegex } from "./portable-regex.js";

const RULE = { anchored: true, captures: false };

test.each([
  "^a$|^b$",
  "^$",
  "^(?:ab|c)+[^\\]x-z-]{2,255}\\.\\d?\\W*$",
  "^\\(?=[(?=$^]\\t$",
  "^[\\w.-]+@😀{2}}$",
  "^a\\\\$",
])("%s is portable", (pattern) => {
  expect(scanRegex(pattern, RULE).problem).toBeUndefined();
});

test.each([
  ["^a|b$", "anchored"],
  ["^a\\$", "anchored"],
  ["^a$|", "anchored"],
  ["^(?:a$)", "top-level"],
  ["^a^b$", "top-level"],
  ["^(a)$", "capturing group"],
  ["^(?=a)a$", "lookahead"],
  ["^(?<!a)b$", "lookbehind"],
  ["^(?P<x>a)$", "named group"],
  ["^(?i)a$", "inline flag"],
  ["^a+?$", "lazy"],
  ["^a*+$", "possessive"],
  ["^a**$", "nothing to repeat"],
  ["^*a$", "nothing to repeat"],
  ["^a{256}$", "at most 255"],
  ["^a{3,2}$", "must rise"],
  ["^a{,2}$", "must start"],
  ["^\\1$", "backreference"],
  ["^\\ba$", "word boundary"],
  ["^\\p{L}$", "an escape"],
  ["^[\\D]$", "negated class"],
  ["^[[:alpha:]]$", "POSIX class"],
  ["^[z-a]$", "a range"],
  ["^[\\d-x]$", "a range"],
  ["^[]$", "empty"],
  ["^[a$", "never closed"],
  ["^(?:a", "never closed"],
  ["^a)$", "closes nothing"],
  ["^a\\", "ends too soon"],
])("%s is refused, naming %s", (pattern, words) => {
  expect(scanRegex(pattern, RULE).problem).toContain(words);
});

test("only capturing groups are counted", () => {
  expect(scanRegex("(a(?:b)(c))[(]\\(", { anchored: false, captures: true })).toEqual({ groups: 2 });
});
