import { snakeCase } from "../names.js";

/** A name without its case, underscores and other marks. */
export function plainName(name: string): string {
  return snakeCase(name).replaceAll("_", "");
}

const SINGULARS: readonly (readonly [RegExp, string])[] = [
  [/(?<=[^s]{2}|.[^s])s$/, ""],
  [/(?<=[sxzo]|ch|sh)es$/, ""],
  [/zzes$/, "z"],
  [/ies$/, "y"],
  [/(?<=l|ea|oa|ie)ves$/, "f"],
  [/(?<=[lnw]i)ves$/, "fe"],
  [/(?<=ly|cri|the|gno)ses$/, "sis"],
  [/(?<=ind|vert)ices$/, "ex"],
  [/(?<=matr|append)ices$/, "ix"],
  [/(?<=medi|dat)a$/, "um"],
  [/people$/, "person"],
  [/children$/, "child"],
  [/men$/, "man"],
];

/** The plain name, and all that its singular might be. Two names agree, whatever their number, if they share one. */
export function formsOf(name: string): readonly string[] {
  const plain = plainName(name);
  if (plain === "") return [];
  return [...new Set([plain, ...SINGULARS.map(([plural, singular]) => plain.replace(plural, singular))])];
}

/** The forms of a name that is made of one of `first` and then one of `second`. */
export function joinForms(first: readonly string[], second: readonly string[]): readonly string[] {
  return first.flatMap((start) => second.map((end) => start + end));
}

export function agree(one: readonly string[], other: readonly string[]): boolean {
  return one.some((form) => other.includes(form));
}

/** One way in which something of the source may be meant for something of the sink. */
export type Rule<From, To> = (from: From, to: To) => boolean;

/** A rule that holds where both sides share a spelling. Each side's spellings are worked out once. */
export function sameName<From extends object, To extends object>(
  ofSource: (from: From) => readonly string[],
  ofSink: (to: To) => readonly string[],
): Rule<From, To> {
  const known = new Map<object, readonly string[]>();
  const spellings = <T extends object>(item: T, spell: (item: T) => readonly string[]): readonly string[] => {
    if (!known.has(item)) known.set(item, spell(item));
    return known.get(item) ?? [];
  };
  return (from, to) => agree(spellings(from, ofSource), spellings(to, ofSink));
}

export interface Pairing<From, To> {
  readonly pairs: ReadonlyMap<From, To>;
  /** The pairs that one rule allows, but not all at once. */
  readonly doubts: readonly (readonly [From, To])[];
}

/** Pairs by each rule in turn, the strictest first. Whatever a rule leaves in doubt, no later rule pairs. */
export function pairUp<From, To>(
  sources: readonly From[],
  sinks: readonly To[],
  rules: readonly Rule<From, To>[],
): Pairing<From, To> {
  const [freeSources, freeSinks] = [new Set(sources), new Set(sinks)];
  const pairs = new Map<From, To>();
  const doubts: (readonly [From, To])[] = [];
  for (const rule of rules) {
    const found = [...freeSources].flatMap((from) =>
      [...freeSinks].filter((to) => rule(from, to)).map((to) => [from, to] as const),
    );
    const uses = new Map<From | To, number>();
    for (const side of found.flat() as (From | To)[]) uses.set(side, (uses.get(side) ?? 0) + 1);
    for (const [from, to] of found) {
      if (uses.get(from) === 1 && uses.get(to) === 1) pairs.set(from, to);
      else doubts.push([from, to]);
      freeSources.delete(from);
      freeSinks.delete(to);
    }
  }
  return { pairs, doubts };
}
