import type { Client } from "pg";
import type { PlanFlow } from "../../plan/index.js";
import { describeTargets, onCopies, quoteCopy, runSteps, type Sink, targetsOf } from "../../sink/index.js";
import { LetterMatcher } from "../../store/index.js";
import type { LoadOptions, ScratchFlow } from "./scratch-flow.js";
import type { ScratchGroup } from "./scratch-group.js";

/** A column of the copies: the row's record is a dead letter that the real table may rightly have refused. */
export const EXCUSED = "_ferry_excused";

/** Whether two of a flow's records may want one key of a target. `distinctKeys`: no two have one key in the source. */
export function keysMayClash({ targets }: PlanFlow, distinctKeys: boolean): boolean {
  return targets.some(({ key, lateKey, sharedBy }) => key.length > 0 && (sharedBy || !(lateKey && distinctKeys)));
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

interface LettersLastOptions {
  readonly excuse: boolean;
  readonly onRejected: (flow: PlanFlow, matcher: LetterMatcher, areLetters: boolean) => LoadOptions["onRejected"];
  /** Is called once all the other records are loaded and settled. */
  readonly beforeLetters: () => Promise<void>;
}

/**
 * Loads the records that are dead letters after all the others. Of two records with one key, the one that lost in the
 * run then loses again, whichever partition committed first. A record that has changed since counts as any other.
 */
export async function loadLettersLast(
  client: Client,
  sink: Sink,
  group: ScratchGroup,
  { excuse, onRejected, beforeLetters }: LettersLastOptions,
): Promise<void> {
  const load = async (scratch: ScratchFlow, letters: boolean): Promise<void> => {
    const matcher = await LetterMatcher.open(client, sink.plan.name, scratch.flow, "content");
    await scratch.load({
      async pick(chunk) {
        const found = await matcher.match(chunk);
        return (position) => found.has(position) === letters;
      },
      onRejected: onRejected(scratch.flow, matcher, letters),
      wholeRecords: matcher.needsWholeRecords,
    });
  };
  const targets = [...new Map(targetsOf(group.flows).map((target) => [target.table, target])).values()];
  const alterCopies = (action: string): Promise<unknown> =>
    client.query(targets.map((target) => `ALTER TABLE ${quoteCopy(target)} ${action}`).join(";\n"));

  // A value that was too long for one of them is rejected again.
  const indexes = targets.flatMap((target) => target.indexes).filter(({ duplicates }) => duplicates === undefined);
  await runSteps(
    client,
    onCopies(sink),
    indexes.map(({ create }) => create),
  );
  await alterCopies(`ADD ${EXCUSED} boolean DEFAULT false`);
  await group.inTurn(async (scratch) => {
    await load(scratch, false);
    // A reference must find the rows of a lookup table.
    if (
      excuse ||
      group.flows.some(({ looksIn }) => looksIn?.some((name) => targets.some(({ table }) => table === name)))
    )
      await scratch.gather();
  });
  await beforeLetters();
  if (excuse) await alterCopies(`ALTER ${EXCUSED} SET DEFAULT true`);
  await group.inTurn(async (scratch) => {
    await load(scratch, true);
    // An upsert's second gather would let a refused record change a row that the first has chosen.
    if (!excuse || scratch.flow.mode === "insert") await scratch.gather();
  });
}
