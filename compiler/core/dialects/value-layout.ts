import { bracketed, caseOf, chain, type Code, code, commas, group, type Sql, sql } from "../../sql/index.js";

/** A `CASE` of these conditions and results. */
export function whenThen(arms: readonly (readonly [when: Code, result: Code])[], otherwise?: Code): Code {
  return caseOf(
    arms.map(([when, result]) => ({ when, result })),
    { otherwise },
  );
}

/** The items with commas between them. */
export function listed(items: readonly Code[]): Code {
  return group(commas(items));
}

/** `(a + b)`, which may break before the operator. */
export function infix(operands: readonly Code[], operator: Sql): Code {
  return code`(${chain(operands, operator)})`;
}

export function castTo(value: Code, typeName: Sql, word: Sql = sql`CAST`): Code {
  return code`${word}${bracketed([code`${value} AS ${typeName}`])}`;
}
