import type { Client } from "pg";
import {
  currentPositions,
  findChangedInputs,
  followOf,
  followTask,
  onSink,
  openLogs,
  storageOf,
  waitingFlows,
} from "../../changes/index.js";
import { FerryError, holdsSecrets } from "../../common/index.js";
import { shownChecks } from "../../letters/index.js";
import type { PlanFlow, PlanTarget } from "../../plan/index.js";
import { withClient } from "../../postgres/index.js";
import type { ChangeKey } from "../../records/index.js";
import type { Check, Counts, RunEvent } from "../../results/index.js";
import { checkExpect, onCopies, rolledBack } from "../../sink/index.js";
import { DRIVER, ExpectedLetters } from "../../store/index.js";
import { type RunContext, sinkOf } from "../../work/index.js";
import {
  borrowOthersRows,
  compareTable,
  examplesAllowed,
  flowMatches,
  type FlowVerification,
  followedLetters,
  readAgain,
  ScratchFlow,
  settleCopies,
  type TableVerification,
} from "../compare/index.js";
import { compareLookup } from "./compare-lookup.js";
import { conflictChecks, strayCheck, wrongWorkChecks } from "./findings.js";
import { FollowedSince, noPosition, refuseWithoutFollower } from "./readiness.js";
import { type Followed, SecondLook, type WrongRecord } from "./second-look.js";
import { Suspects } from "./suspects.js";
import { parsedKey, storedColumns, type TracedInput, traceInputs } from "./traces.js";

/** Once so many records are wrong, the other suspects are only counted. */
const MOST_WRONG = 10_000;
const NONE = { count: 0, examples: [] };
const NOBODY = { equal: 0, changing: 0, wrong: 0 };

interface LiveOptions {
  /** The most examples of each kind of difference. */
  readonly limit: number;
  readonly onEvent?: (event: RunEvent) => void;
}

interface Judged {
  readonly changing: number;
  readonly wrong: number;
  readonly unexamined: number;
  /** A table could not be compared, so no record is known to be equal. */
  readonly isPartial: boolean;
  /** Those of the wrong records that are the driver's. */
  readonly wrongKeys: readonly ChangeKey[];
  readonly checks: readonly Check[];
}

/** Verifies a flow that is followed, and records whether it passed. It commits nothing else. */
export async function verifyLive(context: RunContext, flow: PlanFlow, options: LiveOptions): Promise<FlowVerification> {
  if (waitingFlows(context.loaded.plan).has(flow.name)) {
    const live = { ...NOBODY, waiting: true };
    return { name: flow.name, read: 0, filtered: 0, rejected: 0, unaccounted: NONE, tables: [], live };
  }
  const since = await FollowedSince.now(context, flow);
  const sink = await sinkOf(context, flow.sink, since.followed.run);
  const followed = { context, sink, flow, since, logs: await openLogs(context, since.sink) };
  await refuseReplaced(followed);
  const storage = await storageOf(context, followed.logs, flow);
  const verification = await compareLive(followed, options).catch(async (error: unknown) => {
    // A restart or a cutover takes tables away, and is then the better explanation.
    await onSink(context, (client) => since.confirm(client), { readOnly: true });
    throw error;
  });
  await refuseReplaced(followed);
  await since.record({ passed: flowMatches(verification), storage });
  return verification;
}

/** What the log has missed would be taken for wrong. */
async function refuseReplaced({ context, logs, flow }: Followed): Promise<void> {
  const pause = (await findChangedInputs(context, logs)).get(flow.name);
  if (pause) throw new FerryError(pause.problem);
}

async function compareLive(followed: Followed, options: LiveOptions): Promise<FlowVerification> {
  const { context, sink, flow } = followed;
  const limit = examplesAllowed(sink.plan, flow, options.limit);
  const tables = new Map<PlanTarget, TableVerification>();
  const { counts, judged, checks, staleLetters } = await withClient(sink.database, (client) =>
    rolledBack(client, sink, async () => {
      const letters = await ExpectedLetters.open(client, followedLetters(sink, flow)!);
      const copied = await loadCopies(client, followed, letters, options);
      const inputs = await traceInputs(client, sink, flow, copied.ownRows);
      const found = await judgeSuspects(client, followed, inputs ?? [], limit);
      for (const target of flow.targets.filter(({ distinct }) => !distinct)) {
        const only = await amongRecords(client, flow, target, found.wrongKeys);
        tables.set(
          target,
          await compareTable(client, target, {
            sink,
            flow,
            limit,
            marked: false,
            rowsBefore: 0,
            only,
            own: copied.ownRows.get(target.table),
          }),
        );
      }
      return { ...copied, judged: found, staleLetters: await letters.withoutOrigin(limit) };
    }),
  );

  let wrong = judged.wrong + staleLetters.count;
  checks.push(...judged.checks);
  for (const target of flow.targets.filter(({ distinct }) => distinct)) {
    const { table, checks: own } = await compareLookup(context, sink, flow, target, limit);
    tables.set(target, table);
    checks.push(...own);
    wrong += table.missing.count + table.extra.count + table.different.count;
  }
  const { read, filtered, rejected } = counts;
  const { changing, unexamined } = judged;
  const equal = judged.isPartial ? 0 : Math.max(0, read - changing - wrong - unexamined);
  return {
    name: flow.name,
    read,
    filtered,
    rejected,
    unaccounted: NONE,
    staleLetters,
    tables: flow.targets.map((target) => tables.get(target)!),
    live: { equal, changing, wrong, waiting: false, unexamined: unexamined || undefined },
    checks: shownChecks(sink.plan, checks),
    tallies: counts.tallies,
  };
}

/** Loads the flow into temporary tables, and judges there what a fresh run would judge at its end. */
async function loadCopies(
  client: Client,
  { context, sink, flow, since }: Followed,
  letters: ExpectedLetters,
  { onEvent }: LiveOptions,
): Promise<{ readonly counts: Counts; readonly checks: Check[]; readonly ownRows: ReadonlyMap<string, string> }> {
  const positions = await currentPositions(context);
  const lost = positions.find(({ position }) => position === null);
  if (lost) throw noPosition(lost.source);
  const { after } = followTask(context, flow, since.followed, positions);
  const { scratch, counts, ownRows } = await readAgain(
    context,
    sink,
    [flow],
    { after, onEvent },
    async ({ work, taskOf }) => {
      const copies = new ScratchFlow(client, work(flow), sink, flow, taskOf(flow));
      await copies.open();
      const borrowed = await borrowOthersRows(client, sink, flow);
      const onRejected = letters.add.bind(letters);
      return { scratch: copies, ownRows: borrowed, counts: await copies.load({ onRejected }) };
    },
  );
  const checks = await conflictChecks(client, onCopies(sink), flow);
  await scratch.gather();
  scratch.addTallies((await settleCopies(client, sink, [flow]))[0]);
  checks.push(...(await checkExpect(client, onCopies(sink), { flow, written: [], sourceSequences: {} })));
  return { counts: { ...counts, tallies: await scratch.tallies() }, checks, ownRows };
}

async function judgeSuspects(
  client: Client,
  followed: Followed,
  inputs: readonly TracedInput[],
  limit: number,
): Promise<Judged> {
  const { context, sink, flow } = followed;
  const suspects = await Suspects.find(client, inputs);
  const look = new SecondLook(followed);
  const checks = suspects.strays.map((strays) => strayCheck(flow.name, strays));
  let wrong = suspects.strays.reduce((sum, { count = 1 }) => sum + count, 0);
  let [changing, unexamined, found] = [0, await suspects.count(), 0];
  let wrongKeys: ChangeKey[] = [];
  const isPartial = inputs.length === 0 || suspects.strays.some(({ count }) => count === undefined);
  if (unexamined === 0) return { changing, wrong, unexamined, isPartial, wrongKeys, checks };

  await refuseWithoutFollower(context, flow);
  // Before the lock, so that no barrier under it has far to go.
  await look.catchUp();
  for (const input of inputs) changing += await suspects.dropQueued(sink.plan.name, input);
  unexamined -= changing;
  for (const input of inputs) {
    const own: WrongRecord[] = [];
    for await (const keys of suspects.pages(input, () => look.pageSize)) {
      if (found + own.length >= MOST_WRONG) break;
      const verdicts = await look.judge(input, keys);
      unexamined -= keys.length;
      changing += verdicts.changing;
      own.push(...verdicts.wrong);
    }
    found += own.length;
    const read = flow.joins.find(({ alias }) => alias === input.input)?.input ?? flow.driver;
    // The examples are keys.
    checks.push(...wrongWorkChecks(input, own, holdsSecrets(read.key) ? 0 : limit));
    if (input.input === DRIVER) wrongKeys = own.map(({ key }) => key);
  }
  wrong += found;
  return { changing, wrong, unexamined, isPartial, wrongKeys, checks };
}

/** The condition that a target's row was made from one of these records, or from none. */
async function amongRecords(
  client: Client,
  flow: PlanFlow,
  target: PlanTarget,
  keys: readonly ChangeKey[],
): Promise<string> {
  const { tables, originTypes: types } = followOf(flow).driver!;
  const origin = storedColumns(tables.find(({ table }) => table === target.table)!.origin).join(", ");
  await client.query("DROP TABLE IF EXISTS pg_temp._ferry_wrong; CREATE TEMP TABLE _ferry_wrong (key text)");
  await client.query("INSERT INTO pg_temp._ferry_wrong SELECT unnest($1::text[])", [keys]);
  const wrong = `SELECT ${parsedKey({ types }, "key").join(", ")} FROM pg_temp._ferry_wrong`;
  return `(num_nulls(${origin}) > 0 OR (${origin}) IN (${wrong}))`;
}
