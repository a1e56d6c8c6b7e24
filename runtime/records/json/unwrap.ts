import * as bson from "../bson/index.js";
import { DOLLAR } from "../ascii.js";
import type { ByteWriter } from "../index.js";
import { NameTable, parseIsoDate } from "../bson/index.js";
import { writeDecimal128 } from "./parse-decimal.js";

/** An object such as `{"$oid": …}`, already parsed as an ordinary document: its first value, and all its fields. */
interface Tagged extends bson.Value {
  readonly document: number;
}

interface Tag {
  readonly name: string;
  /** What the object must look like, for the message. */
  readonly form: string;
  /** The one field that may stand beside the tag. */
  readonly beside?: string;
  /** Appends the value that the object stands for and gives its type, or nothing if the object is malformed. */
  readonly write: (out: ByteWriter, tagged: Tagged) => number | undefined;
}

function textOf(value: bson.Value | undefined): string | undefined {
  return value?.type === bson.STRING ? bson.stringAt(value.bytes, value.at) : undefined;
}

function integerOf(value: bson.Value | undefined): number | undefined {
  if (value?.type === bson.INT32) return bson.int32At(value.bytes, value.at);
  return value?.type === bson.INT64 ? bson.int64At(value.bytes, value.at) : undefined;
}

/** The values of a document that has exactly these fields, in any order. */
function partsOf({ bytes, type, at }: bson.Value, ...names: string[]): (bson.Value | undefined)[] {
  const fields = type === bson.DOCUMENT ? [...bson.elementsOf(bytes, at)] : [];
  return fields.length === names.length ? names.map((name) => fields.find((field) => field.name === name)) : [];
}

function copyValue(out: ByteWriter, { bytes, type, at }: bson.Value): void {
  out.copy(bytes, at, bson.afterValue(bytes, type, at, bytes.length));
}

/** Appends a safe integer as an int64. */
export function writeInt64(out: ByteWriter, value: number): void {
  const high = Math.floor(value / bson.TWO_32);
  out.int32LE(value - high * bson.TWO_32);
  out.int32LE(high);
}

/** Appends the integer that `text` spells as an int64, if one holds it. */
export function writeInt64Text(out: ByteWriter, text: string): boolean {
  if (!/^[+-]?\d{1,19}$/.test(text)) return false;
  if (text.length <= 15) {
    writeInt64(out, Number(text));
    return true;
  }
  const value = BigInt(text);
  if (BigInt.asIntN(64, value) !== value) return false;
  const at = out.claim(8);
  out.view.setBigInt64(at, value, true);
  return true;
}

export function writeDouble(out: ByteWriter, value: number): number {
  const at = out.claim(8);
  out.view.setFloat64(at, value, true);
  return bson.DOUBLE;
}

const HEX_VALUES = Int8Array.from({ length: 256 }, (_, byte) => {
  const value = Number.parseInt(String.fromCharCode(byte), 16);
  return Number.isNaN(value) ? -1 : value;
});

const writeObjectId: Tag["write"] = (out, { bytes, type, at }) => {
  if (type !== bson.STRING || bson.int32At(bytes, at) !== 25) return undefined;
  for (let digit = at + 4; digit < at + 28; digit += 2) {
    const byte = (HEX_VALUES[bytes[digit]!]! << 4) | HEX_VALUES[bytes[digit + 1]!]!;
    if (byte < 0) return undefined;
    out.byte(byte);
  }
  return bson.OBJECT_ID;
};

const writeDate: Tag["write"] = (out, value) => {
  const { bytes, type, at } = value;
  if (type === bson.INT64) {
    copyValue(out, value);
    return bson.DATE;
  }
  const ms = type === bson.DOUBLE ? bytes.readDoubleLE(at) : (integerOf(value) ?? parseIsoDate(textOf(value) ?? ""));
  if (!Number.isSafeInteger(ms)) {
    if (!/:\d\d\.\d{3}0*[1-9]/.test(textOf(value) ?? "")) return undefined;
    throw new bson.DocumentError("`$date` has digits below a millisecond, which only plain text can keep");
  }
  writeInt64(out, ms);
  return bson.DATE;
};

const writeInt32: Tag["write"] = (out, value) => {
  const text = textOf(value) ?? "";
  if (!/^[+-]?\d+$/.test(text) || (Number(text) | 0) !== Number(text)) return undefined;
  out.int32LE(Number(text));
  return bson.INT32;
};

const writeTaggedDouble: Tag["write"] = (out, value) => {
  const text = textOf(value) ?? "";
  const finite = /^[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?$/i.test(text) && Number.isFinite(Number(text));
  return finite || /^(?:NaN|-?Infinity)$/.test(text) ? writeDouble(out, Number(text)) : undefined;
};

function writeBinary(out: ByteWriter, data: Buffer, subtype: number): number {
  const old = subtype === bson.OLD_BINARY_SUBTYPE;
  out.int32LE(data.length + (old ? 4 : 0));
  out.byte(subtype);
  if (old) out.int32LE(data.length);
  out.copy(data);
  return bson.BINARY;
}

const writeBase64: Tag["write"] = (out, { bytes, document }) => {
  const whole = { bytes, type: bson.DOCUMENT, at: document };
  const [inner] = partsOf(whole, "$binary");
  const [base64, subtype = ""] = (inner ? partsOf(inner, "base64", "subType") : partsOf(whole, "$binary", "$type")).map(
    textOf,
  );
  const data = Buffer.from(base64 ?? "", "base64");
  // Node skips what is not base64, so see that it gives the same text back.
  if (data.toString("base64") !== base64 || !/^[\da-f]{1,2}$/i.test(subtype)) return undefined;
  return writeBinary(out, data, Number.parseInt(subtype, 16));
};

const writeUuid: Tag["write"] = (out, value) => {
  const text = textOf(value) ?? "";
  if (!/^[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}$/i.test(text)) return undefined;
  return writeBinary(out, Buffer.from(text.replaceAll("-", ""), "hex"), bson.UUID_SUBTYPE);
};

const writeTimestamp: Tag["write"] = (out, value) => {
  const halves = partsOf(value, "i", "t").map((half) => integerOf(half) ?? -1);
  if (halves.length === 0 || halves.some((half) => half < 0 || half >= bson.TWO_32)) return undefined;
  for (const half of halves) out.int32LE(half);
  return bson.TIMESTAMP;
};

const writeRegex: Tag["write"] = (out, value) => {
  const parts = partsOf(value, "pattern", "options");
  for (const part of parts) {
    if (!part || textOf(part)?.includes("\0") !== false) return undefined;
    out.copy(part.bytes, part.at + 4, bson.afterName(part.bytes, part.at + 4));
  }
  return parts.length > 0 ? bson.REGEX : undefined;
};

function stringAs(type: number): Tag["write"] {
  return (out, value) => {
    if (value.type !== bson.STRING) return undefined;
    copyValue(out, value);
    return type;
  };
}

const writeCode: Tag["write"] = (out, value) => {
  const scope = bson.fieldOf(value.bytes, value.document, "$scope");
  if (!scope) return stringAs(bson.CODE)(out, value);
  if (value.type !== bson.STRING || scope.type !== bson.DOCUMENT) return undefined;
  out.int32LE(8 + bson.int32At(value.bytes, value.at) + scope.end - scope.at);
  copyValue(out, value);
  copyValue(out, scope);
  return bson.CODE_WITH_SCOPE;
};

const writeDbPointer: Tag["write"] = (out, value) => {
  const [ref, id] = partsOf(value, "$ref", "$id");
  if (ref?.type !== bson.STRING || id?.type !== bson.OBJECT_ID) return undefined;
  copyValue(out, ref);
  copyValue(out, id);
  return bson.DB_POINTER;
};

const TAG_LIST: readonly Tag[] = [
  { name: "$oid", form: "24 hex digits", write: writeObjectId },
  { name: "$date", form: "an ISO 8601 instant with its offset, or whole milliseconds", write: writeDate },
  { name: "$numberInt", form: "an int32, as text", write: writeInt32 },
  {
    name: "$numberLong",
    form: "an int64, as text",
    write: (out, value) => (writeInt64Text(out, textOf(value) ?? "") ? bson.INT64 : undefined),
  },
  { name: "$numberDouble", form: "a double, as text", write: writeTaggedDouble },
  {
    name: "$numberDecimal",
    form: "a decimal of at most 34 digits, as text",
    write: (out, value) => (writeDecimal128(out, textOf(value) ?? "") ? bson.DECIMAL : undefined),
  },
  { name: "$binary", form: "`base64` and `subType`", beside: "$type", write: writeBase64 },
  { name: "$uuid", form: "a UUID with its hyphens", write: writeUuid },
  { name: "$timestamp", form: "the integers `t` and `i`", write: writeTimestamp },
  { name: "$regularExpression", form: "`pattern` and `options`", write: writeRegex },
  { name: "$code", form: "text", beside: "$scope", write: writeCode },
  { name: "$symbol", form: "text", write: stringAs(bson.SYMBOL) },
  { name: "$dbPointer", form: "`$ref` and `$id`", write: writeDbPointer },
  { name: "$minKey", form: "1", write: (_, value) => (integerOf(value) === 1 ? bson.MIN_KEY : undefined) },
  { name: "$maxKey", form: "1", write: (_, value) => (integerOf(value) === 1 ? bson.MAX_KEY : undefined) },
  {
    name: "$undefined",
    form: "true",
    write: (_, { bytes, type, at }) => (type === bson.BOOLEAN && bytes[at] ? bson.UNDEFINED : undefined),
  },
];
const TAGS = new NameTable(TAG_LIST.map((tag) => [tag.name, tag]));

/** Whether Extended JSON would take an object with the field named at `at` for a value of another type. */
export function isTag(bytes: Buffer, at: number): boolean {
  return TAGS.find(bytes, at) !== undefined;
}

/** If the document last written is a tag, replaces it with the value that it stands for. Gives the resulting type. */
export function unwrap(out: ByteWriter, document: number): number {
  const { bytes, length: end } = out;
  const tag = TAGS.find(bytes, document + 5);
  if (!tag) return bytes[document + 5] === DOLLAR ? unwrapTypeFirst(out, document) : bson.DOCUMENT;
  const tagged = { bytes, type: bytes[document + 4]!, at: TAGS.end, document };
  const alone = bson.afterValue(bytes, tagged.type, tagged.at, end) === end - 1;
  const paired = (): boolean =>
    partsOf({ bytes, type: bson.DOCUMENT, at: document }, tag.name, tag.beside ?? "\0")[1] !== undefined;
  const type = alone || paired() ? tag.write(out, tagged) : undefined;
  if (type === undefined) throw new bson.DocumentError(`\`${tag.name}\` must stand alone and hold ${tag.form}`);
  return replace(out, document, end, type);
}

/** Version 1 of Extended JSON may have a binary value's `$type` before its `$binary`. */
function unwrapTypeFirst(out: ByteWriter, document: number): number {
  const [whole, end] = [{ bytes: out.bytes, type: bson.DOCUMENT, at: document, document }, out.length];
  const type = partsOf(whole, "$type", "$binary")[1] && writeBase64(out, whole);
  return type === undefined ? bson.DOCUMENT : replace(out, document, end, type);
}

/** Puts the value that was written after the document's `end` in its place. */
function replace(out: ByteWriter, document: number, end: number, type: number): number {
  const written = out.length;
  out.length = document;
  out.copy(out.bytes, end, written);
  return type;
}
