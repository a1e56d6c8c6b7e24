import { BSON, type Document } from "mongodb";
import { afterValue, ARRAY, DOCUMENT, elementsOf, type Value } from "../../records/bson/index.js";
import { DOLLAR } from "../../records/index.js";

/** A value alone in a document, under an empty name. */
export function boxed({ bytes, type, at }: Value): Buffer {
  const box = Buffer.concat([Buffer.alloc(6), bytes.subarray(at, afterValue(bytes, type, at, bytes.length)), END]);
  box.writeInt32LE(box.length);
  box[4] = type;
  return box;
}

const END = Buffer.alloc(1);

export function unboxed(box: Buffer): Value {
  return { bytes: box, type: box[4]!, at: 6 };
}

/**
 * What the driver must be given to send exactly this value. Undefined if nothing will do: it cannot send
 * text that is not UTF-8, say, or a date beyond JavaScript's.
 */
export function driverValue(value: Value): unknown {
  try {
    const converted = convert(value);
    return boxed(value).equals(BSON.serialize({ "": converted })) ? converted : undefined;
  } catch (error) {
    if (BSON.BSONError.isBSONError(error)) return undefined;
    throw error;
  }
}

function convert(value: Value): unknown {
  if (value.type !== DOCUMENT && value.type !== ARRAY) {
    return BSON.deserialize(boxed(value), { promoteValues: false, bsonRegExp: true })[""];
  }
  const elements = [...elementsOf(value.bytes, value.at)];
  // A Map, because an object would move a field named `2` to the front.
  return value.type === ARRAY ? elements.map(convert) : new Map(elements.map((field) => [field.name, convert(field)]));
}

/** As `driverValue`, for a list under `$in`, which would take a document whose first field begins with `$` for an operator. */
export function listedValue(value: Value): unknown {
  return value.type === DOCUMENT && value.bytes[value.at + 5] === DOLLAR ? undefined : driverValue(value);
}

/** `{$eq: value}` for any value at all, even one that `driverValue` has nothing for. */
export function equalTo(value: Value): Document {
  const box = boxed(value);
  const condition = { $eq: new Verbatim(box) };
  // A query for another value would find nothing, and the document would pass for deleted.
  const sent = BSON.serialize(condition);
  if (sent[4] !== value.type || !box.subarray(6).equals(sent.subarray(4 + EQ_HEADER_BYTES))) {
    throw new Error("this version of MongoDB's driver cannot send a key as it is");
  }
  return condition;
}

/** An element's type, and `$eq` with its NUL. */
const EQ_HEADER_BYTES = 5;

/** The driver takes no raw BSON, but it lets an ObjectId write itself. This one writes a boxed value, and its type. */
class Verbatim extends BSON.ObjectId {
  constructor(private readonly box: Buffer) {
    super();
  }

  serializeInto(out: Uint8Array, at: number): number {
    const { type, at: start } = unboxed(this.box);
    const value = this.box.subarray(start, -1);
    out[at - EQ_HEADER_BYTES] = type;
    out.set(value, at);
    return value.length;
  }
}
