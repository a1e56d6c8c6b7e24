import type { DataType } from "../../../runtime/plan/index.js";
import { type Code, code, sql } from "../../sql/index.js";
import { bronzeType, NAMES, UTF8, WALL_CLOCK } from "../types/index.js";
import { DECIMAL_TEXT, FALSE_WORDS, INT_TEXT, ISO_TEXT, TRUE_WORDS } from "./accepted-text.js";
import type { Dialect } from "./dialect.js";
import { type Engine, plainString } from "./engine.js";
import type { ValueDialect } from "./value-dialect.js";
import { castTo, commaList, whenThen } from "./value-layout.js";

/** Both engines read a JSON number through a float, which keeps this many digits. */
export const FLOAT_DIGITS = 15;

/** The engines' own casts take more than a model does, so text is matched first and only then tried. */
export function engineValues(engine: Engine, cast: Dialect["cast"]): Omit<ValueDialect, keyof Engine> {
  const tryCast = (value: Code, type: DataType): Code => castTo(value, engine.typeName(type), sql`TRY_CAST`);

  function readBronze(column: Code, type: DataType | undefined): Code {
    const read = bronzeType(type);
    if (type?.kind === "utf8" || type?.kind === "decimal") return column;
    if (type?.kind === "timestamp" && type.zone !== undefined) return engine.wallClock(column);
    if (type?.kind === "float") return cast(cast(column, UTF8), read);
    return type?.kind === "list" ? engine.toJson(column) : cast(column, read);
  }

  function toVariant(value: Code, type: DataType): Code {
    if (type.kind === "json") return value;
    if (type.kind === "timestamp") return engine.toJson(code`replace(${engine.toText(value, type)}, ' ', 'T')`);
    return engine.toJson(type.kind === "utf8" || type.kind === "date" ? cast(value, UTF8) : value);
  }

  function minutesAhead(text: Code): Code {
    const offset = engine.regexExtract(text, ":[0-9.]+([+-].+)", 1);
    const digits = code`CAST(rpad(replace(${offset}, ':', ''), 5, '0') AS INTEGER)`;
    return code`COALESCE(CAST(substr(${offset}, 1, 3) AS INTEGER) * 60 + ${digits} % 100, 0)`;
  }

  return {
    readBronze,
    restoreBronze(raw, column, type) {
      const read = type?.kind === "decimal" ? type : bronzeType(type);
      if (read.kind === "json") return engine.jsonAt(raw, [column], "variant");
      const text = engine.jsonAt(raw, [column], "text");
      if (type?.kind !== "timestamp") return cast(text, read);
      const wallClock = cast(code`replace(${text}, 'T', ' ')`, WALL_CLOCK);
      return type.zone === undefined ? wallClock : engine.instant(wallClock);
    },
    toVariant,
    parseScalar(text, type) {
      if (type.kind !== "bool") {
        const isNumber = engine.matches(text, type.kind === "int" ? INT_TEXT : DECIMAL_TEXT);
        return whenThen([[isNumber, tryCast(code`trim(${text})`, type)]]);
      }
      const among = (words: readonly string[]): Code =>
        code`lower(trim(BOTH ' ' FROM ${text})) IN (${commaList(words.map(plainString))})`;
      return whenThen([
        [among(TRUE_WORDS), sql`true`],
        [among(FALSE_WORDS), sql`false`],
      ]);
    },
    parseIso(text, offset) {
      const local = engine.regexExtract(text, "^.{10}(?:[Tt ][0-9:.]+)?", 0);
      const wallClock = engine.tryTimestamp(code`replace(upper(${local}), 'T', ' ')`);
      const utc = offset === "refused" ? wallClock : code`${wallClock} - ${minutesAhead(text)} * INTERVAL '1' MINUTE`;
      return whenThen([[code`${engine.matches(text, ISO_TEXT[offset])} AND ${text} NOT LIKE '0000%'`, utc]]);
    },
    narrow: tryCast,
    jsonObject: (members) =>
      engine.objectOf(
        members.map(([name, column, type]) => {
          const isLong = type?.kind === "decimal" && (type.digits?.precision ?? Infinity) > FLOAT_DIGITS;
          return [plainString(name), toVariant(readBronze(column, type), isLong ? UTF8 : bronzeType(type))];
        }),
      ),
    raise(message, text, type) {
      const failure = code`${engine.fail}(${plainString(`ferryc: ${message}`)} || ${text})`;
      return whenThen([[code`${text} IS NOT NULL`, cast(failure, type)]]);
    },
    namesWhere: (names) =>
      cast(
        names.length === 0
          ? sql`ARRAY[]`
          : engine.present(names.map(([name, condition]) => whenThen([[condition, plainString(name)]]))),
        NAMES,
      ),
  };
}
