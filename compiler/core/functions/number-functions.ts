import { code, sql } from "../../sql/index.js";
import { changeSign, floatToDecimal } from "../conversions/index.js";
import { call, cast, helper } from "../fragments/index.js";
import { asFloat, signChange } from "../operators/index.js";
import { exact } from "../typed/index.js";
import { DECIMAL, FLOAT64, formatType, INT64 } from "../types/index.js";
import { type FunctionGroup, type FunctionSpec, REJECTED } from "./function-spec.js";
import { named } from "./standalone-forms.js";

function rounding(name: "ceil" | "floor" | "round" | "trunc"): Pick<FunctionSpec, "returns" | "lower"> {
  return {
    returns([x, digits], { text }) {
      const { kind } = x.type;
      if (kind === "decimal") return digits ? { type: DECIMAL } : { type: DECIMAL, args: [exact(x)], isWhole: true };
      if (!digits) return kind === "int" ? exact(x) : { type: FLOAT64 };
      const type = kind === "int" ? INT64 : FLOAT64;
      return { type, rejects: `${text}: overflows ${formatType(type)}` };
    },
    lower([x, digits]) {
      const { kind } = x.type;
      if (!digits) return kind === "float" && name === "round" ? helper("round_float", x) : call(name, x);
      if (kind === "float") return helper("to_float64", call(name, floatToDecimal(x), digits));
      return kind === "int" ? helper("to_int", call(name, x, digits)) : call(name, x, digits);
    },
  };
}

export const NUMBER_FUNCTIONS: FunctionGroup = {
  abs: {
    parameters: { x: "number" },
    returns: ([x], { text, semantics }) =>
      semantics.language === "models" && x.type.kind === "decimal" ? { type: DECIMAL } : signChange(x, text),
    lower: ([x]) => changeSign(x, x.type, (number) => call("abs", number)),
    standalone: named("abs"),
    doc: "The number without its sign.",
    examples: { "abs(-2.5)": "2.5", "abs(-9223372036854775808)": REJECTED },
  },
  ceil: {
    parameters: { x: "number" },
    aliases: ["ceiling"],
    ...rounding("ceil"),
    standalone: named("ceil"),
    doc: "The least whole number that is not below `x`.",
    examples: { "ceil(-1.5)": "-1" },
  },
  floor: {
    parameters: { x: "number" },
    ...rounding("floor"),
    standalone: named("floor"),
    doc: "The greatest whole number that is not above `x`.",
    examples: { "floor(-1.5)": "-2" },
  },
  round: {
    parameters: { x: "number", "digits?": "count" },
    ...rounding("round"),
    standalone: named("round"),
    doc: "Rounds half away from zero, floats too. Negative `digits` round to tens, hundreds and so on.",
    examples: { "round(float(2.5))": "3", "round(-1.005, 2)": "-1.01", "round(1250, -2)": "1300" },
  },
  trunc: {
    parameters: { x: "number", "digits?": "count" },
    ...rounding("trunc"),
    standalone: named("trunc", { trino: "truncate" }),
    doc: "Drops digits, toward zero.",
    examples: { "trunc(-1.9)": "-1", "trunc(1.999, 2)": "1.99" },
  },
  power: {
    parameters: { x: "number", exponent: "number" },
    aliases: ["pow"],
    returns(args, { text }) {
      const rejects = `${text}: undefined, or out of range`;
      const hasFloat = args.some((arg) => arg.type.kind === "float");
      return hasFloat ? { type: FLOAT64, args: args.map(asFloat), rejects } : { type: DECIMAL, rejects };
    },
    lower: (args, { type }) => helper(type.kind === "float" ? "float_power" : "power", ...args),
    standalone: named("power"),
    postgresOnly: "through a float",
    doc: "`x` to that power: a `float64` if either is a float, and otherwise a `decimal`.",
    examples: { "power(2, 10)": "1024", "power(2, -1)": "0.5", "power(-8, 0.5)": REJECTED },
  },
  sqrt: {
    parameters: { x: "number" },
    returns: ([x], { text }) => ({
      type: x.type.kind === "float" ? FLOAT64 : DECIMAL,
      rejects: `${text}: a negative number`,
    }),
    lower: ([x]) => (x.type.kind === "float" ? helper("float_sqrt", x) : helper("sqrt", x)),
    standalone: ([x = sql`NULL`], dialect) => dialect.cast(code`sqrt(${x})`, DECIMAL),
    postgresOnly: "through a float",
    doc: "The square root: a `float64` of a float, and otherwise a `decimal`.",
    examples: { "sqrt(2.25)": "1.5", "sqrt(float(9))": "3", "sqrt(-1)": REJECTED },
  },
  mod: {
    parameters: { x: "number", divisor: "number" },
    returns: ([x, divisor = x], { text, semantics }) => semantics.arithmetic("%", x, divisor, text),
    isShorthand: true,
    doc: "`x % divisor`: the remainder, with the sign of `x`.",
    examples: { "mod(-7, 2)": "-1", "mod(7.5, 2)": "1.5" },
  },
  signum: {
    parameters: { x: "number" },
    aliases: ["sign"],
    returns: ([x]) =>
      x.type.kind === "int" ? { type: INT64 } : { type: x.type.kind === "float" ? FLOAT64 : DECIMAL, args: [exact(x)] },
    lower: ([x]) => (x.type.kind === "int" ? cast(call("sign", cast(x, DECIMAL)), INT64) : call("sign", x)),
    standalone: named("sign"),
    doc: "-1, 0 or 1.",
    examples: { "signum(-4)": "-1" },
  },
};
