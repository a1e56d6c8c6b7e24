import type { Diagnostic } from "../../../syntax/diagnostics/index.js";
import { childrenOf, type Expr } from "../../../syntax/grammar/index.js";
import { refuse } from "../../core/index.js";
import type { Meaning } from "../../read/index.js";
import { nameOf } from "./names-in.js";

/** A literal takes on the meaning of whatever it meets. */
type Amount = Meaning & { readonly isLiteral?: boolean };
type Binary = Extract<Expr, { kind: "binary" }>;

const LITERAL: Amount = { isLiteral: true };
/** Functions that give one of their arguments, or the first on another scale. */
const CHOICES = ["coalesce", "greatest", "least"];
const ROUNDINGS = ["abs", "round", "ceil", "floor", "trunc", "nullif"];

/** Refuses arithmetic across units, tax bases or currencies. */
export function checkMeanings(root: Expr, meaningOf: (name: string) => Meaning | undefined): Diagnostic[] {
  const diagnostics: Diagnostic[] = [];
  const visit = (expr: Expr): Amount => {
    if (expr.kind === "path") return meaningOf(nameOf(expr)) ?? {};
    if (expr.kind === "number" || expr.kind === "null") return LITERAL;
    const inner = new Map(childrenOf(expr).map((child) => [child, visit(child)]));
    const of = (child: Expr | undefined): Amount => (child && inner.get(child)) ?? LITERAL;
    switch (expr.kind) {
      case "unary":
      case "cast":
        return of(expr.operand);
      case "case":
        return common([...expr.arms.map((arm) => of(arm.result)), of(expr.otherwise)]);
      case "call":
        return CHOICES.includes(expr.name)
          ? common(expr.args.map(of))
          : ROUNDINGS.includes(expr.name)
            ? of(expr.args[0])
            : {};
      case "binary": {
        if (!["+", "-", "*", "/", "%"].includes(expr.operator)) return {};
        diagnostics.push(...mismatches(expr, of(expr.left), of(expr.right)));
        return combined(expr, of(expr.left), of(expr.right));
      }
      default:
        return {};
    }
  };
  visit(root);
  return diagnostics;
}

function common(amounts: readonly Amount[]): Amount {
  const named = amounts.filter((amount) => !amount.isLiteral);
  const agreed = <Key extends keyof Meaning>(key: Key): Meaning[Key] => {
    const values = new Set(named.map((amount) => amount[key]).filter((value) => value !== undefined));
    return values.size === 1 ? [...values][0] : undefined;
  };
  return named.length === 0
    ? LITERAL
    : { unit: agreed("unit"), taxBasis: agreed("taxBasis"), currency: agreed("currency") };
}

function combined({ operator }: Binary, left: Amount, right: Amount): Amount {
  if (operator === "+" || operator === "-" || right.isLiteral) return common([left, right]);
  const isMoney = (amount: Amount): boolean => amount.unit === "currency" || amount.currency !== undefined;
  // A price times a quantity is money; money over money is a plain number.
  if (isMoney(left) && !isMoney(right)) return left;
  return operator === "*" && (left.isLiteral || (isMoney(right) && !isMoney(left))) ? right : {};
}

function mismatches(expr: Binary, left: Amount, right: Amount): Diagnostic[] {
  const differ = (key: keyof Meaning): boolean => Boolean(left[key] && right[key] && left[key] !== right[key]);
  const sides = (key: keyof Meaning): string =>
    `\`${expr.left.text}\` is ${left[key] ?? "unknown"} and \`${expr.right.text}\` is ${right[key] ?? "unknown"}`;
  const found: Diagnostic[] = [];
  if (differ("currency")) {
    found.push(
      refuse("CurrencyMismatch", expr, sides("currency"), "bring one into the other's currency with `convert`"),
    );
  }
  if (expr.operator !== "+" && expr.operator !== "-") return found;
  if (differ("unit")) {
    found.push(refuse("UnitMismatch", expr, sides("unit"), "only amounts of one unit can be added or subtracted"));
  }
  const bases = [left, right]
    .filter((side) => !side.isLiteral && side.unit !== "count")
    .map((side) => side.taxBasis ?? "unknown");
  if ([left.unit, right.unit].includes("currency") && (bases.includes("unknown") || new Set(bases).size > 1)) {
    const help = "give both the same `tax_basis`, `net` or `gross`, in the catalog's canonical fields";
    found.push(refuse("TaxBasisMismatch", expr, `as to tax, ${sides("taxBasis")}`, help));
  }
  return found;
}
