import type { MapKeys } from "../../plan/index.js";

/** The first that matches says what a name is. */
const DATA_KEYS: readonly (readonly [MapKeys, RegExp])[] = [
  ["ids", /(?<![\da-f])[\da-f]{24}(?![\da-f])|[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}/i],
  ["dates", /^(\d{4}[-/_.]W?\d\d?([-/_.]\d\d?([T ].*)?)?|\d\d?[-/.]\d\d?[-/.]\d{4})$/],
  ["numbers", /^[-+]?\d+$/],
  ["hashes", /^(?=.*\d)[\da-f]{16,}$|[\da-f]{32}/i],
  // Random letters and digits, as Meteor and Firebase make them.
  ["ids", /^(?=.*[a-z])(?=(.*[A-Z]){4})(?=.*\d[A-Za-z]+\d)[\w.+/=-]{16,}$/],
  // Tokens: a JWT, a service's key with its prefix, or letters of one case that take turns with digits.
  ["ids", /\beyJ[\w-]{10}|^([prs]k_(live|test)_|gh[oprsu]_|xox[a-z]-)[\dA-Za-z-]{16}|^A[KS]IA[\dA-Z]{16}$/],
  ["ids", /(?=([a-z]*\d+[a-z]){3})[\da-z]{20}|(?=([A-Z]*\d+[A-Z]){3})[\dA-Z]{20}/],
  ["emoji", /^(:[\w+-]+:|\P{L}*[\p{Extended_Pictographic}\p{Regional_Indicator}\u20e3]\P{L}*)$/u],
  // MongoDB once allowed no dot in a name, so applications write another sign for it.
  ["addresses", /[^\s@]@[\p{L}\d-]+[^\s@\p{L}\d-][^\s@]*\p{L}|^https?:\/\/.|^\d{1,3}([._-]\d{1,3}){3}$/u],
];

/** No pattern needs more, and some would take long over it. */
const EXAMINED_CHARACTERS = 128;

/** What kind of data a field's name is, if it is data and not a name that a programmer chose. */
export function dataKeyKind(name: string): MapKeys | undefined {
  const start = name.slice(0, EXAMINED_CHARACTERS);
  return DATA_KEYS.find(([, pattern]) => pattern.test(start))?.[0];
}

/** Whether a field's name is data that may identify someone, or let someone in. A long number may be a telephone's. */
export function isPrivateKey(name: string): boolean {
  const kind = dataKeyKind(name);
  return kind === "numbers" ? name.length > 6 : kind === "ids" || kind === "hashes" || kind === "addresses";
}
