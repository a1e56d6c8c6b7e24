import type { PathStep } from "../../../runtime/plan/index.js";
import type { Place } from "../diagnostics/index.js";

/** Every node knows where it stands in the YAML, and its own text there, which rejections quote. */
interface Node extends Place {
  readonly text: string;
}

/** One of the language's own, or a name under a flow's `let:`. */
export type Sigil = "record" | "parent" | "item" | "index" | "key" | (string & {});

export interface PathExpr extends Node {
  readonly kind: "path";
  readonly sigil?: Sigil;
  /** Without a sigil, the first step is a name. */
  readonly steps: readonly PathStep[];
}

export interface CallExpr extends Node {
  readonly kind: "call";
  /** In lower case. `source.sum(x)` has the name `source.sum`. */
  readonly name: string;
  readonly args: readonly Expr[];
}

export type BinaryOperator = "+" | "-" | "*" | "/" | "%" | "||" | Comparison | "and" | "or";
export type Comparison = "==" | "!=" | "<" | "<=" | ">" | ">=";

export type Expr =
  | PathExpr
  | CallExpr
  | (Node &
      (
        | { readonly kind: "null" }
        | { readonly kind: "bool"; readonly value: boolean }
        /** `digits` as written, so that nothing is rounded. */
        | { readonly kind: "number"; readonly digits: string }
        | { readonly kind: "string"; readonly value: string }
        | { readonly kind: "unary"; readonly operator: "-" | "not"; readonly operand: Expr }
        | { readonly kind: "binary"; readonly operator: BinaryOperator; readonly left: Expr; readonly right: Expr }
        | { readonly kind: "in"; readonly negated: boolean; readonly operand: Expr; readonly list: readonly Expr[] }
        | {
            readonly kind: "between";
            readonly negated: boolean;
            readonly operand: Expr;
            readonly low: Expr;
            readonly high: Expr;
          }
        | {
            readonly kind: "like";
            readonly negated: boolean;
            readonly ignoreCase: boolean;
            readonly operand: Expr;
            readonly pattern: Expr;
            readonly escape?: Expr;
          }
        | {
            readonly kind: "is";
            readonly negated: boolean;
            readonly operand: Expr;
            readonly test: "null" | "true" | "false";
          }
        | { readonly kind: "distinct"; readonly negated: boolean; readonly left: Expr; readonly right: Expr }
        | {
            readonly kind: "case";
            readonly subject?: Expr;
            readonly arms: readonly { readonly when: Expr; readonly result: Expr }[];
            readonly otherwise?: Expr;
          }
        | { readonly kind: "cast"; readonly operand: Expr; readonly typeName: string }
      ));
