import { type Sql, sql, trusted } from "../../sql/index.js";
import { DATE, isNumber, WALL_CLOCK } from "../types/index.js";
import type { Dialect } from "./dialect.js";
import { engineValues } from "./engine-values.js";
import { type Engine, identOf, plainString } from "./engine.js";
import { indent, lines, select, subquery } from "./sql-layout.js";

/** The dialect of an engine that has `TRY_CAST`, and that orders text by code point. */
export function engineDialect(engine: Engine): Dialect {
  const cast: Dialect["cast"] = (value, type) => sql`CAST(${value} AS ${engine.typeName(type)})`;
  return {
    ...engine,
    ...engineValues(engine, cast),
    ident: identOf(engine),
    string: plainString,
    literal(text, type) {
      if (type.kind === "utf8") return plainString(text);
      if (type.kind === "bool") return text === "true" ? sql`true` : sql`false`;
      if (type.kind === "json") return engine.parseJson(plainString(text));
      if (!isNumber(type)) return cast(plainString(text.replace("T", " ")), type);
      // Bare digits are read as an integer, which has room for only so many.
      if (!/^-?(\d{1,18}|\d+\.\d+)$/.test(text)) return cast(plainString(text), type);
      return trusted(text.startsWith("-") ? `(${text})` : text);
    },
    cast,
    ordered: (value) => value,
    // Scales add up, and would soon leave no room for whole digits.
    multiply: (left, right, type) => cast(sql`${left} * ${right}`, type),
    sameKey: (left, right) => sql`${left} IS NOT DISTINCT FROM ${right}`,
    firstOfEach(rows, key, order, rank) {
      const window = indent(lines(sql`PARTITION BY ${key}`, sql`ORDER BY ${order}`));
      const ranked = select({
        columns: [sql`*`, lines(sql`row_number() OVER (`, window, sql`) AS ${rank}`)],
        from: [rows],
      });
      return select({ columns: [sql`*`], from: [sql`${subquery(ranked)} AS ranked`], where: [sql`${rank} = 1`] });
    },
    truncate(unit, value, type) {
      const start = sql`date_trunc(${plainString(unit)}, ${cast(value, WALL_CLOCK)})`;
      return cast(start, type.kind === "date" ? DATE : WALL_CLOCK);
    },
    addPeriods(time, count, unit, type = DATE) {
      const [length, part]: [number, Sql] =
        unit === "week" ? [7, sql`DAY`] : unit === "quarter" ? [3, sql`MONTH`] : [1, trusted(unit.toUpperCase())];
      return cast(sql`${time} + INTERVAL ${plainString(String(count * length))} ${part}`, type);
    },
    daysBetween: (from, to) => sql`date_diff('day', ${from}, ${to})`,
    now: engine.wallClock(sql`current_timestamp`),
  };
}
