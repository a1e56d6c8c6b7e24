import { sql, trusted } from "../../sql/sql.js";
import { isScalar } from "../../types/postgres-type.js";
import { BOOL, UTF8 } from "../../types/scalar-types.js";
import { article } from "../convert-value.js";
import { toText } from "../to-text.js";
import { allOf, derive, deriveOrReject, isProblem, type Operand, type Problem, quote } from "../derive.js";
import { constant, type Fragment, helper, infix, PRECEDENCE } from "../fragment.js";
import { operandSql } from "../operand-sql.js";
import { unwrap } from "../unwrap.js";
import type { Value } from "../value.js";

/** What `||` and `concat` make of an operand: any scalar as `string()` writes it. `json` must hold text. */
function joinable(operand: Operand, user: string): Value | Problem {
  const { type, expr } = operand;
  if (type.kind === "json" || type.kind === "null") return unwrap(operand, "text", user);
  if (isScalar(type) && type.kind !== "binary") return toText(operand);
  return { problem: `${user} joins text, but \`${quote(expr.text)}\` is ${article(type)}`, at: expr };
}

export function concatenate(left: Operand, right: Operand): Value | Problem {
  const [a, b] = [joinable(left, "`||`"), joinable(right, "`||`")];
  if (isProblem(a)) return a;
  return isProblem(b) ? b : derive(UTF8, infix(a, "||", b, PRECEDENCE.other), [a, b]);
}

/** `operands` are the text, the pattern and perhaps the escape character. */
export function like(operands: readonly Operand[], negated: boolean, ignoreCase: boolean): Value | Problem {
  const word = ignoreCase ? "ILIKE" : "LIKE";
  const texts = allOf(operands.map((operand) => unwrap(operand, "text", `\`${word.toLowerCase()}\``)));
  if (isProblem(texts)) return texts;
  const [text, given, escape] = texts;
  if (!text || !given) throw new Error("like takes two operands");
  const mark = escape ? escape.literal : "\\";
  if (mark === undefined || Array.from(mark).length > 1) {
    return { problem: "`escape` takes one character in quotes", at: escape?.expr };
  }
  const pattern = checkedPattern(given, mark);
  if (isProblem(pattern)) return pattern;
  const side = (value: Fragment): Value["sql"] =>
    ignoreCase ? sql`${operandSql(value)} COLLATE "und-x-icu"` : operandSql(value, PRECEDENCE.match);
  const suffix = escape ? sql` ESCAPE ${escape.sql}` : sql``;
  const test = sql`${side(text)} ${trusted(negated ? `NOT ${word}` : word)} ${side(pattern)}${suffix}`;
  return derive(BOOL, { sql: test, precedence: PRECEDENCE.match }, [text, pattern]);
}

function checkedPattern(pattern: Operand, escape: string): Value | Problem {
  const fault = "the pattern ends with its escape character";
  if (escape === "") return pattern;
  if (pattern.literal === undefined) {
    return deriveOrReject(
      UTF8,
      helper("like_pattern", pattern, constant(escape)),
      [pattern],
      `${quote(pattern.expr.text)}: ${fault}`,
    );
  }
  const dangles = pattern.literal.replaceAll(escape + escape, "\0").endsWith(escape);
  return dangles ? { problem: fault, help: "double it to match the character itself", at: pattern.expr } : pattern;
}
