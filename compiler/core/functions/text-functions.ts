import type { HelperName } from "#generated/expression-helpers.js";
import type { DataType } from "../../../runtime/plan/index.js";
import { code, oneLine, sql } from "../../sql/index.js";
import { commaList } from "../dialects/index.js";
import { call, cast, constant, helper, infix, PRECEDENCE } from "../fragments/index.js";
import { allOf, isProblem, operation } from "../typed/index.js";
import { BOOL, INT32, INT64, UTF8 } from "../types/index.js";
import { type Behaviour, type FunctionGroup, type FunctionSpec, REJECTED, type Standalone } from "./function-spec.js";
import { named, spelled } from "./standalone-forms.js";
import { WITHOUT_NUL } from "./without-nul.js";

/** A call of the function that every engine has by this name, and which never raises. */
function builtIn(name: string, type: DataType): Pick<FunctionSpec, "returns" | "lower" | "standalone"> {
  return {
    returns: type,
    lower: (args) => (type === INT64 ? cast(call(name, ...args), INT64) : call(name, ...args)),
    standalone: named(name),
  };
}

/** A call of a helper that rejects nothing. */
function viaHelper(name: HelperName, type: DataType): Pick<FunctionSpec, "returns" | "lower"> {
  return { returns: type, lower: (args) => helper(name, ...args) };
}

function trimming(name: string, elsewhere: string): Behaviour {
  return {
    parameters: { s: "text", "characters?": "text" },
    ...builtIn(name, UTF8),
    // Without being told, other engines also trim tabs or Unicode's other spaces.
    standalone: (args, dialect, typed) =>
      named(elsewhere, { postgres: name })(
        dialect.name === "postgres" ? args : [...args, sql`' '`].slice(0, 2),
        dialect,
        typed,
      ),
  };
}

function padding(name: "lpad" | "rpad"): Behaviour {
  return {
    parameters: { s: "text", width: "count", "fill?": "text" },
    returns([s, given = s, ...fill], { text }) {
      const isSmall = Number(given.literal) <= 10_000;
      const width = isSmall ? given : operation("pad_width", INT32, [given], { rejects: `${text}: too long` });
      return { type: UTF8, args: [s, width, ...fill] };
    },
    lower: (args) => call(name, ...args),
    standalone: (args, ...rest) => named(name)([...args, sql`' '`].slice(0, 3), ...rest),
  };
}

/** Only a separator that is null makes the result null. */
function joining({ hasSeparator }: { hasSeparator: boolean }): FunctionSpec["returns"] {
  return (given, { name, semantics }) => {
    const args = allOf(
      given.map((arg, at) =>
        hasSeparator && at === 0 ? semantics.joinable(arg, `\`${name}\``) : semantics.asText(arg),
      ),
    );
    return isProblem(args) ? args : { type: UTF8, args, nullable: hasSeparator && args[0]?.nullable === true };
  };
}

// A start below 1 is before the text, where DuckDB and Trino would count from its end.
const substring: Standalone = (args, dialect, typed) => {
  const isInside = dialect.name === "postgres" || /^[1-9]\d*$/.test(oneLine(args[1] ?? sql``));
  if (isInside) return named("substr")(args, dialect, typed);
  const count = args.length > 2 ? ", IF($2 < 1, IF($2 + $3 < 1, 0, $2 + $3 - 1), $3)" : "";
  return spelled(`substr($1, IF($2 < 1, 1, $2)${count})`)(args, dialect, typed);
};

// DuckDB and Trino map one letter to one, so they stop at a text in which Postgres would do otherwise.
const UPPER_DIFFERS = String.raw`'[\x{149}\x{1F0}\x{390}\x{3B0}\x{587}\x{1E96}-\x{1E9A}\x{1F50}-\x{1FFC}\x{FB00}-\x{FB17}]'`;
const LOWER_DIFFERS = String.raw`'İ|Σ(\P{L}|\z)'`;

function foldedOrRefused(folded: string, differs: string): { duckdb: string; trino: string } {
  const message = "'ferryc: UnsupportedByTarget: only postgres can change the case of ' || $1";
  return {
    duckdb: `CASE WHEN regexp_matches($1, ${differs}) THEN error(${message}) ELSE ${folded} END`,
    trino: `CASE WHEN regexp_like($1, ${differs}) THEN fail(${message}) ELSE ${folded} END`,
  };
}

export const TEXT_FUNCTIONS: FunctionGroup = {
  lower: {
    parameters: { s: "text" },
    ...viaHelper("lower", UTF8),
    standalone: spelled("lower($1)", {
      postgres: '(lower($1 COLLATE "und-x-icu") COLLATE "default")',
      ...foldedOrRefused("lower($1)", LOWER_DIFFERS),
    }),
    doc: "Lower case, in every alphabet.",
    examples: { "lower('ÄB')": "äb" },
  },
  upper: {
    parameters: { s: "text" },
    ...viaHelper("upper", UTF8),
    standalone: spelled("upper($1)", {
      postgres: '(upper($1 COLLATE "und-x-icu") COLLATE "default")',
      ...foldedOrRefused("upper(replace($1, 'ß', 'SS'))", UPPER_DIFFERS),
    }),
    doc: "Upper case, in every alphabet.",
    examples: { "upper('øl')": "ØL" },
  },
  trim: {
    ...trimming("btrim", "trim"),
    aliases: ["btrim"],
    doc: "Removes spaces, or any of these characters, from both ends.",
    examples: { "trim(' Ada ')": "Ada", "trim('xAdayx', 'xy')": "Ada" },
  },
  ltrim: { ...trimming("ltrim", "ltrim"), doc: "Likewise, from the start.", examples: { "ltrim('007', '0')": "7" } },
  rtrim: { ...trimming("rtrim", "rtrim"), doc: "Likewise, from the end.", examples: { "rtrim('a//', '/')": "a" } },
  concat: {
    parameters: { a: "any", "b…": "any" },
    returns: joining({ hasSeparator: false }),
    lower: (args) => call("concat", ...args),
    standalone: (args, dialect) =>
      dialect.name === "trino"
        ? code`concat_ws('', ${commaList(args.map((arg) => code`CAST(${arg} AS varchar)`))})`
        : code`concat(${commaList(args)})`,
    doc: "Joins values as `string()` writes them, and skips nulls.",
    examples: { "concat('a', null, 1)": "a1" },
  },
  concat_ws: {
    parameters: { separator: "any", a: "any", "b…": "any" },
    returns: joining({ hasSeparator: true }),
    lower: (args) => call("concat_ws", ...args),
    standalone: (args, dialect) =>
      code`concat_ws(${commaList(dialect.name === "trino" ? args.map((arg) => code`CAST(${arg} AS varchar)`) : args)})`,
    doc: "Likewise, with a separator.",
    examples: { "concat_ws('-', 'a', null, 'b')": "a-b" },
  },
  replace: {
    parameters: { s: "text", old: "text", new: "text" },
    ...builtIn("replace", UTF8),
    doc: "Replaces every occurrence.",
    examples: { "replace('a.b.c', '.', '/')": "a/b/c" },
  },
  starts_with: {
    parameters: { s: "text", prefix: "text" },
    ...builtIn("starts_with", BOOL),
    doc: "Whether the text starts so.",
    examples: { "starts_with('ferry', 'fer')": "t" },
  },
  ends_with: {
    parameters: { s: "text", suffix: "text" },
    ...viaHelper("ends_with", BOOL),
    standalone: spelled("starts_with(reverse($1), reverse($2))", { duckdb: "ends_with($1, $2)" }),
    doc: "Whether the text ends so.",
    examples: { "ends_with('ferry', 'fer')": "f" },
  },
  contains: {
    parameters: { s: "text", part: "text" },
    returns: BOOL,
    lower: (args) => infix(call("strpos", ...args), ">", constant(0), PRECEDENCE.compare),
    standalone: spelled("(strpos($1, $2) > 0)"),
    doc: "Whether the part occurs in the text.",
    examples: { "contains('ferry', 'rr')": "t" },
  },
  split_part: {
    parameters: { s: "text", separator: "text", n: "count" },
    returns([s, separator = s, n = s], { text }) {
      const rejects = `${text}: parts count from 1`;
      const position = Math.abs(Number(n.literal)) > 0 ? n : operation("nonzero", INT32, [n], { rejects });
      return { type: UTF8, args: [s, separator, position] };
    },
    lower: (args) => call("split_part", ...args),
    standalone: spelled("split_part($1, $2, $3)", {
      trino: "coalesce(element_at(split($1, $2), $3), IF($1 IS NOT NULL, ''))",
    }),
    doc: "The `n`th part, from 1, or from the end if negative. Past the end it is empty.",
    examples: {
      "split_part('a,b,c', ',', 2)": "b",
      "split_part('a,b,c', ',', -1)": "c",
      "split_part('a', ',', 0)": REJECTED,
    },
  },
  repeat: {
    parameters: { s: "text", times: "count" },
    returns: (_, { text }) => ({ type: UTF8, rejects: `${text}: too long` }),
    lower: (args) => helper("repeat", ...args),
    standalone: spelled("repeat($1, $2)", { trino: "rpad('', length($1) * $2, coalesce(nullif($1, ''), ' '))" }),
    doc: "The text so many times. A result over 16 MiB is rejected.",
    examples: { "repeat('ab', 2)": "abab", "repeat('ab', 9000000)": REJECTED },
  },
  length: {
    parameters: { s: "text" },
    aliases: ["char_length", "character_length"],
    ...builtIn("length", INT64),
    doc: "The number of characters.",
    examples: { "length('né')": "2" },
  },
  octet_length: {
    parameters: { s: "any" },
    returns([s], { semantics }) {
      const bytes = s.type.kind === "binary" ? s : semantics.expect(s, "text", "`octet_length`");
      return isProblem(bytes) ? bytes : { type: INT64, args: [bytes] };
    },
    lower: ([bytes]) => cast(call("octet_length", bytes), INT64),
    standalone: spelled("octet_length($1)", { duckdb: "strlen($1)", trino: "length(to_utf8($1))" }),
    doc: "The number of bytes, of text or of `binary`.",
    examples: { "octet_length('né')": "3" },
  },
  substr: {
    parameters: { s: "text", start: "count", "count?": "count" },
    aliases: ["substring"],
    returns: ([, , count], { text }) => ({
      type: UTF8,
      rejects: !count || Number(count.literal) >= 0 ? undefined : `${text}: a negative count`,
    }),
    lower: (args, { rejects }) => (rejects === undefined ? call("substr", ...args) : helper("substr", ...args)),
    standalone: substring,
    doc: "Characters from `start`, which counts from 1. Also written `substring(s from start for count)`.",
    examples: {
      "substr('ferry', 2, 3)": "err",
      "substring('ferry' from 4)": "ry",
      "substr('ferry', -1, 4)": "fe",
      "substr('ferry', 1, -1)": REJECTED,
    },
  },
  left: {
    parameters: { s: "text", n: "count" },
    ...builtIn("left", UTF8),
    standalone: spelled("left($1, $2)", { trino: "substr($1, 1, IF($2 < 0, greatest(length($1) + $2, 0), $2))" }),
    doc: "The first `n` characters; if negative, all but the last.",
    examples: { "left('ferry', 3)": "fer", "left('ferry', -1)": "ferr" },
  },
  right: {
    parameters: { s: "text", n: "count" },
    ...builtIn("right", UTF8),
    standalone: spelled("right($1, $2)", { trino: "substr($1, IF($2 < 0, 1 - $2, greatest(length($1) - $2, 0) + 1))" }),
    doc: "The last `n` characters; if negative, all but the first.",
    examples: { "right('ferry', 2)": "ry" },
  },
  lpad: {
    ...padding("lpad"),
    doc: "Fills from the left to that width, with spaces by default. Longer text is cut.",
    examples: { "lpad('7', 3, '0')": "007" },
  },
  rpad: { ...padding("rpad"), doc: "Likewise, from the right.", examples: { "rpad('ab', 4, '.')": "ab.." } },
  strpos: {
    parameters: { s: "text", part: "text" },
    ...builtIn("strpos", INT64),
    doc: "Where the part first occurs, from 1, or 0. Also written `position(part in s)`.",
    examples: { "strpos('ferry', 'r')": "3", "position('x' in 'ferry')": "0" },
  },
  reverse: {
    parameters: { s: "text" },
    ...builtIn("reverse", UTF8),
    doc: "The characters in the opposite order.",
    examples: { "reverse('abc')": "cba" },
  },
  without_nul: WITHOUT_NUL,
  translate: {
    parameters: { s: "text", from: "text", to: "text" },
    ...builtIn("translate", UTF8),
    doc: "Replaces each character of `from` by its counterpart in `to`, or drops it if it has none.",
    examples: { "translate('1,5 €', ', €', '.')": "1.5" },
  },
};
