import type { Dialect } from "../../../core/dialects/index.js";
import { type Code, oneLine, type Sql, sql, trusted } from "../../../sql/index.js";
import type { BoundBody } from "./step.js";

// Comments, strings, quoted names, `::` and placeholders: all that must be told apart from the rest of a body.
const TOKEN =
  /--[^\n]*|\/\*[^]*?\*\/|\b[eE]'(?:[^'\\\n]|\\.|'')*'|'(?:[^']|'')*'|"(?:[^"\n]|"")*"|::|:[A-Za-z_]\w*|[;'"]|\/\*|\$\w*\$/g;

function withoutEnding(body: string): string {
  return body
    .replaceAll("\r\n", "\n")
    .replace(TOKEN, (token) => (token.startsWith("--") ? "" : /^\/\*./s.test(token) ? " " : token))
    .trim()
    .replace(/;$/, "")
    .trimEnd();
}

function tokensOf(body: string): string[] {
  return withoutEnding(body).match(TOKEN) ?? [];
}

/** Why a body cannot be set inside another statement, if it cannot. */
export function bodyProblem(body: string): string | undefined {
  if (withoutEnding(body) === "") return "its SQL is empty";
  const stray = tokensOf(body).find((token) => [";", "'", '"', "/*"].includes(token) || token.startsWith("$"));
  if (stray === undefined) return undefined;
  if (stray === ";") return "its SQL holds more than one statement";
  return stray.startsWith("$")
    ? "its SQL uses dollar quoting, which only some engines have"
    : `its SQL has a \`${stray}\` that is never closed`;
}

export function placeholdersOf(body: string): Set<string> {
  return new Set(tokensOf(body).flatMap((token) => (/^:\w/.test(token) ? [token.slice(1)] : [])));
}

/** The body with typed literals for its parameters, and whole SQL from `accepted` for its other placeholders. */
export function lowerBody(
  { manifest, parameters }: BoundBody,
  dialect: Dialect,
  accepted: ReadonlyMap<string, Code> = new Map(),
): Sql {
  const values = new Map(Array.from(accepted, ([name, value]) => [name, oneLine(value)]));
  for (const { name, text, type } of parameters)
    values.set(name, oneLine(dialect.cast(dialect.literal(text, type), type)));
  const lowered = withoutEnding(manifest.body ?? "").replace(TOKEN, (token) => {
    // A string is written again so that it stays on one line, where no indenting can change it.
    if (token.startsWith("'")) return dialect.string(token.slice(1, -1).replaceAll("''", "'"));
    return (token.startsWith(":") ? values.get(token.slice(1)) : undefined) ?? token;
  });
  // The registry is the platform's own code, and no project's document can add to it.
  return manifest.kind === "sql_macro" ? sql`(${trusted(lowered)})` : trusted(lowered.replace(/[ \t]+$/gm, ""));
}
