import type { Field } from "../../../plan/index.js";
import type { ChangeKey, Changes } from "../../../records/index.js";
import { changeKeyOf } from "../../../records/rows/index.js";
import type { Cause } from "./cascades.js";
import type { Logged } from "./gate.js";
import type { ValueReader } from "./key-values.js";
import type { Position } from "./position.js";
import {
  Cursor,
  inflated,
  type MappedColumn,
  readTableMap,
  type RowsFormat,
  type TableMap,
  type Value,
  valuesIn,
} from "./row-events.js";
import { effectOf, type TableName } from "./statements.js";
import { FORMAT_DESCRIPTION, type LogEvent } from "./stream.js";

const EVENT = {
  query: 2,
  stop: 3,
  rotate: 4,
  commit: 16,
  tableMap: 19,
  xaPrepare: 38,
  partialUpdate: 39,
  compressedTransaction: 40,
  mariadbGtid: 162,
  compressedQuery: 165,
};
const MYSQL_GTIDS = [33, 34, 42];
export const HEARTBEATS = [27, 41];
/** A statement's variables and files, notes, lists of GTIDs, a group's members, checkpoints and the start of encryption. */
const WITHOUT_CHANGES = [5, 9, 11, 13, 14, 17, 28, 29, 35, 36, 37, 160, 161, 163, 164];
/** Each kind has three events in a row: for inserts, updates and deletes. */
const ROW_EVENTS = new Map<number, RowsFormat>(
  [
    { first: 23, hasExtraData: false, isCompressed: false },
    { first: 30, hasExtraData: true, isCompressed: false },
    { first: 166, hasExtraData: false, isCompressed: true },
    { first: 169, hasExtraData: true, isCompressed: true },
  ].flatMap(({ first, ...format }) =>
    (["insert", "update", "delete"] as const).map((write, nth) => [first + nth, { ...format, write }] as const),
  ),
);
const EVENT_FLAG = { madeUp: 0x20, ignorable: 0x80 };
const GTID_FLAG = { standalone: 1, preparedXa: 64 };
const FIRST_OFFSET = 4;
const XA = /^XA (START|END|COMMIT|ROLLBACK) X'(\w*)',X'(\w*)',(\d+)/;
/** Past this, a prepared transaction's tables are read again, so that its keys need not be held. */
const MOST_HELD_KEYS = 100_000;

export interface LoggedTable {
  readonly entity: string;
  readonly fields: readonly Field[];
  /** For each of those. None if the table is gone, or its key has changed. */
  readonly readers?: readonly ValueReader[];
  readonly causes: readonly Cause[];
}

/** A table that is followed, or whose writes cascade into some that are, or both. */
interface Mapped {
  readonly own?: LoggedTable;
  readonly reaches: readonly { readonly child: LoggedTable; readonly column?: string }[];
  /** None if it cannot be read. */
  readonly map?: TableMap;
}

export interface Scope {
  readonly database: string;
  readonly tables: readonly LoggedTable[];
  /** Whether the server ignores case in the names of tables. */
  readonly foldsNames: boolean;
  /** Whether each commit is on disk in the binlog, so that a crash loses none from it. */
  readonly isSynced: boolean;
}

class Gathered {
  readonly keys = new Map<string, Set<ChangeKey>>();
  readonly emptied = new Set<string>();
  readonly replaced = new Map<string, string>();

  add(entity: string, key: ChangeKey): void {
    this.keys.set(entity, (this.keys.get(entity) ?? new Set<ChangeKey>()).add(key));
  }

  merge({ keys, emptied, replaced }: Gathered): void {
    for (const [entity, changed] of keys) for (const key of changed) this.add(entity, key);
    for (const entity of emptied) this.emptied.add(entity);
    for (const [entity, how] of replaced) this.replaced.set(entity, how);
  }
}

/** Gathers the changes that events name. An event that it cannot read has its table read again, or else all tables. */
export class Decoder {
  /** The end of the last whole transaction. */
  position: Position;
  /** A table that matters has been altered, so the scope must be given again before the next event. */
  isStale = false;
  #scope: Scope;
  #gathered = new Gathered();
  #logged: Logged | undefined;
  /** A `statement` is a transaction of its own, unless it turns out to be `BEGIN`. */
  #within: "nothing" | "statement" | "transaction" = "nothing";
  /** Those of this transaction, by their numbers. */
  readonly #maps = new Map<number, Mapped>();
  /** An XA transaction's rows are logged when it is prepared, and count from when it commits. */
  #preparing: { readonly changes: Gathered; id?: string } | undefined;
  readonly #prepared = new Map<string, Gathered>();
  #nextFile: string;
  #fileState: "open" | "closed" = "open";
  /** Offsets wrap in a file that one transaction has taken past 4 GB. No place is then known until the next file. */
  #lastEnd = 0;

  constructor(scope: Scope, from: Position) {
    this.#scope = scope;
    this.position = from;
    this.#nextFile = from.file;
  }

  refresh(scope: Scope): void {
    [this.#scope, this.isStale] = [scope, false];
  }

  get hasChanges(): boolean {
    return this.#logged !== undefined;
  }

  /** What has been gathered since the last time, and the transactions that must be readable before it is given out. */
  take(): Pick<Changes, "keys" | "emptied" | "replaced"> & { readonly logged?: Logged } {
    const [{ keys, emptied, replaced }, logged] = [this.#gathered, this.#logged];
    [this.#gathered, this.#logged] = [new Gathered(), undefined];
    return { keys, emptied, replaced, logged };
  }

  read(event: LogEvent): void {
    const { type, body, end, flags } = event;
    if (HEARTBEATS.includes(type)) return;
    if (type === FORMAT_DESCRIPTION) this.#beginFile(event);
    else if (type === EVENT.rotate || type === EVENT.stop) {
      if (type === EVENT.rotate) this.#nextFile = body.toString("utf8", 8);
      if (!(flags & EVENT_FLAG.madeUp)) this.#fileState = "closed";
      return;
    } else this.#readContent(event);
    if (end === 0 || (this.#within === "nothing" && this.#lastEnd === 0 && end <= this.position.offset)) return;
    this.#lastEnd = end < this.#lastEnd ? Number.POSITIVE_INFINITY : end;
    if (this.#within !== "nothing") return;
    this.#maps.clear();
    if (end === this.#lastEnd) this.position = { ...this.position, offset: end };
  }

  #beginFile({ stamp }: LogEvent): void {
    if (this.#nextFile === this.position.file) return;
    [this.#within, this.#preparing] = ["nothing", undefined];
    // The server crashed, and its tables may have kept commits that its log did not.
    if (this.#fileState === "open" && !this.#scope.isSynced) this.#readAgain(this.#scope.tables);
    [this.position, this.#fileState, this.#lastEnd] = [
      { file: this.#nextFile, offset: FIRST_OFFSET, stamp },
      "open",
      0,
    ];
  }

  #readContent({ type, body, flags }: LogEvent): void {
    if (type === EVENT.tableMap) this.#readTableMap(new Cursor(body));
    else if (ROW_EVENTS.has(type) || type === EVENT.partialUpdate) this.#readRows(body, ROW_EVENTS.get(type));
    else if (type === EVENT.commit) this.#within = "nothing";
    else if (MYSQL_GTIDS.includes(type)) this.#within = "statement";
    else if (type === EVENT.mariadbGtid) {
      this.#within = body[12]! & GTID_FLAG.standalone ? "statement" : "transaction";
      if (body[12]! & GTID_FLAG.preparedXa) this.#preparing = { changes: new Gathered() };
    } else if (type === EVENT.query || type === EVENT.compressedQuery) {
      this.#readQuery(new Cursor(body), type === EVENT.compressedQuery);
      if (this.#within === "statement") this.#within = "nothing";
    } else if (type === EVENT.xaPrepare) {
      const { id = "", changes = new Gathered() } = this.#preparing ?? {};
      [this.#preparing, this.#within] = [undefined, "nothing"];
      const isOnePhase = body[0] === 1;
      if (isOnePhase) this.#commit(changes);
      else this.#prepared.set(id, changes);
    } else if (!WITHOUT_CHANGES.includes(type) && !(flags & EVENT_FLAG.ignorable)) {
      this.#readAgain(this.#scope.tables);
      if (type === EVENT.compressedTransaction) this.#within = "nothing";
    }
  }

  #readTableMap(event: Cursor): void {
    const id = event.integer(6);
    event.skip(2);
    const name = { database: event.name(), table: event.name() };
    const [[own], reaches] = [this.#tablesNamed(name), this.#reachedFrom(name)];
    if (own || reaches.length > 0) this.#maps.set(id, { own, reaches, map: ifReadable(() => readTableMap(event)) });
    else this.#maps.delete(id);
  }

  /** Without a `format`, it is an update that cannot be read. */
  #readRows(body: Buffer, format: RowsFormat | undefined): void {
    const { own, reaches = [], map } = this.#maps.get(body.readUIntLE(0, 6)) ?? {};
    const rowsOf = (wanted: readonly number[]): Value[][][] | undefined =>
      format && map && !wanted.includes(-1)
        ? ifReadable(() => [...valuesIn(new Cursor(body.subarray(8)), format, map, wanted)])
        : undefined;
    const placeOf = (column: string): number => map?.names.indexOf(column.toLowerCase()) ?? -1;

    if (own) {
      const wanted = own.fields.map(({ name }) => placeOf(name));
      const rows = rowsOf(wanted);
      const isRead =
        rows &&
        map &&
        ifReadable(() =>
          this.#addKeys(
            own,
            rows,
            wanted.map((at) => map.columns[at]!),
          ),
        );
      if (!isRead) this.#readAgain([own]);
    }
    const write = format?.write ?? "update";
    const mayChange = (column: string): boolean => rowsOf([placeOf(column)])?.some(isChanged) ?? true;
    for (const { child, column } of reaches)
      if (column === undefined ? write === "delete" : write === "update" && mayChange(column)) this.#readAgain([child]);
  }

  /** Says whether it could. */
  #addKeys(
    { entity, fields, readers }: LoggedTable,
    rows: readonly Value[][][],
    columns: readonly MappedColumn[],
  ): boolean {
    if (!readers || (this.#preparing?.changes.keys.get(entity)?.size ?? 0) > MOST_HELD_KEYS) return false;
    const changes = this.#changes();
    for (const images of rows) {
      for (const image of images) {
        const values = image.map((value, part) => value ?? images[0]![part]);
        if (!values.every((value) => Buffer.isBuffer(value))) return false;
        const key = changeKeyOf(
          fields,
          values.map((bytes, part) => readers[part]!(bytes, columns[part]!)),
        );
        if (key === null) changes.replaced.set(entity, "was written with a key that Postgres cannot hold");
        else changes.add(entity, key);
      }
    }
    return true;
  }

  #readQuery(event: Cursor, isCompressed: boolean): void {
    event.skip(8);
    const nameLength = event.integer(1);
    event.skip(2);
    event.skip(event.integer(2));
    const database = event.take(nameLength + 1).toString("utf8", 0, nameLength);
    const statement = (isCompressed ? inflated(event) : event.take(event.left)).toString();
    const [, step, ...xid] = XA.exec(statement) ?? [];
    if (step) this.#readXa(step, xid);
    else if (statement === "BEGIN") this.#within = "transaction";
    else if (statement === "COMMIT" || statement === "ROLLBACK") this.#within = "nothing";
    else this.#readStatement(statement, database);
  }

  #readXa(step: string, xid: readonly string[]): void {
    const id = xid.join();
    if (step === "START") [this.#within, this.#preparing] = ["transaction", { changes: new Gathered() }];
    else if (step === "END") this.#preparing &&= { ...this.#preparing, id };
    else {
      const changes = this.#prepared.get(id);
      this.#prepared.delete(id);
      this.#within = "nothing";
      if (step === "ROLLBACK") return;
      // One that is not known was prepared before this reading began.
      if (changes) this.#commit(changes);
      else this.#readAgain(this.#scope.tables);
      this.#logged &&= { ...this.#logged, xids: [...this.#logged.xids, `${xid[0]}${xid[1]}`.toLowerCase()] };
    }
  }

  #readStatement(statement: string, database: string): void {
    // MySQL begins a `CREATE TABLE … SELECT` in this way, and its rows follow.
    if (statement.endsWith(" START TRANSACTION") && statement.startsWith("CREATE TABLE")) this.#within = "transaction";
    // A literal of many megabytes is too much for a regular expression.
    const effect = ifReadable(() => effectOf(statement, database)) ?? { kind: "unknown" };
    if (effect.kind === "none") return;
    if (effect.kind === "unknown") return this.#readAgain(this.#scope.tables);
    const tables = effect.tables.flatMap((name) => this.#tablesNamed(name));
    // A parent's foreign keys may have been others for a while.
    const children = effect.tables.flatMap((name) => this.#reachedFrom(name).map(({ child }) => child));
    this.#readAgain(children);
    this.isStale ||= tables.length + children.length > 0;
    if (effect.kind === "rewritten") this.#readAgain(tables);
    else for (const { entity } of tables) this.#changes().replaced.set(entity, effect.how);
    // A statement is in its client's character set, so a name beyond ASCII may be spelt in any way.
    if (effect.tables.some((name) => `${name.database}${name.table}`.includes("\ufffd")))
      this.#readAgain(this.#scope.tables.filter(({ entity }) => /\P{ASCII}/u.test(this.#scope.database + entity)));
  }

  #tablesNamed(name: TableName): readonly LoggedTable[] {
    return this.#scope.tables.filter(({ entity }) => this.#names(name, entity));
  }

  #reachedFrom(name: TableName): Mapped["reaches"] {
    return this.#scope.tables.flatMap((child) =>
      child.causes.flatMap(({ table, column }) => (this.#names(name, table) ? { child, column } : [])),
    );
  }

  #names({ database, table }: TableName, own: string): boolean {
    const isSame = (a: string, b: string): boolean =>
      a === b || (this.#scope.foldsNames && a.toLowerCase() === b.toLowerCase());
    return isSame(database, this.#scope.database) && (table === undefined || isSame(table, own));
  }

  #commit(changes: Gathered): void {
    if (changes.keys.size + changes.emptied.size + changes.replaced.size > 0) this.#changes().merge(changes);
  }

  #readAgain(tables: readonly LoggedTable[]): void {
    for (const { entity } of tables) this.#changes().emptied.add(entity);
  }

  /** Where the present transaction's changes go. */
  #changes(): Gathered {
    if (this.#preparing) return this.#preparing.changes;
    this.#logged = { last: this.position, xids: this.#logged?.xids ?? [] };
    return this.#gathered;
  }
}

/** Whether an update has, or may have, changed the one column that its images were read for. */
function isChanged(images: readonly Value[][]): boolean {
  const [before, after] = images.map(([value]) => value);
  return after !== undefined && (before && after ? !before.equals(after) : before !== after);
}

/** Bytes that are not what they were taken for end in a `RangeError`. */
function ifReadable<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (error instanceof RangeError) return undefined;
    throw error;
  }
}
