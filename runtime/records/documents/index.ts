// All that sources of documents share. They hand over raw BSON or JSON, and get discovery, batches, reading by key and
// the copies that dead letters keep.

export { dataKeyKind, isPrivateKey } from "./data-keys.js";
export { documentBatches, documentFormat, documentInput } from "./document-batches.js";
export { type DocumentProvider, documentSource, type SourceDocument } from "./document-source.js";
export { inferSchema } from "./infer-schema.js";
export { unknownFields } from "./known-fields.js";
export { changeKeyOf, idOfChangeKey } from "./origin.js";
export {
  isReadable,
  type RawDocument,
  type RawRecord,
  type RecordBatches,
  recordFrom,
  type Unreadable,
} from "./raw-record.js";
export { documentKey, readByKey, refresh } from "./read-by-key.js";
export { sourceIdReader } from "./source-id.js";
export { restoreRecord, storeRecord } from "./stored-record.js";
export type { EncodedTable } from "./../row-writer.js";
