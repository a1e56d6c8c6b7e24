import { type Semantics, toText, unwrap } from "../coercions/index.js";
import { allOf, article, isProblem, type Operand, operation, type Problem, quote, type Typed } from "../typed/index.js";
import { BOOL, isScalar, UTF8 } from "../types/index.js";

/** What a flow's `||` makes of an operand: any scalar as `string()` writes it. `json` must hold text. */
export function joinable(operand: Operand, user: string): Typed | Problem {
  const { type, expr } = operand;
  if (type.kind === "json" || type.kind === "null") return unwrap(operand, "text", user);
  if (isScalar(type) && type.kind !== "binary") return toText(operand);
  return { problem: `${user} joins text, but \`${quote(expr.text)}\` is ${article(type)}`, at: expr };
}

export function concatenate(left: Operand, right: Operand, semantics: Semantics): Typed | Problem {
  const [a, b] = [semantics.joinable(left, "`||`"), semantics.joinable(right, "`||`")];
  if (isProblem(a)) return a;
  return isProblem(b) ? b : operation("||", UTF8, [a, b]);
}

/** `operands` are the text, the pattern and perhaps the escape character. */
export function like(
  operands: readonly Operand[],
  negated: boolean,
  ignoreCase: boolean,
  semantics: Semantics,
): Typed | Problem {
  const operator = ignoreCase ? "ilike" : "like";
  const texts = allOf(operands.map((operand) => semantics.expect(operand, "text", `\`${operator}\``)));
  if (isProblem(texts)) return texts;
  const [text, given, escape] = texts;
  if (!text || !given) throw new Error("like takes two operands");
  const mark = escape ? escape.literal : "\\";
  if (mark === undefined && semantics.language === "models") return operation(operator, BOOL, texts, { negated });
  if (mark === undefined || Array.from(mark).length > 1) {
    return { problem: "`escape` takes one character in quotes", at: escape?.expr };
  }
  const pattern = checkedPattern(given, mark);
  if (isProblem(pattern)) return pattern;
  return operation(operator, BOOL, [text, pattern], { negated, options: escape && [mark] });
}

function checkedPattern(pattern: Operand, escape: string): Typed | Problem {
  const fault = "the pattern ends with its escape character";
  if (escape === "") return pattern;
  if (pattern.literal === undefined) {
    const rejects = `${quote(pattern.expr.text)}: ${fault}`;
    return operation("like_pattern", UTF8, [pattern], { options: [escape], rejects });
  }
  const dangles = pattern.literal.replaceAll(escape + escape, "\0").endsWith(escape);
  return dangles ? { problem: fault, help: "double it to match the character itself", at: pattern.expr } : pattern;
}
