import type { ChangeKey } from "../../../records/index.js";
import type { Inbox } from "./inbox.js";
import {
  BEGIN,
  COMMIT,
  DATA,
  DELETE,
  FRAME,
  FRAME_HEADER_BYTES,
  INSERT,
  MESSAGE_AT,
  NEW_ROW,
  parseRelation,
  RELATION,
  type RelationMessage,
  TEXT,
  TRUNCATE,
  UNCHANGED,
  UPDATE,
} from "./pgoutput.js";
import { POSTGRES_EPOCH_MS } from "./stream.js";

const PART_KEYS = 20_000;
/** A longer frame is not waited for, but shortened as it arrives. */
const LONGEST_FRAME = 2 ** 20;

/** An entity that a table's rows belong to. The names of its key columns are their bytes in the stream, in hex. */
export interface Owner {
  readonly entity: string;
  readonly key: readonly string[];
}

/** How the keys of one entity are found in the rows of one table. */
interface KeyLayout {
  readonly entity: string;
  /** For each of the row's columns, its place in the key or -1. */
  readonly places: Int16Array;
  /** Whether an old row holds the key. If not, the log does not say which record an update or a delete took away. */
  readonly isInIdentity: boolean;
  /** The texts that were read last. An unchanged column of a new row keeps that of the old row. */
  readonly texts: (string | undefined)[];
}

/** What has been decoded and not yet taken. */
export interface Part {
  readonly keys: Map<string, Set<ChangeKey>>;
  readonly emptied: Set<string>;
  /** The 32-bit ids of the transactions that made these changes. */
  readonly transactions: number[];
  /** It has the start of a transaction, and not its end. */
  isUnfinished: boolean;
}

/** Why decoding stopped. */
export type Stop =
  | { readonly kind: "empty" | "full" | "started" | "long frame" }
  | { readonly kind: "relation"; readonly relation: RelationMessage }
  | { readonly kind: "other frame"; readonly frame: Buffer };

const newPart = (): Part => ({ keys: new Map(), emptied: new Set(), transactions: [], isUnfinished: false });

/** Reads the keys of changes off an inbox, in place. A transaction is kept whole unless it alone would fill a part. */
export class Decoder {
  /** The transaction that is being sent, or else the last. It has committed, though it may not be readable yet. */
  transaction = 0;
  /** Whether a transaction has ended since the last part was taken. */
  hasCommit = false;
  readonly #encoding: BufferEncoding;
  readonly #layouts = new Map<number, readonly KeyLayout[]>();
  #part = newPart();
  #partSize = 0;
  #isInTransaction = false;
  /** The changes of the open transaction, in two lists of one length. No key means that any record may be gone. */
  readonly #openEntities: string[] = [];
  readonly #openKeys: (ChangeKey | undefined)[] = [];
  #openSize = 0;
  // In halves, because a `bigint` for each transaction would have to be allocated.
  #lsnHigh: number;
  #lsnLow: number;
  #commitMicroseconds = 0;

  constructor(from: bigint, encoding: BufferEncoding) {
    this.#lsnHigh = Number(from >> 32n);
    this.#lsnLow = Number(from & 0xffff_ffffn);
    this.#encoding = encoding;
  }

  /** Every transaction that committed before it has been decoded. */
  get lsn(): bigint {
    return (BigInt(this.#lsnHigh) << 32n) | BigInt(this.#lsnLow);
  }

  /** By the server's clock, if there has been a commit. */
  get lastCommitMs(): number | undefined {
    return this.#commitMicroseconds === 0 ? undefined : POSTGRES_EPOCH_MS + this.#commitMicroseconds / 1000;
  }

  get hasChanges(): boolean {
    return this.#part.transactions.length > 0;
  }

  /** Says whose rows a table has from here on. With no owners, its changes are skipped. */
  define({ oid, columns }: RelationMessage, owners: readonly Owner[]): void {
    const layouts = owners.map(({ entity, key }) => ({
      entity,
      places: Int16Array.from(columns, ({ name }) => key.indexOf(name)),
      isInIdentity: key.every((name) => columns.some((column) => column.name === name && column.isIdentity)),
      texts: key.map(() => undefined),
    }));
    this.#layouts.set(oid, layouts);
  }

  isKeyColumn(oid: number, column: number): boolean {
    return this.#layouts.get(oid)?.some(({ places }) => (places[column] ?? -1) >= 0) ?? false;
  }

  take(): Part {
    if (!this.hasChanges && this.#openSize >= PART_KEYS) {
      this.#closeChanges();
      this.#part.isUnfinished = true;
    }
    const part = this.#part;
    this.#part = newPart();
    this.#partSize = 0;
    this.hasCommit = false;
    return part;
  }

  /** Takes whole frames from the inbox, until there are none or something else must be done first. */
  decode(inbox: Inbox): Stop {
    const { bytes, end } = inbox;
    while (end - inbox.start >= FRAME_HEADER_BYTES) {
      const frame = inbox.start;
      const next = frame + 1 + bytes.readUInt32BE(frame + 1);
      const isData = bytes[frame] === FRAME.data;
      if (next > end) return { kind: isData && next - frame > LONGEST_FRAME ? "long frame" : "empty" };
      const isLog = isData && bytes[frame + FRAME_HEADER_BYTES] === DATA.log;
      const kind = isLog ? bytes[frame + MESSAGE_AT] : undefined;
      if (this.#partSize + this.#openSize >= PART_KEYS && kind !== COMMIT) return { kind: "full" };
      inbox.start = next;
      if (kind === RELATION) return { kind: "relation", relation: parseRelation(bytes, frame + MESSAGE_AT) };
      if (isLog) this.message(bytes, frame + MESSAGE_AT);
      else if (bytes[frame] === FRAME.started) return { kind: "started" };
      else if (!isData) return { kind: "other frame", frame: bytes.subarray(frame, next) };
      else if (bytes[frame + FRAME_HEADER_BYTES] === DATA.keepalive && !this.#isInTransaction) {
        this.#advance(bytes, frame + FRAME_HEADER_BYTES + 1);
      }
    }
    return { kind: "empty" };
  }

  /** Any message but a relation's. Those of types, origins and `pg_logical_emit_message` say nothing of records. */
  message(bytes: Buffer, at: number): void {
    const kind = bytes[at];
    if (kind === BEGIN) {
      this.transaction = bytes.readUInt32BE(at + 17);
      this.#isInTransaction = true;
    } else if (kind === COMMIT) {
      this.#closeChanges();
      this.#advance(bytes, at + 10);
      this.#commitMicroseconds = bytes.readInt32BE(at + 18) * 2 ** 32 + bytes.readUInt32BE(at + 22);
      this.#isInTransaction = false;
      this.hasCommit = true;
    } else if (kind === INSERT || kind === UPDATE || kind === DELETE) {
      for (const layout of this.#layoutsOf(bytes.readUInt32BE(at + 1))) this.#change(layout, kind, bytes, at + 5);
    } else if (kind === TRUNCATE) {
      for (let table = 0; table < bytes.readUInt32BE(at + 1); table += 1) {
        const layouts = this.#layoutsOf(bytes.readUInt32BE(at + 6 + 4 * table));
        for (const { entity } of layouts) this.#note(entity, undefined);
      }
    }
  }

  #layoutsOf(oid: number): readonly KeyLayout[] {
    const layouts = this.#layouts.get(oid);
    if (!layouts) throw new Error(`the log has a change to table ${oid}, which it has not described`);
    return layouts;
  }

  /** An insert has a new row, and a delete an old one. An update has a new row, after an old one if the server chose. */
  #change(layout: KeyLayout, kind: number, bytes: Buffer, row: number): void {
    const { entity, texts } = layout;
    for (let place = 0; place < texts.length; place += 1) texts[place] = undefined;
    let at = row;
    if (bytes[at] !== NEW_ROW) {
      at = this.#readRow(layout, bytes, at);
      this.#note(entity, keyOf(texts));
    } else if (kind === UPDATE && !layout.isInIdentity) {
      this.#note(entity, undefined);
    }
    if (kind === DELETE) return;
    this.#readRow(layout, bytes, at);
    this.#note(entity, keyOf(texts));
  }

  /** Gives where the row ends. */
  #readRow({ places, texts }: KeyLayout, bytes: Buffer, row: number): number {
    const count = bytes.readUInt16BE(row + 1);
    let at = row + 3;
    for (let column = 0; column < count; column += 1) {
      const place = places[column] ?? -1;
      const kind = bytes[at];
      at += 1;
      if (kind === TEXT) {
        const start = at + 4;
        at = start + bytes.readUInt32BE(at);
        if (place >= 0) texts[place] = bytes.toString(this.#encoding, start, at);
      } else if (place >= 0 && kind !== UNCHANGED) {
        texts[place] = undefined;
      }
    }
    return at;
  }

  #note(entity: string, key: ChangeKey | undefined): void {
    this.#openEntities[this.#openSize] = entity;
    this.#openKeys[this.#openSize] = key;
    this.#openSize += 1;
  }

  /** Moves the open transaction's changes into the part. */
  #closeChanges(): void {
    if (this.#openSize === 0) return;
    const { keys, emptied, transactions } = this.#part;
    for (let change = 0; change < this.#openSize; change += 1) {
      const entity = this.#openEntities[change]!;
      const key = this.#openKeys[change];
      if (key === undefined) {
        emptied.add(entity);
        continue;
      }
      let known = keys.get(entity);
      if (!known) keys.set(entity, (known = new Set()));
      this.#partSize -= known.size;
      this.#partSize += known.add(key).size;
    }
    transactions.push(this.transaction);
    this.#openSize = 0;
  }

  /** A sender that has just started reports places that were passed long ago. */
  #advance(bytes: Buffer, at: number): void {
    const high = bytes.readUInt32BE(at);
    const low = bytes.readUInt32BE(at + 4);
    if (high < this.#lsnHigh || (high === this.#lsnHigh && low < this.#lsnLow)) return;
    this.#lsnHigh = high;
    this.#lsnLow = low;
  }
}

function keyOf(texts: readonly (string | undefined)[]): ChangeKey | undefined {
  if (texts.length === 1) return texts[0];
  return texts.includes(undefined) ? undefined : JSON.stringify(texts);
}
