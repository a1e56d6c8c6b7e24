import type { DataType } from "../../../runtime/plan/index.js";
import { code, sql, trusted } from "../../sql/index.js";
import { allComparable } from "../coercions/index.js";
import { commaList } from "../dialects/index.js";
import {
  atom,
  byCodePoint,
  call,
  caseWhen,
  cast,
  constant,
  type Fragment,
  GIVEN,
  helper,
  infix,
  is,
  NULL,
  once,
  PRECEDENCE,
} from "../fragments/index.js";
import {
  computedFrom,
  exact,
  failures,
  isProblem,
  type Operand,
  operation,
  type Problem,
  unchecked,
} from "../typed/index.js";
import { BOOL, isText, postgresType, UTF8 } from "../types/index.js";
import type { Argument, Behaviour, FunctionGroup, Result, WrittenCall } from "./function-spec.js";
import { named } from "./standalone-forms.js";

/** The result of a function that gives one of its arguments, and null only if all are. */
function oneOf(args: readonly Operand[] | Problem, { name, semantics }: WrittenCall): Result | Problem {
  const unified = isProblem(args) ? args : semantics.unify(args, `\`${name}\``);
  if (isProblem(unified)) return unified;
  const { type, values } = unified;
  return { type, args: values, nullable: values.every((value) => value.nullable) };
}

// In a flow its arguments are `x` and the unwanted value; and then `x` as it is compared, if that takes another type.
const NULL_IF: Behaviour = {
  parameters: { x: "any", unwanted: "any" },
  givesAnArgument: true,
  returns(args, written) {
    if (written.semantics.language === "models") return { ...oneOf(args, written), nullable: true };
    const sides = written.semantics.equatable(args);
    if (isProblem(sides)) return sides;
    const [[x], [left, right]] = [args, sides];
    if (!left || !right) throw new Error("nullif takes two arguments");
    const result = { type: x.type, nullable: true, secondDigits: computedFrom(x.type, args).secondDigits };
    // Postgres gives `nullif` the type that it compared in, which must be the first argument's.
    const keepsType = x.type.kind !== "json" && postgresType(left.type) === postgresType(x.type);
    if (keepsType && (left.type.kind === right.type.kind || right.type.kind === "int")) {
      return { ...result, args: [exact(x), right] };
    }
    const given = x.kind === "field" ? x : operation("given", x.type, []);
    const [compared = left] = allComparable([given, right]) ?? [];
    return { ...result, args: [exact(x), right, compared], options: given === x ? [] : ["once"] };
  },
  lower([x, unwanted = x, compared], { options }) {
    if (!compared) return call("nullif", x, unwanted);
    const unlessEqual = (value: Fragment): Fragment =>
      caseWhen([[infix(compared, "=", unwanted, PRECEDENCE.compare), NULL]], value);
    return options?.includes("once") ? once(x, unlessEqual(GIVEN)) : unlessEqual(x);
  },
};

function extreme(name: "greatest" | "least"): Behaviour {
  return {
    parameters: { a: "any", "b…": "any" },
    givesAnArgument: true,
    returns: (args, written) => oneOf(written.semantics.orderable(args, `\`${name}\``), written),
    lower: ([first, ...rest], { type }) => call(name, isText(type) ? byCodePoint(first) : first, ...rest),
    standalone(args, dialect, { type }) {
      // Trino's gives null if any argument is.
      if (dialect.name === "trino")
        return code`${name === "least" ? sql`array_min` : sql`array_max`}(filter(ARRAY[${commaList(args)}], v -> v IS NOT NULL))`;
      const value = code`${trusted(name)}(${commaList(args.map((arg) => dialect.ordered(arg, type)))})`;
      // Postgres refuses two named collations side by side, so a function that names one ends in the default.
      return dialect.name === "postgres" && isText(type) ? code`(${value} COLLATE "default")` : value;
    },
  };
}

const KIND_NAMES: Record<Exclude<DataType["kind"], "json">, string> = {
  null: "null",
  bool: "bool",
  int: "number",
  float: "number",
  decimal: "number",
  utf8: "string",
  enum: "string",
  native: "string",
  date: "date",
  timestamp: "date",
  uuid: "binary",
  binary: "binary",
  list: "array",
  struct: "object",
};

function typeOf(x: Argument): Fragment {
  const kind = x.type.kind === "json" ? helper("json_kind", x) : constant(KIND_NAMES[x.type.kind]);
  const arms: [Fragment, Fragment][] = [];
  if (x.absent) arms.push([x.absent, constant("missing")]);
  if (x.nullable && x.type.kind !== "json") arms.push([is(x, "NULL"), constant("null")]);
  if (arms.length > 0) return caseWhen(arms, kind);
  return x.type.kind === "json" ? kind : cast(kind, UTF8);
}

export const NULL_FUNCTIONS: FunctionGroup = {
  coalesce: {
    parameters: { a: "any", "b…": "any" },
    givesAnArgument: true,
    returns(args, written) {
      const present = args.map((arg): Operand => ({ ...written.semantics.nullable(arg), expr: arg.expr }));
      return { ...oneOf(present, written), untilNotNull: true };
    },
    lower: (args) => call("coalesce", ...args),
    standalone: (args) => (args.length === 1 ? commaList(args) : code`coalesce(${commaList(args)})`),
    doc: "The first argument that is not null. Those after it are not evaluated.",
    examples: { "coalesce(null, 'none')": "none", "coalesce(1, 1 / 0)": "1" },
  },
  nullif: {
    ...NULL_IF,
    standalone: named("nullif"),
    doc: "Null if the two are equal, and otherwise `x`.",
    examples: { "nullif(0, 0)": null, "nullif(2, 0.5)": "2" },
  },
  try: {
    parameters: { x: "any" },
    returns([x], { text }) {
      if (failures(x).length === 0) return exact(x);
      const { isWhole, secondDigits, fromBson } = x;
      return operation("try", x.type, [x], { options: [text], nullable: true, isWhole, secondDigits, fromBson });
    },
    doc: "Null where `x` would reject the record. A run's summary counts the values that it let go.",
    examples: { "try(int('7'))": "7", "try(int('seven'))": null, "try(coalesce(1 / 0, 5))": null },
  },
  greatest: {
    ...extreme("greatest"),
    doc: "The largest argument that is not null.",
    examples: { "greatest(1, null, 2.5)": "2.5", "greatest('B', 'a')": "a" },
  },
  least: {
    ...extreme("least"),
    doc: "The smallest argument that is not null.",
    examples: { "least(3, null, 2)": "2" },
  },
  missing: {
    parameters: { field: "path" },
    returns: ([field]) => ({ type: BOOL, args: [unchecked(field)], nullable: false }),
    lower: ([field]) => field.absent ?? atom(sql`false`),
    doc: "True if the field is absent, or is under an absent or null parent. False for a field that holds null.",
    examples: { "missing(address.zip)": "t", "missing(address.floor)": "f" },
  },
  type_of: {
    parameters: { x: "any" },
    returns: () => ({ type: UTF8, nullable: false }),
    lower: ([x]) => typeOf(x),
    doc: "One of `missing`, `null`, `bool`, `number`, `string`, `date`, `objectid`, `binary`, `array` and `object`.",
    examples: { "type_of(address.city)": "string", "type_of(address.zip)": "missing", "type_of(1.5)": "number" },
  },
};
