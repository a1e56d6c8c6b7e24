import type { SourceIndex } from "../plan/index.js";

/** What sets an index apart, in the words that both a profile's text and its page use. */
export function indexTraits({ kind, unique, sparse, partial, caseBlind, expireAfterSeconds }: SourceIndex): string[] {
  const traits = {
    unique,
    sparse,
    partial,
    "case-blind": caseBlind,
    TTL: expireAfterSeconds !== undefined,
    [kind]: kind !== "plain",
  };
  return Object.keys(traits).filter((trait) => traits[trait]);
}
