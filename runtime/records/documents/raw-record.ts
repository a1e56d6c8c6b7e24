import { checkDocument, DocumentError, LimitError } from "../bson/index.js";
import {
  fromShellSyntax,
  inShellTerms,
  JsonSyntaxError,
  offsetInShellSyntax,
  parseExtendedJson,
} from "../json/index.js";

/** A record as a source hands it over. */
export type RawRecord = RawDocument | Unreadable;

/** Well-formed BSON, somewhere in a buffer that it may share with other records. */
export interface RawDocument {
  readonly bytes: Buffer;
  readonly start: number;
  /** The Extended JSON that it was made from, if it was. */
  readonly text?: Buffer;
}

export interface Unreadable {
  readonly reason: string;
  readonly format: "bson" | "json";
  readonly original: Buffer;
  /** Only a value in it, or its size, is at fault, so its fields can still be told apart. */
  readonly hasFields?: boolean;
  /** The parser stopped at a character that does not belong, and not at the text's end. */
  readonly hasStray?: boolean;
  /** It is what a dead letter kept of such a record, which may have lost the value at fault. */
  readonly isTrimmed?: boolean;
}

/** Records in source order, in groups of whatever size suits the source. */
export type RecordBatches = AsyncIterable<readonly RawRecord[]> | Iterable<readonly RawRecord[]>;

export function isReadable(record: RawRecord): record is RawDocument {
  return "bytes" in record;
}

/** The record that these bytes hold. If they hold none, the reason begins with what `place` gives. */
export function recordFrom(format: Unreadable["format"], original: Buffer, place: () => string): RawRecord {
  try {
    if (format === "json") return { bytes: parseExtendedJson(original), start: 0, text: original };
    checkDocument(original, 0, original.length);
    return { bytes: original, start: 0 };
  } catch (error) {
    if (!(error instanceof DocumentError)) throw error;
    if (format === "json") return fromOtherSyntax(original, error, place);
    return unreadable(format, original, error, error instanceof LimitError, place);
  }
}

/** Text that is no Extended JSON may be in the shell's syntax. `first` is what reading it as it is gave. */
function fromOtherSyntax(original: Buffer, first: DocumentError, place: () => string): RawRecord {
  if (first instanceof LimitError) return unreadable("json", original, first, isJson(original), place);
  const respelled = fromShellSyntax(original);
  try {
    return { bytes: parseExtendedJson(respelled), start: 0, text: respelled };
  } catch (error) {
    if (!(error instanceof DocumentError)) throw error;
    const [firstAt, respelledAt] = [offsetOf(first), offsetOf(error)];
    const asWritten = placed(first.message, original, firstAt);
    if (isJson(original)) return unreadable("json", original, asWritten, true, place);
    const at = respelledAt === undefined ? undefined : offsetInShellSyntax(original, respelledAt);
    const reworded = placed(inShellTerms(error.message, original), original, at);
    if (isJson(respelled)) return unreadable("json", respelled, reworded, true, place);
    // The shell's syntax is no fault, and the first reading may have stopped at it.
    const isSame = at !== undefined && firstAt !== undefined && at < firstAt;
    return { ...unreadable("json", original, isSame ? asWritten : reworded, false, place), hasStray: at !== undefined };
  }
}

function offsetOf(error: DocumentError): number | undefined {
  return error instanceof JsonSyntaxError ? error.at : undefined;
}

function placed(message: string, text: Buffer, at: number | undefined): Pick<DocumentError, "message"> {
  if (at === undefined) return { message };
  return { message: `${message} at character ${text.toString("utf8", 0, at).length + 1} of the record` };
}

function unreadable(
  format: Unreadable["format"],
  original: Buffer,
  { message }: Pick<DocumentError, "message">,
  hasFields: boolean,
  place: () => string,
): Unreadable {
  return { reason: `${place()}: ${message}`, format, original, hasFields };
}

function isJson(text: Buffer): boolean {
  try {
    return JSON.parse(text.toString("latin1")) instanceof Object;
  } catch {
    return false;
  }
}
