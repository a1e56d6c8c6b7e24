import fc from "fast-check";
import { expect, test } from "vitest";
import { loadGrammar } from "#generated/grammar.js";
import { buildTree } from "./build-tree.js";
import { parseShape } from "./parse-shape.js";

const grammar = loadGrammar();

const NAMES = 'a|b|ab|_|Date|end_|like|e5|é|NULL|a b|"_"|"a b"|a.b|b . a|a[0]|b [*].a|$item|$parent.a';
const OTHERS = "1e5|1.5|'a b'|'it''s'|date 'a'|a::ab|cast(a as b)|source.f(a)";
const atom = fc.constantFrom(...NAMES.split("|"), ...OTHERS.split("|"));
const { expression } = fc.letrec((tie) => {
  const inner = tie("expression");
  const forms = ["#+#", "f (#, #)", "(# or not #)", "# IN (#)", "case when # then # end", "# is distinct from #"];
  const compound = fc
    .tuple(fc.constantFrom(...forms, "substring(# from #)", "# ilike # escape a"), inner, inner)
    .map(([form, ...parts]) => form.replace(/#/g, () => parts.shift()));
  return { expression: fc.oneof({ maxDepth: 2 }, atom, compound, compound) };
});

test("a tree made from a shape is the tree of the text itself", () => {
  const agrees = fc.property(expression, (text) => {
    const locate = (start, end) => ({ span: { file: "f", start, end }, path: "p", text: text.slice(start, end) });
    const match = grammar.match(text);
    if (match.failed()) expect(parseShape(text, locate)).toHaveProperty("message");
    else expect(parseShape(text, locate)).toEqual(buildTree(grammar, match, locate));
  });
  fc.assert(agrees, { seed: 3, numRuns: 300 });
});
