// Postgres's limit on a repeat count.
const MAX_REPEAT = 255;
const PUNCTUATION = /[!-/:-@[-`{-~]/;
const CONTROL_ESCAPES: Readonly<Record<string, string>> = { t: "\t", n: "\n", r: "\r" };

const GROUPS: readonly (readonly [opening: string, name: string])[] = [
  ["(?=", "a lookahead"],
  ["(?!", "a lookahead"],
  ["(?<=", "a lookbehind"],
  ["(?<!", "a lookbehind"],
  ["(?<", "a named group"],
  ["(?P", "a named group"],
  ["(?>", "an atomic group"],
  ["(?", "an inline flag"],
];

export interface RegexRules {
  /** Each top-level alternative must start with `^` and end with `$`. */
  readonly anchored: boolean;
  readonly captures: boolean;
}

class Unportable extends Error {}

/** Scans a pattern for anything outside what Postgres and RE2 agree on, and counts its capturing groups. */
export function scanRegex(pattern: string, rules: RegexRules): { readonly problem?: string; readonly groups: number } {
  const scanner = new Scanner(pattern, rules);
  try {
    scanner.scan();
    return { groups: scanner.groups };
  } catch (error) {
    if (error instanceof Unportable) return { problem: error.message, groups: 0 };
    throw error;
  }
}

function unportable(name: string, text: string): Unportable {
  return new Unportable(`${name}, \`${text}\`, is outside the portable subset of regular expressions`);
}

class Scanner {
  groups = 0;
  #at = 0;
  #depth = 0;
  #alternativeStart = 0;
  #endsAnchored = false;
  #canRepeat = false;

  constructor(
    readonly pattern: string,
    readonly rules: RegexRules,
  ) {}

  scan(): void {
    while (this.#at < this.pattern.length) this.#next();
    if (this.#depth > 0) throw new Unportable("a `(` is never closed");
    this.#endAlternative();
  }

  #next(): void {
    const start = this.#at;
    const character = this.#take();
    if ("*+?{".includes(character)) return this.#repeat(character, start);
    this.#canRepeat = !"(|^$".includes(character);
    if (character === "\\") this.#escape(false);
    else if (character === "[") this.#characterClass();
    else if (character === "(") this.#open(start);
    else if (character === ")" && (this.#depth -= 1) < 0) throw new Unportable("a `)` closes nothing");
    else if (character === "|" && this.#depth === 0) this.#endAlternative();
    else if (character === "^" || character === "$") this.#anchor(character, start);
  }

  #take(): string {
    const character = String.fromCodePoint(this.pattern.codePointAt(this.#at) ?? 0);
    if (character === "\0") throw new Unportable("the pattern ends too soon");
    this.#at += character.length;
    return character;
  }

  #anchor(character: string, start: number): void {
    const atEnd = this.#at === this.pattern.length || this.pattern[this.#at] === "|";
    if (this.#depth > 0 || !(character === "^" ? start === this.#alternativeStart : atEnd)) {
      throw new Unportable(
        `\`${character}\` may stand only at the ${character === "^" ? "start" : "end"} of a top-level alternative`,
      );
    }
    this.#endsAnchored = character === "$";
  }

  #endAlternative(): void {
    if (this.rules.anchored && !(this.pattern[this.#alternativeStart] === "^" && this.#endsAnchored)) {
      throw new Unportable(
        "the pattern must be anchored, or it would match a part: write `^…$` around each alternative",
      );
    }
    [this.#alternativeStart, this.#endsAnchored] = [this.#at, false];
  }

  #open(start: number): void {
    this.#depth += 1;
    if (this.pattern.startsWith("(?:", start)) {
      this.#at += 2;
      return;
    }
    const special = GROUPS.find(([opening]) => this.pattern.startsWith(opening, start));
    if (special) throw unportable(special[1], special[0]);
    if (!this.rules.captures) throw new Unportable("a capturing group captures nothing here: write `(?:…)`");
    this.groups += 1;
  }

  #repeat(character: string, start: number): void {
    if (character === "{") {
      const bounds = /^(\d+)(?:,(\d*))?\}/.exec(this.pattern.slice(this.#at, this.#at + 24));
      if (!bounds) throw new Unportable("a `{` must start `{n}`, `{n,}` or `{n,m}`; a literal one is `\\{`");
      const [least, most] = [Number(bounds[1]), Number(bounds[2] || bounds[1])];
      if (most > MAX_REPEAT || least > most)
        throw new Unportable(`repeat counts must rise, and be at most ${MAX_REPEAT}`);
      this.#at += bounds[0].length;
    }
    if (!this.#canRepeat) throw new Unportable(`\`${character}\` has nothing to repeat`);
    const after = this.pattern[this.#at];
    if (after === "?" || after === "+") {
      throw unportable(
        `a ${after === "?" ? "lazy" : "possessive"} quantifier`,
        this.pattern.slice(start, this.#at + 1),
      );
    }
    this.#canRepeat = false;
  }

  /** The one character that it stands for; nothing for a class such as `\d`. */
  #escape(inClass: boolean): string | undefined {
    const character = this.#take();
    if (PUNCTUATION.test(character)) return character;
    if ("tnr".includes(character)) return CONTROL_ESCAPES[character];
    if ("dws".includes(character) || ("DWS".includes(character) && !inClass)) return undefined;
    if ("DWS".includes(character)) throw unportable("a negated class inside `[…]`", `\\${character}`);
    const name = /[1-9k]/.test(character)
      ? "a backreference"
      : /[bB]/.test(character)
        ? "a word boundary"
        : "an escape";
    throw unportable(name, `\\${character}`);
  }

  #characterClass(): void {
    if (this.pattern[this.#at] === "^") this.#at += 1;
    if (this.pattern[this.#at] === "]") throw new Unportable("a class cannot be empty; a literal `]` is `\\]`");
    while (this.pattern[this.#at] !== "]") {
      const low = this.#member();
      if (this.pattern[this.#at] !== "-" || this.pattern[this.#at + 1] === "]") continue;
      this.#at += 1;
      const high = this.#member();
      const chained = this.pattern[this.#at] === "-" && this.pattern[this.#at + 1] !== "]";
      if (low === undefined || high === undefined || low > high || chained) {
        throw new Unportable("a range must go from one character up to another; a literal `-` is `\\-`");
      }
    }
    this.#at += 1;
  }

  #member(): number | undefined {
    if (this.#at >= this.pattern.length) throw new Unportable("a `[` is never closed");
    const opening = this.pattern.slice(this.#at, this.#at + 2);
    if (/^\[[:.=]/.test(opening)) throw unportable("a POSIX class", opening);
    const character = this.#take();
    return (character === "\\" ? this.#escape(true) : character)?.codePointAt(0);
  }
}
