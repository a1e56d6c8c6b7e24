// The ways in which a CSV file writes numbers, days and the like, and the expression that reads each.
import type { DataType } from "../../plan/index.js";

export interface ValueFormat {
  /** For a note, as in "Every value is …". */
  readonly is: string;
  readonly fits: (text: string) => boolean;
  /** A column has this format only if one of its values also has this. */
  readonly needs?: RegExp;
  /** Without it, such a column stays text. */
  readonly read?: { readonly gives: DataType; readonly expr: (text: string) => string; readonly exact?: true };
  /** What the lock says of it, unless it is its type's own spelling. */
  readonly format?: string;
  /** Two formats that differ in this read the same text as different values. */
  readonly sense?: string;
}

const DECIMAL: DataType = { kind: "decimal" };
const WALL_CLOCK: DataType = { kind: "timestamp" };
const matching = (pattern: RegExp) => (text: string) => pattern.test(text);

/** A spreadsheet keeps 15 digits, so a longer run of them is an id. */
const WHOLE = String.raw`(?:0|[1-9]\d{0,14})`;
const SPACES = " \u00a0\u202f";

/** Each mark between groups of digits, with those that programs write in its place. */
export const GROUP_MARKS: Readonly<Record<string, string>> = { "": "", ",": ",", ".": ".", " ": SPACES, "'": "'’" };

function decimalFormat(point: "." | ",", groupMark = ""): ValueFormat {
  const groupMarks = GROUP_MARKS[groupMark]!;
  const [mark, fraction] = [`[${groupMarks}]`, String.raw`[${point}]\d+`];
  const digits = groupMarks
    ? String.raw`(?:${WHOLE}|[1-9]\d{0,2}(?:${mark}\d{3})+${groupMarks === "," ? String.raw`|[1-9]\d?(?:,\d\d)+,\d{3}` : ""})(?:${fraction})?`
    : String.raw`${WHOLE}|(?:0|[1-9]\d{0,99})?${fraction}(?:[eE][+-]?\d{1,3})?|\d[eE][+-]\d{1,3}`;
  const sample = `1${groupMark}234${point}5`;
  const expr = (text: string): string =>
    sample === "1234.5" ? `decimal(${text})` : `parse_decimal(${text}, '${sample.replace("'", "''")}')`;
  return {
    is: `a number such as ${sample}`,
    fits: matching(new RegExp(`^-?(?:${digits})$`)),
    // Digits in groups with spaces between may be a telephone's.
    needs: groupMarks === SPACES ? new RegExp(fraction) : undefined,
    read: { gives: DECIMAL, expr },
    format: sample === "1234.5" ? undefined : sample,
    sense: point,
  };
}

export const MONTHS = "january february march april may june july august september october november december".split(
  " ",
);
const PARTS: Readonly<Record<string, string>> = {
  "%Y": String.raw`(?<year>\d{4})`,
  "%y": String.raw`(?<year>\d\d)`,
  "%m": String.raw`(?<month>\d\d?)`,
  "%d": String.raw`(?<day>\d\d?)`,
  "%b": `(?<month>${MONTHS.map((month) => month.slice(0, 3)).join("|")})`,
  "%B": `(?<month>${MONTHS.join("|")})`,
  "%H": String.raw`(?:[01]?\d|2[0-3])`,
  "%I": "(?:0?[1-9]|1[0-2])",
  "%M": String.raw`[0-5]\d`,
  "%S": String.raw`[0-5]\d`,
  "%p": "[ap]m",
  ".": "[.]",
};

/** Whether the text matches, and the calendar has the day that the pattern's groups give. */
function onCalendar(pattern: RegExp): ValueFormat["fits"] {
  return (text) => {
    const parts = pattern.exec(text)?.groups;
    if (!parts) return false;
    const [year, day, named] = [Number(parts.year!.padStart(4, "20")), Number(parts.day), parts.month!.toLowerCase()];
    const month = named.length > 2 ? MONTHS.findIndex((name) => name.startsWith(named)) + 1 : Number(named);
    if (year < 1 || month < 1 || month > 12 || day < 1) return false;
    // The calendar repeats every 400 years.
    return day <= 28 || day <= new Date(Date.UTC(2000 + (year % 400), month, 0)).getUTCDate();
  };
}

function timeFormats(day: string): ValueFormat[] {
  return ["", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p"].map((time) => {
    const format = day + time;
    return {
      is: `a ${time ? "time" : "day"} written ${format}`,
      fits: onCalendar(new RegExp(`^${format.replace(/%.|\./g, (part) => PARTS[part]!)}$`, "i")),
      read: time
        ? { gives: WALL_CLOCK, expr: (text) => `parse_timestamp(${text}, '${format}', 'UTC')::timestamp` }
        : { gives: { kind: "date" }, expr: (text) => `parse_date(${text}, '${format}')` },
      format,
      sense: day.startsWith("%m") ? "month first" : "day first",
    };
  });
}

/** The century is a guess, so these are only suggested. */
function withoutCentury({ is, fits, read }: ValueFormat): ValueFormat {
  return { is: `like ${is}, with no century. If that is so, from 1969 to 2068: \`${read!.expr("…")}\``, fits };
}

const ISO_DAY = String.raw`(?<year>\d{4})-(?<month>\d\d)-(?<day>\d\d)`;
const ISO_TIME = String.raw`[ T](?:[01]\d|2[0-3]):[0-5]\d(?::[0-5]\d(?:\.\d{1,6}0{0,3})?)?`;
const ISO_ZONE = String.raw`(?:Z|[+-](?:0\d|1[0-4])(?::?[0-5]\d)?)`;

function castFormat(is: string, fits: ValueFormat["fits"], gives: DataType, type: string): ValueFormat {
  return { is, fits, read: { gives, expr: (text) => `${text}::${type}` }, sense: "day first" };
}

/** A cast would take both forms, and so shift a time by hours if a later file gains or loses its offsets. */
function isoFormat(is: string, afterDay: string, gives: DataType, form: "local" | "offset"): ValueFormat {
  const fits = onCalendar(new RegExp(`^${ISO_DAY}${afterDay}$`));
  return {
    is,
    fits,
    read: { gives, expr: (text) => `parse_iso_time(${text}, '${form}')` },
    sense: "day first",
  };
}

const AMOUNT = String.raw`[-+−]?\d[\d.,'${SPACES}]*`;
const UNIT = String.raw`(?:\p{Sc}|%|[A-Z]{3}\b)`;

const ANY_AMOUNT = new RegExp(String.raw`^[-(]?(?:${UNIT}\s?)?${AMOUNT}${UNIT}?[-)]?$`, "u");

/** Whether it is a number in any format, with or without a currency. */
export function isAmount(text: string): boolean {
  return text.length < 200 && ANY_AMOUNT.test(text);
}

/** The first that fits every value of a column is taken, unless another that does so has a different `sense`. */
export const FORMATS: readonly ValueFormat[] = [
  {
    is: "a whole number",
    fits: matching(new RegExp(`^-?${WHOLE}$`)),
    // `int()` would drop the leading zero of a later postcode, which an exact conversion rejects.
    read: { gives: { kind: "int", bits: 64, signed: true }, expr: (text) => text, exact: true },
  },
  {
    // Otherwise 192.168.100.200 would be a number with points between its thousands.
    is: "an IP address, or a number that looks like one",
    fits: matching(/^[12]?\d?\d(?:\.(?:1\d\d|2[0-4]\d|25[0-5])){3}$/),
  },
  {
    is: "a long number, and a spreadsheet may have rounded those like 1.23457E+12: export the column as text",
    fits: matching(/^(\d{8,}|\d([.,]\d{1,5})?E\+1[1-9])$/),
    needs: /E/,
  },
  decimalFormat("."),
  decimalFormat(","),
  decimalFormat(".", ","),
  decimalFormat(",", "."),
  decimalFormat(",", " "),
  decimalFormat(".", " "),
  decimalFormat(".", "'"),
  {
    is: "true or false",
    fits: matching(/^(true|false)$/i),
    read: { gives: { kind: "bool" }, expr: (text) => `lower(${text})::bool` },
  },
  castFormat("a UUID", matching(/^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i), { kind: "uuid" }, "uuid"),
  castFormat("a day", onCalendar(new RegExp(`^${ISO_DAY}$`)), { kind: "date" }, "date"),
  isoFormat("a time with no zone", `(?:${ISO_TIME})?`, WALL_CLOCK, "local"),
  isoFormat("a time with its offset", ISO_TIME + ISO_ZONE, { kind: "timestamp", zone: "UTC" }, "offset"),
  ...["/", ".", "-"]
    .flatMap((mark) => ["%d %m %Y", "%m %d %Y", "%Y %m %d"].map((day) => day.replaceAll(" ", mark)))
    .flatMap(timeFormats),
  ...["%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%b %d, %Y", "%B %d, %Y"].flatMap(timeFormats),
  ...["%d/%m/%y", "%m/%d/%y", "%d.%m.%y", "%d-%m-%y", "%m-%d-%y", "%d-%b-%y"].flatMap(timeFormats).map(withoutCentury),
  {
    is: "a time, but only some have an offset. If the others are in UTC: `…::timestamptz`",
    fits: onCalendar(new RegExp(`^${ISO_DAY}(?:${ISO_TIME}${ISO_ZONE}?)?$`)),
  },
  {
    is: "digits, and some have a leading zero or `+`, or are more than 15, as a code's are",
    fits: matching(/^[+-]?\d+$/),
  },
  {
    is: "like a day, but no one format of the calendar fits them all",
    fits: matching(/^(\d{1,4}[-/.](\d\d?|[a-z]{3})[-/.]\d{2,4}|\d{4}[-/.]\d\d?[-/.]\d)([ T]\d.*)?$/i),
  },
  {
    is: "a number, but with a unit, a sign or brackets, or in more than one format",
    fits: isAmount,
  },
];

/** What programs write for "no value". */
export const PLACEHOLDER = /^(\\N|N\/?A|#N\/A|null|none|nan|-)$/i;
const UNIT_SYMBOL =
  /^([kcdmµμunMGT]?(m|g|l|L|s|W|Wh|V|A|Hz|J|N|Pa|B|mol)[²³23]?|°?[CFK]|°|%|\p{Sc}|t|h|d|hPa|m?bar|psi|ppm|rpm|dB|mph|kcal)$/u;
const UNIT_WORD =
  /^(unit|min|sec|hr|hour|day|year|yr|lb|oz|ft|in|mi|pc|piece|count|deg|[ymdhs]{2,4}([-/.: ][ymdhs]{2,4})+)s?$/i;

/** Listing them is slow, and few files need it. */
let namedUnits: readonly string[] | undefined;

/** Whether it is such as `kg`, `m/s`, `EUR`, `yyyy-mm-dd`, or a few characters in brackets. */
export function isUnit(text: string): boolean {
  if (text.length > 24) return false;
  if (/^(\(.+\)|\[.+\])$/.test(text) || UNIT_WORD.test(text)) return true;
  const named = (namedUnits ??= [
    ...Intl.supportedValuesOf("currency"),
    ...Intl.supportedValuesOf("unit").flatMap((unit) => [unit, `${unit}s`]),
  ]);
  return text.split("/").every((part) => UNIT_SYMBOL.test(part) || UNIT_WORD.test(part) || named.includes(part));
}

const ADDRESS = /^([\w.+-]{1,64}@[\w-]+\.[\w.-]+|https?:\/\/\S+)$/;

/** Whether it is more likely a row's value than a column's name. */
export function looksLikeValue(text: string): boolean {
  if (ADDRESS.test(text)) return true;
  return /\d|^(true|false)$/i.test(text) && FORMATS.some(({ fits }) => fits(text));
}
