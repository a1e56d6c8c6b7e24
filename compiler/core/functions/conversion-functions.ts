import { childrenOf, type Expr } from "../../syntax/grammar/index.js";
import { convertValue } from "../coercions/index.js";
import { cast, helper } from "../fragments/index.js";
import { DECIMAL, FLOAT64, INT32, INT64, UTF8 } from "../types/index.js";
import { type Behaviour, type FunctionGroup, REJECTED } from "./function-spec.js";
import { withIntegersApart } from "./integers-apart.js";
import { PARSE_DECIMAL } from "./parse-decimal.js";

const TO_INT: Behaviour = {
  parameters: { x: "any" },
  returns([x], { text }) {
    const rejects = `${text}: not an int64`;
    switch (x.type.kind) {
      case "bool":
        return { type: INT64 };
      case "decimal": {
        const options = varies(x.expr) ? ["varies"] : [];
        // `int(round(price * 100))` is the commonest conversion of all. What was just rounded can fail only by its size.
        if (x.isWhole) return { type: INT64, options, alsoFails: [{ kind: "beyond_int64", of: x, reason: rejects }] };
        return { type: INT64, options, rejects };
      }
      case "float":
        return { type: INT64, rejects };
      case "json":
        return withIntegersApart(x, rejects) ?? { type: INT64, rejects, nullable: true };
      default:
        return convertValue(x, INT64, text);
    }
  },
  lower([x]) {
    if (x.type.kind === "bool") return cast(cast(x, INT32), INT64);
    if (x.type.kind === "decimal") return helper(x.isWhole ? "whole_to_int" : "to_int", x);
    return helper(x.type.kind === "float" ? "float_to_int" : "json_to_int", x);
  },
  lowerAccepted([x], { options }) {
    if (x.type.kind === "json") return helper("checked_json_to_int", x);
    // A constant is cast when the statement is planned, even if no row is left.
    return options?.includes("varies") ? cast(x, INT64) : undefined;
  },
};

const ROUNDINGS = ["round", "ceil", "ceiling", "floor", "trunc"];

/** Whether Postgres surely cannot fold the expression to a constant. */
function varies(expr: Expr): boolean {
  const isArithmetic = expr.kind === "binary" || (expr.kind === "call" && ROUNDINGS.includes(expr.name));
  return expr.kind === "path" || (isArithmetic && childrenOf(expr).some(varies));
}

export const CONVERSION_FUNCTIONS: FunctionGroup = {
  int: {
    ...TO_INT,
    doc: "An `int64` from a whole number, digits or a bool. It never rounds, and rejects a float beyond ±2^53.",
    examples: {
      "int('-7')": "-7",
      "int(3.0)": "3",
      "int(true)": "1",
      "int(1.5)": REJECTED,
      "int('3.0')": REJECTED,
      "int(' 3')": REJECTED,
      "int(float(1e16))": REJECTED,
    },
  },
  float: {
    parameters: { x: "any" },
    returns: ([x], { text }) =>
      x.type.kind === "json"
        ? { type: FLOAT64, rejects: `${text}: not a float64`, nullable: true }
        : convertValue(x, FLOAT64, text),
    lower: ([json]) => helper("json_to_float", json),
    doc: "The nearest `float64` to a number, or to one written as text.",
    examples: { "float('2.5e3')": "2500", "float('NaN')": REJECTED, "float('1,5')": REJECTED },
  },
  decimal: {
    parameters: { x: "any" },
    returns: ([x], { text }) => convertValue(x, DECIMAL, text),
    doc: "An exact `decimal` from a number, or from one written as text. A float gives its shortest digits.",
    examples: { "decimal('1.10')": "1.10", "decimal(float('0.1'))": "0.1", "decimal('')": REJECTED },
  },
  parse_decimal: PARSE_DECIMAL,
  string: {
    parameters: { x: "any" },
    returns: ([x], { text }) => convertValue(x, UTF8, text),
    doc: "Any value as text. A list or an object gives its JSON, and bytes must be UTF-8.",
    examples: {
      "string(1.50)": "1.50",
      "string(timestamp '2026-03-01 10:00')": "2026-03-01T10:00:00.000000",
      "string(from_epoch(0, 's'))": "1970-01-01T00:00:00.000000Z",
      "string(array(1, 2))": "[1, 2]",
    },
  },
};
