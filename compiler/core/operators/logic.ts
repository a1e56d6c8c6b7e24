import type { Semantics } from "../coercions/index.js";
import {
  allOf,
  computedFrom,
  exact,
  isProblem,
  type Operand,
  operation,
  type Problem,
  test,
  type Typed,
} from "../typed/index.js";
import { BOOL } from "../types/index.js";

export function connective(
  operator: "and" | "or",
  left: Operand,
  right: Operand,
  semantics: Semantics,
): Typed | Problem {
  const sides = allOf([left, right].map((side) => semantics.expect(side, "bool", `\`${operator}\``)));
  return isProblem(sides) ? sides : operation(operator, BOOL, sides);
}

export function not(operand: Operand, semantics: Semantics): Typed | Problem {
  const value = semantics.expect(operand, "bool", "`not`");
  return isProblem(value) ? value : operation("not", BOOL, [value]);
}

export function truthTest(
  operand: Operand,
  truth: "true" | "false",
  negated: boolean,
  semantics: Semantics,
): Typed | Problem {
  const value = semantics.expect(operand, "bool", `\`is ${truth}\``);
  return isProblem(value) ? value : test(`is_${truth}`, value, negated);
}

/** `operands` are the subject if there is one, each arm's condition and result, and then the `else` if there is one. */
export function caseOf(operands: readonly Operand[], hasSubject: boolean, semantics: Semantics): Typed | Problem {
  const head = operands.slice(0, hasSubject ? 1 : 0);
  const body = operands.slice(head.length);
  const isCondition = (_: Operand, position: number): boolean => position % 2 === 0 && position < body.length - 1;
  const conditions = body.filter(isCondition);
  const tests = hasSubject
    ? semantics.equatable([...head, ...conditions])
    : allOf(conditions.map((condition) => semantics.expect(condition, "bool", "`when`")));
  if (isProblem(tests)) return tests;
  const results = semantics.unify(
    body.filter((operand, position) => !isCondition(operand, position)),
    "`case`",
  );
  if (isProblem(results)) return results;

  const { type, values } = results;
  const [subject] = tests.slice(0, head.length).map(exact);
  const arms = values.flatMap((result, nth) => {
    const when = tests[head.length + nth];
    return when ? [{ when, result }] : [];
  });
  const otherwise = values[arms.length];
  const nullable = !otherwise || values.some((result) => result.nullable);
  return { kind: "case", subject, arms, otherwise, ...computedFrom(type, [...tests, ...values]), nullable };
}
