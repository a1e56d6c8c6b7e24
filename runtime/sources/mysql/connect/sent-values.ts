// A field of a row, as the server sends it. Most are a length and then that much text. In the rows of a prepared statement,
// numbers and times are binary instead, which spares the server printing them and ferryc parsing them.

/** A first byte below this is the length itself. In rows that are all text, this one is a null. */
export const NULL_FIELD = 0xfb;
/** Two bytes of length follow it. After the next two marks, three and eight do. */
const LONG_LENGTH = 0xfc;

export interface SentColumn {
  readonly form: "text" | "integer" | "float" | "date" | "datetime" | "time";
  /** The bytes of a number. Any other field begins with its length, and has 0. */
  readonly width: number;
  readonly isUnsigned: boolean;
  /** How many digits it is printed with, at least: those of an integer, or those of a time's fraction. */
  readonly digits: number;
}

export const TEXT_COLUMN: SentColumn = { form: "text", width: 0, isUnsigned: false, digits: 0 };

/** By the server's number for the type. */
const BINARY_FORMS: Readonly<Record<number, readonly [SentColumn["form"], number]>> = {
  1: ["integer", 1],
  2: ["integer", 2],
  3: ["integer", 4],
  4: ["float", 4],
  5: ["float", 8],
  7: ["datetime", 0],
  8: ["integer", 8],
  9: ["integer", 4],
  10: ["date", 0],
  11: ["time", 0],
  12: ["datetime", 0],
  13: ["integer", 2],
};
const FLAG = { unsigned: 32, zeroFill: 64 };
/** A column's description ends with its display length, type, flags, decimals and two bytes of nothing. */
const TRAITS_BYTES = 10;
const MOST_DECIMALS = 6;
/** A double has no exponent if its first digit is within so many places of the point. */
const PLAIN_DIGITS = 15;

/** How a prepared statement sends the column that this packet describes. */
export function binaryColumn(description: Buffer): SentColumn {
  const traits = description.subarray(-TRAITS_BYTES);
  const [form, width] = BINARY_FORMS[traits[4]!] ?? ["text", 0];
  const flags = traits.readUInt16LE(5);
  const filled = flags & FLAG.zeroFill ? traits.readUInt32LE(0) : 0;
  const digits = form === "integer" ? filled : Math.min(traits[7]!, MOST_DECIMALS);
  return { form, width, isUnsigned: (flags & FLAG.unsigned) !== 0, digits };
}

export function isNullAt({ form }: SentColumn, bytes: Buffer, at: number): boolean {
  return form === "text" && bytes[at] === NULL_FIELD;
}

/** Where the content of the field at `at` begins. */
export function startOf({ width }: SentColumn, bytes: Buffer, at: number): number {
  const mark = bytes[at]!;
  return width > 0 ? at : at + (mark < LONG_LENGTH ? 1 : mark === LONG_LENGTH ? 3 : mark === LONG_LENGTH + 1 ? 4 : 9);
}

export function endOf(column: SentColumn, bytes: Buffer, at: number): number {
  if (column.width > 0) return at + column.width;
  const [mark, start] = [bytes[at]!, startOf(column, bytes, at)];
  if (mark < LONG_LENGTH) return mark === NULL_FIELD ? start : start + mark;
  return start + bytes.readUIntLE(at + 1, Math.min(start - at - 1, 6));
}

export function integerAt({ width, isUnsigned }: SentColumn, bytes: Buffer, at: number): number | bigint {
  if (width < 8) return isUnsigned ? bytes.readUIntLE(at, width) : bytes.readIntLE(at, width);
  if (bytes.readUInt16LE(at + 6) === 0) return bytes.readUIntLE(at, 6);
  return isUnsigned ? bytes.readBigUInt64LE(at) : bytes.readBigInt64LE(at);
}

export function floatAt({ width }: SentColumn, bytes: Buffer, at: number): number {
  return width === 4 ? bytes.readFloatLE(at) : bytes.readDoubleLE(at);
}

/** The content from `start` to `end`, exactly as the server would have printed it. Keys are matched by that text. */
export function textOf(column: SentColumn, bytes: Buffer, start: number, end: number): Buffer {
  const content = bytes.subarray(start, end);
  return column.form === "text" ? content : Buffer.from(printed(column, content));
}

function printed(column: SentColumn, content: Buffer): string {
  if (column.form === "integer") return padded(integerAt(column, content, 0), column.digits);
  if (column.form === "float") return printedDouble(floatAt(column, content, 0));
  // The server leaves out a time's last parts where they are zero.
  const parts = Buffer.concat([content], 12);
  const clock = (hours: number, at: number): string => {
    const fraction = padded(parts.readUInt32LE(at + 2), MOST_DECIMALS)
      .replace(/0+$/, "")
      .padEnd(column.digits, "0");
    return `${padded(hours, 2)}:${padded(parts[at]!, 2)}:${padded(parts[at + 1]!, 2)}${fraction && `.${fraction}`}`;
  };
  if (column.form === "time") return `${parts[0] ? "-" : ""}${clock(parts.readUInt32LE(1) * 24 + parts[5]!, 6)}`;
  const day = `${padded(parts.readUInt16LE(0), 4)}-${padded(parts[2]!, 2)}-${padded(parts[3]!, 2)}`;
  return column.form === "date" ? day : `${day} ${clock(parts[4]!, 5)}`;
}

/** The server has the same digits as JavaScript, but other rules for when to use an exponent. */
function printedDouble(value: number): string {
  const sign = value < 0 || Object.is(value, -0) ? "-" : "";
  const [mantissa = "", exponent] = Math.abs(value).toExponential().split("e");
  const power = Number(exponent);
  if (power < -PLAIN_DIGITS || (power >= PLAIN_DIGITS && Number.isInteger(value))) return `${sign}${mantissa}e${power}`;
  return sign + (power < 0 ? `0.${"0".repeat(-power - 1)}${mantissa.replace(".", "")}` : Math.abs(value));
}

function padded(value: number | bigint, digits: number): string {
  return String(value).padStart(digits, "0");
}
