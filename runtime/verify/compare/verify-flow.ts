import type { Client } from "pg";
import { letterContent } from "../../letters/index.js";
import type { Plan, PlanFlow } from "../../plan/index.js";
import { withClient } from "../../postgres/index.js";
import type { Counts } from "../../results/index.js";
import { checkExpect, rolledBack, type Sink } from "../../sink/index.js";
import {
  ExpectedLetters,
  type FollowedLetters,
  hasDeadLetters,
  inspectStore,
  LetterMatcher,
} from "../../store/index.js";
import { type RunContext, sinkOf } from "../../work/index.js";
import { compareTable } from "./compare-table.js";
import { type FlowVerification, rowsMatch, type TableVerification } from "./flow-verification.js";
import { lettersMatter, loadLettersLast, refusesMore } from "./letters-last.js";
import { readAgain, type ReadAgainOptions } from "./read-again.js";
import { type LoadOptions, ScratchFlow } from "./scratch-flow.js";
import { UnaccountedRecords } from "./unaccounted-records.js";

export interface VerifyFlowOptions extends ReadAgainOptions {
  /** The most examples of each kind of difference. */
  readonly limit: number;
  /** By table: how many rows a run found there, which are no difference. */
  readonly rowsBefore?: ReadonlyMap<string, number>;
  /** Judges only the values of the rows that were written since this run started the flow. */
  readonly writtenSince?: string;
  /**
   * The flow is followed, and has been drained. The result then has `staleLetters`, and also the `checks` of `expect:`
   * if the copies turn out to be the same as the targets.
   */
  readonly drained?: boolean;
}

interface Subject extends VerifyFlowOptions {
  readonly sink: Sink;
  readonly flow: PlanFlow;
  /** Rows that were there before may have taken the keys of records. */
  readonly foundRows: boolean;
}

/** Reads one flow's sources again, maps them with its own SQL, and compares the result with its targets. */
export async function verifyFlow(
  context: RunContext,
  flow: PlanFlow,
  options: VerifyFlowOptions,
): Promise<FlowVerification> {
  const sink = await sinkOf(context, flow.sink, { id: "verify", startedAt: new Date().toISOString() });
  // This refuses the tables of a later version of ferryc.
  await withClient(sink.database, (client) => inspectStore(client, sink.database));
  const foundRows = [...(options.rowsBefore?.values() ?? [])].some((rows) => rows > 0);
  const subject = { ...options, sink, flow, foundRows };
  return readAgain(context, sink, flow, options, ({ work, task, distinctKeys }) =>
    withClient(sink.database, async (client) => {
      const pass = (lettersLast: boolean): Promise<FlowVerification> =>
        rolledBack(client, sink, () =>
          compareFlow(client, subject, new ScratchFlow(client, work, sink, flow, task), lettersLast),
        );
      // Telling which records are dead letters is slow, and matters only if it could explain a difference.
      const plain = await pass(false);
      const matter = async (): Promise<boolean> =>
        (await hasDeadLetters(client, sink.plan.name, flow.name)) &&
        (foundRows || lettersMatter(client, sink, flow, distinctKeys));
      if (rowsMatch(plain) || !(await rolledBack(client, sink, matter))) return plain;
      context.notify?.(`reading \`${flow.name}\` again, to set its dead letters apart`);
      return pass(true);
    }),
  );
}

/** An example of a difference is a value of a record. */
export function examplesAllowed(plan: Plan, flow: PlanFlow, limit: number): number {
  return letterContent(plan, flow) === "key" ? 0 : limit;
}

/** Absent unless the flow's driver is followed. */
export function followedLetters({ database, plan }: Sink, { name, follow }: PlanFlow): FollowedLetters | undefined {
  const origins = follow?.driver?.tables.find(({ role }) => role === "letters")?.table;
  return origins === undefined ? undefined : { schema: database.schema, migration: plan.name, flow: name, origins };
}

async function compareFlow(
  client: Client,
  subject: Subject,
  scratch: ScratchFlow,
  lettersLast: boolean,
): Promise<FlowVerification> {
  const { sink, flow } = subject;
  const excuse = lettersLast && (subject.foundRows || (await refusesMore(client, sink, flow)));
  const unaccounted = new UnaccountedRecords(sink.plan, flow, subject.limit);
  // A driver that is reloaded has just had all its letters made anew.
  const stored = subject.drained ? followedLetters(sink, flow) : undefined;
  const expected = stored && (await ExpectedLetters.open(client, stored));
  const onRejected: LoadOptions["onRejected"] = async (chunk, rejections) => expected?.add(chunk, rejections);
  await scratch.open();
  const { read, filtered, rejected } = lettersLast
    ? await loadLettersLast(client, sink, flow, scratch, { excuse, unaccounted, onRejected })
    : await loadInOrder(client, subject, scratch, { unaccounted, onRejected });
  const limit = examplesAllowed(sink.plan, flow, subject.limit);
  const tables: TableVerification[] = [];
  for (const target of flow.targets) {
    const found = { flow, rowsBefore: subject.rowsBefore?.get(target.table) ?? 0, writtenSince: subject.writtenSince };
    tables.push(await compareTable(client, target, { sink, limit, marked: lettersLast, ...found }));
  }
  const lost = subject.writtenSince === undefined ? unaccounted.found : { count: 0, examples: [] };
  const verification = { name: flow.name, read, filtered, rejected, unaccounted: lost, tables };
  if (!subject.drained) return verification;
  const areSame = rowsMatch(verification) && !excuse;
  return {
    ...verification,
    staleLetters: await expected?.stale(limit),
    checks: areSame ? await checkExpect(client, sink, { flow, written: [], sourceSequences: {} }) : undefined,
  };
}

async function loadInOrder(
  client: Client,
  { sink, flow }: Subject,
  scratch: ScratchFlow,
  { unaccounted, onRejected }: { readonly unaccounted: UnaccountedRecords } & Pick<LoadOptions, "onRejected">,
): Promise<Counts> {
  const matcher = await LetterMatcher.open(client, sink.plan.name, flow, "key");
  const counts = await scratch.load({
    async onRejected(chunk, rejections) {
      await unaccounted.add(matcher, chunk, rejections);
      await onRejected?.(chunk, rejections);
    },
    wholeRecords: matcher.needsWholeRecords,
  });
  await scratch.gather();
  return counts;
}
