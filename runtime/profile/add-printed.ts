import type { DataType } from "../plan/index.js";
import { DocumentError, fieldOf } from "../records/bson/index.js";
import { Decimal } from "../records/index.js";
import { parseExtendedJson } from "../records/json/index.js";
import { jsonFault } from "../records/rows/index.js";
import { DOUBLE_DIGITS, FORM, Scalar } from "./scalar.js";
import type { Tally } from "./tally.js";

export type PrintedTally = (tally: Tally, text: string) => void;

const scalar = new Scalar();
const decimal = new Decimal();

/** How to tally a column's values as Postgres prints them. A time follows its epoch, bytes are their number, and a list is JSON. */
export function addPrinted(type: DataType): PrintedTally {
  switch (type.kind) {
    case "utf8":
    case "enum":
      return addText;
    case "int":
    case "decimal":
      return addExactNumber;
    case "float":
      return (tally, text) => tally.addNumber(Number(text));
    case "bool":
      return (tally, text) => void tally.addScalar("bool", set(FORM.bool, Buffer.of(Number(text === "t"))));
    case "uuid":
      return addUuid;
    case "date":
    case "timestamp":
      return addDate;
    case "binary":
      return (tally, text) => tally.addUncounted("binary").measure(Number(text));
    case "json":
    case "list":
    case "struct":
      return addJson;
    case "native":
    case "null":
      return (tally, text) => void tally.addScalar("other", set(FORM.printed, Buffer.from(text)));
  }
}

function set(form: number, bytes: Buffer): Scalar {
  scalar.setBytes(form, bytes);
  return scalar;
}

export function addText(tally: Tally, text: string): void {
  const bytes = Buffer.from(text);
  tally.addText(bytes, 0, bytes.length);
}

/** As text, which is how it is found inside an array or JSON. */
function addUuid(tally: Tally, text: string): void {
  scalar.setText(Buffer.from(text));
  tally.addScalar("uuid", scalar);
}

function addExactNumber(tally: Tally, text: string): void {
  if (text.length > DOUBLE_DIGITS && decimal.setText(text)) tally.addDecimal(decimal);
  else tally.addNumber(Number(text));
}

export function addDate(tally: Tally, text: string): void {
  const printed = text.slice(text.indexOf(" ") + 1);
  tally.addScalar("date", set(FORM.printed, Buffer.from(printed))).measure(Number.parseFloat(text), printed);
}

export function addJson(tally: Tally, text: string): void {
  try {
    const { bytes, type, at } = fieldOf(parseExtendedJson(Buffer.from(`{"value":${text}}`)), 0, "value")!;
    tally.add(bytes, type, at);
  } catch (error) {
    // It is too large or too deep for a document, or misuses a name of Extended JSON.
    if (!(error instanceof DocumentError)) throw error;
    tally.addUncounted("other");
    tally.addFault(jsonFault(text));
  }
}
