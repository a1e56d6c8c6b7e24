import { caseWhen, type Fragment } from "../fragments/index.js";
import type { Argument } from "../functions/index.js";
import { type Case, type Remembered, remembered, type Typed } from "../typed/index.js";

/** A typed expression's SQL. In a flow it is of the Postgres type that `postgresType(type)` names, give or take a length. */
export interface Value extends Argument {
  /** Cheaper SQL for the same value, for rows that have passed its checks. On any other it may raise. */
  readonly accepted?: Fragment;
}

export type Lower = (value: Typed) => Value;

type Written = Fragment & Pick<Value, "absent" | "accepted">;
type Node = Exclude<Typed, Case>;

/** How a language writes each kind of node. `lower` gives the SQL of an operand. */
export type Writer = {
  readonly [Kind in Node["kind"]]: (node: Extract<Node, { kind: Kind }>, lower: Lower) => Written;
};

/** Lowers expressions with a language's writer. A check repeats the values that lead to it, and each is lowered only once. */
export function lowering(writer: Writer): Remembered<Typed, Value> {
  const lower: Remembered<Typed, Value> = remembered((typed) => {
    const { type, nullable, isWhole, mayBeAbsent } = typed;
    const { code, precedence, absent, accepted } = write(typed, writer, lower);
    return { code, precedence, type, nullable, isWhole, absent: mayBeAbsent ? absent : undefined, accepted };
  });
  return lower;
}

function write(typed: Typed, writer: Writer, lower: Lower): Written {
  switch (typed.kind) {
    case "literal":
      return writer.literal(typed, lower);
    case "field":
      return writer.field(typed, lower);
    case "member":
      return writer.member(typed, lower);
    case "operation":
      return writer.operation(typed, lower);
    case "call":
      return writer.call(typed, lower);
    case "convert":
      return writer.convert(typed, lower);
    case "case": {
      const { subject, arms, otherwise } = typed;
      const pairs = arms.map(({ when, result }) => [lower(when), lower(result)] as const);
      return caseWhen(pairs, otherwise && lower(otherwise), subject && lower(subject));
    }
  }
}
