import type { DialectName } from "../../sql/index.js";
import { remembered } from "../typed/index.js";
import { AGGREGATE_FUNCTIONS } from "./aggregate-functions.js";
import { COLLECTION_FUNCTIONS } from "./collection-functions.js";
import { CONVERSION_FUNCTIONS } from "./conversion-functions.js";
import type { FunctionGroup, FunctionSpec } from "./function-spec.js";
import { ID_FUNCTIONS } from "./id-functions.js";
import { NULL_FUNCTIONS } from "./null-functions.js";
import { NUMBER_FUNCTIONS } from "./number-functions.js";
import { PATTERN_FUNCTIONS } from "./pattern-functions.js";
import { TEXT_FUNCTIONS } from "./text-functions.js";
import { TIME_ARITHMETIC } from "./time-arithmetic.js";
import { TIME_FUNCTIONS } from "./time-functions.js";

/** Every function, under the headings of the reference page. */
export const FUNCTION_GROUPS: Readonly<Record<string, FunctionGroup>> = {
  Conversions: CONVERSION_FUNCTIONS,
  "Nulls and kinds": NULL_FUNCTIONS,
  Numbers: NUMBER_FUNCTIONS,
  Text: TEXT_FUNCTIONS,
  Patterns: PATTERN_FUNCTIONS,
  "Lists and objects": COLLECTION_FUNCTIONS,
  Aggregates: AGGREGATE_FUNCTIONS,
  "Dates and times": { ...TIME_FUNCTIONS, ...TIME_ARITHMETIC },
  Ids: ID_FUNCTIONS,
};

/** By name, aliases included. */
export const FUNCTIONS: ReadonlyMap<string, FunctionSpec> = new Map(
  Object.values(FUNCTION_GROUPS)
    .flatMap((group) => Object.entries(group))
    .flatMap(([name, spec]) => [name, ...(spec.aliases ?? [])].map((alias) => [alias, spec] as const)),
);

export function isInModels(spec: FunctionSpec): boolean {
  return spec.standalone !== undefined || spec.isShorthand === true;
}

/** Whether a model's call of it gives, on this engine, what it gives on Postgres. */
export function worksOn(spec: FunctionSpec, dialect: DialectName): boolean {
  return isInModels(spec) && (dialect === "postgres" || !spec.postgresOnly);
}

// Postgres passes no more to a function.
const MAX_ARGUMENTS = 100;

/** The least and the greatest number of arguments. */
export const arity = remembered((spec: FunctionSpec): readonly [number, number] => {
  const names = Object.keys(spec.parameters);
  return [
    names.filter((name) => !/[?…]$/.test(name)).length,
    names.at(-1)?.endsWith("…") ? (spec.maxArguments ?? MAX_ARGUMENTS) : names.length,
  ];
});

/** As in `round(x[, digits])`. */
export function signature(name: string, spec: FunctionSpec): string {
  const parts = Object.keys(spec.parameters).map((parameter, position) => {
    const comma = position === 0 ? "" : ", ";
    if (parameter.endsWith("?")) return `[${comma}${parameter.slice(0, -1)}]`;
    return comma + (parameter.endsWith("…") && position > 0 ? "…" : parameter.replace("…", ", …"));
  });
  return `${name}(${parts.join("")})`;
}
