// A document's origin is its `_id` exactly as stored: the BSON type, and then the value's bytes. So 1 and 1.0, which
// MongoDB takes for one key, are two origins.
import { afterName, afterValue, closeOf, int32At, type Value } from "../bson/index.js";
import { ByteWriter, type ChangeKey } from "../index.js";
import { type RawRecord, isReadable } from "./raw-record.js";
import { keyFields } from "./source-id.js";

const ID_NAME = Buffer.from("_id\0").readInt32LE();
const HEX_PREFIX = "\\x";

/** Appends the origin of the document that begins at `start`. False if it has no `_id`. */
export function writeOrigin(out: ByteWriter, bytes: Buffer, start: number): boolean {
  const close = closeOf(bytes, start);
  for (let next = start + 4; next < close; ) {
    const type = bytes[next]!;
    const isId = int32At(bytes, next + 1) === ID_NAME;
    const at = afterName(bytes, next + 1);
    next = afterValue(bytes, type, at, close);
    if (!isId) continue;
    out.byte(type);
    out.copy(bytes, at, next);
    return true;
  }
  return false;
}

const scratch = new ByteWriter();

/** A record's origin as Postgres prints a `bytea`. Null if it has no `_id` that can be read. */
export function changeKeyOf(record: RawRecord): ChangeKey | null {
  const document = isReadable(record) ? record : keyFields(record, ["_id"]);
  scratch.length = 0;
  if (!document || !writeOrigin(scratch, document.bytes, document.start)) return null;
  return HEX_PREFIX + scratch.bytes.toString("hex", 0, scratch.length);
}

/** The `_id` that `changeKeyOf` gave this key for. */
export function idOfChangeKey(key: ChangeKey): Value {
  const bytes = Buffer.from(key.slice(HEX_PREFIX.length), "hex");
  const isWhole = key.startsWith(HEX_PREFIX) && key.length === HEX_PREFIX.length + 2 * bytes.length;
  if (!isWhole || afterValue(bytes, bytes[0] ?? 0, 1, bytes.length) !== bytes.length) {
    throw new Error("a queued key is not the origin of a document");
  }
  return { bytes, type: bytes[0]!, at: 1 };
}
