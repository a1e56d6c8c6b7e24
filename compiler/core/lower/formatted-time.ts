import { type Dialect, whenThen } from "../dialects/index.js";
import { caseOf, type Code, code, FILL, indent, integer, separated } from "../../sql/index.js";
import { call } from "./standalone-call.js";

const MONTHS = ["JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC"];

interface Directive {
  readonly part: "year" | "month" | "day" | "hour" | "minute" | "second" | "fraction";
  readonly pattern: string;
  /** The fraction alone has none, since it takes from one to nine digits. */
  readonly width?: number;
  /** Its text as ISO 8601 writes that part. */
  iso?(text: Code, dialect: Dialect): Code;
}

const TWO_DIGITS = { pattern: "[0-9]{2}", width: 2 };

const DIRECTIVES: Readonly<Record<string, Directive>> = {
  "%Y": { part: "year", pattern: "[0-9]{4}", width: 4 },
  "%y": {
    part: "year",
    ...TWO_DIGITS,
    iso: (text) => code`CASE WHEN ${text} < '69' THEN '20' ELSE '19' END || ${text}`,
  },
  "%m": { part: "month", ...TWO_DIGITS },
  "%b": {
    part: "month",
    pattern: "[A-Za-z]{3}",
    width: 3,
    iso(text, dialect) {
      const arms = MONTHS.map((name, at) => ({
        when: dialect.string(name),
        result: dialect.string(String(at + 1).padStart(2, "0")),
      }));
      return caseOf(arms, { subject: call(dialect, "upper", text) });
    },
  },
  "%d": { part: "day", ...TWO_DIGITS },
  "%H": { part: "hour", ...TWO_DIGITS },
  "%M": { part: "minute", ...TWO_DIGITS },
  "%S": { part: "second", ...TWO_DIGITS },
  "%f": { part: "fraction", pattern: "[0-9]{1,9}" },
};

/** Each part of an ISO timestamp: what comes before it, and what it is if the format lacks it. */
const ISO_PARTS = [
  ["year", "", ""],
  ["month", "-", "01"],
  ["day", "-", "01"],
  ["hour", " ", "00"],
  ["minute", ":", "00"],
  ["second", ":", "00"],
  ["fraction", ".", "0"],
] as const;

function tokensOf(format: string): string[] {
  return format.match(/%.?|[^%]/gsu) ?? [];
}

/** Why a strftime format cannot be used, if it cannot. */
export function formatProblem(format: string): string | undefined {
  const directives = tokensOf(format).filter((token) => token.startsWith("%") && token !== "%%");
  if (directives.some((token) => token === "%z" || token === "%Z")) {
    return "a format cannot read a zone: use `ISO8601_INSTANT` for text with an offset, or `to_utc` for a known zone";
  }
  const unknown = directives.find((token) => !DIRECTIVES[token]);
  if (unknown) return `a format may use ${Object.keys(DIRECTIVES).join(" ")}, and not \`${unknown}\``;
  const parts = directives.map((token) => DIRECTIVES[token]?.part);
  if (!parts.includes("year"))
    return `\`${format}\` is neither \`ISO8601\` nor a format with a year, such as \`%d/%m/%Y\``;
  const repeated = parts.find((part, at) => parts.indexOf(part) !== at);
  return repeated && `the format gives the ${repeated} twice`;
}

/** Text in a format, rearranged as ISO 8601; null if it has another shape. Every engine's own parser is looser. */
export function formattedAsIso(dialect: Dialect, text: Code, format: string): Code {
  const tokens = tokensOf(format.replace(/^ +| +$/g, ""));
  const widths = tokens.map((token) => (DIRECTIVES[token] ? (DIRECTIVES[token].width ?? 0) : 1));
  const sum = (some: readonly number[]): number => some.reduce((total, width) => total + width, 0);
  const fractionWidth = code`length(${text}) - ${integer(sum(widths))}`;
  const found = new Map<string, Code>();
  tokens.forEach((token, at) => {
    const directive = DIRECTIVES[token];
    if (!directive) return;
    const fixed = integer(sum(widths.slice(0, at)) + 1);
    const start = found.has("fraction") ? code`${fractionWidth} + ${fixed}` : fixed;
    const piece = code`substr(${text}, ${start}, ${directive.width ? integer(directive.width) : fractionWidth})`;
    found.set(directive.part, directive.iso?.(piece, dialect) ?? piece);
  });
  const used = ISO_PARTS.slice(0, Math.max(3, ISO_PARTS.findLastIndex(([part]) => found.has(part)) + 1));
  const pieces = (used.length === 4 ? ISO_PARTS.slice(0, 5) : used).flatMap(([part, before, otherwise]) => {
    const piece = found.get(part);
    return piece ? [...(before ? [dialect.string(before)] : []), piece] : [dialect.string(before + otherwise)];
  });
  const shape = tokens.map((token) => DIRECTIVES[token]?.pattern ?? escaped(token === "%%" ? "%" : token)).join("");
  return whenThen([[dialect.matches(text, `^${shape}$`), indent(separated(pieces, code`${FILL}|| `))]]);
}

function escaped(character: string): string {
  return character.replace(/[\\^[\]]/, "\\$&").replace(/[$.|?*+(){}]/, "[$&]");
}
