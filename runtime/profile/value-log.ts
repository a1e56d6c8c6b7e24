// Values are dealt into partitions by their hash, so equal ones meet when one partition at a time is counted in memory.
// A partition is a chain of blocks in a temporary file, each of which says where the one before it is.
import { hashWith, int32At } from "../records/bson/index.js";
import { ByteWriter } from "../records/index.js";
import { mixed, type Scalar } from "./scalar.js";
import type { SpillFile } from "./spill-file.js";

const PARTITION_BITS = 8;

// A block is the offset of the one before it, its own used length, and entries.
const [BLOCK_LENGTH, BLOCK_HEADER] = [8, 12];
// An entry is its value's hash, its column, its count, its value's length, and the value.
const [COLUMN, COUNT, LENGTH, VALUE] = [4, 8, 12, 13];

export interface LogLimits {
  readonly blockBytes: number;
  /** The most different values that are counted at once. A partition with more is read again, in halves. */
  readonly valuesAtOnce: number;
}

const LIMITS: LogLimits = { blockBytes: 16 * 1024, valuesAtOnce: 2 ** 17 };

interface Partition {
  readonly block: Buffer;
  readonly view: DataView;
  used: number;
  /** Where its last full block is in the file, or -1. */
  previous: number;
}

/** A value of one column, with how often that has it. It lasts only as long as the call that it is given to. */
export class Counted {
  readonly column: number;
  readonly count: number;
  #stored: string | undefined;

  constructor(
    private readonly entries: ByteWriter,
    private readonly at: number,
  ) {
    this.column = entries.view.getInt32(at + COLUMN, true);
    this.count = entries.view.getUint32(at + COUNT, true);
  }

  /** As `Scalar.stored` gives it. */
  get stored(): string {
    const { bytes } = this.entries;
    return (this.#stored ??= bytes.toString("latin1", this.at + VALUE, this.at + VALUE + bytes[this.at + LENGTH]!));
  }
}

type Value = Pick<Scalar, "bytes" | "length" | "hash">;

/** Counts the values of any number of columns exactly, in memory that does not grow with them. */
export class ValueLog {
  readonly #partitions: (Partition | undefined)[] = Array.from({ length: 2 ** PARTITION_BITS });
  #columns = 0;

  constructor(
    private readonly file: SpillFile,
    private readonly limits = LIMITS,
  ) {}

  newColumn(): number {
    return this.#columns++;
  }

  add(column: number, { bytes, length, hash }: Value, count = 1): void {
    const partition = (this.#partitions[hash & (2 ** PARTITION_BITS - 1)] ??= this.#newPartition());
    const { block, view } = partition;
    if (partition.used + VALUE + length > block.length) {
      partition.previous = this.file.append(sealed(partition));
      partition.used = BLOCK_HEADER;
    }
    const at = partition.used;
    view.setInt32(at, hash, true);
    view.setInt32(at + COLUMN, column, true);
    view.setUint32(at + COUNT, count, true);
    block[at + LENGTH] = length;
    for (let index = 0; index < length; index += 1) block[at + VALUE + index] = bytes[index]!;
    partition.used = at + VALUE + length;
  }

  /** Visits every column's every value once. Those with one hash come together, whatever their columns. */
  async forEachGroup(visit: (group: readonly Counted[]) => void, between?: () => Promise<void>): Promise<void> {
    const counter = new Counter();
    const spare = Buffer.alloc(this.limits.blockBytes);
    const count = (partition: Partition, bits: number, wanted: number): void => {
      const mask = 2 ** bits - 1;
      counter.clear();
      for (const block of this.#blocks(partition, spare)) {
        for (let at = BLOCK_HEADER, end = int32At(block, BLOCK_LENGTH); at < end; at += VALUE + block[at + LENGTH]!) {
          if ((int32At(block, at) & mask) === wanted) counter.add(block, at);
        }
        if (counter.size <= this.limits.valuesAtOnce || bits === 32) continue;
        count(partition, bits + 1, wanted);
        return count(partition, bits + 1, wanted | (1 << bits));
      }
      counter.forEachGroup(visit);
    };
    for (const [index, partition] of this.#partitions.entries()) {
      if (partition) count(partition, PARTITION_BITS, index);
      await between?.();
    }
  }

  #newPartition(): Partition {
    const block = Buffer.alloc(this.limits.blockBytes);
    return { block, view: new DataView(block.buffer, block.byteOffset), used: BLOCK_HEADER, previous: -1 };
  }

  *#blocks(partition: Partition, spare: Buffer): Generator<Buffer> {
    yield sealed(partition);
    for (let offset = partition.previous; offset >= 0; offset = spare.readDoubleLE(0)) {
      this.file.read(spare, offset);
      yield spare;
    }
  }
}

function sealed({ block, previous, used }: Partition): Buffer {
  block.writeDoubleLE(previous, 0);
  block.writeInt32LE(used, BLOCK_LENGTH);
  return block;
}

/** A hash table of entries, which adds up the counts of those with one column and value. */
class Counter {
  size = 0;
  readonly #entries = new ByteWriter();
  /** Offsets into `#entries`, or -1. */
  #slots = new Int32Array(256);

  clear(): void {
    this.size = this.#entries.length = 0;
    this.#slots.fill(-1);
  }

  add(block: Buffer, at: number): void {
    const entries = this.#entries;
    const slot = this.#slotOf(block, at);
    const found = this.#slots[slot]!;
    if (found >= 0) {
      const count = entries.view.getUint32(found + COUNT, true) + (int32At(block, at + COUNT) >>> 0);
      return entries.view.setUint32(found + COUNT, count, true);
    }
    this.#slots[slot] = entries.length;
    entries.copy(block, at, at + VALUE + block[at + LENGTH]!);
    this.size += 1;
    if (this.size * 2 <= this.#slots.length) return;
    const old = this.#slots;
    this.#slots = new Int32Array(old.length * 2).fill(-1);
    for (const offset of old) if (offset >= 0) this.#slots[this.#slotOf(entries.bytes, offset)] = offset;
  }

  /** It uses the table up: each slot becomes the start of a list, linked through what were the entries' hashes. */
  forEachGroup(visit: (group: readonly Counted[]) => void): void {
    const [entries, slots] = [this.#entries, this.#slots.fill(-1)];
    const { bytes, view } = entries;
    const hashes = new Int32Array(slots.length);
    for (let at = 0; at < entries.length; at += VALUE + bytes[at + LENGTH]!) {
      const hash = view.getInt32(at, true);
      let slot = mixed(hash) & (slots.length - 1);
      while (slots[slot]! >= 0 && hashes[slot] !== hash) slot = (slot + 1) & (slots.length - 1);
      view.setInt32(at, slots[slot]!, true);
      hashes[slot] = hash;
      slots[slot] = at;
    }
    for (const first of slots) {
      if (first < 0) continue;
      const group = [new Counted(entries, first)];
      for (let at = view.getInt32(first, true); at >= 0; at = view.getInt32(at, true)) {
        group.push(new Counted(entries, at));
      }
      visit(group);
    }
  }

  #slotOf(block: Buffer, at: number): number {
    const [slots, { bytes }] = [this.#slots, this.#entries];
    const end = VALUE + block[at + LENGTH]!;
    const column = int32At(block, at + COLUMN);
    // The entry's own hash would not tell the spellings of one text apart.
    let hash = column;
    for (let index = VALUE; index < end; index += 1) hash = hashWith(hash, block[at + index]!);
    for (let slot = mixed(hash) & (slots.length - 1); ; slot = (slot + 1) & (slots.length - 1)) {
      const found = slots[slot]!;
      if (found < 0) return slot;
      if (int32At(bytes, found + COLUMN) !== column) continue;
      let index = LENGTH;
      while (index < end && bytes[found + index] === block[at + index]) index += 1;
      if (index === end) return slot;
    }
  }
}
