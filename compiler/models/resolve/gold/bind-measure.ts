import type { DataType } from "../../../../runtime/plan/index.js";
import {
  DECIMAL,
  decimal,
  INT64,
  isNumber,
  isScalar,
  MAX_PRECISION,
  modelTypeName,
} from "../../../core/types/index.js";
import { type Diagnostic, type Located, type Place, suggest } from "../../../syntax/diagnostics/index.js";
import { childrenOf, type Expr } from "../../../syntax/grammar/index.js";
import { refuse } from "../../core/index.js";
import { checkExpression, checkMeanings, namesIn } from "../expressions/index.js";
import type { Aggregate, Metric } from "../../read/index.js";
import type { Entity } from "../silver/index.js";
import { checkMetricFilter } from "./check-metric-filter.js";
import { type MartColumn, type Measure, originOf, rolesOf } from "./mart.js";
import { repeatedAmount } from "./repeated-amount.js";
import { undeclaredZone } from "./undeclared-zone.js";

/** As much of a mart as a measure is bound to. */
export interface MeasuredRows {
  readonly name: string;
  readonly base?: Entity;
  readonly columns: ReadonlyMap<string, MartColumn>;
}

/** Binds a metric's names to the columns of a mart that lists it, at `listing`, and checks it against them. */
export function bindMeasure(
  metric: Metric,
  mart: MeasuredRows,
  listing: Place,
): { readonly measure?: Measure; readonly diagnostics: readonly Diagnostic[] } {
  const { agg, expr, semiAdditive } = metric;
  if (!agg || (!expr && agg !== "count")) {
    const message = `\`${metric.name}\` has no \`${agg ? "expr" : "agg"}\` for the mart \`${mart.name}\` to compute`;
    return { diagnostics: [refuse("InvalidMetricShape", metric, message, "give it `agg` and `expr`")] };
  }
  const diagnostics = metric.filter.flatMap((condition) => checkMetricFilter(condition, mart));
  const reads = new Map<string, MartColumn>();
  const unbound = (expr ? namesIn(expr) : []).flatMap((name) => {
    const [column, ...others] = columnsNamed(name.value, mart);
    if (!column || others.length > 0) return [unboundName(name, mart)];
    reads.set(name.value, column);
    return [];
  });
  if (unbound.length > 0) return { diagnostics: [...diagnostics, ...unbound] };

  const checked = expr && checkExpression(expr, (name) => reads.get(name)?.type);
  if (checked && !checked.typed) return { diagnostics: [...diagnostics, ...checked.diagnostics] };
  const argument = checked?.typed?.type ?? INT64;
  const type = aggregateType(agg, argument);
  if (!type || (semiAdditive?.rule === "avg" && !isNumber(type))) {
    const message = `\`${type ? "avg" : agg}\` cannot be taken of ${modelTypeName(argument)} values`;
    return {
      diagnostics: [refuse("TypeCheckError", expr ?? metric, message, "aggregate a number, or count the values")],
    };
  }
  const fieldOf = (name: string) => {
    const column = reads.get(name);
    return column?.kind === "field" ? column.field : undefined;
  };
  if (expr) {
    diagnostics.push(...checkMeanings(expr, fieldOf));
    for (const name of comparedWithLiterals(expr)) {
      const field = fieldOf(name.value);
      if (field) diagnostics.push(...undeclaredZone(field, name, "compared with a fixed time"));
    }
  }
  const overDay = rolesOf(mart.columns).find((role) => role.source === semiAdditive?.over.value);
  if (semiAdditive && !overDay) {
    const { over } = semiAdditive;
    const message = `the mart \`${mart.name}\` gives \`${over.value}\` no date role`;
    diagnostics.push(
      refuse("EmitError", over, message, `add \`{date: ${over.value}, role: <name>}\` to its \`flatten\``),
    );
  }
  const measure = { metric, agg, expression: checked?.typed, reads, type, overDay };
  return { measure, diagnostics: [...diagnostics, ...checkSum(measure, mart, listing)] };
}

/** A mart column's own name comes before a canonical name. */
function columnsNamed(name: string, { columns }: MeasuredRows): readonly MartColumn[] {
  const own = columns.get(name);
  if (own) return [own];
  return [...columns.values()].filter((column) => column.kind === "field" && column.field.canonical?.value === name);
}

function unboundName(name: Located<string>, mart: MeasuredRows): Diagnostic {
  const linked = columnsNamed(name.value, mart).map((column) => `\`${column.name}\``);
  if (linked.length > 0) {
    const message = `in the mart \`${mart.name}\`, \`${name.value}\` could be ${linked.join(" or ")}`;
    return refuse("GuardrailError", name, message, "name the column itself");
  }
  const message = `the mart \`${mart.name}\` has no column \`${name.value}\``;
  return refuse("GuardrailError", name, message, suggest(name.value, mart.columns.keys()));
}

function aggregateType(agg: Aggregate, argument: DataType): DataType | undefined {
  switch (agg) {
    case "count":
    case "count_distinct":
      return INT64;
    case "min":
    case "max":
      return isScalar(argument) && argument.kind !== "bool" ? argument : undefined;
    case "avg":
    case "median":
      return isNumber(argument) ? DECIMAL : undefined;
    case "sum":
      if (argument.kind === "decimal" && argument.digits) return decimal(MAX_PRECISION, argument.digits.scale);
      return isNumber(argument) ? argument : undefined;
  }
}

const COMPARING = new Set(["==", "!=", "<", "<=", ">", ">=", "in", "between", "distinct"]);

function comparedWithLiterals(expr: Expr): readonly Located<string>[] {
  const operands = childrenOf(expr);
  const compares = COMPARING.has(expr.kind === "binary" ? expr.operator : expr.kind);
  const fixed = operands.some((operand) => operand.kind !== "null" && namesIn(operand).length === 0);
  return compares && fixed ? namesIn(expr) : operands.flatMap(comparedWithLiterals);
}

function checkSum({ metric, agg, reads }: Measure, { base, columns }: MeasuredRows, listing: Place): Diagnostic[] {
  if (!base || !["sum", "avg", "median"].includes(agg)) return [];
  const snapshot = rolesOf(columns).find((role) => base.key.includes(originOf(role.name, columns)));
  if (snapshot && agg === "sum" && metric.additivity === "additive") {
    const message = `\`${base.name}\` is keyed by \`${snapshot.source}\`, so \`${metric.name}\` would add up one day's value and the next's`;
    const help = `write \`additivity: semi_additive\` and \`semi_additive: {over: ${snapshot.source}, rule: last}\``;
    return [refuse("FalseAdditivityClaim", metric, message, help)];
  }
  const repeated = metric.expr && repeatedAmount(metric.expr, reads);
  if (!repeated) return [];
  const parent = repeated.entity.name;
  const message = `\`${metric.name}\` would count \`${repeated.name}\` once for every \`${base.name}\` that refers to the same \`${parent}\``;
  const help = `aggregate it in a metric with \`grain: ${parent}\`, in a mart on that; a \`derived\` metric can add the two`;
  return [refuse("FanoutRisk", listing, message, help)];
}
