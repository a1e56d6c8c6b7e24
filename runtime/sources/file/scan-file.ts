import { checkDocument, DocumentError, LimitError, MAX_DOCUMENT_BYTES } from "../../records/bson/index.js";
import { type RawRecord, recordFrom } from "../../records/documents/index.js";
import { collectGarbage, HUGE_BYTES } from "../../records/index.js";
import { mayHoldOldRegex, withRegexesOfVersion1 } from "../../records/json/index.js";
import { bsonSplitter } from "./bson-splitter.js";
import type { ByteReader, ByteReaders } from "./byte-reader.js";
import { BLOCK_BYTES, type ExportFile, damagedFile, refusal } from "./export-file.js";
import type { FileRange } from "./file-range.js";
import { arraySplitter, linesSplitter } from "./json-splitters.js";
import type { Block, Span, Splitter } from "./splitter.js";

/** JSON is longer than the BSON that it stands for, but no export of 16 MiB needs more than this. */
const MAX_TEXT_BYTES = 8 * MAX_DOCUMENT_BYTES;

function splitterFor(file: ExportFile, { layout, line }: FileRange): Splitter {
  switch (layout) {
    case "bson":
      return bsonSplitter(file);
    case "lines":
      return linesSplitter(file, line);
    case "array":
      return arraySplitter(file, line);
  }
}

/** The blocks of a range, each with the places of the records that it holds whole. */
export async function* scanFile(
  readers: ByteReaders,
  file: ExportFile,
  range: FileRange,
): AsyncGenerator<Block & { readonly spans: readonly Span[] }> {
  const splitter = splitterFor(file, range);
  const reader = await readers.take(file, range.from);
  let finished = false;
  try {
    for (let rest: Buffer = Buffer.alloc(0); !finished; ) {
      const block = await nextBlock(reader, rest, range.to);
      if (block.bytes.length > 2 * HUGE_BYTES) collectGarbage();
      const { spans, used } = splitter.split(block);
      rest = block.bytes.subarray(used);
      if (rest.length > MAX_TEXT_BYTES) {
        const message = `${file.name}: the record at offset ${block.offset + used} is past the limit of 16 MiB`;
        throw refusal(message, "an export has a document on each line, or is one array of them");
      }
      yield { ...block, spans };
      finished = block.last !== undefined;
    }
  } finally {
    await readers.giveBack(reader, finished && range.to !== undefined);
  }
}

/**
 * The unfinished record and at least as much again, so that a long one is not gone over block after block. A huge one
 * grows by less, so that its block does not hold the next one too.
 */
async function nextBlock(reader: ByteReader, rest: Buffer, to = Number.POSITIVE_INFINITY): Promise<Block> {
  const offset = reader.position - rest.length;
  const more = Math.min(rest.length, Math.max(HUGE_BYTES, Math.floor(rest.length / 4)));
  const goal = Math.min(to, reader.position + Math.max(more, BLOCK_BYTES));
  const parts = [rest];
  while (reader.position < goal) {
    const part = await reader.read(goal - reader.position);
    if (part.length === 0 && Number.isFinite(to)) throw damagedFile(reader.file, reader.position, "it is cut short");
    if (part.length === 0) return { bytes: Buffer.concat(parts), offset, last: "file" };
    parts.push(part);
  }
  return { bytes: Buffer.concat(parts), offset, last: reader.position === to ? "range" : undefined };
}

export async function* recordsIn(
  readers: ByteReaders,
  file: ExportFile,
  range: FileRange,
): AsyncGenerator<RawRecord[]> {
  for await (const block of scanFile(readers, file, range)) {
    const hasOldRegex = file.format === "json" && mayHoldOldRegex(block.bytes);
    const recordAt = (span: Span): RawRecord => {
      if (file.format === "bson") return dumpedRecord(file, block, span);
      const text = block.bytes.subarray(span.start, span.end);
      return recordFrom(
        "json",
        hasOldRegex ? withRegexesOfVersion1(text) : text,
        () => `${file.name} line ${span.line}`,
      );
    };
    // Parsing copies a record, so those of a huge block are parsed only as they are asked for.
    if (block.bytes.length > 2 * HUGE_BYTES) for (const span of block.spans) yield [recordAt(span)];
    else yield block.spans.map(recordAt);
  }
}

/** A malformed line of JSON is one bad record. Malformed BSON was never written by mongodump: the file is damaged. */
function dumpedRecord(file: ExportFile, { bytes, offset }: Block, { start, end }: Span): RawRecord {
  try {
    checkDocument(bytes, start, end);
    return { bytes, start };
  } catch (error) {
    if (!(error instanceof DocumentError)) throw error;
    if (!(error instanceof LimitError)) throw damagedFile(file, offset + start, error.message);
    const reason = `${file.name} offset ${offset + start}: ${error.message}`;
    return { reason, format: "bson", original: bytes.subarray(start, end), hasFields: true };
  }
}
