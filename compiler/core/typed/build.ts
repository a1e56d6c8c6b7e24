import type { DataType } from "../../../runtime/plan/index.js";
import { BOOL, UTF8 } from "../types/index.js";
import type {
  Call,
  Conversion,
  Facts,
  Failure,
  Field,
  FieldRead,
  Literal,
  Operation,
  Operator,
  Typed,
} from "./typed.js";

/** The facts of a value that is computed from `operands`. It is null if one of them is. */
export function computedFrom(type: DataType, operands: readonly Typed[]): Facts {
  const nullable = operands.some((operand) => operand.nullable);
  return { type, nullable, secondDigits: type.kind === "timestamp" ? finestTime(operands) : undefined };
}

// Nothing adds to a time, so one that comes only of times and conditions is no finer than they are.
function finestTime(operands: readonly Typed[]): number | undefined {
  if (operands.length === 0) return undefined;
  const digits = operands.map(({ type, secondDigits }) =>
    ["date", "bool", "null"].includes(type.kind) ? 0 : secondDigits,
  );
  return digits.every((each) => each !== undefined) ? Math.max(0, ...digits) : undefined;
}

export function operation(
  operator: Operator,
  type: DataType,
  args: readonly Typed[],
  details: Partial<Operation> = {},
): Operation {
  return { kind: "operation", operator, args, ...computedFrom(type, args), ...details };
}

export function functionCall(fn: string, type: DataType, args: readonly Typed[], details: Partial<Call> = {}): Call {
  return { kind: "call", fn, args, ...computedFrom(type, args), ...details };
}

export function converted(value: Typed, type: DataType, details: Partial<Conversion> = {}): Conversion {
  return { kind: "convert", value, ...computedFrom(type, [value]), ...details };
}

export function literalOf(text: string, type: DataType = UTF8): Literal {
  return { kind: "literal", literal: text, type, nullable: false };
}

export function fieldRead(field: Field, type: DataType, nullable: boolean): FieldRead {
  return { kind: "field", field, type, nullable };
}

/** Null of this type. It stands for `operands`, which are still read and checked. */
export function nullOf(type: DataType, operands: readonly Typed[] = []): Typed {
  return operation("null", type, operands, { nullable: true, secondDigits: type.kind === "timestamp" ? 0 : undefined });
}

/** A literal that keeps its own type wherever it stands; any other value as it is. */
export function exact(value: Typed): Typed {
  return value.literal === undefined ? value : operation("exact", value.type, [value]);
}

export function test(operator: "is_null" | "is_true" | "is_false", value: Typed, negated: boolean = false): Typed {
  return operation(operator, BOOL, [value], { negated, nullable: false });
}

export function alsoFailing(value: Typed, failure: Failure): Typed {
  return { ...value, alsoFails: [...(value.alsoFails ?? []), failure] };
}

/** The same value, which rejects nothing. */
export function unchecked(value: Typed): Typed {
  return { ...value, unchecked: true, alsoFails: undefined };
}
