import * as bson from "../bson/index.js";
import {
  BACKSLASH,
  ByteWriter,
  CLOSE_BRACE,
  CLOSE_BRACKET,
  COLON,
  COMMA,
  DOLLAR,
  isSpace,
  MINUS,
  NINE,
  NUL_IN_NAME,
  OPEN_BRACE,
  OPEN_BRACKET,
  POINT,
  QUOTE,
  RETURN,
  SMALL_E,
  ZERO,
} from "../index.js";
import { checkDocument, tooDeep, tooLarge } from "../bson/index.js";
import { writeDecimal128 } from "./parse-decimal.js";
import { unwrap, writeDouble, writeInt64, writeInt64Text } from "./unwrap.js";

const END = -1;

const ESCAPED: Readonly<Record<string, string>> = {
  '"': '"',
  "\\": "\\",
  "/": "/",
  b: "\b",
  f: "\f",
  n: "\n",
  r: "\r",
  t: "\t",
};
const NUMBER = /^-?(?:0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$/;
/** A tag such as `$dbPointer` is up to this many objects deep in the text, and none in BSON. */
const TAG_DEPTH = 3;

/**
 * Turns one document in Extended JSON, relaxed or canonical, into the BSON that `mongoimport` would store.
 * Bytes that are not UTF-8 pass through, so that they matter only in a field that is read.
 */
export function parseExtendedJson(text: Buffer): Buffer {
  return parser.parse(text);
}

/** It quotes none of the text, since nobody can tell which field a piece of malformed text is of. It may be a password. */
export class JsonSyntaxError extends bson.DocumentError {
  /** The offset of the byte that is not as expected. Absent if the text ends too early. */
  readonly at: number | undefined;

  constructor(expected: string, at: number | undefined) {
    super(`expected ${expected}${at === undefined ? ", but it ends there" : ""}`);
    this.at = at;
  }
}

class Parser {
  readonly #out = new ByteWriter();
  #text: Buffer = Buffer.alloc(0);
  #at = 0;
  #deepest = 0;

  parse(text: Buffer): Buffer {
    const out = this.#out;
    out.length = this.#at = this.#deepest = 0;
    this.#text = text;
    if (this.#peek() !== OPEN_BRACE) throw this.#expected("a document, which starts with `{`");
    this.#container(CLOSE_BRACE, 1);
    if (this.#peek() !== END) {
      const loneReturn = text[this.#at - 1] === RETURN ? " (LF or CRLF: a CR alone ends no line)" : "";
      throw this.#expected(`a new line after the document${loneReturn}`);
    }
    if (out.length > bson.MAX_DOCUMENT_BYTES) throw tooLarge();
    if (this.#deepest > bson.MAX_NESTING) checkDocument(out.bytes, 0, out.length);
    return out.take();
  }

  /** Skips white space, and gives the byte after it. */
  #peek(): number {
    const text = this.#text;
    for (let at = this.#at; at < text.length; at += 1) {
      const byte = text[at]!;
      if (byte <= 0x20 && isSpace(byte)) continue;
      this.#at = at;
      return byte;
    }
    this.#at = text.length;
    return END;
  }

  #expected(what: string): JsonSyntaxError {
    return new JsonSyntaxError(what, this.#at < this.#text.length ? this.#at : undefined);
  }

  /** An object or an array, whichever `close` ends. */
  #container(close: number, depth: number): void {
    if (depth > bson.MAX_NESTING + TAG_DEPTH) throw tooDeep();
    if (depth > this.#deepest) this.#deepest = depth;
    const out = this.#out;
    const start = out.claim(4);
    this.#at += 1;
    for (let index = 0; this.#peek() !== close; index += 1) {
      if (index > 0) this.#take(COMMA, close === CLOSE_BRACE ? "`,` or `}`" : "`,` or `]`");
      const typeAt = out.claim(1);
      if (close === CLOSE_BRACE) this.#name();
      else out.digits(index);
      out.byte(0);
      const type = this.#value(depth);
      out.bytes[typeAt] = type;
      if (out.length > 2 * bson.MAX_DOCUMENT_BYTES) throw tooLarge();
    }
    this.#at += 1;
    out.byte(0);
    out.view.setInt32(start, out.length - start, true);
  }

  #take(byte: number, what: string): void {
    if (this.#peek() !== byte) throw this.#expected(what);
    this.#at += 1;
  }

  #name(): void {
    this.#take(QUOTE, "a field's name in double quotes");
    this.#characters(true);
    this.#take(COLON, "`:`");
  }

  #value(depth: number): number {
    const out = this.#out;
    const start = out.length;
    const first = this.#peek();
    if (first === QUOTE) {
      this.#at += 1;
      out.claim(4);
      this.#characters(false);
      out.byte(0);
      out.view.setInt32(start, out.length - start - 4, true);
      return bson.STRING;
    }
    if (first === OPEN_BRACE) {
      this.#container(CLOSE_BRACE, depth + 1);
      return out.length > start + 5 && out.bytes[start + 5] === DOLLAR ? unwrap(out, start) : bson.DOCUMENT;
    }
    if (first === OPEN_BRACKET) {
      this.#container(CLOSE_BRACKET, depth + 1);
      return bson.ARRAY;
    }
    if (first === MINUS || (first >= ZERO && first <= NINE)) return this.#number();
    if (this.#word("null")) return bson.NULL;
    if (this.#word("true")) out.byte(1);
    else if (this.#word("false")) out.byte(0);
    else throw this.#expected("a value");
    return bson.BOOLEAN;
  }

  #word(word: string): boolean {
    for (let index = 0; index < word.length; index += 1) {
      if (this.#text[this.#at + index] !== word.charCodeAt(index)) return false;
    }
    this.#at += word.length;
    return true;
  }

  /** The rest of a string, through its closing quote. */
  #characters(isName: boolean): void {
    const text = this.#text;
    const out = this.#out;
    for (;;) {
      let at = this.#at;
      let byte = END;
      // Room for all the text that is left, so that the loop need not ask for any.
      let written = out.claim(text.length - at);
      const { bytes } = out;
      for (; at < text.length; at += 1) {
        byte = text[at]!;
        if (byte === QUOTE || byte === BACKSLASH || byte < 0x20) break;
        bytes[written++] = byte;
      }
      out.length = written;
      this.#at = at;
      if (byte !== QUOTE && byte !== BACKSLASH) throw this.#expected("a closing quote");
      this.#at += 1;
      if (byte === QUOTE) return;
      this.#escape(isName);
    }
  }

  #escape(isName: boolean): void {
    const out = this.#out;
    const simple = ESCAPED[String.fromCharCode(this.#text[this.#at] ?? 0)];
    if (simple) {
      this.#at += 1;
      return out.ascii(simple);
    }
    const ahead = this.#text.toString("latin1", this.#at, this.#at + 11);
    const units = /^u(d[89ab][\da-f]{2})\\u(d[c-f][\da-f]{2})/i.exec(ahead) ?? /^u([\da-f]{4})/i.exec(ahead);
    if (!units || ahead[0] !== "u") throw this.#expected("an escape such as `n` or `u00e9` after `\\`");
    this.#at += units[0].length;
    const [unit = 0, ...low] = units.slice(1).map((digits) => Number.parseInt(digits, 16));
    if (unit === 0 && isName) return out.copy(NUL_IN_NAME);
    if (low.length > 0 || unit >> 11 !== 0x1b) return out.copy(Buffer.from(String.fromCharCode(unit, ...low)));
    // Half a surrogate pair, which Node would replace with U+FFFD. Encoded as it is, it is found to be no UTF-8.
    out.copy(Buffer.from([0xed, 0x80 | ((unit >> 6) & 0x3f), 0x80 | (unit & 0x3f)]));
  }

  #number(): number {
    const text = this.#text;
    const out = this.#out;
    const start = this.#at;
    const first = text[start] === MINUS ? start + 1 : start;
    let end = first;
    let value = 0;
    for (; end < text.length && text[end]! >= ZERO && text[end]! <= NINE; end += 1)
      value = value * 10 + text[end]! - ZERO;
    const digits = end - first;
    const integral = end === text.length || (text[end] !== POINT && (text[end]! | 0x20) !== SMALL_E);
    if (!integral || digits === 0 || digits > 15 || (digits > 1 && text[first] === ZERO)) return this.#longNumber(end);
    this.#at = end;
    if (first > start) value = 0 - value;
    if ((value | 0) === value) out.int32LE(value);
    else writeInt64(out, value);
    return (value | 0) === value ? bson.INT32 : bson.INT64;
  }

  #longNumber(afterDigits: number): number {
    const text = this.#text;
    const out = this.#out;
    let end = afterDigits;
    while (end < text.length && IN_NUMBER[text[end]!]) end += 1;
    const number = text.toString("latin1", this.#at, end);
    const parts = NUMBER.exec(number);
    const value = Number(number);
    const underflows = value === 0 && /^[-0.]*[1-9]/.test(number);
    if (!parts || !Number.isFinite(value) || underflows) throw this.#expected("a number that a double can hold");
    const integer = parts[1] === undefined && parts[2] === undefined;
    let type: number;
    if (integer && writeInt64Text(out, number)) type = bson.INT64;
    else if (integer ? String(value) === number || BigInt(value) === BigInt(number) : spellsDouble(number, value))
      type = writeDouble(out, value);
    // Here `mongoimport` would round.
    else if (writeDecimal128(out, number)) type = bson.DECIMAL;
    else throw this.#expected("a number of at most 34 digits");
    this.#at = end;
    return type;
  }
}

/** Any double can be written in this many digits. */
const DOUBLE_DIGITS = 17;

/** Whether text with a fraction or an exponent could have been printed from `value`, so that no digit of it is lost. */
function spellsDouble(text: string, value: number): boolean {
  if (text.length <= DOUBLE_DIGITS + 1) return true;
  const digits = significantDigits(text);
  if (digits.length <= DOUBLE_DIGITS) return true;
  // Some printers give more digits of the double's exact value. JavaScript gives up to 100.
  return digits.length <= 100 && significantDigits(value.toPrecision(digits.length)) === digits;
}

function significantDigits(text: string): string {
  return /[1-9](?:\d*[1-9])?/.exec(text.replace(/[eE].*|\./g, ""))?.[0] ?? "";
}

const IN_NUMBER = Uint8Array.from({ length: 256 }, (_, byte) => Number(/[\d.eE+-]/.test(String.fromCharCode(byte))));
const parser = new Parser();
