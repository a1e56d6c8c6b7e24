// Records on their way from a source to staging. A `Source` gives them in `Batch`es, and a batch writes typed values to a
// `RowWriter`, which alone knows how Postgres's binary `COPY` holds them. A `Chunk` is a batch with that writer attached.
//
// The folders below are formats of records. `bson/` reads documents, `json/` converts them, and `documents/` makes batches
// of them. `rows/` makes batches of the plain values that other databases give.

export {
  BACKSLASH,
  CLOSE_BRACE,
  CLOSE_BRACKET,
  COLON,
  COMMA,
  DOLLAR,
  isSpace,
  MINUS,
  NEWLINE,
  NINE,
  OPEN_BRACE,
  OPEN_BRACKET,
  POINT,
  QUOTE,
  RETURN,
  SMALL_E,
  SPACE,
  ZERO,
} from "./ascii.js";
export { COPY_HEADER, EPOCH_DAY, isArrayType, NULL_LENGTH, POWERS_OF_TEN, TRAILER } from "./binary-copy.js";
export { ByteWriter, HUGE_BYTES } from "./byte-writer.js";
export type { ChangeKey, ChangeLog, Changes, LogPosition, LogScope, Retention } from "./change-log.js";
export { type Chunk, chunkMaker } from "./chunk.js";
export { collectGarbage } from "./collect-garbage.js";
export { Decimal } from "./decimal.js";
export { type PickedRecord, pickRecords } from "./pick-records.js";
export type { RowWriter } from "./row-writer.js";
export type {
  Batch,
  Declared,
  Definition,
  DiscoveryOptions,
  FilteredCounts,
  Inspection,
  KeyMatch,
  ListedEntity,
  Partitioning,
  Range,
  ReadOptions,
  RecordFormat,
  ScannedRecord,
  Selection,
  Sequence,
  Snapshot,
  Source,
  SourceKey,
  SourceRecord,
  SurveyOptions,
} from "./source.js";
export { splitCopy } from "./split-copy.js";
export { NUL_IN_NAME, textFault, writeJsonString, writeText } from "./text.js";
