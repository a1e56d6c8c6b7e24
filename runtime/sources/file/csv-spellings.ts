// Reads a CSV field in the `format` that the lock gives it, as `parse_decimal`, `parse_date` and `parse_timestamp` would.
import type { DataType } from "../../plan/index.js";
import { NINE, POINT, ZERO } from "../../records/index.js";
import { dayOf, type TextWriter, textWriter } from "../../records/rows/index.js";
import { GROUP_MARKS, MONTHS } from "./csv-formats.js";

const MOST_DIGITS = 1000;

export const FORMAT_HELP =
  "a `decimal` takes 1234.5 as the file would write it, such as '1.234,5'. A `date` takes %Y, %d and one of %m, %b and %B, and a `timestamp` also %H or %I and %p, %M and %S. For any other format, make the field `utf8` and convert it in the flow";

/** Nothing if the type takes no such format. */
export function formatWriter(type: DataType, format: string): TextWriter | undefined {
  if (type.kind === "decimal") return numberWriter(type, format);
  if (type.kind === "date") return timeWriter(format, /^Ydm$/, true);
  return type.kind === "timestamp" && !type.zone
    ? timeWriter(format, /^(H(MS?)?Ydm|I(MS?)?Ydmp|Ydm)$/, false)
    : undefined;
}

function numberWriter(type: DataType, sample: string): TextWriter | undefined {
  const [, mark = "", point] = /^1([,. ']?)234([,.])5$/.exec(sample) ?? [];
  if (point === undefined || point === mark) return undefined;
  const [marks, fraction] = [GROUP_MARKS[mark]!, String.raw`[${point}]\d+`];
  // Commas may also group in twos above the thousands, as in India.
  const inTwos = mark === "," ? String.raw`|[1-9]\d?(?:,\d\d)+,\d{3}` : "";
  const pattern = new RegExp(
    mark === ""
      ? String.raw`^[+-]?(?:\d+(?:${fraction})?|${fraction})(?:[eE][+-]?\d{1,3})?$`
      : String.raw`^[+-]?(?:\d+|[1-9]\d{0,2}(?:[${marks}]\d{3})+${inTwos})(?:${fraction})?$`,
  );
  const [write, plain, reason] = [textWriter(type), Buffer.alloc(MOST_DIGITS), `it is not a number such as ${sample}`];
  const pointByte = point.charCodeAt(0);
  return (out, bytes, start, end) => {
    if (end - start > MOST_DIGITS || !pattern.test(bytes.toString("utf8", start, end))) return out.unfit(reason);
    let length = 0;
    for (let at = start; at < end; at += 1) {
      const byte = bytes[at]!;
      if (byte === pointByte) plain[length++] = POINT;
      else if (mark === "" || at === start || (byte >= ZERO && byte <= NINE)) plain[length++] = byte;
    }
    write(out, plain, 0, length);
  };
}

/** A part of a time: a number of so many digits, or else the position of one of the words, from 1. */
interface Directive {
  /** The letter of the part that it gives. */
  readonly part: string;
  readonly digits?: { readonly fewest: number; readonly most: number };
  readonly words?: readonly string[];
}

const [ONE_OR_TWO, TWO] = [
  { fewest: 1, most: 2 },
  { fewest: 2, most: 2 },
];
const DIRECTIVES: Readonly<Record<string, Directive>> = {
  "%Y": { part: "Y", digits: { fewest: 4, most: 4 } },
  "%m": { part: "m", digits: ONE_OR_TWO },
  "%b": { part: "m", words: MONTHS.map((month) => month.slice(0, 3)) },
  "%B": { part: "m", words: MONTHS },
  "%d": { part: "d", digits: ONE_OR_TWO },
  "%H": { part: "H", digits: ONE_OR_TWO },
  "%I": { part: "I", digits: ONE_OR_TWO },
  "%M": { part: "M", digits: TWO },
  "%S": { part: "S", digits: TWO },
  "%p": { part: "p", words: ["am", "pm"] },
};
/** The order in which they are kept. `p` is 1 before noon and 2 after it, and 0 for a clock of 24 hours. */
const PARTS = "YmdHMSp";

/** `needed` is for the letters of the format's parts, sorted. */
function timeWriter(format: string, needed: RegExp, isDate: boolean): TextWriter | undefined {
  const tokens = format.match(/%.?|[^%]+/gs) ?? [];
  if (/[^ -~]/.test(format) || tokens.some((token) => token.startsWith("%") && !DIRECTIVES[token])) return undefined;
  if (
    !needed.test(
      tokens
        .flatMap((token) => DIRECTIVES[token]?.part ?? [])
        .sort()
        .join(""),
    )
  )
    return undefined;
  const steps = tokens.map((token, nth) => {
    const { part, digits, words = [token.toLowerCase()] } = DIRECTIVES[token] ?? {};
    // A leading zero may be left out unless another number adjoins.
    const adjoins = [tokens[nth - 1], tokens[nth + 1]].some((other = "") => DIRECTIVES[other]?.digits);
    const [fewest = 0, most = 0] = [adjoins ? digits?.most : digits?.fewest, digits?.most];
    return { slot: part ? PARTS.indexOf(part.replace("I", "H")) : PARTS.length, fewest, most, words };
  });
  const [values, reason] = [
    Array<number>(PARTS.length + 1).fill(0),
    `it is not a ${isDate ? "day" : "time"} written ${format}`,
  ];
  return (out, bytes, start, end) => {
    let at = start;
    for (const { slot, fewest, most, words } of steps) {
      const from = at;
      let value = 0;
      for (; at < end && at - from < most && bytes[at]! >= ZERO && bytes[at]! <= NINE; at += 1) {
        value = value * 10 + bytes[at]! - ZERO;
      }
      if (most === 0) {
        while (value < words.length && !hasWord(bytes, at, end, words[value]!)) value += 1;
        if (value === words.length) return out.unfit(reason);
        at += words[value++]!.length;
      } else if (at - from < fewest) return out.unfit(reason);
      values[slot] = value;
    }
    const [year = 0, month = 0, dayOfMonth = 0, hour = 0, minute = 0, second = 0, half = 0] = values;
    const day = dayOf(year, month, dayOfMonth);
    const isOnClock = (half > 0 ? hour >= 1 && hour <= 12 : hour <= 23) && minute <= 59 && second <= 59;
    if (at < end || day === undefined || !isOnClock) out.unfit(reason);
    else if (isDate) out.date(day);
    else out.timestamp(day * 86_400 + (half > 0 ? (hour % 12) + 12 * (half - 1) : hour) * 3600 + minute * 60 + second);
  };
}

/** `word` is in lower case, and the bytes may be in either. */
function hasWord(bytes: Buffer, start: number, end: number, word: string): boolean {
  if (start + word.length > end) return false;
  for (let at = 0; at < word.length; at += 1) {
    const byte = bytes[start + at]!;
    if ((byte >= 0x41 && byte <= 0x5a ? byte + 0x20 : byte) !== word.charCodeAt(at)) return false;
  }
  return true;
}
