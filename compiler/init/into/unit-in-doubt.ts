import { type ExistingColumn, innermost } from "../../../runtime/plan/index.js";
import { isNumber, isText } from "../../core/types/index.js";
import { expressionOf, type SourceValue } from "./source-values.js";

/**
 * What the user must say before a value can go into an `interval` or a `time`, if anything. Postgres would read a bare
 * number as seconds or as `hhmm`, and an interval's `12:05` as hours and minutes, whatever the source meant.
 */
export function unitInDoubt(value: SourceValue, column: ExistingColumn): string | undefined {
  const to = innermost(column.type);
  if (to.kind !== "native") return undefined;
  const from = value.csv?.format?.gives ?? innermost(value.type);
  const mayBeNumber = isNumber(from) || from.kind === "json";
  const isInterval = /^interval\b/.test(to.name);
  const isInDoubt = isInterval ? mayBeNumber || isText(from) : mayBeNumber && /^time(tz)?\b/.test(to.name);
  if (!isInDoubt) return undefined;
  if (value.element)
    return "Its elements do not say their unit. Give text that does, such as '90 seconds' or '10:45:00'.";

  const field = expressionOf(value);
  const text = isText(value.type) ? field : `string(${field})`;
  if (!isInterval) {
    // In quotes, since its commas would end a value of an inline mapping.
    const padded = JSON.stringify(`lpad(${text}, 4, '0')`);
    return `A number does not say what time it is. If 930 is 09:30, write: ${padded}`;
  }
  if (isNumber(from)) {
    return `A number has no unit. For microseconds, which Django counts, write: ${text} || ' microseconds'`;
  }
  return (
    "Postgres reads 5 as seconds, and 12:05 as hours and minutes. " +
    `If that is right, write: ${text}. For minutes and seconds, write: ('0:' || ${text})`
  );
}
