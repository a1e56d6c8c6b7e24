import type { Client } from "pg";
import { counted, EXIT, FerryError, grouped } from "../common/index.js";
import type { PlanSchemaData } from "../plan/index.js";
import { errorMessage, hasTable, isSampling, sqlState } from "../postgres/index.js";
import type { Check } from "../results/index.js";
import type { Ends, Side } from "./ends.js";

const PAGE_OBJECTS = 500;
const MESSAGE_BYTES = 4 * 2 ** 20;
const LAST_ID = 2 ** 32 - 1;
const INSUFFICIENT_PRIVILEGE = "42501";
const CHECK = { kind: "schema_data", name: "large objects" } as const;

type Steps = NonNullable<PlanSchemaData["largeObjects"]>;

interface Digest {
  readonly id: number;
  readonly size: number;
  readonly digest: string;
}

/** All that the source has with a number past `after`, and up to `last`. */
interface Page {
  readonly after: number;
  readonly last: number;
  readonly objects: readonly Digest[];
}

interface Differences {
  readonly missing: readonly Digest[];
  readonly different: readonly Digest[];
  /** The numbers of copies whose originals are gone. */
  readonly extra: readonly number[];
  /** Those that this migration created, each with the digest that it had when it was last copied. */
  readonly copied: ReadonlyMap<number, string>;
}

interface Piece {
  readonly id: number;
  readonly start: number;
  readonly length: number;
}

interface Extent {
  /** One that was copied before is left as the sink has it. */
  readonly onlyNew?: boolean;
  /** The sink has kept rows, so a copy stays as it is if its original is gone or unchanged. */
  readonly keepsRows?: boolean;
}

/** Makes the sink's large objects the source's. */
export async function copyLargeObjects(ends: Ends, { onlyNew, keepsRows }: Extent): Promise<Check[]> {
  const { data, migration, sqlOf, onSink } = ends;
  const steps = data.largeObjects;
  if (!steps) return [];
  if (await onSink(isSampling)) return [{ ...CHECK, status: "skipped", message: "a sample copies none" }];
  const total = await eachPage(ends, steps, (page, onSource) =>
    onSink(async (client) => {
      const { copied, ...found } = await compare(client, ends, steps, page);
      const taken = found.different.find(({ id }) => !copied.has(id));
      if (taken) throw numberIsTaken(data.sink, taken.id);
      const missing = found.missing.filter(({ id }) => !onlyNew || !copied.has(id));
      const changed = found.different.filter(({ id, digest }) => !keepsRows || copied.get(id) !== digest);
      const [different, extra] = onlyNew ? [[], []] : [changed, keepsRows ? [] : found.extra];
      await client.query(sqlOf(steps.create), [migration, idsOf(missing)]);
      await client.query(sqlOf(steps.empty), [idsOf(different)]);
      for (const pieces of messagesOf([...missing, ...different])) {
        const { rows } = await onSource((source) => source.query(sqlOf(steps.read), [JSON.stringify(pieces)]));
        await client.query(sqlOf(steps.write), [JSON.stringify(rows)]);
      }
      await client.query(sqlOf(steps.note), [JSON.stringify([...missing, ...different])]);
      await client.query(sqlOf(steps.remove), [extra]);
    }),
  );
  return total > 0 ? [{ ...CHECK, status: "passed", message: `${counted(total, "large object")} copied` }] : [];
}

/** Compares the two sides' large objects, and lists up to `limit` of each kind of difference. It writes nothing. */
export async function compareLargeObjects(ends: Ends, limit: number): Promise<Check[]> {
  const steps = ends.data.largeObjects;
  if (!steps) return [];
  const counts = new Map<string, { readonly count: number; readonly ids: readonly number[] }>();
  const total = await eachPage(ends, steps, async (page) => {
    const { missing, different, extra } = await ends.onSink((client) => compare(client, ends, steps, page));
    for (const [kind, ids] of Object.entries({ missing: idsOf(missing), extra, different: idsOf(different) })) {
      const { count = 0, ids: earlier = [] } = counts.get(kind) ?? {};
      if (ids.length > 0) counts.set(kind, { count: count + ids.length, ids: [...earlier, ...ids].slice(0, limit) });
    }
  });
  const ofSource = `${counted(total, "large object")} in the source`;
  if (counts.size === 0) return total > 0 ? [{ ...CHECK, status: "passed", message: `${ofSource}, all match` }] : [];
  const faults = [...counts].map(
    ([kind, { count, ids }]) => `${grouped(count)} ${kind} (${ids.join(", ")}${count > ids.length ? ", …" : ""})`,
  );
  return [{ ...CHECK, status: "failed", message: `${ofSource}, ${faults.join(", ")}` }];
}

/** Visits pages that cover every number, and gives how many objects they held. */
async function eachPage(
  { sqlOf, withSource }: Ends,
  steps: Steps,
  visit: (page: Page, onSource: Side) => Promise<void>,
): Promise<number> {
  let total = 0;
  await withSource(async (onSource) => {
    for (let after = 0; after < LAST_ID; ) {
      const objects = await onSource(async (client) => {
        const { rows } = await client.query<{ id: number }>(sqlOf(steps.list), [after, PAGE_OBJECTS]);
        return (await client.query<Digest>(sqlOf(steps.digest), [idsOf(rows)]).catch(explainDenial)).rows;
      });
      const last = objects[PAGE_OBJECTS - 1]?.id ?? LAST_ID;
      await visit({ after, last, objects }, onSource);
      total += objects.length;
      after = last;
    }
  });
  return total;
}

async function compare(
  client: Client,
  { migration, sqlOf }: Ends,
  steps: Steps,
  { after, last, objects }: Page,
): Promise<Differences> {
  const listed = (await hasTable(client, "_ferry_large_objects"))
    ? (await client.query<Omit<Digest, "size">>(sqlOf(steps.copied), [migration, after, last])).rows
    : [];
  const { rows } = await client.query<Digest>(sqlOf(steps.digest), [idsOf(objects)]);
  const digests = new Map(rows.map(({ id, digest }) => [id, digest]));
  const inSource = new Set(idsOf(objects));
  return {
    missing: objects.filter(({ id }) => !digests.has(id)),
    different: objects.filter(({ id, digest }) => (digests.get(id) ?? digest) !== digest),
    extra: idsOf(listed).filter((id) => !inSource.has(id)),
    copied: new Map(listed.map(({ id, digest }) => [id, digest])),
  };
}

/** Small objects share a message, and a large one takes several. */
function* messagesOf(objects: readonly Digest[]): Generator<readonly Piece[]> {
  let pieces: Piece[] = [];
  let room = MESSAGE_BYTES;
  for (const { id, size } of objects) {
    for (let start = 0; start < size; ) {
      const length = Math.min(room, size - start);
      pieces.push({ id, start, length });
      start += length;
      room -= length;
      if (room > 0) continue;
      yield pieces;
      [pieces, room] = [[], MESSAGE_BYTES];
    }
  }
  if (pieces.length > 0) yield pieces;
}

function idsOf(objects: readonly { readonly id: number }[]): number[] {
  return objects.map(({ id }) => id);
}

function explainDenial(error: unknown): never {
  if (sqlState(error) !== INSUFFICIENT_PRIVILEGE) throw error;
  throw new FerryError({
    code: "F0408",
    exit: EXIT.unfinished,
    message: `schema_data: on the source, ${errorMessage(error)}`,
    help: "make the source's role a member of the role that owns the large objects, or GRANT SELECT ON LARGE OBJECT for each",
  });
}

function numberIsTaken(sink: string, id: number): FerryError {
  return new FerryError({
    code: "F0416",
    exit: EXIT.unfinished,
    message: `schema_data: \`${sink}\` has a large object ${id} of its own, and the source's of that number differs from it`,
    help: `give the sink's another number, or remove it with \`SELECT lo_unlink(${id})\``,
  });
}
