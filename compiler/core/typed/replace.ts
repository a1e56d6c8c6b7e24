import type { Failure, Typed } from "./typed.js";

/**
 * The expression with some of its parts replaced, in its failures too. `replacement` gives what stands for a part, the
 * part itself to leave it alone, or undefined to go on into it.
 */
export function replaced(whole: Typed, replacement: (part: Typed) => Typed | undefined): Typed {
  const done = new Map<Typed, Typed>();
  const inFailure = (failure: Failure): Failure => ({
    ...("of" in failure ? { ...failure, of: visit(failure.of) } : failure),
    reachedIf: failure.reachedIf?.map(visit),
  });
  const visit = (part: Typed): Typed => {
    const known = done.get(part);
    if (known) return known;
    const given = replacement(part);
    const changed = given ?? withOperands(part, visit);
    const result = given === part ? part : { ...changed, alsoFails: changed.alsoFails?.map(inFailure) };
    done.set(part, result);
    return result;
  };
  return visit(whole);
}

function withOperands(value: Typed, map: (operand: Typed) => Typed): Typed {
  switch (value.kind) {
    case "literal":
    case "field":
      return value;
    case "member":
    case "convert":
      return { ...value, value: map(value.value) };
    case "call":
    case "operation":
      return { ...value, args: value.args.map(map) };
    case "case":
      return {
        ...value,
        subject: value.subject && map(value.subject),
        arms: value.arms.map(({ when, result }) => ({ when: map(when), result: map(result) })),
        otherwise: value.otherwise && map(value.otherwise),
      };
  }
}
