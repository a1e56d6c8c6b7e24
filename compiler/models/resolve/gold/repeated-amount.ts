import { isTime } from "../../../core/types/index.js";
import { childrenOf, type Expr } from "../../../syntax/grammar/index.js";
import { nameOf } from "../expressions/index.js";
import type { FieldColumn, MartColumn } from "./mart.js";

/** One of the terms that a value adds up: it varies by row, is a constant, or is an amount that rows share. */
type Addend = "own" | "constant" | FieldColumn;

/**
 * A joined column whose amount the expression adds to every row that refers to it, as in `paid + stay_fee`. A product
 * with one of the row's own values, as in `qty * product_price`, is the row's own amount.
 */
export function repeatedAmount(expr: Expr, reads: ReadonlyMap<string, MartColumn>): FieldColumn | undefined {
  return addendsOf(expr, reads).find((addend) => typeof addend !== "string");
}

function addendsOf(expr: Expr, reads: ReadonlyMap<string, MartColumn>): Addend[] {
  const ofEach = (parts: readonly Expr[]): Addend[][] => parts.map((part) => addendsOf(part, reads));
  const anyOf = (parts: readonly Expr[]): Addend[] => [...new Set(ofEach(parts).flat())];
  if (expr.kind === "path") return [addendOf(reads.get(nameOf(expr)))];
  // What is only tested adds nothing.
  if (expr.kind === "case") return anyOf([...expr.arms.map(({ result }) => result), expr.otherwise ?? []].flat());
  if (isTest(expr)) return ["constant"];
  const parts = childrenOf(expr);
  if (parts.length === 0) return ["constant"];
  // The days between two dates are one amount.
  const isDated = (part: Expr): boolean => {
    const column = part.kind === "path" ? reads.get(nameOf(part)) : undefined;
    return column ? isTime(column.type) : part.kind === "cast" && /^(date|timestamp)/i.test(part.typeName);
  };
  if (parts.some(isDated)) return product(ofEach(parts));
  if (expr.kind === "binary") return ["+", "-"].includes(expr.operator) ? anyOf(parts) : product(ofEach(parts));
  if (expr.kind !== "call" || expr.name === "coalesce") return anyOf(parts);
  // Further arguments only say how to round the first, or when to drop it.
  return ["nullif", "round", "trunc"].includes(expr.name) ? anyOf(parts.slice(0, 1)) : product(ofEach(parts));
}

function isTest(expr: Expr): boolean {
  if (expr.kind === "binary") return !["+", "-", "*", "/", "%", "||"].includes(expr.operator);
  return ["in", "between", "like", "is", "distinct"].includes(expr.kind);
}

/** Multiplies sums out. A term is the row's own if any of its factors is. */
function product(factors: readonly Addend[][]): Addend[] {
  const times = (a: Addend, b: Addend): Addend => (a === "constant" || b === "own" ? b : a);
  return factors.reduce((left, right) => [...new Set(left.flatMap((a) => right.map((b) => times(a, b))))]);
}

function addendOf(column: MartColumn | undefined): Addend {
  if (column?.kind !== "field") return "own";
  for (let { join } = column; join; join = join.from) {
    if (join.relationship.cardinality === "many_to_one") return column;
  }
  return "own";
}
