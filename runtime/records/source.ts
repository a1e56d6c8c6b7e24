import type { Client } from "pg";
import type {
  Declarations,
  EntitySchema,
  Field,
  LeftBehind,
  PlanInput,
  PushedFilter,
  Step,
  Survey,
  SurveyedTable,
} from "../plan/index.js";
import type { Reach, ValueForms } from "../postgres/index.js";
import type { ChangeKey, ChangeLog, LogPosition, LogScope } from "./change-log.js";
import type { Cell, Misfit } from "./cell.js";
import type { RowWriter } from "./row-writer.js";

/** Where a partition begins and ends. Only its connector reads it, and it survives `JSON.stringify` exactly. */
export type Range = Readonly<Record<string, unknown>>;

/** An open source connection. Failures that are the user's to mend are thrown as `FerryError`. */
export interface Source {
  readonly format: RecordFormat;
  /** What it holds. Only Postgres is given `schemas`, which it lists in place of the connection's own. */
  entities?(schemas?: readonly string[] | "*"): Promise<readonly ListedEntity[]>;
  /** What it holds besides those, and why that is not read. */
  leftBehind?(): Promise<readonly LeftBehind[]>;
  discover(entity: string, options: DiscoveryOptions): Promise<EntitySchema>;
  /** Every document of an entity, for a profile. It may stop after `limit`. Sources of documents only. */
  documents?(entity: string, options: { readonly limit?: number }): AsyncIterable<readonly ScannedRecord[]>;
  /** Its tables with their keys, indexes and defaults, and all else that it holds, for `init` and a profile. Sources of plain rows only. */
  survey?(options: SurveyOptions): Promise<Survey>;
  /** One table as `init` reads it, from a source whose cells are all text: its schema has the types that they are given. */
  surveyText?(
    entity: string,
    options: Pick<SurveyOptions, "sample">,
  ): Promise<{ readonly table: SurveyedTable; readonly remarks: readonly LeftBehind[] }>;
  /** These fields of every row of an entity, or why it is unreadable, for a profile. It may stop after `limit`. A source that has `survey` has it. */
  rows?(
    entity: string,
    fields: readonly Field[],
    options: { readonly limit?: number },
  ): AsyncIterable<readonly (readonly Cell[] | Misfit)[]>;
  /** What the source itself asks of an entity's documents, if it says. */
  definition?(entity: string): Promise<Definition | undefined>;
  /** The keys, defaults and triggers of those of these tables that exist. Only a database that can be followed has it. */
  declarations?(tables: readonly string[]): Promise<Declared>;
  /** Before any write. Refuses an entity that is absent, unreadable or has drifted, or that the sink would misread. */
  inspect(input: PlanInput, options?: Pick<ReadOptions, "sink">): Promise<Inspection>;
  /** Freezes what readers see until it is released. No more than `readers`, by default one, read in it at once. */
  snapshot?(options?: { readonly readers?: number }): Promise<Snapshot>;
  /** For an entity that no snapshot covers: where it stands now, as text that holds no secret. None if it cannot tell. */
  mark?(input: PlanInput): Promise<string | undefined>;
  /** Whether it is certain that the entity has not been written to since `mark`, which another process may have taken. */
  isUnchanged?(input: PlanInput, mark: string): Promise<boolean>;
  /** What the user can do, if an entity with this mark gave other records when it was read again. */
  adviceOn?(mark: string): string | undefined;
  /** Cuts the entity into ranges of about `rows` records that hold every record once; at least one. */
  partition(input: PlanInput, rows: number, options: { readonly snapshot?: string }): Promise<Partitioning>;
  /** The selected records, in source order unless they are asked for by key. It throws rather than end early. */
  read(input: PlanInput, selection: Selection, options: ReadOptions): AsyncIterable<Batch>;
  /** A range as one binary `COPY` stream, for a copy that skips staging: of `extract`, or without one, of the input's columns. */
  copyOut?(input: PlanInput, extract: Step | undefined, range: Range, options: ReadOptions): AsyncIterable<Uint8Array>;
  /** How many records the entity has, exactly. A source that `cutsByKey` has it. */
  count?(input: PlanInput, options: ReadOptions): Promise<number>;
  /**
   * How many records of a range each of these filters drops; nothing if it would rather read them all. It is then asked
   * for the range `without` the filters that drop any.
   */
  countFiltered?(
    input: PlanInput,
    range: Range,
    filters: readonly PushedFilter[],
    options: ReadOptions,
  ): Promise<FilteredCounts | undefined>;
  /** Whether an index begins with this field, so that a `joined` selection on it needs no scan. */
  isIndexed?(input: PlanInput, field: string): Promise<boolean>;
  /** The sequence behind a column, if it has one. */
  sequence?(input: PlanInput, column: string): Promise<Sequence | undefined>;
  /** Only Postgres has it: runs `work` in a read-only transaction. */
  query?<T>(work: (client: Client) => Promise<T>, snapshot?: string): Promise<T>;
  /** Only Postgres has it. It is asked by whoever would read many small entities at once. */
  reach?(): Promise<Reach | undefined>;
  /** Only a source that can be followed has it. Such a source also has `changeKeys`, and reads `changed` selections. */
  changeLog?(scope: LogScope): ChangeLog;
  /** The key of every record, some thousands at a time. */
  changeKeys?(input: PlanInput, options: ReadOptions): AsyncIterable<readonly ChangeKey[]>;
  /** Whether an error from this source is passing, so that the read is worth repeating. */
  isTransient(error: unknown): boolean;
  close(): Promise<void>;
}

/** What is the same for all sources whose records are of one kind, such as BSON documents. */
export interface RecordFormat {
  /** One batch of the records that `Batch.describe` gave these copies of, in order. It reads no record of the source. */
  restore(input: PlanInput, copies: readonly SourceRecord[], options: ReadOptions): Promise<Batch>;
}

/** A record's key, exactly. For a row it is its `sourceId`; for a document, the BSON of its key fields in base64. */
export type SourceKey = string;

export interface DiscoveryOptions {
  readonly sample?: number;
  /** What the lock has so far. Where values could settle a column's type either way, it stays as it is there. */
  readonly locked?: EntitySchema;
}

export interface SurveyOptions {
  /** For a caller that reads every row itself: nothing is counted for the sake of `remarks` alone. */
  readonly withoutRemarks?: boolean;
  /** Looks at only about so many rows of each table, and counts no orphans. */
  readonly sample?: number;
  /** Called before each table's rows are looked at. */
  readonly onEntity?: (name: string) => void;
}

export interface ListedEntity {
  readonly name: string;
  /** It is read only if a flow names it. */
  readonly isView?: boolean;
  /** What its source calls such an entity, if not a view. */
  readonly kind?: string;
  /** In a source that also has documents: it is read by `survey` and `rows`. */
  readonly isTable?: boolean;
}

/** Well-formed BSON somewhere in a buffer, or why a record is none. */
export type ScannedRecord = { readonly bytes: Buffer; readonly start: number } | { readonly reason: string };

/** A collection's indexes and validator as MongoDB lists them, in relaxed Extended JSON. */
export interface Definition {
  readonly indexes: readonly unknown[];
  readonly validator?: unknown;
  /** Why some of it could not be read. */
  readonly unread?: string;
}

export interface Declared {
  readonly tables: Declarations;
  /** The connection may not see triggers, so the tables list none. */
  readonly hidesTriggers?: boolean;
}

export interface Inspection {
  /** Changes when this is not the entity that a run began with: another server, or an edited file. No secret. */
  readonly identity: string;
  /** Where records that are mended in place are kept. A replay refuses them if both this and their identity have changed. No secret. */
  readonly place?: string;
  /** For files, which may be edited or moved. A replay takes an absent record for deleted if this or the identity is as it was. */
  readonly path?: string;
  /** The identity is only a name, which an entity elsewhere may have too. */
  readonly isVague?: boolean;
  /** No two records have keys that are equal once staged. */
  readonly distinctKeys: boolean;
  /** For a run to print, such as lines of a file that are not read. No secret. */
  readonly notices?: readonly string[];
}

export interface Sequence {
  readonly name: string;
  /** Whether the connection may read it. */
  readonly readable: boolean;
  /** The value before the next one that it will give. None if it is unused, or may not be read. */
  readonly lastValue?: string;
}

export interface Snapshot {
  /** For readers in any thread or process. */
  readonly id: string;
  /** False once its connection is lost, after which no new reader can join it. */
  alive(): boolean;
  release(): Promise<void>;
}

export interface FilteredCounts {
  /** For each filter in turn. With `total`, the last is left out: it drops whatever else is not read. */
  readonly dropped: readonly number[];
  /** All the records of the range. */
  readonly total?: number;
}

export interface Partitioning {
  readonly ranges: readonly Range[];
  /** For progress only. */
  readonly estimatedRecords?: number;
  /** The space that the entity takes at the source, if that is known. Small ones may be read many at a time. */
  readonly estimatedBytes?: number;
  /** Its ranges rest on how the source compares values, so a run holds the records that it read against `count`. */
  readonly needsCount?: boolean;
}

export type Selection =
  | { readonly kind: "all" }
  | { readonly kind: "range"; readonly range: Range; readonly without?: readonly PushedFilter[] }
  /** At least the records whose `fields` equal the key of a record in this range of `driver`. */
  | { readonly kind: "joined"; readonly driver: PlanInput; readonly range: Range; readonly fields: readonly string[] }
  /** A record for each of these keys that one has today, in the order of the keys. Its batch has `matches`. */
  | { readonly kind: "keys"; readonly keys: readonly SourceKey[] }
  /** Every record that has one of these keys today, once, even if several of the keys are equal for the source. */
  | { readonly kind: "changed"; readonly keys: readonly ChangeKey[] };

export interface ReadOptions {
  /** A batch ends with the record that takes it past either bound. */
  readonly chunkBytes: number;
  readonly chunkRecords: number;
  readonly snapshot?: string;
  /** While following: the read must see every write up to this position, and none that could yet be undone. */
  readonly after?: LogPosition;
  /** `describe` may leave out the columns of a row that are not staged, and so need not read them. */
  readonly stagedColumnsOnly?: boolean;
  /** How the sink reads values. A record that it would misread is unreadable. */
  readonly sink?: () => Promise<ValueForms>;
  readonly signal: AbortSignal;
  readonly sqlOf: (step: Step) => string;
}

/** Records as a source holds them, numbered from 0. */
export interface Batch {
  readonly size: number;
  /** Records that could not be read at all, such as a malformed line, in order. They are rejected, and never written. */
  readonly unreadable: readonly { readonly record: number; readonly reason: string }[];
  /** It holds a record too large for memory, and lasts only until the next batch is asked for. */
  readonly isSpooled?: boolean;
  /**
   * When read by key, which key each record has. If the source met an unreadable record that may have had any of the
   * keys, that comes before all others, with null here.
   */
  readonly matches?: readonly (KeyMatch | null)[];
  /** Writes a row for each record from `from` up to `to`. It may be asked for a record again. */
  write(from: number, to: number, out: RowWriter): void;
  /** What a dead letter keeps of these records, in the same order. */
  describe(records: readonly number[]): Promise<readonly SourceRecord[]>;
  /** Every record's `sourceId`, in order, for much less than `describe` costs. */
  sourceIds(): Promise<readonly SourceRecord["sourceId"][]>;
  /** The keys of these records, readable or not, if the source can be followed. Null for a key that cannot be read. */
  changeKeys?(records: readonly number[]): Promise<readonly (ChangeKey | null)[]>;
}

export interface KeyMatch {
  /** The key's position in the selection. */
  readonly key: number;
  /** Other records have that key too. */
  readonly isShared: boolean;
}

export interface SourceRecord {
  /** Its key as a JSON array in Extended JSON, which `jsonb` can hold; null if it has none. */
  readonly sourceId: string | null;
  /** The whole record as JSON that `jsonb` can hold. Where it cannot, an object that holds its bytes in base64. */
  readonly record: string;
}
