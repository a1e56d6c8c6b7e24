import { plainString } from "../../core/dialects/index.js";
import { join, type Sql, sql, trusted } from "../../sql/index.js";

const TOKEN = /--[^\n]*|"(?:[^"]|"")*"|\b[eE]'(?:[^'\\]|\\.|'')*'|'(?:[^']|'')*'/g;
const OPENS_JINJA = /(?<=\{)(?=[{%#])/;
// The escapes that ferryc writes. A step's own SQL may have others.
const ESCAPE = /\\\\|\\u([0-9a-f]{4})/g;

/**
 * The same SQL, with strings that SQLMesh leaves alone. It renders Jinja inside one, so each is cut wherever a tag
 * would open. And its parser loses the backslashes of Postgres's `E'…'`, so those become standard strings.
 */
export function inertSql(text: string): Sql {
  const inert = text.replace(TOKEN, (token) => {
    if (token.startsWith("--")) return token.split(OPENS_JINJA).join(" ");
    const value = stringValue(token);
    if (value === undefined) return token;
    const parts = value.split(OPENS_JINJA).map(plainString);
    return parts.length === 1 ? join(parts) : sql`(${join(parts, " || ")})`;
  });
  return trusted(inert);
}

function stringValue(token: string): string | undefined {
  if (token.startsWith('"')) return undefined;
  const inside = token.slice(token.indexOf("'") + 1, -1).replaceAll("''", "'");
  if (token.startsWith("'")) return inside;
  if (inside.replace(ESCAPE, "").includes("\\")) return undefined;
  return inside.replace(ESCAPE, (_, code?: string) => (code ? String.fromCharCode(Number.parseInt(code, 16)) : "\\"));
}
