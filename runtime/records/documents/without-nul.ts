import { isUtf8 } from "node:buffer";
import {
  afterName,
  afterValue,
  ARRAY,
  closeOf,
  DOCUMENT,
  int32At,
  MAX_NESTING,
  STRING,
  tooDeep,
} from "../bson/index.js";
import { ByteWriter } from "../index.js";

/** A copy of a BSON value, from offset 0, in which no string has a NUL. Names stay, or two fields could become one. */
export function withoutNul(bytes: Buffer, type: number, at: number): Buffer {
  const out = new ByteWriter();
  append(out, bytes, type, at, 1);
  return out.bytes.subarray(0, out.length);
}

function append(out: ByteWriter, bytes: Buffer, type: number, at: number, depth: number): void {
  if (type !== STRING && type !== DOCUMENT && type !== ARRAY) {
    return out.copy(bytes, at, afterValue(bytes, type, at, bytes.length));
  }
  const start = out.claim(4);
  if (type === STRING) appendText(out, bytes.subarray(at + 4, at + 3 + int32At(bytes, at)));
  else appendElements(out, bytes, at, depth);
  out.byte(0);
  // A string's length leaves out its own four bytes, and a document's does not.
  out.view.setInt32(start, out.length - start - (type === STRING ? 4 : 0), true);
}

// Bytes that are not UTF-8 are left to be rejected, since dropping a NUL from among them could make up a character.
function appendText(out: ByteWriter, text: Buffer): void {
  let from = 0;
  for (let nul = isUtf8(text) ? text.indexOf(0) : -1; nul >= 0; nul = text.indexOf(0, from)) {
    out.copy(text, from, nul);
    from = nul + 1;
  }
  out.copy(text, from, text.length);
}

function appendElements(out: ByteWriter, bytes: Buffer, document: number, depth: number): void {
  if (depth > MAX_NESTING) throw tooDeep();
  const close = closeOf(bytes, document);
  for (let next = document + 4; next < close; ) {
    const type = bytes[next]!;
    const at = afterName(bytes, next + 1);
    out.copy(bytes, next, at);
    next = afterValue(bytes, type, at, close);
    append(out, bytes, type, at, depth + 1);
  }
}
