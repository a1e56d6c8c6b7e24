import type { DataType } from "../../../runtime/plan/index.js";
import { suggest } from "../../syntax/diagnostics/index.js";
import { unwrap, withLiteralsParsed } from "../coercions/index.js";
import { atZone, floatToDecimal } from "../conversions/index.js";
import { cast, constant, type Fragment, helper } from "../fragments/index.js";
import { allOf, isProblem, type Operand, type Problem } from "../typed/index.js";
import { DATE, formatType, INT64, isInstant, WALL_CLOCK } from "../types/index.js";
import { type Argument, type FunctionGroup, REJECTED } from "./function-spec.js";

const CALENDAR_UNITS = ["year", "quarter", "month", "week", "day"];
const UNITS = [...CALENDAR_UNITS, "hour", "minute", "second", "millisecond"];

/** The unit and the zone of a call on these times. Only an instant is in a zone. */
function optionsOf(
  times: readonly Operand[],
  given: Operand,
  zone: Operand | undefined,
): readonly [string, string] | Problem {
  const unit = given.literal?.toLowerCase().replace(/s$/, "") ?? "";
  if (!UNITS.includes(unit)) {
    return { problem: `unknown unit ${given.expr.text}`, help: suggest(unit, UNITS), at: given.expr, code: "F0110" };
  }
  return [unit, (times.some(({ type }) => isInstant(type)) ? zone?.literal : undefined) ?? "UTC"];
}

/** The helpers take instants. A wall clock passes for one in UTC, where no clock ever changes. */
function asInstant(time: Argument, zone: string): Fragment {
  if (time.type.kind === "date") return helper("midnight", time, constant(zone));
  return isInstant(time.type) ? time : atZone(time, "UTC");
}

function secondDigitsOfSum(time: Operand, n: Operand, unit: string): number | undefined {
  const own = time.type.kind === "date" ? 0 : time.secondDigits;
  if (own === undefined || CALENDAR_UNITS.includes(unit)) return own;
  return n.type.kind === "int" ? Math.max(own, unit === "millisecond" ? 3 : 0) : undefined;
}

function isWallClock(type: DataType): boolean {
  return type.kind === "timestamp" && !isInstant(type);
}

export const TIME_ARITHMETIC: FunctionGroup = {
  date_add: {
    parameters: { time: "time", n: "number", unit: "literal", "zone?": "zone" },
    returns([time, n = time, given = time, zone], { text }) {
      const options = optionsOf([time], given, zone);
      if (isProblem(options)) return options;
      const [unit] = options;
      const byCalendar = CALENDAR_UNITS.includes(unit);
      if (byCalendar && n.literal !== undefined && !Number.isInteger(Number(n.literal))) {
        return { problem: `\`date_add\` adds whole ${unit}s`, help: "count in a smaller unit", at: n.expr };
      }
      const type = time.type.kind === "date" && !byCalendar ? WALL_CLOCK : time.type;
      return {
        type,
        args: [time, n],
        options,
        rejects: `${text}: out of range${byCalendar && n.type.kind !== "int" ? `, or not whole ${unit}s` : ""}`,
        secondDigits: type.kind === "date" ? undefined : secondDigitsOfSum(time, n, unit),
      };
    },
    lower([time, n = time], { type, options: [unit = "", zone = ""] = [] }) {
      const count = n.type.kind === "float" ? floatToDecimal(n) : n;
      const sum = helper("date_add", asInstant(time, zone), count, constant(unit), constant(zone));
      if (isInstant(type)) return sum;
      return type.kind === "date" ? cast(atZone(sum, "UTC"), DATE) : atZone(sum, "UTC");
    },
    doc: `The time \`n\` [units](expressions.md#time-arithmetic) later, or earlier if negative: ${UNITS.map((unit) => `\`${unit}\``).join(", ")}.`,
    examples: {
      "date_add(date '2026-01-31', 1, 'month')": "2026-02-28",
      "date_add('2026-03-28T12:00:00Z', 1, 'day', 'Europe/Oslo')": "2026-03-29 11:00:00+00",
      "date_add(date '2026-03-01', -1.5, 'hour')": "2026-02-28 22:30:00",
      "date_add(date '2026-03-01', 300000, 'year')": REJECTED,
    },
  },
  date_diff: {
    parameters: { a: "any", b: "any", unit: "literal", "zone?": "zone" },
    returns([a, b = a, given = a, zone], { text }) {
      const parsed = withLiteralsParsed([a, b]);
      const times = isProblem(parsed) ? parsed : allOf(parsed.map((time) => unwrap(time, "time", "`date_diff`")));
      if (isProblem(times)) return times;
      const types = times.map(({ type }) => type);
      if (types.some(isInstant) && types.some(isWallClock) && a.type.kind !== "null" && b.type.kind !== "null") {
        const problem = `\`date_diff\` cannot mix ${types.map(formatType).join(" and ")}`;
        return { problem, help: "say which zone the wall clock is in, as with `cast(x as timestamp(UTC))`" };
      }
      const options = optionsOf(times, given, zone);
      return isProblem(options) ? options : { type: INT64, args: times, options, rejects: `${text}: out of range` };
    },
    lower: ([a, b = a], { options: [unit = "", zone = ""] = [] }) =>
      helper("date_diff", asInstant(a, zone), asInstant(b, zone), constant(unit), constant(zone)),
    doc: "`a` less `b`, in whole units, toward zero. It is positive if `a` is the later.",
    examples: {
      "date_diff(date '2026-03-01', date '2026-02-01', 'day')": "28",
      "date_diff(date '2026-03-01', date '1990-03-02', 'year')": "35",
      "date_diff('2026-03-01T10:00:00Z', '2026-03-01T11:59:00Z', 'hour')": "-1",
    },
  },
};
