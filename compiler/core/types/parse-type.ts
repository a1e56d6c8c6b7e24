import type { DataType } from "../../../runtime/plan/index.js";
import { nearest } from "../../syntax/diagnostics/index.js";
import { isNativeName } from "./native-name.js";
import { zoneProblem } from "./time-zone.js";

export interface TypeProblem {
  readonly problem: string;
}

const MAX_PRECISION = 1000;
const MAX_LIST_DEPTH = 200;

const PLAIN = new Map<string, DataType>([
  ...(["bool", "utf8", "binary", "date", "uuid", "json", "decimal", "timestamp"] as const).map(
    (kind): [string, DataType] => [kind, { kind }],
  ),
  ...([8, 16, 32, 64] as const).flatMap((bits): [string, DataType][] => [
    [`int${bits}`, { kind: "int", bits, signed: true }],
    [`uint${bits}`, { kind: "int", bits, signed: false }],
  ]),
  ...([32, 64] as const).map((bits): [string, DataType] => [`float${bits}`, { kind: "float", bits }]),
]);

// `int8` is absent: it is ferryc's one-byte integer, wherever it is written.
const POSTGRES_NAMES = new Map(
  Object.entries({
    bool: ["boolean"],
    int16: ["smallint", "int2"],
    int32: ["integer", "int", "int4"],
    int64: ["bigint"],
    float32: ["real", "float4"],
    float64: ["double precision", "double", "float8", "float"],
    decimal: ["numeric"],
    utf8: ["text", "varchar", "character varying", "string"],
    binary: ["bytea"],
    timestamp: ["timestamp without time zone"],
    "timestamp(UTC)": ["timestamptz", "timestamp with time zone"],
    json: ["jsonb"],
  }).flatMap(([ours, theirs]) => theirs.map((name) => [name, ours] as const)),
);

/** A type by ferryc's name for it, as the lock writes it. */
export function parseOwnType(text: string): DataType | TypeProblem {
  return parse(text.trim(), parseOwnType);
}

/** A type as `type:` writes it: ferryc's name, or else any that a cast takes. */
export function parseType(text: string): DataType | TypeProblem {
  const own = parseOwnType(text);
  if (!("problem" in own)) return own;
  const cast = parseCastType(text);
  return "problem" in cast ? (modifierProblem(text.trim()) ?? cast) : cast;
}

// No type here has a length, or a number of digits of a second, and to ignore one would promise a limit that is not kept.
function modifierProblem(text: string): TypeProblem | undefined {
  const [, name, rest] = /^(varchar|character varying|timestamp|timestamptz) ?\( ?\d+ ?\)(.*)$/i.exec(text) ?? [];
  if (name === undefined) return undefined;
  const limit = /^time/i.test(name) ? "a number of digits" : "a length";
  const advice = `write \`${name}${rest}\`, or \`native(${text})\` to have Postgres read text as that type`;
  return { problem: `\`${name}\` does not take ${limit} here: ${advice}` };
}

/** A type as a cast writes it: ferryc's name or Postgres's, in any letter case. */
export function parseCastType(text: string): DataType | TypeProblem {
  const spaced = text.trim().replace(/\s+/g, " ");
  if (spaced.endsWith("[]")) return parse(`list(${spaced.replace(/(\[\])+$/, "")})`, parseCastType);
  const lowered = spaced.replace(/^[^(]*/, (name) => name.trim().toLowerCase());
  return parse(POSTGRES_NAMES.get(lowered) ?? lowered.replace(/^numeric\(/, "decimal("), parseCastType);
}

function parse(text: string, parseElement: typeof parseType): DataType | TypeProblem {
  const plain = PLAIN.get(text);
  if (plain) return plain;
  const [, name, inside = ""] = /^(\w+)\s*\((.*)\)$/s.exec(text) ?? [];
  const argument = inside.trim();
  switch (name) {
    case "decimal":
      return parseDecimal(argument);
    case "timestamp": {
      const problem = zoneProblem(argument);
      return problem === undefined ? { kind: "timestamp", zone: argument } : { problem };
    }
    case "native":
      return isNativeName(argument)
        ? { kind: "native", name: argument }
        : { problem: `\`${argument}\` is not the name of a Postgres type` };
    case "list": {
      if (argument.split("(").length > MAX_LIST_DEPTH) return { problem: `lists nest at most ${MAX_LIST_DEPTH} deep` };
      const element = parseElement(argument);
      return "problem" in element ? element : { kind: "list", element };
    }
    default:
      return { problem: `unknown type \`${text}\`: ${advice(text)}` };
  }
}

function parseDecimal(argument: string): DataType | TypeProblem {
  const match = /^(\d+)\s*(?:,\s*(\d+))?$/.exec(argument);
  const [precision, scale] = [Number(match?.[1]), Number(match?.[2] ?? 0)];
  if (precision >= 1 && precision <= MAX_PRECISION && scale <= precision) {
    return { kind: "decimal", digits: { precision, scale } };
  }
  return {
    problem: `\`decimal(p,s)\` takes a precision from 1 to ${MAX_PRECISION} and a scale from 0 to the precision`,
  };
}

function advice(text: string): string {
  if (/^decimal\(\d+$/.test(text)) return 'inside `{…}`, YAML splits at a comma, so quote it: `type: "decimal(12,2)"`';
  const renamed = /^numeric\(/i.test(text) ? text.replace(/^numeric/i, "decimal") : undefined;
  const meant = POSTGRES_NAMES.get(text.toLowerCase().replace(/\(\d+\)$/, "")) ?? nearest(text, PLAIN.keys());
  if (renamed ?? meant) return `did you mean \`${renamed ?? meant}\`?`;
  return "expected bool, int8…int64, uint8…uint64, float32, float64, decimal, decimal(p,s), utf8, binary, date, timestamp, timestamp(<zone>), uuid, json, list(<type>) or native(<Postgres type>)";
}
