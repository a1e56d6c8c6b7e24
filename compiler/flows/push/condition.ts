import type { Typed } from "../../core/typed/index.js";

export type FieldRead = Extract<Typed, { kind: "field" }>;

export type Comparison = "==" | "!=" | "<" | "<=" | ">" | ">=";

/** What a source is asked of one field. Only `null` holds for a null. */
export type FieldTest = { readonly field: FieldRead } & (
  | { readonly kind: "null" | "not null" }
  /** `==` holds if it equals any of the constants, and `!=` if none. The others have one. */
  | { readonly kind: "compare"; readonly operator: Comparison; readonly constants: readonly Typed[] }
  /** The executor would stage its value, or a null. */
  | { readonly kind: "fits" }
);

/** It has no negation. So where a source cannot test a part, taking that part for false only picks fewer records. */
export type Condition<Test = FieldTest> =
  | { readonly kind: "all" | "any"; readonly parts: readonly Condition<Test>[] }
  | { readonly kind: "test"; readonly test: Test };

export const NEVER: Condition<never> = { kind: "any", parts: [] };

export function isNever(condition: Condition<unknown>): boolean {
  return condition.kind === "any" && condition.parts.length === 0;
}

export function all<Test>(parts: readonly Condition<Test>[]): Condition<Test> {
  return parts.some(isNever) ? NEVER : flattened("all", parts);
}

export function any<Test>(parts: readonly Condition<Test>[]): Condition<Test> {
  return flattened("any", parts);
}

export function holds<Test>(test: Test): Condition<Test> {
  return { kind: "test", test };
}

/** The same condition, with what `translate` gives in place of each test. */
export function translated<Test>(
  condition: Condition,
  translate: (test: FieldTest) => Condition<Test>,
): Condition<Test> {
  if (condition.kind === "test") return translate(condition.test);
  return (condition.kind === "all" ? all : any)(condition.parts.map((part) => translated(part, translate)));
}

function flattened<Test>(kind: "all" | "any", given: readonly Condition<Test>[]): Condition<Test> {
  const parts = given.flatMap((part) => (part.kind === kind ? part.parts : [part]));
  return parts.length === 1 && parts[0] ? parts[0] : { kind, parts };
}
