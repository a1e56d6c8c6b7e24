import fc from "fast-check";
import { expect, test } from "vitest";
import { parse } from "../../../test/support/expressions.js";
import { childrenOf } from "./children-of.js";
import { writePath } from "./write-path.js";

function shape(expr) {
  const children = childrenOf(expr).map(shape);
  const head = `${expr.negated ? "not-" : ""}${expr.operator ?? expr.name ?? expr.typeName ?? expr.kind}`;
  return children.length === 0 ? expr.text : `(${head} ${children.join(" ")})`;
}

test.each([
  ["a or b AND Not c = d", "(or a (and b (not (== c d))))"],
  ["a - b - c * -d::int", "(- (- a b) (* c (- (int d))))"],
  ["a || b + 1 <> c is not null", "(not-is (!= (|| a (+ b 1)) c))"],
  ["a not between 1 and 2 and b in (1, 2)", "(and (not-between a 1 2) (in b 1 2))"],
  ["interval - INTERVAL '1' Days + interval 2 week and day", "(and (+ (- interval (interval '1')) (interval 2)) day)"],
  ["a ilike 'x' escape '!'", "(like a 'x' '!')"],
  ["CASE a WHEN 1 THEN 2 ELSE 3 END", "(case a 1 2 3)"],
  ["cast(a as double precision) + b::decimal(12, 2)", "(+ (double precision a) (decimal(12, 2) b))"],
  ["EXTRACT(Year FROM a) + extract", "(+ (date_part Year a) extract)"],
  ["substring(a from 1 for 2) || position(a in b)", "(|| (substring a 1 2) (strpos b a))"],
  ["Source.Sum(limit + type + order + source + from)", "(source.sum (+ (+ (+ (+ limit type) order) source) from))"],
  ["notes + origin + nullable + t.end + date", "(+ (+ (+ (+ notes origin) nullable) t.end) date)"],
  ["größe\r\n  + 価格", "(+ größe 価格)"],
])("%s parses", (text, expected) => expect(shape(parse(text).expr)).toBe(expected));

test("a path has its sigil, steps and place", () => {
  expect(parse(' 1 + $record."a""b"[0][*].c ').expr.right).toMatchObject({
    sigil: "record",
    steps: ['a"b', 0, { each: true }, "c"],
    span: { start: 5, end: 27 },
  });
});

test("any path that is written is read back", () => {
  const name = fc
    .oneof(fc.string({ unit: "grapheme" }), fc.constantFrom("index", "END", "null", "$key", "a.b", "1"))
    .filter((text) => !text.includes("\0"));
  const steps = fc.tuple(name, fc.array(fc.oneof(name, fc.nat(99), fc.constant({ each: true })), { maxLength: 3 }));
  fc.assert(
    fc.property(steps, ([first, rest]) => {
      expect(parse(writePath([first, ...rest])).expr.steps).toEqual([first, ...rest]);
    }),
    { seed: 1 },
  );
});

test.each([
  ["index", "index", "did you mean `$index`"],
  ["1 + parent.id", "parent.id", "did you mean `$parent`"],
  ["$indx", "$indx", "did you mean `$index`"],
  ["address line 2", "line", `'"address line 2"'`],
  ["desk note", "note", "expected an operator, found `note`"],
  ["nullif(x", "x", "YAML splits at a comma"],
  ["a && b", "&", "write `and`"],
  ["a -- b", "--", "no comments"],
  ["a +", "+", "ends where a value is expected"],
  ["case when a 1 end", "1", "expected `then`"],
  ["end - start", "end", '`"end"`'],
  ["a[-1]", "-", "an index from 0"],
  ["a || 'it's'", "'", "never closed"],
  ["'a\0'", "\0", "NUL"],
  [" ", " ", "empty"],
])("%j is refused", (text, pointsAt, says) => {
  const [{ code, span, message, help }, ...others] = parse(text).diagnostics;
  expect([code, text.slice(span.start, span.end), others]).toEqual(["F0110", pointsAt, []]);
  expect(`${message} ${help}`).toContain(says);
});

test("the sigils' words are names when quoted, after a dot, or when not reserved", () => {
  expect(parse('"index" + a.key').diagnostics).toEqual([]);
  expect(parse("index", { reserveSigilWords: false }).expr.steps).toEqual(["index"]);
});

test.each([
  ["(", ")"],
  ["abs(", ")"],
  ["case when a then ", " end"],
])("%s nests 64 deep and no more", (open, close) => {
  const nested = (depth) =>
    parse(`${open.repeat(depth)}1${close.repeat(depth)}`).diagnostics.map((found) => found.message);
  expect(nested(64)).toEqual([]);
  expect(nested(65)).toEqual(["an expression nests at most 64 deep"]);
});

test("nesting that would fill the stack is refused", () => {
  const text = `${"abs(".repeat(5000)}1${")".repeat(5000)}`;
  expect(parse(text, { maxNesting: Infinity }).diagnostics[0].message).toContain("nests too deeply");
});

test("length is limited, and a long chain of conditions is not nesting", () => {
  expect(parse(`'${"é".repeat(32 * 1024)}'`).diagnostics[0].message).toContain("64 KiB");
  expect(parse(`${"not ".repeat(300)}a`).diagnostics[0].message).toContain("at most 256 operators");
  expect(parse(Array(400).fill("a").join(" or ")).diagnostics).toEqual([]);
});
