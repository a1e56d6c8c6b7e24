import type { DataType } from "../../../runtime/plan/index.js";
import { call, chain, type Code, code, integer, type Sql, sql } from "../../sql/index.js";
import { digitsOfType } from "../types/index.js";
import type { Dialect } from "./dialect.js";
import { COMPUTED_PLACES, type Engine, READ_PLACES } from "./engine.js";
import { castTo } from "./value-layout.js";

// A decimal has 38 digits in DuckDB and Trino, and DuckDB divides through a float. So both are told how to multiply and
// divide in steps that lose nothing, to Postgres's digits as far as the 20th place.

const PLACES = integer(COMPUTED_PLACES);
const WHOLE = sql`DECIMAL(38,0)`;
const FRACTION = sql`DECIMAL(21,20)`;
const HALF_FRACTION = sql`DECIMAL(11,10)`;

/** A number's digits, with a point after them, and without the zeros that only its engine's type gives it. */
function digitsOf(number: Code): Code {
  const written = code`CAST(${number} AS VARCHAR)`;
  const isPadded = code`length(${fractionOf(code`${written} || '.'`)}) IN (${integer(READ_PLACES)}, ${PLACES})`;
  // A semantic layer may hand in a float.
  const plain = code`CAST(CAST(${written} AS DECIMAL(38,${PLACES})) AS VARCHAR)`;
  const unpadded = call(sql`IF`, isPadded, code`rtrim(${written}, '0')`, written);
  return code`${call(sql`IF`, code`upper(${written}) LIKE '%E%'`, code`rtrim(${plain}, '0')`, unpadded)} || '.'`;
}

function wholeOf(digits: Code): Code {
  return code`split_part(${digits}, '.', 1)`;
}

function fractionOf(digits: Code): Code {
  return code`split_part(${digits}, '.', 2)`;
}

/** The digits in Postgres's groups of four, from the first group that is not zero. */
function groupsOf(digits: Code): Code {
  const aligned = code`lpad(replace(${wholeOf(digits)}, '-', ''), 40, '0') || rpad(${fractionOf(digits)}, 40, '0')`;
  return code`regexp_replace(${aligned}, '^(0000)+', '')`;
}

export function engineArithmetic(engine: Engine, cast: Dialect["cast"]): Pick<Dialect, "multiply" | "divide"> {
  const { bind, hugeInt, trunc } = engine;

  /** Divides both as whole numbers, to the places that Postgres would give (16 digits or more), but to `most` at most. */
  function quotient(a: Code, b: Code, most: number): Code {
    const scale = code`greatest(length(${fractionOf(a)}), length(${fractionOf(b)}))`;
    return bind("_groups", { a: groupsOf(a), b: groupsOf(b), scale }, (groups) => {
      const scaled = (digits: Code): Code =>
        castTo(
          code`${wholeOf(digits)} || rpad(${fractionOf(digits)}, CAST(${groups.scale} + 1 AS INTEGER), '0')`,
          hugeInt,
        );
      const carry = code`IF(substr(${groups.a}, 1, 4) <= substr(${groups.b}, 1, 4), 20, 16)`;
      const wanted = call(sql`greatest`, code`${carry} - length(${groups.a}) + length(${groups.b})`, groups.scale);
      const places = castTo(call(sql`least`, wanted, integer(most)), sql`INTEGER`);
      return bind("_whole", { a: scaled(a), b: scaled(b), places }, (whole) =>
        longDivision(whole.a, whole.b, whole.places, most),
      );
    });
  }

  /** Long division, to one digit more than is kept. Its state is the quotient so far and the remainder. */
  function longDivision(a: Code, b: Code, places: Code, most: number): Code {
    const digits = engine.repeated(
      code`${places} + 1`,
      [engine.wholeQuotient(a, b), code`${a} % ${b}`],
      (sofar, rest) => [
        code`${sofar} * 10 + ${engine.wholeQuotient(code`${rest} * 10`, b)}`,
        code`${rest} * 10 % ${b}`,
      ],
    );
    const unit = sql`DECIMAL(${integer(most + 1)},${integer(most)})`;
    const rounded = castTo(code`round(${castTo(digits, WHOLE)} * 0.1)`, WHOLE);
    return chain([rounded, code`CAST('1e-' || CAST(${places} AS VARCHAR) AS ${unit})`], sql`*`);
  }

  /** Whole parts and fractions are multiplied apart. What lies past the 20th place is cut, so that a later rounding is right. */
  function longProduct(a: Code, b: Code): Code {
    const whole = (number: Code): Code => castTo(code`${trunc}(${number})`, WHOLE);
    const fraction = (number: Code): Code => castTo(code`${number} - ${trunc}(${number})`, FRACTION);
    const cut = (number: Code, places: Sql, type: Sql): Code => castTo(call(trunc, number, places), type);
    return bind("_parts", { a: whole(a), b: whole(b), x: fraction(a), y: fraction(b) }, (parts) => {
      const early = cut(parts.x, sql`10`, HALF_FRACTION);
      const late = castTo(code`(${parts.x} - ${early}) * 10000000000`, HALF_FRACTION);
      const small = code`${cut(code`${late} * ${parts.y}`, PLACES, FRACTION)} * 0.0000000001`;
      const fractions = cut(chain([code`${early} * ${parts.y}`, small], sql`+`), PLACES, FRACTION);
      const terms = [code`${parts.a} * ${parts.b}`, code`${parts.a} * ${parts.y}`, code`${parts.x} * ${parts.b}`];
      return chain([...terms, fractions], sql`+`);
    });
  }

  return {
    multiply(left, right, type) {
      const product = code`${left.sql} * ${right.sql}`;
      if (type.kind !== "decimal" || type.digits) return cast(product, type);
      if (placesOf(left.type) + placesOf(right.type) <= COMPUTED_PLACES) return code`(${product})`;
      return bind("_given", { a: left.sql, b: right.sql }, ({ a, b }) => longProduct(a, b));
    },
    divide: (dividend, divisor, places = COMPUTED_PLACES) =>
      bind("_given", { a: dividend, b: code`NULLIF(${divisor}, 0)` }, (given) =>
        bind("_digits", { a: digitsOf(given.a), b: digitsOf(given.b) }, ({ a, b }) =>
          quotient(a, b, Math.min(places, COMPUTED_PLACES)),
        ),
      ),
  };
}

function placesOf(type: DataType): number {
  return digitsOfType(type)?.scale ?? COMPUTED_PLACES;
}
