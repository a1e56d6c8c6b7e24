import { createHash } from "node:crypto";

/** Postgres cuts longer names short, so two distinct fields could become one column. */
export const MAX_IDENTIFIER_BYTES = 63;

export function fitsIdentifier(name: string): boolean {
  // No UTF-16 unit takes more than three bytes.
  return name.length * 3 <= MAX_IDENTIFIER_BYTES || Buffer.byteLength(name) <= MAX_IDENTIFIER_BYTES;
}

/** `name` cut to fit, and ended with a digest of `meaning` to tell it from its like. */
export function digestedName(name: string, meaning: string): string {
  const suffix = `_${createHash("sha256").update(meaning).digest("hex").slice(0, 8)}`;
  const characters = Array.from(name).slice(0, MAX_IDENTIFIER_BYTES);
  while (!fitsIdentifier(characters.join("") + suffix)) characters.pop();
  return characters.join("") + suffix;
}

/** A name that ferryc makes from users' names: unchanged if it fits. */
export function generatedName(name: string): string {
  return fitsIdentifier(name) ? name : digestedName(name, name);
}

/** Hands out names that fit Postgres and differ from each other. One `meaning` always gets the same name. */
export type Namer = (wanted: string, meaning?: string) => string;

export function namer(taken: Iterable<string> = []): Namer {
  const used = new Set(taken);
  const given = new Map<string, string>();
  return (wanted, meaning = wanted) => {
    let name = given.get(meaning);
    if (name === undefined) {
      name = used.has(wanted) || !fitsIdentifier(wanted) ? digestedName(wanted, meaning) : wanted;
      used.add(name);
      given.set(meaning, name);
    }
    return name;
  };
}
