// A document's origin is its `_id` exactly as stored: the BSON type, and then the value's bytes. So 1 and 1.0, which
// MongoDB takes for one key, are two origins.
import { afterName, afterValue, closeOf, int32At, type Value } from "../bson/index.js";
import type { ChangeKey } from "../index.js";
import { type RawRecord, isReadable } from "./raw-record.js";
import { keyFields } from "./source-id.js";

const ID_NAME = Buffer.from("_id\0").readInt32LE();
const HEX_PREFIX = "\\x";

/** The origin of the document that begins at `start`. None if it has no `_id`. */
export function originOf(bytes: Buffer, start: number): Buffer | undefined {
  const close = closeOf(bytes, start);
  for (let next = start + 4; next < close; ) {
    const type = bytes[next]!;
    const isId = int32At(bytes, next + 1) === ID_NAME;
    const at = afterName(bytes, next + 1);
    next = afterValue(bytes, type, at, close);
    if (!isId) continue;
    const origin = Buffer.allocUnsafe(1 + next - at);
    origin[0] = type;
    bytes.copy(origin, 1, at, next);
    return origin;
  }
  return undefined;
}

/** A record's origin as Postgres prints a `bytea`. Null if it has no `_id` that can be read. */
export function changeKeyOf(record: RawRecord): ChangeKey | null {
  const document = isReadable(record) ? record : keyFields(record, ["_id"]);
  const origin = document && originOf(document.bytes, document.start);
  return origin ? HEX_PREFIX + origin.toString("hex") : null;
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
