import type { DataType } from "../../../runtime/plan/index.js";
import { article, isProblem, nullOf, type Operand, operation, type Problem, quote } from "../typed/index.js";
import { BOOL, DECIMAL, INSTANT, INT32, INT64, isNumber, isText, isTime, JSON_TYPE, UTF8 } from "../types/index.js";
import { parseLiteral } from "./parse-literal.js";

interface Need {
  readonly phrase: string;
  accepts(type: DataType): boolean;
  /** The type that `json` is unwrapped to, and that null takes. */
  readonly type: DataType;
  readonly help?: string;
}

const NEEDS = {
  text: {
    phrase: "text",
    accepts: isText,
    type: UTF8,
    help: "`string(x)` makes text of any value",
  },
  number: {
    phrase: "a number",
    accepts: isNumber,
    type: DECIMAL,
    help: "`int(x)`, `decimal(x)` and `float(x)` read a number from text",
  },
  bool: { phrase: "a bool", accepts: (type) => type.kind === "bool", type: BOOL },
  time: {
    phrase: "a date or a timestamp",
    accepts: isTime,
    type: INSTANT,
    help: "`cast(x as timestamp(UTC))` and `parse_timestamp` read a time from text",
  },
  list: {
    phrase: "a list",
    accepts: (type) => type.kind === "list",
    type: { kind: "list", element: JSON_TYPE },
    help: "`as_array(x)` makes a list of one value",
  },
  object: { phrase: "an object", accepts: (type) => type.kind === "struct", type: JSON_TYPE },
} satisfies Record<string, Need>;

export type Kind = keyof typeof NEEDS;

/** The operand as the kind that `user` needs. `json` of that kind is unwrapped, and of any other rejects the record. */
export function unwrap(operand: Operand, kind: Kind, user: string): Operand | Problem {
  const need: Need = NEEDS[kind];
  const { expr } = operand;
  if (need.accepts(operand.type)) return operand;
  if (operand.type.kind === "null") return { ...nullOf(kind === "number" ? INT64 : need.type, [operand]), expr };
  if (kind === "time" && isText(operand.type) && operand.literal !== undefined) return parseLiteral(operand, INSTANT);
  if (operand.type.kind !== "json") {
    const problem = `${user} needs ${need.phrase}, but \`${quote(expr.text)}\` is ${article(operand.type)}`;
    return { problem, help: need.help, at: expr };
  }
  const rejects = `${quote(expr.text)}: not ${need.phrase}`;
  return { ...operation("unwrap", need.type, [operand], { options: [kind], rejects, nullable: true }), expr };
}

/** A list of `json` as a list of that kind. An element of any other, but for null, rejects the record. */
export function unwrapEach(list: Operand, kind: "number" | "bool"): Operand {
  const { expr } = list;
  const rejects = `${quote(expr.text)}: not a list of ${kind}s`;
  const type: DataType = { kind: "list", element: NEEDS[kind].type };
  return { ...operation("unwrap_each", type, [list], { options: [kind], rejects }), expr };
}

/** The operand as an `int64`, rejecting a number that is not one. */
export function wholeNumber(number: Operand): Operand {
  const { type, expr } = number;
  if (type.kind === "int" && (type.signed || type.bits < 64)) return number;
  return { ...operation("to_int64", INT64, [number], { rejects: `${quote(expr.text)}: not an int64` }), expr };
}

/** The operand as the 32-bit count or position that Postgres's functions take. */
export function unwrapCount(operand: Operand, user: string): Operand | Problem {
  const number = unwrap(operand, "number", user);
  if (isProblem(number)) return number;
  if (number.literal !== undefined && !/^-?\d+$/.test(number.literal)) {
    return { problem: `${user} needs a whole number, but this is ${number.literal}`, at: operand.expr };
  }
  const whole = wholeNumber(number);
  if (Math.abs(Number(whole.literal)) < 1e9) return whole;
  return { ...operation("to_count", INT32, [whole]), expr: operand.expr };
}
