import { isDeepStrictEqual } from "node:util";
import { EXIT, FerryError } from "../../common/index.js";
import type { DataType, EntitySchema, Field } from "../../plan/index.js";
import * as bson from "../bson/index.js";
import { NameTable } from "../bson/index.js";
import { type ScannedRecord, textFault } from "../index.js";
import { dataKeyKind } from "./data-keys.js";

/** An embedded document with more distinct keys than this is a map. */
const MAX_STRUCT_FIELDS = 100;

/** Past so many fields, far more than a table has columns, a record's keys that are data are no longer kept. */
const MAX_FIELDS_WITH_DATA_KEYS = 10_000;

// What was seen is a set with a bit for each BSON type. Two bits that no type uses stand for these:
const UUID = 20;
const OTHER = 21;
const bits = (...types: number[]): number => types.reduce((set, type) => set | (1 << type), 0);

/** The first entry that covers everything seen gives the type. */
const SCALARS: readonly (readonly [number, DataType])[] = [
  [0, { kind: "null" }],
  [bits(bson.BOOLEAN), { kind: "bool" }],
  [bits(bson.STRING), { kind: "utf8" }],
  [bits(bson.OBJECT_ID), { kind: "utf8" }],
  [bits(bson.DATE), { kind: "timestamp", zone: "UTC" }],
  [bits(UUID), { kind: "uuid" }],
  [bits(bson.BINARY), { kind: "binary" }],
  [bits(bson.INT32), { kind: "int", bits: 32, signed: true }],
  [bits(bson.INT32, bson.INT64), { kind: "int", bits: 64, signed: true }],
  [bits(bson.INT32, bson.DOUBLE), { kind: "float", bits: 64 }],
  [bits(bson.INT32, bson.INT64, bson.DECIMAL), { kind: "decimal" }],
];
const TYPED_SCALARS = SCALARS.reduce((set, [covered]) => set | covered, 0);
const DEFINED = ~bits(bson.UNDEFINED);

/** Everything seen at one path. */
class Shape {
  seen = 0;
  count = 0;
  isMap = false;
  /** That of its binary values, or NaN once they have differed. */
  subtype: number | undefined = undefined;
  fields: NameTable<Shape> | undefined = undefined;
  element: Shape | undefined = undefined;

  add(bytes: Buffer, type: number, at: number): void {
    this.count += 1;
    if (type === bson.NULL) return;
    this.seen |= 1 << (type > bson.DECIMAL ? OTHER : bson.isUuid(bytes, type, at) ? UUID : type);
    const isAlone = (this.seen & DEFINED) === 1 << type;
    if (type === bson.BINARY)
      this.subtype = (this.subtype ?? bytes[at + 4]) === bytes[at + 4] ? bytes[at + 4] : Number.NaN;
    else if (isAlone && type === bson.DOCUMENT && !this.isMap) this.addFields(bytes, at, MAX_STRUCT_FIELDS);
    else if (isAlone && type === bson.ARRAY) this.#addElements(bytes, at);
  }

  addFields(bytes: Buffer, document: number, limit: number): void {
    const fields = (this.fields ??= new NameTable());
    const close = bson.closeOf(bytes, document);
    for (let next = document + 4; next < close; ) {
      const type = bytes[next]!;
      let field = fields.find(bytes, next + 1);
      const at = fields.end;
      if (field === undefined) {
        this.isMap = fields.entries.length === limit;
        if (this.isMap) return void (this.fields = undefined);
        const name = bytes.subarray(next + 1, at - 1);
        if (fields.entries.length < MAX_FIELDS_WITH_DATA_KEYS || !dataKeyKind(name.toString())) {
          field = new Shape();
          fields.add(Buffer.from(name), field);
        }
      }
      next = bson.afterValue(bytes, type, at, close);
      field?.add(bytes, type, at);
    }
  }

  #addElements(bytes: Buffer, array: number): void {
    const element = (this.element ??= new Shape());
    const close = bson.closeOf(bytes, array);
    for (let next = array + 4; next < close; ) {
      const type = bytes[next]!;
      const at = bson.afterName(bytes, next + 1);
      next = bson.afterValue(bytes, type, at, close);
      element.add(bytes, type, at);
    }
  }
}

/** `isPlain` asks for the type that `plainFields` has. */
function typeOf(shape: Shape, isPlain: boolean): DataType {
  const seen = (isPlain && shape.seen & DEFINED) || shape.seen;
  if (isPlain && seen === bits(bson.STRING, bson.OBJECT_ID)) return { kind: "utf8" };
  if (isPlain && (Number.isNaN(shape.subtype) || hasDataKeys(shape))) return { kind: "json" };
  if (seen === 1 << bson.DOCUMENT && !shape.isMap) return { kind: "struct", fields: fieldsOf(shape, isPlain) };
  if (seen === 1 << bson.ARRAY && shape.element) return { kind: "list", element: typeOf(shape.element, isPlain) };
  return SCALARS.find(([covered]) => (seen & ~covered) === 0)?.[1] ?? { kind: "json" };
}

function hasDataKeys({ fields }: Shape): boolean {
  return fields?.entries.some(({ name }) => dataKeyKind(name.toString()) !== undefined) ?? false;
}

function fieldsOf(shape: Shape, isPlain: boolean): Field[] {
  const fields = (shape.fields?.entries ?? [])
    .filter(({ name }) => textFault(name) === undefined) // no flow could name it, and `new_fields` rejects it
    .sort((a, b) => Buffer.compare(a.name, b.name))
    .map(({ name, value }): Field => {
      const type = typeOf(value, isPlain);
      const mixed = type.kind === "json" && (value.seen & ~TYPED_SCALARS) === 0;
      return { name: name.toString(), type, nullable: true, ...(mixed && { kinds: kindsIn(value.seen) }) };
    });
  return fields.sort((a, b) => Number(b.name === "_id") - Number(a.name === "_id"));
}

function kindsIn(seen: number): string[] {
  const types = Array.from({ length: OTHER }, (_, type) => type).filter((type) => seen & (1 << type));
  return [...new Set(types.map((type) => bson.kindOf(type === UUID ? bson.BINARY : type)))].sort();
}

/** The schema of the first `sample` documents, or of all. Unreadable records are left for a run to reject. */
export async function inferSchema(
  batches: AsyncIterable<readonly ScannedRecord[]> | Iterable<readonly ScannedRecord[]>,
  sample = Number.POSITIVE_INFINITY,
): Promise<EntitySchema> {
  const root = new Shape();
  let documents = 0;
  let firstReason: string | undefined;
  for await (const batch of batches) {
    for (const record of batch) {
      if (!("bytes" in record)) firstReason ??= record.reason;
      else if (documents < sample) {
        root.addFields(record.bytes, record.start, Number.POSITIVE_INFINITY);
        documents += 1;
      }
    }
    if (documents >= sample) break;
  }
  if (documents > 0) {
    const ids = root.fields?.find(Buffer.from("_id\0"), 0)?.count ?? 0;
    const fields = fieldsOf(root, false);
    // An ObjectId and its hex are two keys, so `_id` has one reading.
    const plainFields = fieldsOf(root, true).map((field, index) => (field.name === "_id" ? fields[index]! : field));
    return {
      fields,
      ...(!isDeepStrictEqual(plainFields, fields) && { plainFields }),
      key: ids >= documents ? ["_id"] : [],
    };
  }
  if (firstReason === undefined) return { fields: [], key: ["_id"], empty: true };
  throw new FerryError({
    code: "F0403",
    exit: EXIT.refused,
    message: `no record can be read; the first is ${firstReason}`,
    help: "documents must be BSON or Extended JSON, as mongodump and mongoexport write them",
  });
}
