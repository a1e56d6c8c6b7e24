import { type Diagnostic, error, type Located, type Span, suggest } from "../diagnostics/index.js";
import type { Locate } from "./build-tree.js";
import { childrenOf } from "./children-of.js";
import { parseShape } from "./parse-shape.js";
import { problemBeforeParsing, type SyntaxProblem } from "./syntax-problem.js";
import type { Expr, PathExpr } from "./syntax.js";
import { isBareName, SIGIL_WORDS } from "./write-path.js";

export interface ExpressionSource extends Located<string> {
  /** Where a stretch of `value` stands in the file. */
  within(start: number, end: number): Span;
}

export interface ParseOptions {
  /** False makes `index`, `item`, `key` and `parent` ordinary names. */
  readonly reserveSigilWords?: boolean;
  /** Lets any word follow `$`, for a scope that has names of its own. */
  readonly anySigil?: boolean;
  readonly maxNesting?: number;
}

export interface Parsed {
  readonly expr?: Expr;
  readonly diagnostics: readonly Diagnostic[];
}

const MAX_NESTING = 64;
// Chained operators nest without parentheses, and every later pass recurses, Postgres's parser included.
const MAX_TREE_DEPTH = 256;
const MAX_INDEX = 2 ** 31 - 2;
export const SIGILS = ["$record", "$parent", "$item", "$index", "$key"];

/** Parses one expression. Its nodes' spans point into the YAML. */
export function parseExpression(source: ExpressionSource, options: ParseOptions = {}): Parsed {
  const text = source.value;
  const locate: Locate = (start, end) => ({
    span: source.within(start, end),
    path: source.path,
    text: text.slice(start, end),
  });
  const refuse = ({ start, end, message, help }: SyntaxProblem): Parsed => ({
    diagnostics: [error("F0110", locate(start, end), message, help)],
  });
  const problem = problemBeforeParsing(text, options.maxNesting ?? MAX_NESTING);
  if (problem) return refuse(problem);
  // Most columns are one name, for which Ohm need not even be loaded.
  if (isBareName(text)) return { expr: { kind: "path", steps: [text], ...locate(0, text.length) }, diagnostics: [] };

  const expr = parseShape(text, locate);
  if ("message" in expr) return refuse(expr);
  const diagnostics = inspect(expr, options);
  return diagnostics.length > 0 ? { diagnostics } : { expr, diagnostics };
}

function inspect(root: Expr, options: ParseOptions): readonly Diagnostic[] {
  const diagnostics: Diagnostic[] = [];
  for (let level = [root], depth = 0; level.length > 0; level = level.flatMap(childrenOf), depth += 1) {
    if (depth > MAX_TREE_DEPTH) {
      return [error("F0110", root, `an expression applies at most ${MAX_TREE_DEPTH} operators one upon another`)];
    }
    for (const expr of level) if (expr.kind === "path") diagnostics.push(...inspectPath(expr, options));
  }
  return diagnostics;
}

function inspectPath(path: PathExpr, { reserveSigilWords = true, anySigil }: ParseOptions): readonly Diagnostic[] {
  const [first] = path.steps;
  if (path.steps.some((step) => typeof step === "number" && step > MAX_INDEX)) {
    return [error("F0110", path, `an index is at most ${MAX_INDEX}`)];
  }
  if (path.sigil !== undefined) {
    const sigil = `$${path.sigil}`;
    if (anySigil || SIGILS.includes(sigil)) return [];
    const help = `${suggest(sigil, SIGILS)} (a field of that name is written \`"${sigil}"\`)`;
    return [error("F0110", path, `unknown sigil \`${sigil}\``, help)];
  }
  if (!reserveSigilWords || typeof first !== "string" || !SIGIL_WORDS.has(first) || path.text.startsWith('"'))
    return [];
  const help = `did you mean \`$${first}\`? A field of that name is written \`"${first}"\`, in YAML '"${first}"'`;
  return [error("F0110", path, `\`${first}\` is reserved`, help)];
}
