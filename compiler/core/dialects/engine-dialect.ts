import { type Code, code, oneLine, sql, trusted } from "../../sql/index.js";
import { DATE, decimal, isNumber, MAX_PRECISION, WALL_CLOCK } from "../types/index.js";
import type { Dialect } from "./dialect.js";
import { engineArithmetic } from "./engine-arithmetic.js";
import { engineValues } from "./engine-values.js";
import { COMPUTED_PLACES, type Engine, identOf, plainString } from "./engine.js";
import { castTo } from "./value-layout.js";

/** The dialect of an engine that has `TRY_CAST`, and that orders text by code point. */
export function engineDialect(engine: Engine): Dialect {
  const cast: Dialect["cast"] = (value, type) => castTo(value, engine.typeName(type));
  const typeName: Dialect["typeName"] = (type) =>
    engine.typeName(type.kind === "decimal" && !type.digits ? decimal(MAX_PRECISION, COMPUTED_PLACES) : type);
  return {
    ...engine,
    ...engineValues(engine, cast),
    ident: identOf(engine),
    string: plainString,
    literal(text, type) {
      if (type.kind === "utf8") return plainString(text);
      if (type.kind === "bool") return text === "true" ? sql`true` : sql`false`;
      if (type.kind === "json") return oneLine(engine.parseJson(plainString(text)));
      if (!isNumber(type)) return oneLine(cast(plainString(text.replace("T", " ")), type));
      // Bare digits are read as an integer, which has room for only so many.
      if (!/^-?(\d{1,18}|\d+\.\d+)$/.test(text)) return oneLine(cast(plainString(text), type));
      return trusted(text.startsWith("-") ? `(${text})` : text);
    },
    cast,
    ordered: (value) => value,
    ...engineArithmetic(engine, cast),
    typeName,
    stored: (value, type) => castTo(value, typeName(type)),
    sameKey: (left, right) => code`${left} IS NOT DISTINCT FROM ${right}`,
    truncate(unit, value, type) {
      const start = code`date_trunc(${plainString(unit)}, ${cast(value, WALL_CLOCK)})`;
      return cast(start, type.kind === "date" ? DATE : WALL_CLOCK);
    },
    addPeriods(time, count, unit, type = DATE) {
      const [length, part]: [number, Code] =
        unit === "week" ? [7, sql`DAY`] : unit === "quarter" ? [3, sql`MONTH`] : [1, trusted(unit.toUpperCase())];
      return cast(code`${time} + INTERVAL ${plainString(String(count * length))} ${part}`, type);
    },
    daysBetween: (from, to) => code`date_diff('day', ${from}, ${to})`,
    now: oneLine(engine.wallClock(sql`current_timestamp`)),
  };
}
