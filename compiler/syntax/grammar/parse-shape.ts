import type { Grammar } from "ohm-js";
import { loadGrammar } from "#generated/grammar.js";
import { buildTree, type Locate } from "./build-tree.js";
import { describeFailure, type SyntaxProblem } from "./syntax-problem.js";
import type { Expr } from "./syntax.js";

// Wide tables say the same few things about many columns, and Ohm is most of the cost of compiling them. So it parses
// an expression's shape, in which plain field names are blanked: `trim(city)` and `trim(name)` are both `trim(_)`.

const MAX_SHAPES = 2000;
/** Quoted text, a word that is part of something longer than a field name, or in the group, any other word. */
const TOKEN = /'[^']*'|"[^"]*"|[.$]\s*\w+|\w+\b(?=\s*[.([])|\b([A-Za-z_]\w*)/g;
/** A type's or a unit's name looks like a field's, and beyond ASCII only the grammar knows where a word ends. */
const UNSHAPED = /::|\b(?:as|extract|interval)\b|[^\s -~]/i;
const BLANK = "_";

const shapes = new Map<string, Expr>();
let grammar: Grammar | undefined;

/** The syntax tree of `text`, or why it has none. */
export function parseShape(text: string, locate: Locate): Expr | SyntaxProblem {
  try {
    return parse(text, locate);
  } catch (cause) {
    // Ohm recurses, and many operators at each of many depths can fill the stack.
    if (!(cause instanceof RangeError)) throw cause;
    return {
      start: 0,
      end: 1,
      message: "the expression nests too deeply to be read",
      help: "write it with less nesting",
    };
  }
}

function parse(text: string, locate: Locate): Expr | SyntaxProblem {
  grammar ??= loadGrammar();
  const { shape, offsets } = shapeOf(text, grammar);
  let tree = shapes.get(shape);
  if (!tree) {
    const match = grammar.match(shape);
    if (match.failed()) {
      return describeFailure(text, offsets[match.getInterval().startIdx] ?? text.length, match.getExpectedText());
    }
    tree = buildTree(grammar, match, (start, end) => ({
      span: { file: "", start, end },
      path: "",
      text: shape.slice(start, end),
    }));
    if (shapes.size >= MAX_SHAPES) shapes.clear();
    shapes.set(shape, tree);
  }
  return fill(tree, (start, end) => locate(offsets[start] ?? text.length, offsets[end] ?? text.length));
}

/** `offsets` says where in the text each character of the shape begins. */
function shapeOf(text: string, { rules }: Grammar): { shape: string; offsets: readonly number[] } {
  const offsets: number[] = [];
  let next = 0;
  const blank = (token: string, name: string | undefined, start: number): string => {
    // Every keyword has a rule of its name.
    if (name === undefined || name.toLowerCase() in rules) return token;
    while (next <= start) offsets.push(next++);
    next = start + name.length;
    return BLANK;
  };
  const shape = UNSHAPED.test(text) ? text : text.replace(TOKEN, blank);
  while (next < text.length) offsets.push(next++);
  return { shape, offsets };
}

/** A copy of a shape's tree, or of any part of it, with the real names and places. */
function fill<Part>(part: Part, locate: Locate): Part {
  if (typeof part !== "object" || part === null) return part;
  if (Array.isArray(part)) return part.map((each) => fill(each, locate)) as Part;
  const copy: Record<string, unknown> = {};
  for (const key in part) if (key !== "span") copy[key] = fill(part[key], locate);
  if ("span" in part) {
    const { start, end } = part.span as Expr["span"];
    const isBlank = copy.text === BLANK;
    Object.assign(copy, locate(start, end));
    if (isBlank) copy.steps = [copy.text];
  }
  return copy as Part;
}
