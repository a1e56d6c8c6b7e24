import type { LoadedPlan, PlanInput } from "../plan/index.js";
import {
  type Batch,
  type Partitioning,
  pickRecords,
  type Range,
  type ReadOptions,
  type Source,
} from "../records/index.js";
import { hasJoinsByRange, MOST_PARTITIONS, UNCUT } from "./few-partitions.js";
import { overriding } from "./override-source.js";

/** An entity with no more records than this is read whole. */
const SMALL_ENTITY = 50_000;
/** A larger one is cut into about so many ranges, of which a few are read from their start. */
const RANGES = 256;
const SMALLEST_RANGE = 2500;
const SPARE_RECORDS = 1000;
const BATCH = { chunkRecords: 2000, chunkBytes: 2 ** 20 };
const GOLDEN_RATIO = (Math.sqrt(5) - 1) / 2;

/** The first `size` records of a range of the source's own. */
interface Stretch {
  readonly range: Range;
  readonly size: number;
}

/** What stands for a range in a sample: the positions of the records to take from each of some real ones. */
type SampleRange = { readonly parts: readonly { readonly range: Range; readonly positions: readonly number[] }[] };

/** The source, with only `size` records in each entity that drives a flow. Joined entities keep all theirs. */
export function sampled(
  source: Source,
  { plan, sqlOf }: Pick<LoadedPlan, "plan" | "sqlOf">,
  size: number,
  signal: AbortSignal,
): Source {
  const samples = new Map<PlanInput, readonly SampleRange[]>();

  async function partition(input: PlanInput, _: number, { snapshot }: { snapshot?: string }): Promise<Partitioning> {
    // A source may cut differently each time, and a verification must read the sample that was loaded.
    const taken = samples.get(input);
    if (taken) return { ranges: taken };
    const stretches = await findStretches(source, input, size, { ...BATCH, snapshot, sqlOf, signal });
    const parts = spreadOver(stretches, size);
    // The records that join two ranges cannot be read as one, since a source may give more than it is asked for.
    const ranges = hasJoinsByRange(plan, input) ? parts.map((part) => ({ parts: [part] })) : [{ parts }];
    samples.set(input, ranges);
    return { ranges, estimatedRecords: parts.reduce((sum, { positions }) => sum + positions.length, 0) };
  }

  return overriding(source, {
    partition,
    async *read(input, selection, options) {
      if (selection.kind === "joined") {
        const range = (selection.range as SampleRange).parts[0]?.range ?? {};
        return yield* source.read(input, { ...selection, range }, options);
      }
      const ranges =
        selection.kind === "range" ? [selection.range as SampleRange] : selection.kind === "all" && samples.get(input);
      if (!ranges) return yield* source.read(input, selection, options);
      for (const { range, positions } of ranges.flatMap(({ parts }) => parts))
        yield* recordsAt(positions, source.read(input, { kind: "range", range }, inSmallBatches(options)));
    },
    copyOut: undefined,
    countFiltered: undefined,
    // A sample is not meant to be all of its source, so whether that changes meanwhile is of no account.
    mark: async () => "sample",
    isUnchanged: async () => true,
  });
}

function inSmallBatches(options: ReadOptions): ReadOptions {
  return { ...options, chunkRecords: Math.min(options.chunkRecords, BATCH.chunkRecords) };
}

/** Stretches all over the entity, in source order, that together have `size` records or all that there are. */
async function findStretches(source: Source, input: PlanInput, size: number, options: ReadOptions): Promise<Stretch[]> {
  const whole = await source.partition(input, UNCUT, options);
  const { estimatedRecords = 0 } = whole;
  const share = Math.ceil(size / MOST_PARTITIONS) + SPARE_RECORDS;
  const rows = Math.max(SMALLEST_RANGE, share, Math.ceil(estimatedRecords / RANGES));
  const { ranges } = estimatedRecords > SMALL_ENTITY ? await source.partition(input, rows, options) : whole;
  const sizes = new Map<Range, number>();
  const total = (): number => [...sizes.values()].reduce((sum, each) => sum + each, 0);
  const count = async (range: Range, most: number): Promise<void> => {
    let records = 0;
    for await (const batch of source.read(input, { kind: "range", range }, options)) {
      records += batch.size;
      if (records >= most) break;
    }
    sizes.set(range, records);
  };

  const isFew = ranges.length <= MOST_PARTITIONS;
  const spaced = Array.from({ length: MOST_PARTITIONS }, (_, at) =>
    Math.round((at * (ranges.length - 1)) / (MOST_PARTITIONS - 1)),
  );
  for (const [at, range] of ranges.entries()) if (spaced.includes(at)) await count(range, isFew ? Infinity : share);
  // A source only estimates the size of its ranges.
  for (const range of isFew ? [] : ranges) if (total() < size) await count(range, Infinity);
  return ranges.flatMap((range) => (sizes.has(range) ? { range, size: sizes.get(range) ?? 0 } : []));
}

/** One record of each of `size` equal parts of the stretches. Its place in the part varies, or a pattern could hide from it. */
function spreadOver(stretches: readonly Stretch[], size: number): SampleRange["parts"] {
  const total = stretches.reduce((sum, stretch) => sum + stretch.size, 0);
  const taken = Math.min(size, total);
  const boundary = (part: number): number => Math.floor((part * total) / taken);
  const positions = Array.from({ length: taken }, (_, part) => {
    const width = boundary(part + 1) - boundary(part);
    return boundary(part) + Math.floor(((part * GOLDEN_RATIO) % 1) * width);
  });
  let end = 0;
  const parts = stretches.map(({ range, size: records }) => {
    const start = end;
    end += records;
    return { range, positions: positions.filter((at) => at >= start && at < end).map((at) => at - start) };
  });
  return taken === 0 ? parts.slice(0, 1) : parts.filter((part) => part.positions.length > 0);
}

/** The records at these positions, which are in order. It reads no further than the last. */
async function* recordsAt(positions: readonly number[], batches: AsyncIterable<Batch>): AsyncGenerator<Batch> {
  let [next, start] = [0, 0];
  for await (const batch of batches) {
    const picks = [];
    for (; (positions[next] ?? Infinity) < start + batch.size; next += 1)
      picks.push({ batch, record: (positions[next] ?? 0) - start });
    if (picks.length > 0) yield pickRecords(picks);
    if (next === positions.length) return;
    start += batch.size;
  }
}
