import type { DataType } from "../../../runtime/plan/index.js";
import { isNumber } from "../../core/types/index.js";
import { type Clause, type Condition, type FilterValue, isPatternOperator, showValue } from "../read/index.js";
import { conditionMisfit } from "../resolve/gold/index.js";
import { filterLeaves, normalizeFilters } from "./normalize-filters.js";
import type { FilterTree } from "./read-filters.js";
import type { Refuse } from "./refusal.js";

/** A filter as ANDed clauses whose conditions fit the types of what they name. */
export function resolveFilters(
  tree: FilterTree,
  typeOf: (name: string) => DataType | undefined,
  refuse: Refuse,
): readonly Clause[] {
  for (const { dimension, condition } of filterLeaves(tree)) {
    const type = typeOf(dimension);
    if (type && condition) checkCondition(condition, type, refuse);
  }
  return normalizeFilters(tree, refuse);
}

/** The same filter, with other names for what it tests. */
export function renamed(clauses: readonly Clause[], nameOf: (name: string) => string): readonly Clause[] {
  return clauses.map((clause) => clause.map((condition) => ({ ...condition, dimension: nameOf(condition.dimension) })));
}

function checkCondition(condition: Condition, type: DataType, refuse: Refuse): void {
  const values = condition.values.filter((value) => {
    const problem = literalProblem(value, condition, type);
    if (problem)
      refuse(
        "InvalidLiteral",
        `${showValue(value)} in the filter on \`${condition.dimension}\` ${problem.is}`,
        problem.help,
      );
    return !problem;
  });
  const misfit = conditionMisfit({ ...condition, values }, type);
  if (misfit) refuse("FilterTypeMismatch", misfit.message, misfit.help);
}

function literalProblem(
  value: FilterValue,
  { op }: Condition,
  type: DataType,
): { is: string; help?: string } | undefined {
  if (value.kind === "bool") return undefined;
  const { kind, text } = value;
  if (kind === "number" ? !Number.isFinite(Number(text)) : isNumber(type) && /^[+-]?(nan|inf(inity)?)$/i.test(text)) {
    return { is: "is not a finite number", help: "leave the bound out instead" };
  }
  if (text.includes("\0") || /\p{Surrogate}/u.test(text)) return { is: "is not text that Postgres can hold" };
  if (isPatternOperator(op) && text.replaceAll("\\\\", "").endsWith("\\")) {
    return { is: "ends in an escape with nothing to escape", help: "double the backslash to match one" };
  }
  return undefined;
}
