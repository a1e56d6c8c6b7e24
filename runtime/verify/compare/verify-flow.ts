import type { Client } from "pg";
import { letterContent } from "../../letters/index.js";
import type { PlanFlow } from "../../plan/index.js";
import { withClient } from "../../postgres/index.js";
import type { Snapshot } from "../../records/index.js";
import type { Counts, RunEvent } from "../../results/index.js";
import { rolledBack, type Sink } from "../../sink/index.js";
import { hasDeadLetters, inspectStore, LetterMatcher } from "../../store/index.js";
import {
  askSource,
  capacityOf,
  type FlowTask,
  inputsOf,
  inspectFlows,
  type RunContext,
  sharedRate,
  sinkOf,
  throttleOf,
  type WorkContext,
} from "../../work/index.js";
import { compareTable } from "./compare-table.js";
import { lettersMatter, loadLettersLast, refusesMore } from "./letters-last.js";
import { ScratchFlow } from "./scratch-flow.js";
import { UnaccountedRecords } from "./unaccounted-records.js";
import { type FlowVerification, flowMatches, type TableVerification } from "./flow-verification.js";

export interface VerifyFlowOptions {
  /** The most examples of each kind of difference. */
  readonly limit: number;
  /** By table: how many rows a run found there, which are no difference. */
  readonly rowsBefore?: ReadonlyMap<string, number>;
  /** Judges only the values of the rows that were written since this run started the flow. */
  readonly writtenSince?: string;
  /** By connection: snapshots to read in. Any other connection gets a new one. */
  readonly snapshots?: FlowTask["snapshots"];
  /** For a flow that is followed: as in `FlowTask`. */
  readonly after?: FlowTask["after"];
  readonly onEvent?: (event: RunEvent) => void;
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
  const { tuning } = context.loaded.plan.runtime;
  const distinctKeys = (await inspectFlows(context, [flow])).distinctKeys.has(flow.name);
  const run = { id: "verify", startedAt: new Date().toISOString(), kind: "run" } as const;
  const sink = await sinkOf(context, flow.sink, run);
  // This refuses the tables of a later version of ferryc.
  await withClient(sink.database, (client) => inspectStore(client, sink.database));
  const work: WorkContext = {
    ...context,
    throttle: tuning.sourceRowsPerSec === undefined ? undefined : throttleOf(sharedRate(tuning.sourceRowsPerSec)),
    onProgress: ({ read, rejected }) =>
      options.onEvent?.({ kind: "flow-progress", flow: flow.name, read, rejected, partitions: 0, partitionsDone: 0 }),
  };
  const snapshots = new Map<string, Snapshot>();
  try {
    // With one connection there is none to hold a snapshot. Each entity is still read by one statement.
    const frozen = tuning.sourceMaxConnections === 1 ? [] : inputsOf(flow).map(({ connection }) => connection);
    for (const name of new Set(frozen)) {
      if (Object.hasOwn(options.snapshots ?? {}, name)) continue;
      const snapshot = await askSource(context, name, async (source) => source.snapshot?.());
      if (snapshot) snapshots.set(name, snapshot);
    }
    const task: FlowTask = {
      ...capacityOf({ ...tuning, workers: 1 }, { embedded: sink.database.embedded, snapshots: 1 }),
      run,
      flow: flow.name,
      conditions: distinctKeys ? [] : ["keys_may_repeat"],
      sinks: [flow.sink],
      after: options.after,
      snapshots: { ...options.snapshots, ...Object.fromEntries([...snapshots].map(([name, { id }]) => [name, id])) },
    };
    const foundRows = [...(options.rowsBefore?.values() ?? [])].some((rows) => rows > 0);
    const subject = { ...options, sink, flow, foundRows };
    return await withClient(sink.database, async (client) => {
      const pass = (lettersLast: boolean): Promise<FlowVerification> =>
        rolledBack(client, sink, () =>
          compareFlow(client, subject, new ScratchFlow(client, work, sink, flow, task), lettersLast),
        );
      // Telling which records are dead letters is slow, and matters only if it could explain a difference.
      const plain = await pass(false);
      const matter = async (): Promise<boolean> =>
        (await hasDeadLetters(client, sink.plan.name, flow.name)) &&
        (foundRows || lettersMatter(client, sink, flow, distinctKeys));
      if (flowMatches(plain) || !(await rolledBack(client, sink, matter))) return plain;
      context.notify?.(`reading \`${flow.name}\` again, to set its dead letters apart`);
      return pass(true);
    });
  } finally {
    for (const snapshot of snapshots.values()) await snapshot.release();
  }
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
  await scratch.open();
  const { read, filtered, rejected } = lettersLast
    ? await loadLettersLast(client, sink, flow, scratch, { excuse, unaccounted })
    : await loadInOrder(client, subject, scratch, unaccounted);
  // An example of a difference is a value of a record.
  const limit = letterContent(sink.plan, flow) === "key" ? 0 : subject.limit;
  const tables: TableVerification[] = [];
  for (const target of flow.targets) {
    const found = { flow, rowsBefore: subject.rowsBefore?.get(target.table) ?? 0, writtenSince: subject.writtenSince };
    tables.push(await compareTable(client, target, { sink, limit, marked: lettersLast, ...found }));
  }
  const lost = subject.writtenSince === undefined ? unaccounted.found : { count: 0, examples: [] };
  return { name: flow.name, read, filtered, rejected, unaccounted: lost, tables };
}

async function loadInOrder(
  client: Client,
  { sink, flow }: Subject,
  scratch: ScratchFlow,
  unaccounted: UnaccountedRecords,
): Promise<Counts> {
  const matcher = await LetterMatcher.open(client, sink.plan.name, flow, "key");
  const counts = await scratch.load({
    onRejected: (chunk, rejections) => unaccounted.add(matcher, chunk, rejections),
    wholeRecords: matcher.needsWholeRecords,
  });
  await scratch.gather();
  return counts;
}
