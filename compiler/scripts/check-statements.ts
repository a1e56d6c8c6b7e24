import { splitStatements, type Statement, type Unreadable } from "../../runtime/plan/index.js";
import type { Diagnostic } from "../syntax/diagnostics/index.js";

interface Fault {
  readonly message: string;
  readonly help: string;
}

interface Rule extends Fault {
  /** Of the statement's words outside parentheses, joined by spaces. */
  readonly words: RegExp;
  /** What its whole text must hold too. */
  readonly text?: RegExp;
}

/** A dump with its rows may have a fault on every line. */
const MOST_PER_FILE = 10;
const RUN_IT_YOURSELF = "run it yourself, outside ferryc";

const RULES: readonly Rule[] = [
  {
    words: /^(begin|start|commit|end|rollback|abort|savepoint|release|set ((local|session) )?transaction)( |$)/,
    message: "a script runs in one transaction, which ferryc begins and ends",
    help: "take the statement out; what needs a transaction of its own goes in a file of its own",
  },
  {
    words: /^prepare transaction (u & )?'/,
    message: "a script runs in one transaction, which ferryc begins and ends",
    help: "take the statement out",
  },
  {
    words: /^((create (unique )?|drop )index concurrently|reindex \S+ concurrently)( |$)|^alter table .* concurrently$/,
    message: "`CONCURRENTLY` cannot be used in a transaction, and a script runs in one",
    help: "leave out `CONCURRENTLY`",
  },
  {
    words:
      /^(vacuum|discard all|alter system|(create|drop) (database|tablespace)|reindex (schema|database|system))( |$)|^cluster( verbose)?$/,
    message: "this statement cannot run in a transaction, and a script runs in one",
    help: RUN_IT_YOURSELF,
  },
  {
    words: /^(prepare|listen) |^declare .* with hold for /,
    message: "what this statement makes would outlast the script, and even a rollback",
    help: "do without it",
  },
  {
    words: /^copy (.* )?(from|to) std(in|out)( |$)/,
    message: "a script cannot pass rows to `COPY`, or take them from it",
    help: "load rows with a flow, or write them as `INSERT` statements",
  },
  {
    words: /^set ((local|session) )?(client_encoding|names) /,
    text: /(client_encoding|names)\b(?![^]*\b(utf-?8|unicode|default)\b)/i,
    message: "a script is sent as UTF-8",
    help: "take the statement out",
  },
  {
    words: /^set ((local|session) )?standard_conforming_strings /,
    text: /\b(off|false|no|0)\b/i,
    message: "a script is read with `standard_conforming_strings` on",
    help: "take the statement out, and write E'…' where a backslash is to escape",
  },
];

const neverClosed = (what: string, closer: string): Fault => ({
  message: `this ${what} is never closed`,
  help: `end it with ${closer}`,
});

const UNREADABLE: Readonly<Record<Unreadable["what"], Fault>> = {
  "psql command": {
    message: "a backslash starts a command of psql, and a script holds only SQL",
    help: "take the line out",
  },
  string: neverClosed("string", "`'`"),
  "quoted name": neverClosed("name", '`"`'),
  "dollar quote": neverClosed("dollar quote", "the same tag"),
  comment: neverClosed("comment", "`*/`; comments nest"),
  parenthesis: neverClosed("parenthesis", "`)`"),
  body: neverClosed("`BEGIN ATOMIC`", "`; END`"),
};

/** Why a script could not run from start to end within one transaction. All else is for the server to judge. */
export function checkStatements(file: string, text: string): Diagnostic[] {
  const at = (start: number, { message, help }: Fault): Diagnostic => {
    const [firstLine = ""] = text.slice(start, start + 80).split(/[\r\n;]/, 1);
    return { severity: "error", code: "F0450", span: { file, start, end: start + firstLine.length }, message, help };
  };
  if (text.includes("\0"))
    return [at(text.indexOf("\0"), { message: "SQL cannot hold a NUL", help: "save the file as UTF-8 text" })];
  // A byte order mark is read as spaces, which keeps the offsets.
  const { statements, unreadable } = splitStatements(text.replace(/^\uFEFF+/, (marks) => " ".repeat(marks.length)));
  const found: Diagnostic[] = [];
  for (const statement of statements) {
    const rule = brokenRule(statement);
    if (rule) found.push(at(statement.start, rule));
    // What follows a `COPY` is its rows.
    if (found.length === MOST_PER_FILE || (rule && statement.words[0] === "copy")) return found;
  }
  return unreadable ? [...found, at(unreadable.start, UNREADABLE[unreadable.what])] : found;
}

function brokenRule({ words, sql }: Statement): Rule | undefined {
  const line = words.join(" ");
  return RULES.find((rule) => rule.words.test(line) && (rule.text?.test(sql) ?? true));
}
