import type { Client } from "pg";
import type { PlanFlow } from "../../plan/index.js";
import { quoteName } from "../../postgres/index.js";
import type { Counts } from "../../results/index.js";
import { describeTargets, runSteps, type Sink } from "../../sink/index.js";
import { LetterMatcher } from "../../store/index.js";
import type { LoadOptions, ScratchFlow } from "./scratch-flow.js";
import type { UnaccountedRecords } from "./unaccounted-records.js";

/** A column of the copies: the row's record is a dead letter that the real table may rightly have refused. */
export const EXCUSED = "_ferry_excused";

/** Whether two of a flow's records may want one key of a target. `distinctKeys`: no two have one key in the source. */
export function keysMayClash({ targets }: PlanFlow, distinctKeys: boolean): boolean {
  return targets.some(({ key, lateKey }) => key.length > 0 && !(lateKey && distinctKeys));
}

/** Whether a plain second reading might load a record that the run was right to reject. */
export async function lettersMatter(
  client: Client,
  sink: Sink,
  flow: PlanFlow,
  distinctKeys: boolean,
): Promise<boolean> {
  const indexed = flow.targets.some(({ indexes }) => indexes.length > 0);
  return keysMayClash(flow, distinctKeys) || indexed || refusesMore(client, sink, flow);
}

/** Whether a target can refuse a row that its copy takes. */
export async function refusesMore(client: Client, sink: Sink, flow: PlanFlow): Promise<boolean> {
  const tables = await describeTargets(client, sink, [flow]);
  const enforced = sink.database.foreignKeys === "enforce";
  const { rowCount } = await client.query(
    "SELECT FROM pg_constraint WHERE conrelid = ANY ($1::oid[]) AND contype IN ('c', 'x')",
    [[...tables.values()].map(({ oid }) => oid)],
  );
  return (
    rowCount !== 0 ||
    [...tables.values()].some(
      ({ createdByFerryc, hasTriggers, indexes, foreignKeys }) =>
        !createdByFerryc ||
        hasTriggers ||
        indexes.some(({ unique, primary }) => unique && !primary) ||
        (enforced && foreignKeys.length > 0),
    )
  );
}

interface LettersLastOptions extends Pick<LoadOptions, "onRejected"> {
  readonly excuse: boolean;
  readonly unaccounted: UnaccountedRecords;
}

/**
 * Loads the records that are dead letters after all the others. Of two records with one key, the one that lost in the
 * run then loses again, whichever partition committed first. A record that has changed since counts as any other.
 */
export async function loadLettersLast(
  client: Client,
  sink: Sink,
  flow: PlanFlow,
  scratch: ScratchFlow,
  { excuse, unaccounted, onRejected }: LettersLastOptions,
): Promise<Counts> {
  const load = async (letters: boolean): Promise<Counts> => {
    const matcher = await LetterMatcher.open(client, sink.plan.name, flow, "content");
    return scratch.load({
      async pick(chunk) {
        const found = await matcher.match(chunk);
        return (position) => found.has(position) === letters;
      },
      async onRejected(chunk, rejections) {
        if (!letters) await unaccounted.add(matcher, chunk, rejections);
        await onRejected?.(chunk, rejections);
      },
      wholeRecords: matcher.needsWholeRecords,
    });
  };
  const alterCopies = (action: string): Promise<unknown> =>
    client.query(flow.targets.map(({ table }) => `ALTER TABLE pg_temp.${quoteName(table)} ${action}`).join(";\n"));

  // A value that was too long for one of them is rejected again.
  const indexes = flow.targets.flatMap((target) => target.indexes).filter(({ duplicates }) => duplicates === undefined);
  await runSteps(
    client,
    sink,
    indexes.map(({ create }) => create),
  );
  await alterCopies(`ADD ${EXCUSED} boolean DEFAULT false`);
  await load(false);
  if (excuse) {
    await scratch.gather();
    await alterCopies(`ALTER ${EXCUSED} SET DEFAULT true`);
  }
  const counts = await load(true);
  // An upsert's second gather would let a refused record change a row that the first has chosen.
  if (!excuse || flow.mode === "insert") await scratch.gather();
  return counts;
}
