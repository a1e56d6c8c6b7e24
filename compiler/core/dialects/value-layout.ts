import { caseOf, type Code, code, filled, indent, type Sql, sql } from "../../sql/index.js";

/** A `CASE` of these conditions and results. */
export function whenThen(arms: readonly (readonly [when: Code, result: Code])[], otherwise?: Code): Code {
  return caseOf(
    arms.map(([when, result]) => ({ when, result })),
    { otherwise },
  );
}

/** The items with commas between them, and as many on a line as fit. */
export function commaList(items: readonly Code[]): Code {
  return indent(filled(items));
}

export function castTo(value: Code, typeName: Sql, word: Sql = sql`CAST`): Code {
  return code`${word}(${value} AS ${typeName})`;
}
