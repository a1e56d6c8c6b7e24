import type { Grammar, MatchResult, Node, Semantics } from "ohm-js";
import type { PathStep } from "../../../runtime/plan/index.js";
import type { Place } from "../diagnostics/index.js";
import type { BinaryOperator, Expr, Sigil } from "./syntax.js";

/** Gives a node its place and text, from offsets into the expression. */
export type Locate = (start: number, end: number) => Place & { readonly text: string };

const SPELLINGS: Readonly<Record<string, BinaryOperator>> = { "=": "==", "<>": "!=" };
const ASSOCIATIVE = new Set(["and", "or", "||"]);
const LONGEST_FOLD = 16;

const semanticsOf = new WeakMap<Grammar, Semantics>();

/** Turns Ohm's match into a syntax tree. It checks nothing. */
export function buildTree(grammar: Grammar, match: MatchResult, locate: Locate): Expr {
  const semantics = semanticsOf.get(grammar) ?? createSemantics(grammar);
  semanticsOf.set(grammar, semantics);
  return semantics(match).tree(locate);
}

function createSemantics(grammar: Grammar): Semantics {
  return grammar
    .createSemantics()
    .addOperation<Expr>("tree(locate)", {
      Or: chain,
      And: chain,
      Comparison: chain,
      Concat: chain,
      Sum: chain,
      Product: chain,
      Not(operators, first, tails) {
        return prefixed(this, operators, tailed.call(this, first, tails));
      },
      Match: tailed,
      Negation(operators, first, _colons, types) {
        const cast = types.children.reduce<Expr>(
          (operand, type) => ({ kind: "cast", operand, typeName: type.sourceString, ...at(this, first, type) }),
          tree(this, first),
        );
        return prefixed(this, operators, cast);
      },
      Primary_group(_open, inner, _close) {
        return tree(this, inner);
      },
      Primary_null(_word) {
        return { kind: "null", ...at(this) };
      },
      Primary_bool(word) {
        return { kind: "bool", value: word.sourceString.toLowerCase() === "true", ...at(this) };
      },
      number(_mantissa, _exponent) {
        return { kind: "number", digits: this.sourceString, ...at(this) };
      },
      string(_open, _characters, _close) {
        return { kind: "string", value: unquote(this.sourceString), ...at(this) };
      },
      Primary_case(_case, subject, _when, conditions, _then, results, _else, otherwise, _end) {
        const arms = conditions.children.map((when, position) => ({
          when: tree(this, when),
          result: tree(this, results.child(position)),
        }));
        return {
          kind: "case",
          subject: trees(this, subject)[0],
          arms,
          otherwise: trees(this, otherwise)[0],
          ...at(this),
        };
      },
      Primary_cast(_cast, _open, operand, _as, type, _close) {
        return { kind: "cast", operand: tree(this, operand), typeName: type.sourceString, ...at(this) };
      },
      Primary_typed(type, text) {
        return { kind: "cast", operand: tree(this, text), typeName: type.sourceString, ...at(this) };
      },
      Primary_interval(_name, amount, unit) {
        const words = [amount, ...unit.children].map(({ sourceString }) => sourceString.replace(/^'|'$/g, ""));
        const length: Expr = { kind: "string", value: words.join(" "), ...at(this, amount, amount) };
        return { kind: "call", name: "interval", args: [length], ...at(this) };
      },
      Primary_substring(_name, _open, text, _from, start, _for, count, _close) {
        const args = [tree(this, text), tree(this, start), ...trees(this, count)];
        return { kind: "call", name: "substring", args, ...at(this) };
      },
      Primary_position(_name, _open, part, _in, text, _close) {
        return { kind: "call", name: "strpos", args: [tree(this, text), tree(this, part)], ...at(this) };
      },
      Primary_extract(_name, _open, unit, _from, time, _close) {
        const part: Expr = { kind: "string", value: unit.sourceString.toLowerCase(), ...at(this, unit, unit) };
        return { kind: "call", name: "date_part", args: [part, tree(this, time)], ...at(this) };
      },
      Primary_call(name, _open, first, _commas, rest, _close) {
        return {
          kind: "call",
          name: name.sourceString.toLowerCase(),
          args: [...trees(this, first), ...rest.children.flatMap((list) => trees(this, list))],
          ...at(this),
        };
      },
      Primary_path(head, rest) {
        const steps = rest.children.map((child) => step(child.child(0)));
        return head.ctorName === "sigil"
          ? { kind: "path", sigil: head.sourceString.slice(1) as Sigil, steps, ...at(this) }
          : { kind: "path", steps: [unquote(head.sourceString), ...steps], ...at(this) };
      },
    })
    .addOperation<Expr>("tail(locate, operand, first)", {
      IsTail_distinct(_is, not, _distinct, _from, right) {
        const { operand, ...common } = tailOf(this, not);
        return { kind: "distinct", left: operand, right: tree(this, right), ...common };
      },
      IsTail_test(_is, not, test) {
        return { kind: "is", test: test.ctorName as "null" | "true" | "false", ...tailOf(this, not) };
      },
      MatchTail_in(not, _in, _open, list, _close) {
        return { kind: "in", list: trees(this, list.asIteration()), ...tailOf(this, not) };
      },
      MatchTail_between(not, _between, low, _and, high) {
        return { kind: "between", low: tree(this, low), high: tree(this, high), ...tailOf(this, not) };
      },
      MatchTail_like(not, word, pattern, _escape, escape) {
        const parts = { pattern: tree(this, pattern), escape: trees(this, escape)[0] };
        return { kind: "like", ignoreCase: word.ctorName === "ilike", ...parts, ...tailOf(this, not) };
      },
    });
}

function at(context: Node, first: Node = context, last: Node = first): ReturnType<Locate> {
  // A rule that ends in an empty option takes in the spaces after it.
  return context.args.locate(first.source.startIdx, last.source.startIdx + last.sourceString.trimEnd().length);
}

function tree(context: Node, node: Node): Expr {
  return node.tree(context.args.locate);
}

function trees(context: Node, list: Node): Expr[] {
  return list.children.map((node) => tree(context, node));
}

function chain(this: Node, first: Node, operators: Node, rest: Node): Expr {
  if (rest.numChildren === 0) return tree(this, first);
  const operand = (position: number): Node => (position === 0 ? first : rest.child(position - 1));
  const operatorBefore = (position: number): BinaryOperator => {
    const written = operators.child(position - 1).sourceString.toLowerCase();
    return SPELLINGS[written] ?? (written as BinaryOperator);
  };
  const joined = (from: number, middle: number, to: number, left: Expr, right: Expr): Expr => ({
    kind: "binary",
    operator: operatorBefore(middle),
    left,
    right,
    ...at(this, operand(from), operand(to)),
  });
  // A long associative chain is halved, so that a thousand `or`s do not make a tree a thousand deep.
  const fold = (from: number, to: number): Expr => {
    if (to - from > LONGEST_FOLD && ASSOCIATIVE.has(operatorBefore(to))) {
      const middle = Math.ceil((from + to) / 2);
      return joined(from, middle, to, fold(from, middle - 1), fold(middle, to));
    }
    let left = tree(this, operand(from));
    for (let next = from + 1; next <= to; next += 1) left = joined(from, next, next, left, tree(this, operand(next)));
    return left;
  };
  return fold(0, rest.numChildren);
}

function prefixed(whole: Node, operators: Node, innermost: Expr): Expr {
  return operators.children.reduceRight<Expr>(
    (operand, word) => ({
      kind: "unary",
      operator: word.ctorName === "not" ? "not" : "-",
      operand,
      ...at(whole, word, whole),
    }),
    innermost,
  );
}

function tailed(this: Node, first: Node, tails: Node): Expr {
  return tails.children.reduce<Expr>((operand, tail) => tail.tail(this.args.locate, operand, first), tree(this, first));
}

function tailOf(tail: Node, not: Node): ReturnType<Locate> & { readonly operand: Expr; readonly negated: boolean } {
  return { operand: tail.args.operand, negated: not.numChildren > 0, ...at(tail, tail.args.first, tail) };
}

function step(node: Node): PathStep {
  const inner = node.child(1).sourceString;
  if (node.ctorName === "Step_field") return unquote(inner);
  return node.ctorName === "Step_index" ? Number(inner) : { each: true };
}

function unquote(text: string): string {
  const [quote] = text;
  return quote === '"' || quote === "'" ? text.slice(1, -1).replaceAll(quote + quote, quote) : text;
}
