import { isAscii } from "node:buffer";
import { MINUS, NINE, ZERO } from "../records/index.js";
import { FORM, KEPT_BYTES, type Scalar, shortened } from "./scalar.js";

const UUID_DASHES = [8, 13, 18, 23];
const ISO_DATE =
  /^\d{4}-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])([T ]\d\d:\d\d(:\d\d(\.\d+)?)? ?(Z|[+-]\d\d(:?\d\d)?)?)?$/;
const OTHER_DATE = /^([0-3]?\d([-/.])[0-3]?\d\2(19|20)\d\d|(19|20)\d\d\/[01]?\d\/[0-3]?\d)(,? \d\d?:\d\d.*)?$/;

/** What a field's strings look like: how many are numbers, ids or dates in all but type. */
export class TextTally {
  longestText = 0;
  numerals = 0;
  hexIds = 0;
  uuidStrings = 0;
  digitStrings = 0;
  longStrings = 0;
  isoDates = 0;
  otherDates = 0;
  dateExample: string | undefined = undefined;

  /** `scalar` has been set to these bytes. It gives their length in characters. */
  add(scalar: Scalar, bytes: Buffer, start: number, end: number): number {
    let characters = end - start;
    if (characters > this.longestText) this.longestText = characters;
    if (start === end) return 0;
    if (isNumeral(bytes, start, end)) this.numerals += 1;
    if (!scalar.isPlain) {
      const text = bytes.subarray(start, end);
      if (text.length > KEPT_BYTES) this.longStrings += 1;
      if (!isAscii(text)) for (let at = start; at < end; at += 1) if ((bytes[at]! & 0xc0) === 0x80) characters -= 1;
    } else if (scalar.bytes[0] === FORM.id) this.hexIds += 1;
    else if (end - start === 36 && UUID_DASHES.every((at) => bytes[start + at] === MINUS)) this.uuidStrings += 1;
    else if (isDigit(bytes[start]!)) this.#examineDigits(bytes, start, end);
    return characters;
  }

  #examineDigits(bytes: Buffer, start: number, end: number): void {
    let at = start;
    while (at < end && isDigit(bytes[at]!)) at += 1;
    if (at === end) this.digitStrings += 1;
    if (at === end || at - start > 4 || end - start < 8 || !"-./".includes(String.fromCharCode(bytes[at]!))) return;
    const text = bytes.toString("latin1", start, end);
    if (ISO_DATE.test(text)) this.isoDates += 1;
    else if (OTHER_DATE.test(text)) this.otherDates += 1;
    else return;
    this.dateExample ??= shortened(text);
  }
}

const NUMERAL = /^-?\d+(\.\d+)?(e[-+]?\d+)?$/i;

function isNumeral(bytes: Buffer, start: number, end: number): boolean {
  if (!isDigit(bytes[end - 1]!)) return false;
  // Most text is ruled out by its first few bytes, before a string is made of it.
  let at = bytes[start] === MINUS ? start + 1 : start;
  if (!isDigit(bytes[at]!)) return false;
  while (at < end && isDigit(bytes[at]!)) at += 1;
  return (
    at === end ||
    (".eE".includes(String.fromCharCode(bytes[at]!)) && NUMERAL.test(bytes.toString("latin1", start, end)))
  );
}

function isDigit(byte: number): boolean {
  return byte >= ZERO && byte <= NINE;
}
