// Cuts a script into statements where Postgres would. Each is then sent by itself, so that an error has a line even
// when the server gives no position, and so that no statement can hide behind another.

export interface Statement {
  /** From its first token to its last, without the semicolon. */
  readonly sql: string;
  /** Its offset in the script. */
  readonly start: number;
  /** Counted from 1. */
  readonly line: number;
  /** Its keywords and unquoted names in lower case, and its punctuation, outside any parentheses. */
  readonly words: readonly string[];
}

/** A place from which a script cannot be read on. */
export interface Unreadable {
  readonly start: number;
  readonly what: "psql command" | "string" | "quoted name" | "dollar quote" | "comment" | "parenthesis" | "body";
}

const SPACE = /[ \t\n\r\f\v]+|--[^\n\r]*/y;
const WORD = /[A-Za-z_\x80-\uffff][\w$\x80-\uffff]*/y;
const DOLLAR_TAG = /\$(?:[A-Za-z_\x80-\uffff][\w\x80-\uffff]*)?\$/y;
/** A string goes on in another that follows it on a later line. */
const CONTINUATION = /[ \t\f]*(?:--[^\n\r]*)?[\n\r](?:\s|--[^\n\r]*[\n\r])*'/y;
const ROUTINE = /^create (or replace )?(function|procedure) /;

/** The statements up to the first place that is `unreadable`, if there is one. */
export function splitStatements(text: string): { readonly statements: Statement[]; readonly unreadable?: Unreadable } {
  const statements: Statement[] = [];
  const parentheses: number[] = [];
  let words: string[] = [];
  let [start, end, line, countedTo] = [-1, 0, 1, 0];
  /** Where the `BEGIN ATOMIC` is, within which a semicolon ends only a statement of the routine. */
  let body: number | undefined;

  const finish = (): void => {
    for (; countedTo < start; countedTo += 1) if (text[countedTo] === "\n") line += 1;
    if (start >= 0) statements.push({ sql: text.slice(start, end), start, line, words });
    [start, words] = [-1, []];
  };

  for (let at = 0; at < text.length; ) {
    const token = tokenAt(text, at);
    if ("what" in token) return { statements, unreadable: token };
    const { word } = token;
    if (word === ";" && parentheses.length === 0 && body === undefined) finish();
    else if (word !== undefined) {
      if (start < 0) start = at;
      end = token.end;
      if (word === "(") parentheses.push(at);
      else if (word === ")") parentheses.pop();
      else if (parentheses.length === 0) {
        const last = words.at(-1);
        // No statement of a body starts with `END`, so one that seems to is the end of the body and not of a `CASE`.
        if (word === "end" && (last === ";" || (last === "atomic" && words.at(-2) === "begin"))) body = undefined;
        if (word === "atomic" && last === "begin" && ROUTINE.test(words.slice(0, 5).join(" "))) body ??= at;
        words.push(word);
      }
    }
    at = token.end;
  }
  if (parentheses[0] !== undefined) return { statements, unreadable: { start: parentheses[0], what: "parenthesis" } };
  if (body !== undefined) return { statements, unreadable: { start: body, what: "body" } };
  finish();
  return { statements };
}

/** Space and comments have no `word`. That of a quoted text is its opening quote. */
function tokenAt(text: string, at: number): { readonly end: number; readonly word?: string } | Unreadable {
  const closed = (end: number | undefined, what: Unreadable["what"], word?: string) =>
    end === undefined ? { start: at, what } : { end, word };
  const space = matchAt(SPACE, text, at);
  if (space) return { end: at + space.length };
  if (text.startsWith("/*", at)) return closed(endOfComment(text, at), "comment");
  if (text[at] === "\\") return { start: at, what: "psql command" };
  if (text[at] === "'") return closed(endOfQuoted(text, at), "string", "'");
  if (text[at] === '"') return closed(endOfQuoted(text, at), "quoted name", '"');
  const word = matchAt(WORD, text, at)?.toLowerCase();
  if (word === "e" && text[at + 1] === "'") return closed(endOfQuoted(text, at + 1, true), "string", "'");
  if (word) return { end: WORD.lastIndex, word };
  const tag = matchAt(DOLLAR_TAG, text, at);
  if (!tag) return { end: at + 1, word: text[at] };
  const closing = text.indexOf(tag, at + tag.length);
  return closed(closing < 0 ? undefined : closing + tag.length, "dollar quote", "'");
}

function matchAt(pattern: RegExp, text: string, at: number): string | undefined {
  pattern.lastIndex = at;
  return pattern.exec(text)?.[0];
}

function endOfQuoted(text: string, opening: number, hasEscapes = false): number | undefined {
  const quote = text[opening];
  for (let at = opening + 1; at < text.length; at += 1) {
    if (hasEscapes && text[at] === "\\") at += 1;
    else if (text[at] !== quote) continue;
    else if (text[at + 1] === quote) at += 1;
    else if (hasEscapes && matchAt(CONTINUATION, text, at + 1)) at = CONTINUATION.lastIndex - 1;
    else return at + 1;
  }
  return undefined;
}

/** Comments nest. */
function endOfComment(text: string, opening: number): number | undefined {
  const marks = /\/\*|\*\//g;
  marks.lastIndex = opening;
  for (let depth = 0, mark = marks.exec(text); mark; mark = marks.exec(text)) {
    depth += mark[0] === "/*" ? 1 : -1;
    if (depth === 0) return marks.lastIndex;
  }
  return undefined;
}
