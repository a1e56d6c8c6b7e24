import type { DataType } from "../../../runtime/plan/index.js";
import { bracketed, call, chain, type Code, code, integer, literal, sql, trusted } from "../../sql/index.js";
import { DATE, DECIMAL, INT64, isNumber, JSON_TYPE, postgresType, UTF8, WALL_CLOCK } from "../types/index.js";
import { DECIMAL_TEXT, FALSE_WORDS, INT_TEXT, ISO_TEXT, overflowsAt, TRUE_WORDS } from "./accepted-text.js";
import type { OffsetRule, ValueDialect } from "./value-dialect.js";
import { castTo, commaList, whenThen } from "./value-layout.js";

// jsonb_build_object takes at most 100 arguments.
const MAX_PAIRS = 50;
const MAX_NUMBER_BYTES = 1000;
const NULL = sql`NULL`;

export function cast(value: Code, type: DataType): Code {
  return castTo(value, postgresType(type));
}

function readBronze(column: Code, type: DataType | undefined): Code {
  switch (type?.kind) {
    case "utf8":
    case "bool":
    case "date":
    case "decimal":
      return column;
    case "int":
      return type.bits === 64 ? column : cast(column, INT64);
    case "float":
      // A direct cast keeps only 15 digits.
      return cast(cast(column, UTF8), DECIMAL);
    case "timestamp":
      return type.zone === undefined ? column : code`(${column} AT TIME ZONE 'UTC')`;
    case "json":
    case "struct":
    case "null":
      return cast(column, JSON_TYPE);
    case "list":
      return code`to_jsonb(${column})`;
    default:
      return cast(column, UTF8);
  }
}

function restoreBronze(raw: Code, column: string, type: DataType | undefined): Code {
  switch (type?.kind) {
    case "json":
    case "struct":
    case "null":
    case "list":
      return code`NULLIF(${raw} -> ${literal(column)}, 'null')`;
    case "bool":
    case "int":
    case "float":
    case "decimal":
    case "date":
    case "timestamp":
      return code`CAST(${raw} ->> ${literal(column)} AS ${postgresType(type)})`;
    default:
      return code`(${raw} ->> ${literal(column)})`;
  }
}

function fits(number: Code, type: DataType): Code {
  if (type.kind !== "decimal") return code`round(${number}) BETWEEN -9223372036854775808 AND 9223372036854775807`;
  // NaN is greater than everything, infinity included.
  return code`abs(${number}) < ${type.digits ? trusted(overflowsAt(type.digits)) : sql`'Infinity'`}`;
}

/** The arm for most decimals, which are too short to overflow. The whole pattern and a second cast take twice as long. */
function plainDecimal(text: Code, type: DataType): [Code, Code][] {
  if (type.kind !== "decimal") return [];
  const room = type.digits ? type.digits.precision - type.digits.scale : MAX_NUMBER_BYTES;
  return [[code`octet_length(${text}) <= ${integer(room)} AND ${text} ~ '^-?[0-9]+[.]?[0-9]*$'`, cast(text, type)]];
}

// Postgres 15 cannot try a cast, so each is guarded. Only CASE fixes the order of a guard and its cast.
function parseScalar(text: Code, type: DataType): Code {
  if (type.kind === "bool") {
    const words = `^ *(?:${[...TRUE_WORDS, ...FALSE_WORDS].join("|")}) *$`;
    return whenThen([[code`${text} ~* ${literal(words)}`, cast(text, type)]]);
  }
  const malformed = code`${text} !~ ${literal(type.kind === "int" ? INT_TEXT : DECIMAL_TEXT)}`;
  const small = type.kind === "int" ? code`octet_length(${text}) < 19 OR ` : sql``;
  return whenThen([
    ...plainDecimal(text, type),
    [code`${malformed} OR octet_length(${text}) > ${integer(MAX_NUMBER_BYTES)}`, NULL],
    [code`${small}${fits(cast(text, DECIMAL), type)}`, cast(text, type)],
  ]);
}

function parseIso(text: Code, offset: OffsetRule): Code {
  const day = code`CAST(substr(${text}, 9, 2) AS integer)`;
  const isInMonth = code`${day} = extract(day FROM ${cast(code`left(${text}, 8) || '01'`, DATE)} + ${day} - 1)`;
  const [wall, instant] = [cast(text, WALL_CLOCK), code`CAST(${text} AS timestamptz) AT TIME ZONE 'UTC'`];
  const hasOffset = code`${text} ~ ':.*[+-]'`;
  return whenThen(
    [
      [chain([code`${text} !~ ${literal(ISO_TEXT[offset])}`, code`${text} LIKE '0000%'`], sql`OR`), NULL],
      [code`${day} > 28 AND NOT ${isInMonth}`, NULL],
      ...(offset === "allowed" ? [[hasOffset, instant] as const] : []),
    ],
    offset === "required" ? instant : wall,
  );
}

function jsonObject(pairs: readonly (readonly [string, Code, DataType | undefined])[]): Code {
  // JSON would keep the padding of a `char(n)` and drop the mask of an `inet`, unlike the text that a build reads.
  const lines = pairs
    .slice(0, MAX_PAIRS)
    .map(([name, value, type]) => code`${literal(name)}, ${type?.kind === "native" ? cast(value, UTF8) : value}`);
  const object = call(sql`jsonb_build_object`, ...lines);
  return pairs.length > MAX_PAIRS ? code`(${object} || ${jsonObject(pairs.slice(MAX_PAIRS))})` : object;
}

export const POSTGRES_VALUES: ValueDialect = {
  readBronze,
  restoreBronze,
  toText: (value) => cast(value, UTF8),
  toVariant: (value, type) => code`to_jsonb(${type.kind === "utf8" ? cast(value, type) : value})`,
  parseScalar,
  parseIso,
  parseJson: (text) => code`CAST(${text} AS jsonb)`,
  narrow: (value, type) => whenThen([[fits(cast(value, DECIMAL), type), cast(value, type)]]),
  jsonAt(value, path, as) {
    // Unquoted, the key `null` would be a null element.
    const steps = literal(`{${path.map((step) => (/^null$/i.test(step) ? `"${step}"` : step)).join(",")}}`);
    if (as === "text") return code`(${value} #>> ${steps})`;
    return code`NULLIF(${path.length > 0 ? code`${value} #> ${steps}` : value}, 'null')`;
  },
  jsonObject,
  toUtc: (timestamp, zone) => code`(${timestamp} AT TIME ZONE ${literal(zone)} AT TIME ZONE 'UTC')`,
  regexExtract: (text, regex, group) => code`regexp_substr(${text}, ${literal(regex)}, 1, 1, '', ${integer(group)})`,
  sha256: (text) => code`encode(sha256(convert_to(${text}, 'UTF8')), 'hex')`,
  raise(message, text, type) {
    // Plain SQL cannot raise an error, but a cast that fails quotes its text.
    const failing = code`${literal(`ferryc: ${message}`)} || ${text}`;
    return cast(isNumber(type) || type.kind === "bool" ? failing : cast(cast(failing, INT64), UTF8), type);
  },
  namesWhere(names) {
    if (names.length === 0) return sql`CAST('{}' AS text[])`;
    const each = names.map(([name, condition]) => whenThen([[condition, literal(name)]]));
    return bracketed(each, sql`array_remove(ARRAY[`, sql`], NULL)`);
  },
  // `&&` unpacks its right side for every row, and most rows have no names.
  hasAnyName: (names, wanted) => code`ARRAY[${commaList(wanted.map(literal))}] && ${names}`,
  hasNoName: (names) => code`cardinality(${names}) = 0`,
};
