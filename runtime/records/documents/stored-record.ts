import { isUtf8 } from "node:buffer";
import * as bson from "../bson/index.js";
import { ByteWriter, writeJsonString } from "../index.js";
import { fitsPostgres } from "../bson/index.js";
import { type RawDocument, type RawRecord, type Unreadable, isReadable, recordFrom } from "./raw-record.js";
import { isTag, writeExtendedJson } from "../json/index.js";

/** The field of a dead letter's `record` that holds the original, where JSON alone would lose some of it. */
const ORIGINAL = "$original";

interface Original {
  readonly version: 1;
  readonly format: Unreadable["format"];
  readonly base64: string;
  /** For a person to read. */
  readonly text?: string;
  /** Why it could not be read. */
  readonly reason?: string;
  /** Some of its fields were left out. */
  readonly trimmed?: boolean;
}

const out = new ByteWriter();

/** A record as JSON that `jsonb` can hold, and that `restoreRecord` turns back into the record. */
export function storeRecord(record: RawRecord): string {
  if (!isReadable(record)) {
    const { format, original, reason, isTrimmed } = record;
    const legible = format === "json" && original.length < 65_536 && isUtf8(original) && !original.includes(0);
    return `{${originalField(format, original, { reason, text: legible ? original.toString() : undefined, trimmed: isTrimmed })}}`;
  }
  const { bytes, start, text } = record;
  out.length = 0;
  if (!writeExtendedJson(out, bytes, bson.DOCUMENT, start) && !needsOriginal(record)) return out.take().toString();
  const original = text ? originalField("json", text) : originalField("bson", bson.documentAt(bytes, start));
  return `{${[...legibleFields(record), original].join(",")}}`;
}

/** The record that `storeRecord` was given. `jsonb` may have put its fields in another order, which no flow sees. */
export function restoreRecord(stored: string): RawRecord {
  const original = stored.includes(ORIGINAL)
    ? (JSON.parse(stored) as Record<string, Original | undefined>)[ORIGINAL]
    : undefined;
  const place = (): string => "the stored record";
  if (!original) return recordFrom("json", Buffer.from(stored), place);
  const { format, trimmed } = original;
  // Version 0.1.0 quoted a piece of the text, which may be of any field.
  const reason = original.reason?.replace(/, but found ".*/s, "") ?? "";
  const bytes = Buffer.from(original.base64, "base64");
  if (trimmed) return { reason, format, original: bytes, hasFields: true, isTrimmed: true };
  const record = recordFrom(format, bytes, place);
  return isReadable(record) ? record : { ...record, reason: reason || record.reason };
}

function originalField(
  format: Original["format"],
  bytes: Buffer,
  rest?: Pick<Original, "reason" | "text" | "trimmed">,
): string {
  const original: Original = { version: 1, format, base64: bytes.toString("base64"), ...rest };
  return `"${ORIGINAL}":${JSON.stringify(original)}`;
}

function needsOriginal({ bytes, start }: RawDocument): boolean {
  // MongoDB tells two keys apart by the order of their fields.
  const compoundKey = bson.fieldOf(bytes, start, "_id")?.type === bson.DOCUMENT;
  return compoundKey || bson.fieldOf(bytes, start, ORIGINAL) !== undefined || holdsOddValue(bytes, start);
}

/** A date that Postgres has no timestamp for, or a document that would be read back as a tag. */
function holdsOddValue(bytes: Buffer, document: number): boolean {
  for (const { type, at, start } of bson.elementsOf(bytes, document)) {
    if (isTag(bytes, start + 1) || (type === bson.DATE && !fitsPostgres(bytes, at))) return true;
    if ((type === bson.DOCUMENT || type === bson.ARRAY) && holdsOddValue(bytes, at)) return true;
  }
  return false;
}

function* legibleFields({ bytes, start: document }: RawDocument): Generator<string> {
  for (const { type, at, start } of bson.elementsOf(bytes, document)) {
    out.length = 0;
    const nameFault = writeJsonString(out, bytes, start + 1, at - 1);
    out.ascii(":");
    if (!nameFault && !writeExtendedJson(out, bytes, type, at)) yield out.take().toString();
  }
}
