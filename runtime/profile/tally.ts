import type { FieldPath, FieldProfile, ValueKind } from "../plan/index.js";
import * as bson from "../records/bson/index.js";
import { NameTable } from "../records/bson/index.js";
import { dataKeyKind } from "../records/documents/index.js";
import { ByteWriter, type Decimal, textFault } from "../records/index.js";
import { writeExtendedJson } from "../records/json/index.js";
import { KindTally } from "./kind-tally.js";
import { fitsDouble, FORM, nearestNumber, Scalar, shortened, textOf } from "./scalar.js";
import { TextTally } from "./text-tally.js";
import type { ValueLog } from "./value-log.js";

/** As for `discover`, an embedded document with more different names than this is a map. */
const MAX_STRUCT_FIELDS = 100;
const MAX_ENTITY_FIELDS = 10_000;
/** So many of a record's own keys that are data get a tally, since they may be a few columns such as `2024`. */
const MAX_DATA_KEYS = 100;
const FEW_VALUES = 20;

export function fieldName(path: FieldPath): string {
  return bson.pathText(path).replace(/^\./, "");
}

/** What the tallies of one entity share. */
export interface TallyContext {
  readonly log: ValueLog;
  /** By a field's name, the values that a validator allows it, as `Scalar.stored` gives them. */
  readonly enums: ReadonlyMap<string, ReadonlySet<string>>;
  fields: number;
  hasMoreFields: boolean;
}

interface FewValue extends Pick<Scalar, "bytes" | "length" | "hash"> {
  readonly kind: ValueKind;
  count: number;
}

const scalar = new Scalar();
const scratch = new ByteWriter();

/** Everything seen at one path. */
export class Tally {
  readonly name: string;
  /** Its place in the log of values. */
  readonly column: number;
  readonly kinds: KindTally[] = [];
  /** With nulls. */
  present = 0;
  nulls = 0;
  undefineds = 0;
  empty = 0;
  objects = 0;
  blankObjects = 0;
  readonly texts = new TextTally();
  /** Values that Postgres cannot hold, by the reason. */
  readonly faults = new Map<string, number>();
  datesOutOfRange = 0;
  /** Values that its validator's `enum` allows. */
  allowed = 0;
  /** Its different scalars, until they are more than a few. From then on they go to the log. */
  few: FewValue[] | undefined = [];
  /** Some scalars were counted neither here nor in the log. */
  hasUncounted = false;
  map: FieldProfile["map"] = undefined;
  /** For a record: the first of its own keys that is data. Its other fields are still counted. */
  dataKey: FieldProfile["map"] = undefined;
  #dataKeys = 0;
  fields: NameTable<Tally> | undefined = undefined;
  element: Tally | undefined = undefined;
  readonly #enum: ReadonlySet<string> | undefined;
  /** The number of the last object that had this field. */
  #lastObject = 0;

  constructor(
    private readonly context: TallyContext,
    readonly path: FieldPath = [],
  ) {
    this.name = fieldName(path);
    this.column = context.log.newColumn();
    this.#enum = context.enums.get(this.name);
    context.fields += 1;
  }

  /** The tallies directly inside it. */
  get inner(): Tally[] {
    return [...(this.fields?.entries.map(({ value }) => value) ?? []), ...(this.element ? [this.element] : [])];
  }

  /** It, and every tally inside it. */
  get family(): Tally[] {
    return [this, ...this.inner.flatMap((tally) => tally.family)];
  }

  /** How many values it has that are not null. */
  get count(): number {
    return this.present - this.nulls - this.undefineds;
  }

  countOf(kind: ValueKind): number {
    return this.kinds.find((each) => each.kind === kind)?.count ?? 0;
  }

  field(name: string): Tally | undefined {
    return this.fields?.find(Buffer.from(`${name}\0`), 0);
  }

  addField(name: string): Tally {
    const tally = new Tally(this.context, [...this.path, name]);
    (this.fields ??= new NameTable()).add(Buffer.from(name), tally);
    return tally;
  }

  add(bytes: Buffer, type: number, at: number): void {
    switch (type) {
      case bson.NULL:
        return this.addNull();
      case bson.UNDEFINED:
        this.present += 1;
        this.undefineds += 1;
        return;
      case bson.STRING:
        return this.addText(bytes, at + 4, at + 3 + bson.int32At(bytes, at));
      case bson.DOCUMENT:
        return this.#addObject(bytes, at);
      case bson.ARRAY:
        return this.#addArray(bytes, at);
      case bson.INT32:
        return this.addNumber(bson.int32At(bytes, at));
      case bson.DOUBLE:
        return this.addNumber(bytes.readDoubleLE(at));
      case bson.INT64: {
        const value = bson.int64At(bytes, at);
        if (Number.isSafeInteger(value)) return this.addNumber(value);
        scalar.set(bytes, type, at);
        return this.addScalar("number", scalar).measure(value, String(bytes.readBigInt64LE(at)));
      }
      case bson.DECIMAL:
        return this.addDecimal(bson.decimalAt(bytes, type, at));
      case bson.DATE:
        if (!bson.fitsPostgres(bytes, at)) this.datesOutOfRange += 1;
        scalar.set(bytes, type, at);
        return this.addScalar("date", scalar).measure(bson.int64At(bytes, at));
      case bson.BINARY:
        scalar.set(bytes, type, at);
        if (bson.isUuid(bytes, type, at)) return void this.addScalar("uuid", scalar);
        return this.addScalar("binary", scalar).measure(bson.binaryAt(bytes, at).length);
      default:
        if (scalar.set(bytes, type, at))
          return void this.addScalar(type === bson.BOOLEAN ? "bool" : "objectid", scalar);
        this.#checkWhole(bytes, type, at);
        this.addUncounted("other").example ??= shortened(scratch.bytes.toString("utf8", 0, scratch.length));
    }
  }

  addNull(): void {
    this.present += 1;
    this.nulls += 1;
  }

  addNumber(value: number): void {
    scalar.setNumber(value);
    this.addScalar("number", scalar).measure(value);
  }

  addDecimal(decimal: Decimal): void {
    const value = nearestNumber(decimal);
    if (fitsDouble(decimal)) return this.addNumber(value);
    scalar.setDecimal(decimal);
    this.addScalar("number", scalar).measure(value, textOf(scalar.stored()));
  }

  addText(bytes: Buffer, start: number, end: number): void {
    scalar.setText(bytes, start, end);
    if (start === end) this.empty += 1;
    if (!scalar.isPlain) this.addFault(textFault(bytes.subarray(start, end)));
    this.addScalar("string", scalar).measure(this.texts.add(scalar, bytes, start, end));
  }

  addScalar(kind: ValueKind, value: Scalar): KindTally {
    const tally = this.#counted(kind);
    tally.example ??= shortened(textOf(value.stored()));
    if (this.#enum?.has(value.stored())) this.allowed += 1;
    if (this.few && this.#addToFew(this.few, kind, value)) return tally;
    // A fraction or a date is no key, so it is not worth the disk.
    if (value.bytes[0]! <= FORM.binary) this.context.log.add(this.column, value);
    else this.hasUncounted = true;
    return tally;
  }

  /** A value that is not compared with others. */
  addUncounted(kind: ValueKind): KindTally {
    this.hasUncounted = true;
    return this.#counted(kind);
  }

  /** Moves its few values to the log, which then has all that were counted. */
  flush(): void {
    for (const value of this.few ?? []) this.context.log.add(this.column, value, value.count);
  }

  #counted(kind: ValueKind): KindTally {
    const { kinds } = this;
    let index = 0;
    while (index < kinds.length && kinds[index]!.kind !== kind) index += 1;
    const tally = (kinds[index] ??= new KindTally(kind));
    this.present += 1;
    tally.count += 1;
    return tally;
  }

  #addToFew(few: FewValue[], kind: ValueKind, { bytes, length, hash }: Scalar): boolean {
    for (const known of few) {
      if (known.hash !== hash || known.length !== length) continue;
      let index = 0;
      while (index < length && known.bytes[index] === bytes[index]) index += 1;
      if (index < length) continue;
      known.count += 1;
      return true;
    }
    if (few.length < FEW_VALUES) {
      few.push({ kind, bytes: Buffer.from(bytes.subarray(0, length)), length, hash, count: 1 });
      return true;
    }
    this.flush();
    this.few = undefined;
    return false;
  }

  #addArray(bytes: Buffer, array: number): void {
    const close = bson.closeOf(bytes, array);
    let length = 0;
    for (let next = array + 4; next < close; length += 1) {
      const type = bytes[next]!;
      const at = bson.afterName(bytes, next + 1);
      next = bson.afterValue(bytes, type, at, close);
      (this.element ??= new Tally(this.context, [...this.path, { each: true }])).add(bytes, type, at);
    }
    if (length === 0) this.empty += 1;
    this.#counted("array").measure(length);
  }

  #addObject(bytes: Buffer, document: number): void {
    this.#counted("object");
    this.objects += 1;
    const close = bson.closeOf(bytes, document);
    if (close === document + 4) this.empty += 1;
    if (this.map) return this.#checkWhole(bytes, bson.DOCUMENT, document);
    const fields = (this.fields ??= new NameTable());
    let isBlank = true;
    for (let next = document + 4; next < close; ) {
      const [type, name] = [bytes[next]!, next + 1];
      isBlank &&= type === bson.NULL || type === bson.UNDEFINED;
      let field = fields.find(bytes, name);
      const at = fields.end;
      next = bson.afterValue(bytes, type, at, close);
      field ??= this.#newField(bytes.subarray(name, at - 1));
      if (field === undefined) this.#checkWhole(bytes, type, at);
      else if (field.#lastObject === this.objects) field.addFault("is the second of one name in its object");
      else {
        field.#lastObject = this.objects;
        field.add(bytes, type, at);
      }
    }
    if (isBlank) this.blankObjects += 1;
    if (this.map) this.#forgetFields();
  }

  /** Nothing for a field that gets no tally. */
  #newField(spelled: Buffer): Tally | undefined {
    const fault = textFault(spelled);
    this.addFault(fault && `has a field whose name ${fault}`);
    if (fault) return undefined;
    const name = spelled.toString();
    const isFull = this.fields?.entries.length === MAX_STRUCT_FIELDS;
    const isRecord = this.path.length === 0;
    const keys = dataKeyKind(name) ?? (isFull && !isRecord ? "many" : undefined);
    if (keys && isRecord) {
      this.dataKey ??= { keys, example: shortened(name) };
      this.#dataKeys += 1;
    } else if (keys) this.map ??= { keys, example: shortened(name) };
    if (this.map) return undefined;
    const hasRoom = this.context.fields <= MAX_ENTITY_FIELDS && (!keys || this.#dataKeys <= MAX_DATA_KEYS);
    if (hasRoom) return this.addField(name);
    this.context.hasMoreFields = true;
    return undefined;
  }

  #forgetFields(): void {
    for (const tally of this.fields?.entries.flatMap(({ value }) => value.family) ?? []) {
      this.context.fields -= 1;
      for (const [reason, count] of tally.faults) this.addFault(reason, count);
    }
    this.fields = undefined;
  }

  /** Looks for what Postgres cannot hold in a value that is not taken apart. */
  #checkWhole(bytes: Buffer, type: number, at: number): void {
    scratch.length = 0;
    // A fault begins with a path, of which there could be any number.
    this.addFault(writeExtendedJson(scratch, bytes, type, at) && "holds something that `jsonb` cannot store");
  }

  addFault(reason: string | undefined, count = 1): void {
    if (reason) this.faults.set(reason, (this.faults.get(reason) ?? 0) + count);
  }
}
