import { suggest } from "../../diagnostics/suggest.js";
import { sql, trusted } from "../../sql/sql.js";
import { DATE, DECIMAL, INSTANT, INT64, WALL_CLOCK } from "../../types/scalar-types.js";
import { isInstant } from "../../types/type-predicates.js";
import { floatToDecimal } from "../conversions/number-conversion.js";
import { atZone } from "../conversions/time-conversion.js";
import { derive, deriveOrReject, isProblem, type Operand, type Problem } from "../derive.js";
import { call, cast, constant, type Fragment, helper, infix, PRECEDENCE } from "../fragment.js";
import type { Value } from "../value.js";
import { type FunctionGroup, type FunctionSpec, REJECTED } from "./function-spec.js";
import { compileTimeFormat } from "./time-format.js";

const DAY_UNITS = ["year", "quarter", "month", "week", "day"];
const TRUNCATION_UNITS = [...DAY_UNITS, "hour", "minute", "second", "millisecond"];
const PART_UNITS = [...DAY_UNITS, "hour", "minute", "second", "dow", "isodow", "doy", "isoyear", "epoch"];

function withChoice(given: Operand, choices: readonly string[], lower: (choice: string) => Value): Value | Problem {
  const choice = given.literal?.toLowerCase() ?? "";
  if (choices.includes(choice)) return lower(choice);
  return { problem: `unknown unit ${given.expr.text}`, help: suggest(choice, choices), at: given.expr, code: "F0110" };
}

/** What a clock in the zone shows. A date or a wall clock has no zone, and shows itself. */
function wallClock(time: Value, zone: Operand | undefined): Fragment {
  if (isInstant(time.type)) return atZone(time, zone?.literal ?? "UTC");
  return time.type.kind === "date" ? cast(time, WALL_CLOCK) : time;
}

function parsing(gives: "timestamp" | "date"): FunctionSpec["lower"] {
  return ([s, given, zone], { text }) => {
    const format = compileTimeFormat(given?.literal ?? "");
    if (isProblem(format)) return { ...format, at: given?.expr };
    if (gives === "timestamp" && !zone && !format.fields.includes("z")) {
      return { problem: "a format with no `%z` needs the zone", help: "add it as a third argument, such as 'UTC'" };
    }
    // A date is the day as written, whatever offset follows it.
    const fields = gives === "date" ? format.fields.replace("z", "_") : format.fields;
    const instant = helper("parse_time", s, ...[format.pattern, fields, zone?.literal ?? "UTC"].map(constant));
    const reason = `${text}: not a ${gives} of that format`;
    return gives === "date"
      ? deriveOrReject(DATE, cast(atZone(instant, "UTC"), DATE), [s], reason)
      : deriveOrReject(INSTANT, instant, [s], reason);
  };
}

export const TIME_FUNCTIONS: FunctionGroup = {
  parse_timestamp: {
    parameters: { s: "text", format: "literal", "zone?": "zone" },
    lower: parsing("timestamp"),
    doc: "Reads an instant by a [strftime format](expressions.md#time-formats). Without `%z`, it needs the zone.",
    examples: {
      "parse_timestamp('01/07/2026 12:00', '%d/%m/%Y %H:%M', 'Europe/Oslo')": "2026-07-01 10:00:00+00",
      "parse_timestamp('2026-07-01 1:05 PM -03:30', '%F %I:%M %p %z')": "2026-07-01 16:35:00+00",
    },
  },
  parse_date: {
    parameters: { s: "text", format: "literal" },
    lower: parsing("date"),
    doc: "Reads a date by a strftime format.",
    examples: {
      "parse_date('4 Mar 2031', '%d %b %Y')": "2031-03-04",
      "parse_date('30/02/2026', '%d/%m/%Y')": REJECTED,
    },
  },
  date: {
    parameters: { time: "time", "zone?": "zone" },
    lower: ([time, zone]) => derive(DATE, cast(wallClock(time, zone), DATE), [time]),
    doc: "The day of an instant in that zone, by default UTC.",
    examples: { "date('2026-03-01T23:30:00Z', 'Europe/Oslo')": "2026-03-02" },
  },
  date_trunc: {
    parameters: { unit: "literal", time: "time", "zone?": "zone" },
    lower: ([given, time = given, zone]) =>
      withChoice(given, TRUNCATION_UNITS, (unit) => {
        const start = isInstant(time.type)
          ? call("date_trunc", constant(unit), time, constant(zone?.literal ?? "UTC"))
          : call("date_trunc", constant(unit), wallClock(time, zone));
        if (time.type.kind === "date") return derive(DATE, cast(start, DATE), [time]);
        return { ...derive(time.type, start, [time]), secondDigits: unit === "millisecond" ? 3 : 0 };
      }),
    doc: `The start of that ${TRUNCATION_UNITS.map((unit) => `\`${unit}\``).join(", ")} in the zone. Weeks start on Monday.`,
    examples: { "date_trunc('month', '2026-03-31T23:30:00Z', 'Europe/Oslo')": "2026-03-31 22:00:00+00" },
  },
  date_part: {
    parameters: { unit: "literal", time: "time", "zone?": "zone" },
    lower: ([given, time = given, zone], { text }) =>
      withChoice(given, PART_UNITS, (unit) => {
        const source = unit === "epoch" ? time : wallClock(time, zone);
        const part = { sql: sql`extract(${trusted(unit)} FROM ${source.sql})` };
        const hasFraction = unit === "second" || unit === "epoch";
        const result = hasFraction ? call("trim_scale", part) : helper("to_int", part);
        return deriveOrReject(hasFraction ? DECIMAL : INT64, result, [time], `${text}: the time is infinite`);
      }),
    doc: `One of ${PART_UNITS.map((unit) => `\`${unit}\``).join(", ")} in the zone. \`second\` and \`epoch\` keep their fraction.`,
    examples: {
      "date_part('hour', '2026-03-01T23:30:00Z', 'Asia/Tokyo')": "8",
      "date_part('dow', date '2026-03-01')": "0",
    },
  },
  from_epoch: {
    parameters: { n: "number", unit: "literal" },
    lower: ([n, given = n], { text }) =>
      withChoice(given, ["s", "ms"], (unit) => {
        const count = n.type.kind === "float" ? floatToDecimal(n) : n;
        const seconds = unit === "s" ? count : infix(count, "*", { sql: sql`0.001` }, PRECEDENCE.product);
        const reason = `${text}: not a time that Postgres holds`;
        const time = deriveOrReject(INSTANT, helper("from_epoch", seconds), [n], reason);
        return n.type.kind === "int" ? { ...time, secondDigits: unit === "s" ? 0 : 3 } : time;
      }),
    doc: "The instant so many seconds (`'s'`) or milliseconds (`'ms'`) after 1970 began.",
    examples: { "from_epoch(1500, 'ms')": "1970-01-01 00:00:01.5+00", "from_epoch(1e18, 's')": REJECTED },
  },
  oid_time: {
    parameters: { id: "text" },
    lower: (args, { text }) => ({
      ...deriveOrReject(INSTANT, helper("oid_time", ...args), args, `${text}: not an ObjectId`),
      secondDigits: 0,
    }),
    doc: "The second at which an ObjectId was made.",
    examples: { "oid_time('60000000aaaaaaaaaaaaaaaa')": "2021-01-14 08:25:36+00", "oid_time('7')": REJECTED },
  },
};
