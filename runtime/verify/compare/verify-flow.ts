import type { Client } from "pg";
import { EXIT, FerryError } from "../../common/index.js";
import { letterContent } from "../../letters/index.js";
import type { Plan, PlanFlow } from "../../plan/index.js";
import { withClient } from "../../postgres/index.js";
import { checkExpect, onCopies, rolledBack, type Sink } from "../../sink/index.js";
import {
  ExpectedLetters,
  type FollowedLetters,
  hasDeadLetters,
  inspectStore,
  keptTags,
  LetterMatcher,
} from "../../store/index.js";
import { type RunContext, sinkOf } from "../../work/index.js";
import { borrowOthersRows } from "./borrowed-rows.js";
import { compareTable } from "./compare-table.js";
import { type FlowVerification, rowsMatch, type TableVerification } from "./flow-verification.js";
import { lettersMatter, loadLettersLast, refusesMore } from "./letters-last.js";
import { readAgain, type ReadAgainOptions } from "./read-again.js";
import { type LoadOptions, ScratchFlow } from "./scratch-flow.js";
import { groupOf, ScratchGroup } from "./scratch-group.js";
import { UnaccountedRecords } from "./unaccounted-records.js";

export interface VerifyFlowOptions extends ReadAgainOptions {
  /** The most examples of each kind of difference. */
  readonly limit: number;
  /** By table: how many rows a run found there, which are no difference. */
  readonly rowsBefore?: ReadonlyMap<string, number>;
  /** Judges only the values of the rows that were written since this run started the flow. */
  readonly writtenSince?: string;
  /**
   * The flow is followed, and has been drained. The result then has `staleLetters` and `tallies`, and also the `checks` of `expect:`
   * if the copies turn out to be the same as the targets.
   */
  readonly drained?: boolean;
  /** As in `CompareOptions`. */
  readonly forgivesNulled?: boolean;
}

interface Subject extends VerifyFlowOptions {
  readonly sink: Sink;
  /** The tables whose rows from before may have taken the keys of records. */
  readonly foundFull: readonly string[];
}

/** Reads one flow's sources again, maps them with its own SQL, and compares the result with its targets. */
export async function verifyFlow(
  context: RunContext,
  flow: PlanFlow,
  options: VerifyFlowOptions,
): Promise<FlowVerification> {
  return (await verifyGroup(context, flow, options)).find(({ name }) => name === flow.name)!;
}

/**
 * The same, with a result also for each flow that had to be read with it. A followed flow is read alone, since origins
 * tell its rows from those of others.
 */
export async function verifyGroup(
  context: RunContext,
  flow: PlanFlow,
  options: VerifyFlowOptions,
): Promise<FlowVerification[]> {
  const sink = await sinkOf(context, flow.sink, { id: "verify", startedAt: new Date().toISOString() });
  const flows = await withClient(sink.database, async (client) => {
    // This refuses the tables of a later version of ferryc.
    await inspectStore(client, sink.database);
    const isAlone = options.drained || !(flow.cycle || flow.targets.some(({ sharedBy }) => sharedBy));
    const found = isAlone ? [flow] : await rolledBack(client, sink, () => groupOf(client, sink, flow));
    await refuseWithoutIds(client, sink, found);
    return found;
  });
  const foundFull = [...(options.rowsBefore ?? [])].flatMap(([table, rows]) => (rows > 0 ? table : []));
  const subject = { ...options, sink, foundFull };
  return readAgain(context, sink, flows, options, ({ work, taskOf, distinctKeys }) =>
    withClient(sink.database, async (client) => {
      const pass = (lettersLast: boolean): Promise<FlowVerification[]> =>
        rolledBack(client, sink, () => {
          const members = flows.map((each) => new ScratchFlow(client, work(each), sink, each, taskOf(each)));
          return compareGroup(client, subject, new ScratchGroup(client, sink, members, foundFull), lettersLast);
        });
      // Telling which records are dead letters is slow, and matters only if it could explain a difference.
      const plain = await pass(false);
      const matter = async (): Promise<boolean> => {
        for (const each of flows) {
          if (!(await hasDeadLetters(client, sink.plan.name, each.name))) continue;
          if (foundFull.length > 0 || (await lettersMatter(client, sink, each, distinctKeys.has(each.name))))
            return true;
        }
        return false;
      };
      if (plain.every(rowsMatch) || !(await rolledBack(client, sink, matter))) return plain;
      context.notify?.(
        `reading \`${flows.map(({ name }) => name).join("`, `")}\` again, to set ${flows.length > 1 ? "their" : "its"} dead letters apart`,
      );
      return pass(true);
    }),
  );
}

/** Without the numbers that the run gave, every id would seem to differ. */
async function refuseWithoutIds(client: Client, sink: Sink, flows: readonly PlanFlow[]): Promise<void> {
  const tagsOf = ({ programs }: PlanFlow): string[] => programs.load.flatMap(({ numbers }) => numbers?.tag ?? []);
  if (flows.flatMap(tagsOf).length === 0) return;
  const kept = await keptTags(client, sink.database.schema);
  const flow = flows.find((each) => tagsOf(each).some((tag) => !kept.includes(tag)));
  if (!flow) return;
  throw new FerryError({
    code: "F0702",
    exit: EXIT.cannotConnect,
    message: `the flow \`${flow.name}\` cannot be verified: \`${flow.sink}\` does not have the numbers that its \`id_of\` gave`,
    help: "`ferryc run` puts them in _ferry_ids and `ferryc clean` removes them, so verify between the two",
  });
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

async function compareGroup(
  client: Client,
  subject: Subject,
  group: ScratchGroup,
  lettersLast: boolean,
): Promise<FlowVerification[]> {
  const { sink } = subject;
  let excuse = lettersLast && subject.foundFull.length > 0;
  for (const flow of lettersLast ? group.flows : []) excuse ||= await refusesMore(client, sink, flow);
  const unaccounted = new Map(
    group.flows.map((flow) => [flow, new UnaccountedRecords(sink.plan, flow, subject.limit)]),
  );
  const followed = subject.drained ? group.flows[0] : undefined;
  // A driver that is reloaded has just had all its letters made anew.
  const stored = followed && followedLetters(sink, followed);
  const expected = stored && (await ExpectedLetters.open(client, stored));
  const onRejected =
    (flow: PlanFlow, matcher: LetterMatcher, areLetters: boolean): LoadOptions["onRejected"] =>
    async (chunk, rejections) => {
      if (!areLetters) await unaccounted.get(flow)?.add(matcher, chunk, rejections);
      await expected?.add(chunk, rejections);
    };
  await group.open();
  const ownRows = followed && (await borrowOthersRows(client, sink, followed));
  // A dead letter adds nothing to them, though a copy may take the rows that its table refused.
  let tallies: FlowVerification["tallies"];
  const noteTallies = async (): Promise<void> => {
    tallies = followed && (await group.members[0]?.tallies());
  };
  if (lettersLast) await loadLettersLast(client, sink, group, { excuse, onRejected, beforeLetters: noteTallies });
  else {
    await group.inTurn(async (scratch) => {
      const matcher = await LetterMatcher.open(client, sink.plan.name, scratch.flow, "key");
      await scratch.load({
        onRejected: onRejected(scratch.flow, matcher, false),
        wholeRecords: matcher.needsWholeRecords,
      });
      await scratch.gather();
    });
    await noteTallies();
  }

  const compared = new Map<string, TableVerification>();
  const verifications: FlowVerification[] = [];
  for (const { flow, counts } of group.members) {
    for (const target of flow.targets.filter(({ table }) => !compared.has(table))) {
      // A shared table's examples may be of any writer's records.
      const writers = group.flows.filter(({ name }) => name === flow.name || target.sharedBy?.includes(name));
      const limit = Math.min(...writers.map((writer) => examplesAllowed(sink.plan, writer, subject.limit)));
      const rowsBefore = subject.rowsBefore?.get(target.table) ?? 0;
      const { writtenSince, forgivesNulled } = subject;
      const rows = { rowsBefore, writtenSince, forgivesNulled, own: ownRows?.get(target.table) };
      compared.set(
        target.table,
        await compareTable(client, target, { sink, flow, limit, marked: lettersLast, ...rows }),
      );
    }
    const { read, filtered, rejected } = counts;
    const lost = subject.writtenSince === undefined ? unaccounted.get(flow)!.found : { count: 0, examples: [] };
    const tables = flow.targets.map(({ table }) => compared.get(table)!);
    verifications.push({ name: flow.name, read, filtered, rejected, unaccounted: lost, tables });
  }
  if (!followed) return verifications;
  const areSame = verifications.every(rowsMatch) && !excuse;
  const staleLetters = await expected?.stale(examplesAllowed(sink.plan, followed, subject.limit));
  const checks = areSame
    ? await checkExpect(client, onCopies(sink), { flow: followed, written: [], sourceSequences: {} })
    : undefined;
  return verifications.map((verification) => ({ ...verification, staleLetters, checks, tallies }));
}
