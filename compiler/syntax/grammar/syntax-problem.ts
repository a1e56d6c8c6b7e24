import { KEYWORDS } from "./write-path.js";

/** A stretch of an expression's text, and what is wrong with it. */
export interface SyntaxProblem {
  readonly start: number;
  readonly end: number;
  readonly message: string;
  readonly help?: string;
}

const MAX_BYTES = 64 * 1024;
const TOKEN = /'[^']*'?|"[^"]*"?|[.$]\s*[\p{L}\w]+|[\p{L}\w]+|[()]/gu;

/** What can be refused without parsing. Ohm recurses, so nesting must be measured before it starts. */
export function problemBeforeParsing(text: string, maxNesting: number): SyntaxProblem | undefined {
  if (Buffer.byteLength(text) > MAX_BYTES) return { start: 0, end: 1, message: "an expression is at most 64 KiB" };
  if (text.trim() === "") return { start: 0, end: text.length, message: "the expression is empty" };
  const unstorable = text.includes("\0") ? text.indexOf("\0") : text.search(/\p{Cs}/u);
  if (unstorable >= 0) {
    return { start: unstorable, end: unstorable + 1, message: "Postgres cannot hold a NUL or half a surrogate pair" };
  }
  // Most expressions have no quote to leave open, and are too short to nest deeply.
  if (text.length <= maxNesting && !/['"]/.test(text)) return undefined;
  let depth = 0;
  for (const { 0: token, index: start } of text.matchAll(TOKEN)) {
    const end = start + token.length;
    if (/^['"]/.test(token) && (token.length === 1 || token.at(-1) !== token[0])) {
      const help = "close the quote; a quote inside quotes is doubled, as in `'it''s'`";
      return { start, end, message: `this \`${token[0]}\` is never closed`, help };
    }
    if (/^(\(|case)$/i.test(token)) depth += 1;
    if (/^(\)|end)$/i.test(token)) depth -= 1;
    if (depth > maxNesting) return { start, end, message: `an expression nests at most ${maxNesting} deep` };
  }
  return undefined;
}

const OTHER_LANGUAGES = new Map([
  ["&", "write `and`"],
  ["|", "write `or`, or `||` to join text"],
  ["!", "write `not`, or `!=`"],
  ["?", "write `case when … then … else … end`, or `coalesce(a, b)`"],
  ["^", "write `power(a, b)`"],
  ["`", 'quote a field name as `"name"`'],
  ["[", "a list is written `array(a, b)`, and only a path takes an index"],
  ["--", "an expression holds no comments; to negate twice, write `- -x`"],
]);

/** Ohm's failure at `position`, in the user's terms. `expected` is what the grammar would have taken there. */
export function describeFailure(text: string, position: number, expected: string): SyntaxProblem {
  const [found = ""] = /^(?:[\p{L}\w]+|--|\S)/u.exec(text.slice(position)) ?? [];
  const wanted = wantedFrom(expected);
  if (found === "") {
    const end = text.trimEnd().length;
    const help =
      wanted === "`)`"
        ? 'inside `{…}`, YAML splits at a comma, so quote the expression: `{expr: "nullif(x, 0)"}`'
        : undefined;
    return { start: end - 1, end, message: `the expression ends where ${wanted} is expected`, help };
  }
  const message = `expected ${wanted}, found \`${found}\``;
  return { start: position, end: position + found.length, message, help: adviceOn(text.trim(), found) };
}

function wantedFrom(expected: string): string {
  const described = ["a type", "a field name", "an index from 0"].find((phrase) => expected.includes(phrase));
  if (described !== undefined) return described;
  if (expected.includes("a value")) return "a value";
  const closing = ["]", ")", "then", "end", "as", "when"].find((token) => expected.includes(`"${token}"`));
  if (closing !== undefined) return `\`${closing}\``;
  if (expected.includes("end of input")) return "an operator";
  return expected.replaceAll('"', "`");
}

function adviceOn(text: string, found: string): string | undefined {
  if (/^[\p{L}\w]+( [\p{L}\w]+)+$/u.test(text) && !text.split(" ").some((word) => KEYWORDS.has(word.toLowerCase()))) {
    return `YAML removes the outer quotes, so a field with spaces in its name is written '"${text}"'`;
  }
  if (KEYWORDS.has(found.toLowerCase())) return `a field of that name is written in double quotes: \`"${found}"\``;
  return OTHER_LANGUAGES.get(found);
}
