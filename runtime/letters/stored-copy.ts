import { isDeepStrictEqual } from "node:util";
import type { DeadLetterContent, PlanFlow, PlanInput } from "../plan/index.js";
import {
  documentKey,
  isReadable,
  type RawDocument,
  restoreRecord,
  sourceIdReader,
  storeRecord,
  unknownFields,
} from "../records/documents/index.js";
import type { SourceKey, SourceRecord } from "../records/index.js";
import { membersOf } from "../records/json/index.js";
import { UNREADABLE_ROW } from "../records/rows/index.js";
import { FieldFilter } from "./field-filter.js";
import { type FieldPath, type KeptFields, keptFields, pathsLacking } from "./kept-fields.js";
import { trimDocument, trimUnreadable } from "./trim-document.js";
import { columnsOf, trimRow } from "./trim-row.js";

/** What a dead letter holds of its record. */
export interface StoredCopy extends SourceRecord {
  /** Null if it is the whole record. */
  readonly kept: KeptFields | null;
}

type Copier = (record: SourceRecord) => StoredCopy;

/** Makes the copies for a flow's new dead letters. */
export function letterCopier(flow: PlanFlow, content: DeadLetterContent): Copier {
  const kept = keptFields(flow, content);
  const { driver } = flow;
  if (content === "key") return copier(driver, kept);
  return copier(driver, kept, (document) => (driver.shape === "rows" ? [] : unknownFields(driver, document)));
}

/**
 * Trims records to these fields. With `causes`, a copy also keeps what rejected its record: the fields that it gives
 * for a document, or all of a line that is not JSON or no row.
 */
export function copier(
  input: PlanInput,
  kept: KeptFields | null,
  causes?: (document: RawDocument) => readonly FieldPath[],
): Copier {
  const filter = FieldFilter.of(kept ?? {});
  return ({ sourceId, record }) => {
    const whole = { sourceId, record, kept: null };
    if (kept === null || filter.keepsAll) return whole;
    if (input.shape === "rows") {
      const isUnreadable = causes && input.locked?.csv && columnsOf(record).has(UNREADABLE_ROW);
      if (!isUnreadable) return { sourceId, record: trimRow(record, filter), kept };
      const more = [[UNREADABLE_ROW]];
      return { sourceId, record: trimRow(record, filter.and(more)), kept: { ...kept, new: more } };
    }
    const document = restoreRecord(record);
    if (!isReadable(document)) {
      if (document.hasFields) return { sourceId, record: storeRecord(trimUnreadable(document, filter)), kept };
      return causes ? whole : { sourceId, record: "{}", kept };
    }
    const more = causes?.(document) ?? [];
    const trimmed = trimDocument(document, filter.and(more));
    if (trimmed === document) return whole;
    return { sourceId, record: storeRecord(trimmed), kept: more.length > 0 ? { ...kept, new: more } : kept };
  };
}

/** Those of the paths that a flow reads for which this copy cannot stand in for its record. */
export function missingFromCopy(input: PlanInput, copy: StoredCopy, read: readonly FieldPath[]): FieldPath[] {
  const lacking = pathsLacking(copy.kept ?? {}, read);
  if (input.shape === "documents" || lacking.length > 0) return lacking;
  // A row has every column, so one that its copy lacks was added to the table later.
  const columns = columnsOf(copy.record);
  return read.filter(([column]) => column !== undefined && !columns.has(column));
}

/** The key to find a letter's record by. It has none if the source's key has other fields than when it was made. */
export function keyOfLetter(input: PlanInput, { sourceId, record }: SourceRecord): SourceKey | undefined {
  if (sourceId === null) return undefined;
  if (input.shape === "rows") {
    const columns = columnsOf(record);
    const current = input.key.map((name) => columns.get(name));
    const stored = membersOf(sourceId).map(({ value }) => value);
    return isDeepStrictEqual(current, stored) ? sourceId : undefined;
  }
  // The letter's own key has been through `jsonb`, which spells it another way and reorders its fields.
  const document = restoreRecord(record);
  const current = sourceIdReader(input.key)(document);
  const isCurrent = current !== null && isDeepStrictEqual(JSON.parse(current), JSON.parse(sourceId));
  return isCurrent ? documentKey(document, input.key) : undefined;
}

/** What is left of a record when `copy` was made, not from the record, but from an earlier copy. */
export function copyOfCopy(copy: StoredCopy, { kept: earlier }: StoredCopy): StoredCopy {
  if (earlier === null) return copy;
  const except = [...(earlier.except ?? []), ...(copy.kept?.except ?? [])];
  const distinct = [...new Map(except.map((path) => [JSON.stringify(path), path])).values()];
  return {
    ...copy,
    kept: { ...(copy.kept?.only ? copy.kept : earlier), except: except.length > 0 ? distinct : undefined },
  };
}
