import { isUtf8 } from "node:buffer";
import type { ByteWriter } from "./byte-writer.js";
import { BACKSLASH, QUOTE } from "./ascii.js";

const HAS_NUL = "holds a NUL character, which Postgres cannot store";
const NOT_UTF8 = "is not valid UTF-8";

/** Why Postgres cannot store these bytes as text; nothing if it can. */
export function textFault(text: Buffer): string | undefined {
  if (text.includes(0)) return HAS_NUL;
  if (isUtf8(text)) return undefined;
  return text.includes(NUL_IN_NAME) ? HAS_NUL : NOT_UTF8;
}

/** A BSON name cannot hold the NUL that a JSON one can. These bytes stand for it; they are not UTF-8 either. */
export const NUL_IN_NAME = Buffer.from([0xc0, 0x80]);

/** Up to this many bytes, copying a word at a time is faster than calls into Node. */
const SHORT_TEXT = 160;

/** Appends text unchanged, and gives its `textFault`. */
export function writeText(out: ByteWriter, source: Buffer, start: number, end: number): string | undefined {
  let at = out.claim(end - start);
  const { bytes, view } = out;
  if (end - start > SHORT_TEXT) {
    source.copy(bytes, at, start, end);
  } else {
    // Less one, a NUL has the high bit set, as has any byte that is not ASCII.
    let bits = 0;
    let from = start;
    for (; from + 4 <= end; from += 4, at += 4) {
      const word = source[from]! | (source[from + 1]! << 8) | (source[from + 2]! << 16) | (source[from + 3]! << 24);
      bits |= word | (word - 0x01_01_01_01);
      view.setInt32(at, word, true);
    }
    for (; from < end; from += 1) {
      const byte = source[from]!;
      bits |= byte | (byte - 1);
      bytes[at++] = byte;
    }
    if ((bits & 0x80_80_80_80) === 0) return undefined;
  }
  return textFault(source.subarray(start, end));
}

/** Appends text as a JSON string, and gives its `textFault`. */
export function writeJsonString(out: ByteWriter, source: Buffer, start: number, end: number): string | undefined {
  let bits = 0;
  let plain = start;
  out.byte(QUOTE);
  for (let index = start; index < end; index += 1) {
    const byte = source[index]!;
    bits |= byte | (byte - 1);
    if (byte >= 0x20 && byte !== QUOTE && byte !== BACKSLASH) continue;
    out.copy(source, plain, index);
    out.ascii(ESCAPES[byte]!);
    plain = index + 1;
  }
  out.copy(source, plain, end);
  out.byte(QUOTE);
  return (bits & 0x80) === 0 ? undefined : textFault(source.subarray(start, end));
}

const ESCAPES = Array.from({ length: BACKSLASH + 1 }, (_, byte) =>
  JSON.stringify(String.fromCharCode(byte)).slice(1, -1),
);
