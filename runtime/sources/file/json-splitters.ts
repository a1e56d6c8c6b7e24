import { isReadable, recordFrom } from "../../records/documents/index.js";
import {
  BACKSLASH,
  CLOSE_BRACE,
  CLOSE_BRACKET,
  COMMA,
  isSpace,
  NEWLINE,
  OPEN_BRACE,
  OPEN_BRACKET,
  QUOTE,
} from "../../records/index.js";
import { type ExportFile, damagedFile } from "./export-file.js";
import type { Block, Span, Splitter } from "./splitter.js";

const BEFORE_A_VALUE = Buffer.from(":[,");
const INSIDE_A_DOCUMENT = Buffer.from('"}],');
const NEEDS_MORE = -1;
/** In the shell's syntax these begin a string, and a regular expression or a comment. */
const [APOSTROPHE, BACKTICK, SLASH] = Buffer.from("'`/");
/** Robo 3T and Studio 3T write such lines between documents. */
const COMMENT_LINE = /^(?:\/\/.*|\/\*(?:(?!\*\/).)*\*\/)$/;

function skipSpace(bytes: Buffer, from: number): number {
  let at = from;
  while (at < bytes.length && isSpace(bytes[at])) at += 1;
  return at;
}

function trimmedEnd(bytes: Buffer, from: number): number {
  let end = from;
  while (isSpace(bytes[end - 1])) end -= 1;
  return end;
}

/** The offset of the mark that closes what begins at `open`, or of the line's or the block's end. */
function stringEnd(bytes: Buffer, open: number, mark = bytes[open]): number {
  let at = open + 1;
  for (; at < bytes.length && bytes[at] !== mark && bytes[at] !== NEWLINE; at += 1) {
    if (bytes[at] === BACKSLASH && bytes[at + 1] !== NEWLINE) at += 1;
  }
  return at;
}

/** As `stringEnd`, for the shell's marks. One that its line does not close begins nothing. */
function shellStringEnd(bytes: Buffer, open: number): number {
  let end = stringEnd(bytes, open);
  // A slash between square brackets does not end a regular expression.
  for (let at = open + 1; bytes[open] === SLASH && at < end; at += 1) {
    if (bytes[at] === BACKSLASH) at += 1;
    else if (bytes[at] === OPEN_BRACKET) {
      at = stringEnd(bytes, at, CLOSE_BRACKET);
      if (bytes[at] === NEWLINE) return open;
      if (at > end) end = stringEnd(bytes, at, SLASH);
    }
  }
  return bytes[end] === NEWLINE ? open : end;
}

function depthChange(byte: number | undefined): number {
  if (byte === OPEN_BRACE || byte === OPEN_BRACKET) return 1;
  return byte === CLOSE_BRACE || byte === CLOSE_BRACKET ? -1 : 0;
}

/** Gives the line of one offset after another, looking at each byte once. */
class LineCounter {
  #newline = -1;
  #bytes: Buffer = Buffer.alloc(0);

  constructor(private line: number) {}

  begin(bytes: Buffer): void {
    this.#bytes = bytes;
    this.#newline = bytes.indexOf(NEWLINE);
  }

  lineAt(offset: number): number {
    for (; this.#newline >= 0 && this.#newline < offset; this.line += 1) {
      this.#newline = this.#bytes.indexOf(NEWLINE, this.#newline + 1);
    }
    return this.line;
  }
}

/** Documents that each start on a new line, whether they take one line or are pretty-printed. */
export function linesSplitter(file: ExportFile, firstLine: number): Splitter {
  const lines = new LineCounter(firstLine);
  return {
    split(block) {
      const { bytes } = block;
      const spans: Span[] = [];
      lines.begin(bytes);
      for (let start = skipSpace(bytes, 0); ; ) {
        const line = lines.lineAt(start);
        const end = start < bytes.length ? lastLineEnd(block, start) : NEEDS_MORE;
        if (end === NEEDS_MORE) return { spans, used: start };
        const span = { start, end: trimmedEnd(bytes, end), line };
        if (block.last === "file" && end === bytes.length && isUnfinished(bytes, span)) {
          const what = `it is cut short, within the record that begins on line ${line}`;
          throw damagedFile(file, block.offset + start, what);
        }
        if (bytes[start] !== SLASH || !COMMENT_LINE.test(bytes.toString("latin1", start, span.end))) spans.push(span);
        start = skipSpace(bytes, end);
      }
    },
  };
}

/**
 * Where the record at `start` ends: with the line on which its brackets close. One whose brackets never close must
 * not swallow the records after it, so it also ends before a line that cannot be a continuation.
 */
function lastLineEnd({ bytes, last }: Block, start: number): number {
  const atBlockEnd = last ? bytes.length : NEEDS_MORE;
  let end = bytes.indexOf(NEWLINE, start);
  if (end < 0) return atBlockEnd;
  const pretty = bytes[start] === OPEN_BRACE && trimmedEnd(bytes, end) === start + 1;
  let depth = 0;
  for (let at = start; ; ) {
    const next = skipSpace(bytes, end);
    if (next === bytes.length) return atBlockEnd;
    if (!pretty && bytes[next - 1] === NEWLINE && !INSIDE_A_DOCUMENT.includes(bytes[next]!)) return end;
    if (bytes[next] === OPEN_BRACE && !BEFORE_A_VALUE.includes(bytes[trimmedEnd(bytes, end) - 1]!)) return end;
    depth += depthGained(bytes, at, end);
    at = end;
    if (depth <= 0) return end;
    end = bytes.indexOf(NEWLINE, next);
    if (end < 0) return atBlockEnd;
  }
}

/** How many more brackets open than close, in whole lines. */
function depthGained(bytes: Buffer, from: number, to: number): number {
  let depth = 0;
  for (let at = from; at < to; at += 1) {
    if (bytes[at] === QUOTE) at = stringEnd(bytes, at);
    else if (bytes[at] === APOSTROPHE || bytes[at] === BACKTICK || bytes[at] === SLASH) at = shellStringEnd(bytes, at);
    else depth += depthChange(bytes[at]);
  }
  return depth;
}

/** Whether a file ends inside its last record. One line that has its line break is only malformed. */
function isUnfinished(bytes: Buffer, { start, end }: Span): boolean {
  const lineEnd = bytes.indexOf(NEWLINE, start);
  const isOneWholeLine = lineEnd >= end && end > start + 1;
  if (bytes[start] !== OPEN_BRACE || isOneWholeLine || depthGained(bytes, start, end) <= 0) return false;
  if (bytes[end - 1] !== CLOSE_BRACE) return true;
  // A stray quote or a lost bracket also leaves brackets open, but the parser stops at it.
  const record = recordFrom("json", bytes.subarray(start, end), () => "");
  return !isReadable(record) && !record.hasStray;
}

/** The elements of one array, from just inside its opening bracket. */
export function arraySplitter(file: ExportFile, firstLine: number): Splitter {
  const lines = new LineCounter(firstLine);
  let closed = false;
  return {
    split({ bytes, offset, last }) {
      const spans: Span[] = [];
      const damaged = (at: number, what: string): Error =>
        damagedFile(file, offset + at, `on line ${lines.lineAt(at)}, ${what}`);
      lines.begin(bytes);
      let start = skipSpace(bytes, 0);
      while (start < bytes.length) {
        if (closed) throw damaged(start, "text follows the end of the array");
        closed = bytes[start] === CLOSE_BRACKET;
        let end = start + 1;
        if (!closed && bytes[start] !== COMMA) {
          end = elementEnd(bytes, start, (at) => damaged(at, "a string is not closed"));
          if (end === bytes.length && last !== "range") break;
          spans.push({ start, end: trimmedEnd(bytes, end), line: lines.lineAt(start) });
        }
        start = skipSpace(bytes, end);
      }
      if (last === "file" && !closed) throw damaged(start, "the array is cut short or its brackets do not match");
      lines.lineAt(start);
      return { spans, used: start };
    },
  };
}

/** The offset of the comma or bracket after the element at `start`, or the block's length. */
function elementEnd(bytes: Buffer, start: number, unclosedString: (at: number) => Error): number {
  let depth = 0;
  for (let at = start; at < bytes.length; at += 1) {
    const byte = bytes[at];
    if (byte === QUOTE) {
      at = stringEnd(bytes, at);
      if (bytes[at] === NEWLINE) throw unclosedString(at);
    } else if (byte === APOSTROPHE || byte === BACKTICK || byte === SLASH) {
      at = shellStringEnd(bytes, at);
    } else if (depth <= 0 && (byte === COMMA || byte === CLOSE_BRACKET)) {
      return at;
    } else {
      depth += depthChange(byte);
    }
  }
  return bytes.length;
}
