import { BACKSLASH, COLON, QUOTE } from "../ascii.js";

/** Why `jsonb` would refuse or change this text, as what follows "it"; nothing if it would do neither. */
export function jsonFault(text: string): string | undefined {
  let parsed: unknown;
  try {
    parsed = JSON.parse(text);
  } catch {
    return "is not JSON";
  }
  const hasEscapes = text.includes("\\u");
  let members = 0;
  for (const waiting = [parsed]; waiting.length > 0; ) {
    const value = waiting.pop();
    if (typeof value === "string" && hasEscapes) {
      if (value.includes("\0")) return "holds a NUL character, which Postgres cannot store";
      if (/\p{Surrogate}/u.test(value)) return "is not valid Unicode";
    }
    if (typeof value !== "object" || value === null) continue;
    const names = Array.isArray(value) ? [] : Object.keys(value);
    members += names.length;
    for (const inner of Object.values(value)) waiting.push(inner);
    if (hasEscapes) for (const name of names) waiting.push(name);
  }
  return members === membersWritten(text) ? undefined : "repeats a key, of which jsonb would keep only the last";
}

function membersWritten(json: string): number {
  let members = 0;
  let inString = false;
  for (let at = 0; at < json.length; at += 1) {
    const code = json.charCodeAt(at);
    if (code === BACKSLASH) at += 1;
    else if (code === QUOTE) inString = !inString;
    else if (code === COLON && !inString) members += 1;
  }
  return members;
}
