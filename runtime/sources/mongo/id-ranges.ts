import { type Document, MaxKey } from "mongodb";
import { DATE, fieldOf, INT32, INT64, kindOf, MAX_KEY, OBJECT_ID, STRING } from "../../records/bson/index.js";
import type { Partitioning } from "../../records/index.js";
import { boxed, driverValue, unboxed } from "./driver-value.js";
import { unlessRefused } from "./errors.js";
import { type Query, asBuffer, firstDocuments } from "./raw-batches.js";
import type { Server } from "./server.js";

/**
 * A stretch of the `_id` index, from `min` up to `max`, each as BSON in base64. Bounds on the index itself hold for
 * every mix of types and every collation, where `$gte` and `$lt` match only their bound's own type.
 */
export type IdRange = {
  readonly min?: string;
  readonly max?: string;
  /** The server has no such bounds. All are then of one kind, and the first range also has the keys of other kinds. */
  readonly filtered?: boolean;
};

/** Keys that `$gte` and `$lt` divide in two, with no NaN or nested field to fall between. */
const FILTERABLE = [INT32, INT64, STRING, OBJECT_ID, DATE];

const BY_ID: Query = { hint: { _id: 1 }, sort: { _id: 1 } };

/** Partitions then differ in size by about a tenth. */
const SAMPLES_PER_RANGE = 100;
/** MongoDB samples by scanning the whole collection unless it is asked for less than a twentieth. */
const LEAST_ROWS_TO_SAMPLE = SAMPLES_PER_RANGE * 25;

/** The queries that together read a range, in order. */
export function rangeQueries({ min, max, filtered }: IdRange): Query[] {
  const keyIn = (text: string): unknown => driverValue(unboxed(Buffer.from(text, "base64")));
  if (filtered && min) return [{ ...BY_ID, filter: { _id: { $gte: keyIn(min), ...(max && { $lt: keyIn(max) }) } } }];
  if (filtered && max) return [{ ...BY_ID, filter: { _id: { $not: { $gte: keyIn(max) } } } }];
  const bound = (text: string): Document => ({ _id: keyIn(text) });
  if (max) return [{ ...BY_ID, ...(min && { min: bound(min) }), max: bound(max) }];
  // With a `min`, a scan always has an end that it leaves out, and even MaxKey can be an `_id`.
  const last = { _id: new MaxKey() };
  return min ? [{ ...BY_ID, min: bound(min), max: last }, { filter: last }] : [BY_ID];
}

/** Cuts a collection into ranges of about `rows` documents. One that the server cannot sample is a single range. */
export async function cutById(server: Server, name: string, rows: number): Promise<Partitioning> {
  const estimatedRecords = await server.db.collection(name).estimatedDocumentCount();
  const keys = estimatedRecords > rows ? await unlessRefused(spacedKeys(server, name, rows, estimatedRecords)) : [];
  if (!keys?.[0]) return { ranges: [{}], estimatedRecords };
  const filtered = !(await unlessRefused(honoursBounds(server, name, keys[0])));
  const bounds = (filtered ? ofOneKind(keys) : keys).map((key) => key.toString("base64"));
  const ranges = [undefined, ...bounds].map(
    (min, at): IdRange => ({
      ...(min && { min }),
      ...(bounds[at] && { max: bounds[at] }),
      ...(filtered && { filtered }),
    }),
  );
  return { ranges, estimatedRecords };
}

/** FerretDB ignores `min` and `max`, and Amazon DocumentDB refuses them. `key` is in the collection, and not its least. */
async function honoursBounds(server: Server, name: string, key: Buffer): Promise<boolean> {
  const first = async (bounds: Query): Promise<Buffer | undefined> => {
    const [document] = await firstDocuments(server, name, { ...BY_ID, projection: { _id: 1 }, ...bounds });
    const id = document && fieldOf(document.bytes, document.start, "_id");
    return id && boxed(id);
  };
  const bound = { _id: driverValue(unboxed(key)) };
  if (!(await first({ min: bound, max: { _id: new MaxKey() } }))?.equals(key)) return false;
  // Only MinKey sorts before null, so a server that honours `max` has nothing to scan.
  return (await first({ max: { _id: null }, filter: { _id: { $eq: bound._id } } })) === undefined;
}

function ofOneKind(keys: readonly Buffer[]): Buffer[] {
  const kinds = keys.map((key) => unboxed(key).type).map((type) => FILTERABLE.includes(type) && kindOf(type));
  const usable = kinds.filter((kind) => kind !== false);
  return keys.filter((_, at) => kinds[at] === usable[usable.length >> 1]);
}

/** Evenly spaced keys of a random sample, boxed; for small partitions, of all keys. The server alone orders them. */
async function spacedKeys(
  { db, readConcern }: Server,
  name: string,
  rows: number,
  estimatedRecords: number,
): Promise<Buffer[]> {
  const sampled = rows >= LEAST_ROWS_TO_SAMPLE;
  const size = Math.ceil(estimatedRecords / rows) * SAMPLES_PER_RANGE;
  const step = sampled ? SAMPLES_PER_RANGE : rows;
  const keys = db
    .collection(name)
    .aggregate<Uint8Array>(
      [sampled ? { $sample: { size } } : { $sort: { _id: 1 } }, { $group: { _id: "$_id" } }, { $sort: { _id: 1 } }],
      { raw: true, allowDiskUse: true, readConcern },
    );
  const spaced: Buffer[] = [];
  let held = 0;
  for await (const document of keys) {
    const id = held >= step ? fieldOf(asBuffer(document), 0, "_id") : undefined;
    // MaxKey is where an open range ends, so none can begin there.
    if (id && id.type !== MAX_KEY && driverValue(id) !== undefined) {
      spaced.push(boxed(id));
      held = 0;
    }
    held += 1;
  }
  return spaced;
}
