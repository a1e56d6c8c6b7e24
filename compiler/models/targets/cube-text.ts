import { escapeUnits } from "../../escape-units.js";
import { type Sql, trusted } from "../../sql/sql.js";

/** Stands for `{CUBE}` until the SQL around it has been escaped. No name or literal can hold a NUL. */
export const OWN_CUBE: Sql = trusted("\0");

/**
 * Cube renders a file as Jinja, then reads each string as a Python f-string, and then runs that as a JavaScript
 * template. A `\u` escape passes through all three, and comes out as the character.
 */
export function cubeText(text: string): string {
  return escapeUnits(text, /[\\{}`\p{Cc}\u2028\u2029]/gu);
}

export function cubeSql(text: Sql): string {
  return text.split(OWN_CUBE).map(cubeText).join("{CUBE}");
}
