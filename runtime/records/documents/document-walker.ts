import type { DocumentColumn, DocumentTable } from "../../plan/index.js";
import {
  afterName,
  afterValue,
  ARRAY,
  closeOf,
  DOCUMENT,
  kindOf,
  MISSING,
  NULL,
  pathText,
  stepText,
  UNDEFINED,
  type Value,
} from "../bson/index.js";
import type { RowWriter } from "../index.js";
import type { Fault } from "../json/index.js";
import { KnownFields, describeUnknown } from "./known-fields.js";
import { misfit } from "./misfit.js";
import { writeOrigin } from "./origin.js";
import { PathReader } from "./path-reader.js";
import { type PathNode, PathTree } from "./path-tree.js";
import { writeSourceId } from "./source-id.js";
import { isInteger, type WriteValue, valueWriter, writeValue } from "./value-writer.js";
import { withoutNul } from "./without-nul.js";

interface Place {
  readonly name: string;
  readonly path: string;
  readonly reader: PathReader;
}

interface Column extends Place {
  readonly read: DocumentColumn["read"];
  readonly write: WriteValue;
  readonly withoutNul: boolean;
  readonly only: DocumentColumn["only"];
}

interface ArrayPlace extends Place {
  readonly walker: DocumentWalker;
}

interface Parent {
  readonly walker: DocumentWalker;
  /** From the parent's row to the array. */
  readonly path: string;
  /** The fields that the array's elements may have, under `new_fields: reject`. */
  readonly locked: KnownFields | undefined;
}

/** Walks BSON in place, and writes the rows of a staging table and of the tables below it. */
export class DocumentWalker {
  readonly #parent: Parent | undefined;
  readonly #tree = new PathTree();
  readonly #columns: readonly Column[];
  readonly #arrays: readonly ArrayPlace[];
  readonly #knownFields: KnownFields | undefined;
  readonly #locked: KnownFields | undefined;
  /** The record's own. */
  readonly #root: DocumentWalker;
  readonly #key: readonly PathNode[];
  // The row being written: its position in its array, and its bytes.
  #position = 0;
  #bytes: Buffer = Buffer.alloc(0);

  constructor(table: DocumentTable, key: readonly string[], parent?: Parent) {
    this.#parent = parent;
    this.#root = parent ? parent.walker.#root : this;
    this.#key = key.map((name) => this.#tree.nodeAt([name]));
    // No spreads: V8 gives each object made by one a shape of its own, and the loops below would slow with every walker.
    this.#columns = table.columns.map(({ name, path, typedSteps, read, type, withoutNul = false, only }) => ({
      name,
      path: pathText(path),
      reader: new PathReader(this.#tree, path, typedSteps),
      read,
      write: valueWriter(type),
      withoutNul,
      only,
    }));
    this.#locked = table.lockedFields ? new KnownFields(table.lockedFields) : parent?.locked;
    this.#arrays = table.arrays.map((array) => {
      this.#tree.nodeAt(array.path.filter((step) => typeof step !== "object")).unnested = true;
      const above = { walker: this, path: pathText(array.path), locked: this.#locked?.at(array.path) };
      const reader = new PathReader(this.#tree, array.path, array.typedSteps);
      return { name: array.name, path: above.path, reader, walker: new DocumentWalker(array.staging, [], above) };
    });
    this.#knownFields = table.knownFields && new KnownFields(table.knownFields);
    if (this.#locked) this.#tree.close(this.#locked);
  }

  /** `position` is an element's index in its array. */
  writeRow(out: RowWriter, position: number, bytes: Buffer, type: number, at: number): void {
    const columns = this.#columns;
    const arrays = this.#arrays;
    this.#position = position;
    this.#bytes = bytes;
    this.#tree.scan(bytes, type, at);
    out.beginRow();
    for (let index = 0; index < columns.length; index += 1) this.#writeColumn(out, columns[index]!, bytes);
    for (let index = 0; index < arrays.length; index += 1) {
      const fault = this.#writeArray(out.children[index]!, arrays[index]!, bytes);
      if (fault) out.unfitPart(arrays[index]!.name, this.#sentence(fault));
    }
    const unknown = this.#knownFields && unknownField(this.#knownFields, bytes, type, at);
    if (unknown) out.unfitPart("*", this.#sentence(unknown));
    if (this.#locked && this.#tree.mayHaveUnknown) this.#checkNewFields(out, this.#locked, { bytes, type, at });
    out.endRow();
  }

  #writeColumn(out: RowWriter, column: Column, bytes: Buffer): void {
    const { reader } = column;
    const blocked = reader.read(bytes);
    if (column.read !== "value") return this.#writeDerived(out, column);
    if (blocked) return out.unfit(this.#sentence(blocked));
    if (column.only && (column.only === "integers") !== isInteger(reader.bytes, reader.type, reader.at))
      return out.null();
    let fault = writeValue(out, column.write, reader.bytes, reader.type, reader.at);
    if (fault && column.withoutNul) {
      out.discard();
      fault = column.write(out, withoutNul(reader.bytes, reader.type, reader.at), reader.type, 0);
    }
    if (!fault) return;
    out.discard();
    out.unfit(this.#sentence(column.path + fault));
  }

  #writeDerived(out: RowWriter, { read, reader }: Column): void {
    // An origin is no text, but a binary `COPY` holds `text` and `bytea` alike: as a length, and then the bytes.
    const text = out.beginText();
    const { bytes, at } = reader;
    if (read === "kind") text.ascii(kindOf(reader.type));
    else if (
      !(read === "key" ? writeSourceId(text, this.#root.#bytes, this.#root.#key) : writeOrigin(text, bytes, at))
    ) {
      out.discard();
      return out.null();
    }
    out.endValue();
  }

  #writeArray(out: RowWriter, { path, reader, walker }: ArrayPlace, scanned: Buffer): Fault | undefined {
    const blocked = reader.read(scanned);
    if (blocked) return blocked;
    const { bytes, type, at } = reader;
    if (type === NULL || type === MISSING || type === UNDEFINED) return undefined;
    if (type !== ARRAY) return path + misfit(bytes, type, at, "an array");
    const close = closeOf(bytes, at);
    for (let next = at + 4, index = 0; next < close; index += 1) {
      const elementType = bytes[next]!;
      const value = afterName(bytes, next + 1);
      next = afterValue(bytes, elementType, value, close);
      walker.writeRow(out, index, bytes, elementType, value);
    }
    return undefined;
  }

  /** A new field at any depth is reported on the record's own row. */
  #checkNewFields(out: RowWriter, locked: KnownFields, row: Value): void {
    const parent = this.#parent;
    if (parent) return void (parent.walker.#tree.mayHaveUnknown = true);
    const [first] = locked.unknownIn(row);
    if (first) out.unfitPart("new field", this.#sentence(describeUnknown(first)));
  }

  #sentence(fault: Fault): string {
    const sentence = this.#place() + fault;
    return sentence.startsWith(".") ? sentence.slice(1) : `$record${sentence}`;
  }

  #place(): string {
    const parent = this.#parent;
    return parent ? parent.walker.#place() + parent.path + stepText(this.#position) : "";
  }
}

/** Under `"*"`, the first field that has no column. */
function unknownField(known: KnownFields, bytes: Buffer, type: number, at: number): Fault | undefined {
  if (type === NULL || type === UNDEFINED) return undefined;
  if (type !== DOCUMENT) return misfit(bytes, type, at, "an object");
  if (known.covers(bytes, type, at)) return undefined;
  const [first] = known.unknownIn({ bytes, type, at });
  return first && describeUnknown(first);
}
