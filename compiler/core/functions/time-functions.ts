import { code, sql, trusted } from "../../sql/index.js";
import { suggest } from "../../syntax/diagnostics/index.js";
import { atZone, floatToDecimal } from "../conversions/index.js";
import { atom, call, cast, constant, type Fragment, fragment, helper, infix, PRECEDENCE } from "../fragments/index.js";
import { isProblem, type Operand, type Problem } from "../typed/index.js";
import { DATE, DECIMAL, INSTANT, INT64, isInstant, WALL_CLOCK } from "../types/index.js";
import { type Argument, type FunctionGroup, type FunctionSpec, REJECTED, type Result } from "./function-spec.js";
import { compileTimeFormat } from "./time-format.js";

const DAY_UNITS = ["year", "quarter", "month", "week", "day"];
const TRUNCATION_UNITS = [...DAY_UNITS, "hour", "minute", "second", "millisecond"];
// Engines number or round the rest each in their own way.
const MODEL_PART_UNITS = [...DAY_UNITS, "hour", "minute"];
const PART_UNITS = [...MODEL_PART_UNITS, "second", "dow", "isodow", "doy", "isoyear", "epoch"];

function withUnit(given: Operand, units: readonly string[], result: (unit: string) => Result): Result | Problem {
  const unit = given.literal?.toLowerCase() ?? "";
  if (units.includes(unit)) return result(unit);
  return { problem: `unknown unit ${given.expr.text}`, help: suggest(unit, units), at: given.expr, code: "F0110" };
}

function zoneOf(given: Operand | undefined): string {
  return given?.literal ?? "UTC";
}

/** What a clock in the zone shows. A date or a wall clock has no zone, and shows itself. */
function wallClock(time: Argument, zone: string): Fragment {
  if (isInstant(time.type)) return atZone(time, zone);
  return time.type.kind === "date" ? cast(time, WALL_CLOCK) : time;
}

function exactNumber(n: Argument): Fragment {
  return n.type.kind === "float" ? floatToDecimal(n) : n;
}

/** How many digits follow the second, if that is known, in a time that is a count of this unit. */
function epochDigits(n: Pick<Argument, "type">, unit: string): number | undefined {
  if (n.type.kind !== "int") return undefined;
  return unit === "s" ? 0 : 3;
}

function parsing(gives: "timestamp" | "date"): Pick<FunctionSpec, "returns" | "lower"> {
  return {
    returns([s, given, zone], { text }) {
      const format = compileTimeFormat(given?.literal ?? "");
      if (isProblem(format)) return { ...format, at: given?.expr };
      if (gives === "timestamp" && !zone && !format.fields.includes("z")) {
        return { problem: "a format with no `%z` needs the zone", help: "add it as a third argument, such as 'UTC'" };
      }
      // A date is the day as written, whatever offset follows it.
      const fields = gives === "date" ? format.fields.replace("z", "_") : format.fields;
      return {
        type: gives === "date" ? DATE : INSTANT,
        args: [s],
        options: [format.pattern, fields, zoneOf(zone)],
        rejects: `${text}: not a ${gives} of that format`,
      };
    },
    lower([s], { options = [] }) {
      const instant = helper("parse_time", s, ...options.map(constant));
      return gives === "date" ? cast(atZone(instant, "UTC"), DATE) : instant;
    },
  };
}

function hasFraction(unit: string): boolean {
  return unit === "second" || unit === "epoch";
}

export const TIME_FUNCTIONS: FunctionGroup = {
  parse_timestamp: {
    parameters: { s: "text", format: "literal", "zone?": "zone" },
    ...parsing("timestamp"),
    doc: "Reads an instant by a [strftime format](expressions.md#time-formats). Without `%z`, it needs the zone.",
    examples: {
      "parse_timestamp('01/07/2026 12:00', '%d/%m/%Y %H:%M', 'Europe/Oslo')": "2026-07-01 10:00:00+00",
      "parse_timestamp('2026-07-01 1:05 PM -03:30', '%F %I:%M %p %z')": "2026-07-01 16:35:00+00",
    },
  },
  parse_date: {
    parameters: { s: "text", format: "literal" },
    ...parsing("date"),
    doc: "Reads a date by a strftime format.",
    examples: {
      "parse_date('4 Mar 2031', '%d %b %Y')": "2031-03-04",
      "parse_date('30/02/2026', '%d/%m/%Y')": REJECTED,
    },
  },
  parse_iso_time: {
    parameters: { s: "text", form: "literal" },
    returns([s, given], { text }) {
      const form = given?.literal;
      if (form !== "local" && form !== "offset") {
        return { problem: "unknown form of time", help: "write 'local' or 'offset'", at: given?.expr };
      }
      const rejects = `${text}: not an ISO 8601 time ${form === "local" ? "without" : "with"} an offset`;
      return { type: form === "local" ? WALL_CLOCK : INSTANT, args: [s], options: [form], rejects };
    },
    lower: ([s], { options: [form] = [] }) =>
      form === "local"
        ? atZone(helper("parse_iso_time", s, atom(sql`false`)), "UTC")
        : helper("parse_iso_time", s, atom(sql`true`)),
    doc: "Reads ISO 8601: a wall clock with `'local'`, and an instant with `'offset'`. Unlike a cast, it rejects a time of the other form.",
    examples: {
      "parse_iso_time('2026-07-01T12:00', 'local')": "2026-07-01 12:00:00",
      "parse_iso_time('2026-07-01 12:00+02', 'offset')": "2026-07-01 10:00:00+00",
      "parse_iso_time('2026-07-01 12:00+02', 'local')": REJECTED,
      "parse_iso_time('2026-07-01 12:00', 'offset')": REJECTED,
    },
  },
  date: {
    parameters: { time: "time", "zone?": "zone" },
    returns: ([time, zone]) => ({ type: DATE, args: [time], options: [zoneOf(zone)] }),
    lower: ([time], { options: [zone = ""] = [] }) => cast(wallClock(time, zone), DATE),
    doc: "The day of an instant in that zone, by default UTC.",
    examples: { "date('2026-03-01T23:30:00Z', 'Europe/Oslo')": "2026-03-02" },
  },
  date_trunc: {
    parameters: { unit: "literal", time: "time", "zone?": "zone" },
    returns: ([given, time = given, zone]) =>
      withUnit(given, TRUNCATION_UNITS, (unit) => ({
        type: time.type,
        args: [time],
        options: [unit, zoneOf(zone)],
        secondDigits: time.type.kind === "date" ? undefined : unit === "millisecond" ? 3 : 0,
      })),
    lower([time], { options: [unit = "", zone = ""] = [] }) {
      if (isInstant(time.type)) return call("date_trunc", constant(unit), time, constant(zone));
      const start = call("date_trunc", constant(unit), wallClock(time, zone));
      return time.type.kind === "date" ? cast(start, DATE) : start;
    },
    standalone: ([time = sql`NULL`], dialect, { type, options: [unit = ""] = [] }) =>
      dialect.truncate(unit, time, type),
    doc: `The start of that ${TRUNCATION_UNITS.map((unit) => `\`${unit}\``).join(", ")} in the zone. Weeks start on Monday.`,
    examples: {
      "date_trunc('month', '2026-03-31T23:30:00Z', 'Europe/Oslo')": "2026-03-31 22:00:00+00",
      "date_trunc('week', date '2026-03-01')": "2026-02-23",
    },
  },
  date_part: {
    parameters: { unit: "literal", time: "time", "zone?": "zone" },
    returns: ([given, time = given, zone], { text, semantics }) =>
      withUnit(given, semantics.language === "models" ? MODEL_PART_UNITS : PART_UNITS, (unit) => ({
        type: hasFraction(unit) ? DECIMAL : INT64,
        args: [time],
        options: [unit, zoneOf(zone)],
        rejects: `${text}: the time is infinite`,
      })),
    lower([time], { options: [unit = "", zone = ""] = [] }) {
      const part = fragment`extract(${trusted(unit)} FROM ${unit === "epoch" ? time : wallClock(time, zone)})`;
      return hasFraction(unit) ? call("trim_scale", part) : helper("to_int", part);
    },
    standalone: ([time = sql`NULL`], dialect, { options: [unit = ""] = [] }) =>
      code`extract(${trusted(unit)} FROM ${dialect.cast(time, WALL_CLOCK)})`,
    doc: `One of ${PART_UNITS.map((unit) => `\`${unit}\``).join(", ")} in the zone. \`second\` and \`epoch\` keep their fraction. Models have those up to \`minute\`.`,
    examples: {
      "date_part('hour', '2026-03-01T23:30:00Z', 'Asia/Tokyo')": "8",
      "date_part('dow', date '2026-03-01')": "0",
      "date_part('quarter', date '2026-05-01')": "2",
    },
  },
  from_epoch: {
    parameters: { n: "number", unit: "literal" },
    returns: ([n, given = n], { text }) =>
      withUnit(given, ["s", "ms"], (unit) => ({
        type: INSTANT,
        args: [n],
        options: [unit],
        rejects: `${text}: not a time that Postgres holds`,
        secondDigits: epochDigits(n, unit),
      })),
    lower([n], { options: [unit] = [] }) {
      const count = exactNumber(n);
      return helper("from_epoch", unit === "s" ? count : infix(count, "*", atom(sql`0.001`), PRECEDENCE.product));
    },
    doc: "The instant so many seconds (`'s'`) or milliseconds (`'ms'`) after 1970 began.",
    examples: { "from_epoch(1500, 'ms')": "1970-01-01 00:00:01.5+00", "from_epoch(1e18, 's')": REJECTED },
  },
  parse_epoch: {
    parameters: { n: "number", unit: "literal" },
    returns: ([n, given = n], { text }) =>
      withUnit(given, ["s", "ms", "julian"], (unit) => ({
        type: INSTANT,
        args: [n],
        options: [unit],
        rejects: `${text}: its size is not that of a time in this unit`,
        // A float holds a Julian day to some 40 microseconds, so it is read to the millisecond, as SQLite reads it.
        secondDigits: unit === "julian" ? 3 : epochDigits(n, unit),
      })),
    lower: ([n], { options = [] }) =>
      helper("from_epoch", helper("epoch_seconds", exactNumber(n), ...options.map(constant))),
    doc: "As `from_epoch`, and also of Julian days (`'julian'`). It rejects a number that has the size of another unit: 2e6 to 3e6 is days, 1e8 to 5e9 seconds, and 5e9 to 5e12 milliseconds. Any larger one is rejected too.",
    examples: {
      "parse_epoch(1772359200, 's')": "2026-03-01 10:00:00+00",
      "parse_epoch(2440588, 'julian')": "1970-01-01 12:00:00+00",
      "parse_epoch(1772359200000, 's')": REJECTED,
      "parse_epoch(1772359200, 'ms')": REJECTED,
    },
  },
  oid_time: {
    parameters: { id: "text" },
    returns: (_, { text }) => ({ type: INSTANT, rejects: `${text}: not an ObjectId`, secondDigits: 0 }),
    lower: (args) => helper("oid_time", ...args),
    doc: "The second at which an ObjectId was made.",
    examples: { "oid_time('60000000aaaaaaaaaaaaaaaa')": "2021-01-14 08:25:36+00", "oid_time('7')": REJECTED },
  },
};
