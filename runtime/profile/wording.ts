import { printable } from "../common/index.js";
import type { ValueKind } from "../plan/index.js";
import { FORM, shortened, textOf } from "./scalar.js";

/** A value on one line, in quotes if it is a string. */
export function shownValue(kind: ValueKind, value: string): string {
  return printable(kind === "string" ? `"${value}"` : value);
}

/** The same, for a value as `Scalar.stored` gives it. */
export function shownStored(stored: string): string {
  return shownValue(stored.charCodeAt(0) === FORM.text ? "string" : "other", shortened(textOf(stored)));
}
