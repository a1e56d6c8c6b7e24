import { type Diagnostic, error, nearest, suggest } from "../../syntax/diagnostics/index.js";
import type { CallExpr } from "../../syntax/grammar/index.js";
import type { Semantics } from "../coercions/index.js";
import { arity, FUNCTIONS, isInModels, type ParameterKind, signature } from "../functions/index.js";
import {
  allOf,
  functionCall,
  hasSome,
  isProblem,
  literalOf,
  type Operand,
  operation,
  type Problem,
  quote,
  type Typed,
} from "../typed/index.js";
import { BOOL, zoneProblem } from "../types/index.js";
import { FLOW_SEMANTICS } from "./flow-semantics.js";
import type { Checked, Scope } from "./scope.js";

const NOT_OF_THE_RECORD = /^(now|current_\w+|random|rand|uuid|gen_random_uuid|today)$/;
const AGGREGATES = ["sum", "count", "avg", "min", "max", "median"];

/** The outcome of a call that is settled before its arguments are checked; undefined for any other. */
export function settleCall(call: CallExpr, scope: Scope, semantics: Semantics): Checked | undefined {
  const { name, args } = call;
  const spec = FUNCTIONS.get(name);
  if (semantics.language === "models" && !(spec && isInModels(spec))) return { diagnostics: [notInModels(call)] };
  if (!spec) return { diagnostics: [error("F0110", call, `unknown function \`${name}\``, adviceOn(name))] };
  const [least, most] = arity(spec);
  if (args.length < least || args.length > most) {
    const wanted = least === most ? `${least}` : args.length < least ? `at least ${least}` : `at most ${most}`;
    const message = `\`${name}\` takes ${wanted} argument${/\b1$/.test(wanted) ? "" : "s"}, but has ${args.length}`;
    return { diagnostics: [error("F0111", call, message, spec.usage ?? `write \`${signature(name, spec)}\``)] };
  }
  // These ask the source, since a value that does not fit its type still has a kind.
  const kind =
    (name === "missing" || name === "type_of") && args[0]?.kind === "path" ? scope.kindOf(args[0]) : undefined;
  if (name !== "missing" || !kind?.value) return kind;
  return {
    ...kind,
    value: operation("==", BOOL, [kind.value, literalOf("missing")]),
  };
}

function notInModels(call: CallExpr): Diagnostic {
  const { name } = call;
  if (name === "interval") {
    return error("F0110", call, "an interval can only be added to a date or timestamp, or taken from one");
  }
  const known = [...FUNCTIONS].flatMap(([other, spec]) => (isInModels(spec) ? [other] : []));
  const help = AGGREGATES.includes(name)
    ? "an `expr` is computed for one row; a metric's `agg` aggregates"
    : FUNCTIONS.has(name)
      ? "only flows have it; docs/functions.md says where each function works"
      : suggest(name, known.sort());
  return error("F0110", call, `a model has no function \`${name}\``, help);
}

function adviceOn(name: string): string {
  if (NOT_OF_THE_RECORD.test(name))
    return "an expression depends on the record alone: there is no clock and no randomness";
  const near = nearest(name, FUNCTIONS.keys());
  return near === undefined ? "docs/functions.md lists them all" : `did you mean \`${near}\`?`;
}

/** Types a call that `settleCall` has left open. */
export function applyFunction(
  call: CallExpr,
  operands: readonly Operand[],
  semantics: Semantics = FLOW_SEMANTICS,
): Typed | Problem {
  const { name } = call;
  const spec = FUNCTIONS.get(name);
  if (!spec) throw new Error(`\`${name}\` is not a function`);
  const kinds = Object.values(spec.parameters);
  const args = allOf(
    operands.map((operand, nth) => argument(operand, kinds[nth] ?? kinds.at(-1) ?? "any", name, semantics)),
  );
  if (isProblem(args)) return args;
  if (!hasSome(args)) {
    if (!spec.empty) throw new Error(`\`${name}\` needs an argument`);
    return spec.empty;
  }
  const { returns } = spec;
  if (typeof returns !== "function") return functionCall(name, returns, args, { place: call });
  const result = returns(args, { name, text: quote(call.text), semantics });
  if (isProblem(result)) return result;
  // A function that hands back its argument must not pass for that path.
  if ("kind" in result) return Object.assign({}, result, { mayBeAbsent: false });
  return functionCall(name, result.type, result.args ?? args, { ...result, place: call });
}

function argument(operand: Operand, kind: ParameterKind, name: string, semantics: Semantics): Operand | Problem {
  const at = operand.expr;
  switch (kind) {
    case "any":
      return operand;
    case "count":
      return semantics.count(operand, `\`${name}\``);
    case "path":
      return at.kind === "path" ? operand : { problem: `\`${name}\` takes a field, and not an expression`, at };
    case "literal":
    case "zone": {
      if (at.kind !== "string") return { problem: `this argument of \`${name}\` must be text in single quotes`, at };
      if (kind === "zone" && semantics.language === "models") {
        return { problem: `in a model, \`${name}\` takes no zone: every timestamp is in UTC`, at };
      }
      const problem = kind === "zone" ? zoneProblem(at.value) : undefined;
      return problem === undefined ? operand : { problem, at, code: "F0110" };
    }
    default:
      return semantics.expect(operand, kind, `\`${name}\``);
  }
}
