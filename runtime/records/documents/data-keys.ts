import type { MapKeys } from "../../plan/index.js";

/** The first that matches says what a name is. */
const DATA_KEYS: readonly (readonly [MapKeys, RegExp])[] = [
  ["ids", /(?<![\da-f])[\da-f]{24}(?![\da-f])|[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}/i],
  ["dates", /^(\d{4}[-/_.]W?\d\d?([-/_.]\d\d?([T ].*)?)?|\d\d?[-/.]\d\d?[-/.]\d{4})$/],
  ["numbers", /^[-+]?\d+$/],
  ["hashes", /^(?=.*\d)[\da-f]{16,}$/i],
  // Random letters and digits, as Meteor and Firebase make them.
  ["ids", /^(?=.*[a-z])(?=(.*[A-Z]){4})(?=.*\d[A-Za-z]+\d)[\w-]{16,}$/],
  ["emoji", /^(:[\w+-]+:|\P{L}*[\p{Extended_Pictographic}\p{Regional_Indicator}\u20e3]\P{L}*)$/u],
  ["addresses", /^([^\s@]+@[^\s@]+\.\w+|https?:\/\/.+)$/],
];

/** No pattern needs more, and some would take long over it. */
const EXAMINED_CHARACTERS = 64;

/** What kind of data a field's name is, if it is data and not a name that a programmer chose. */
export function dataKeyKind(name: string): MapKeys | undefined {
  const start = name.slice(0, EXAMINED_CHARACTERS);
  return DATA_KEYS.find(([, pattern]) => pattern.test(start))?.[0];
}
