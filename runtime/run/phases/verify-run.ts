import { counted, grouped } from "../../common/index.js";
import { withClient } from "../../postgres/index.js";
import type { Check } from "../../results/index.js";
import { rolledBack } from "../../sink/index.js";
import { preparedFlows, type RunFlow, type RunRecord, type WorkRecord } from "../../store/index.js";
import { flowMatches, type FlowVerification, verifyFlow } from "../../verify/index.js";
import { entityPhrase, flowOf, inputsOf, type RunContext, sinkOf } from "../../work/index.js";
import { unprovedFlows } from "../start/index.js";
import { checkGone } from "./check-gone.js";
import { flowTotals } from "./flow-totals.js";

/** The ids of the snapshots that a flow was read in and that are still held, by connection. */
export type SnapshotsOf = (flow: RunFlow) => Readonly<Record<string, string>> | undefined;

const KINDS = ["missing", "extra", "different"] as const;

/** Compares with their sources, row by row, those of a run's flows that nothing cheaper shows to be right. */
export async function verifyRun(
  context: RunContext,
  run: RunRecord,
  works: readonly WorkRecord[],
  snapshotsOf?: SnapshotsOf,
): Promise<Check[]> {
  const unproved = run.kind === "run" ? await unprovedFlows(context, run, works) : new Map<string, string>();
  const totalsOf = flowTotals(works);
  const checks: Check[] = [];
  for (const flow of run.flows) {
    const doubts = [
      unproved.get(flow.name) ?? [],
      flow.mends === undefined ? [] : `run ${flow.mends} left it wrong`,
      (flow.rewritingTriggers ?? []).map((trigger) => `${trigger} may change rows`),
    ].flat();
    const { counts, records } = totalsOf(flow.name);
    if (records !== undefined && !unproved.has(flow.name)) checks.push(countCheck(flow.name, counts.read, records));
    if (counts.gone && flow.mends === undefined && !flow.inPlace)
      checks.push(await checkGone(context, flowOf(context, flow.name), counts.gone, snapshotsOf?.(flow)));
    // A replay answers for the records that it wrote, and not for what has happened to the source since the load.
    const writtenSince = run.kind === "replay" && flow.mends === undefined ? run.id : undefined;
    if (doubts.length === 0 || (writtenSince && counts.written === 0)) continue;
    const doubt = doubts.join(" and ");
    if (flow.inPlace) {
      const message = `${doubt}, but a flow that rewrites its own source has nothing to be compared with`;
      checks.push({ kind: "source", flow: flow.name, name: flow.name, status: "skipped", message });
      continue;
    }
    context.notify?.(`verifying \`${flow.name}\`, since ${doubt}`);
    const options = {
      limit: 0,
      rowsBefore: await rowsBefore(context, run, flow),
      snapshots: snapshotsOf?.(flow),
      writtenSince,
    };
    const verification = await verifyFlow(context, flowOf(context, flow.name), options);
    const check = verificationCheck(verification, doubt, Boolean(writtenSince));
    const advice = check.status === "failed" ? await adviceOnMarks(context, run, flow) : [];
    checks.push({ ...check, message: [check.message, ...advice].join(". ") });
  }
  return checks;
}

/** What the flow's sources advise for those of its entities that no snapshot covered. */
async function adviceOnMarks(context: RunContext, { marks = {} }: RunRecord, flow: RunFlow): Promise<string[]> {
  const advice = inputsOf(flowOf(context, flow.name)).map(async (input) => {
    const mark = marks[entityPhrase(input)];
    return mark === undefined ? [] : ((await context.connections.source(input.connection)).adviceOn?.(mark) ?? []);
  });
  return [...new Set((await Promise.all(advice)).flat())];
}

function countCheck(flow: string, read: number, records: number): Check {
  const check = { kind: "source", flow, name: flow } as const;
  if (read === records)
    return { ...check, status: "passed", message: "as many records were read as the source counts" };
  const message = `the source counts ${counted(records, "record")}, and its ranges gave ${grouped(read)}; an index of it may be damaged`;
  return { ...check, status: "failed", message };
}

/** How many rows of each of the flow's tables need not be the source's. */
async function rowsBefore(
  context: RunContext,
  run: RunRecord,
  { name, mends, appended }: RunFlow,
): Promise<Map<string, number>> {
  const { sink: connection, mode, targets } = flowOf(context, name);
  // Tables that a flow shares with other writers may have gained any number of rows since the run that is mended.
  if (mends !== undefined)
    return new Map(targets.map(({ table }) => [table, appended || mode === "upsert" ? Infinity : 0]));
  const sink = await sinkOf(context, connection, run);
  const prepared = await withClient(sink.database, (client) =>
    rolledBack(client, sink, () => preparedFlows(client, sink)),
  );
  return new Map(prepared.get(name)?.map(({ table, rowsBefore: rows }) => [table, rows]));
}

/** `doubt` is why the flow was verified, if that needs saying. */
export function verificationCheck(verification: FlowVerification, doubt?: string, valuesOnly = false): Check {
  const { name, unaccounted } = verification;
  const check = { kind: "source", flow: name, name } as const;
  if (flowMatches(verification))
    return { ...check, status: "passed", message: `${doubt ? `${doubt}; ` : ""}the targets are what the source gives` };
  const tables = verification.tables.filter(({ matches }) => !matches);
  const faults = [
    ...tables.map((table) => {
      const counts = KINDS.filter((kind) => !valuesOnly || kind === "different").flatMap((kind) =>
        table[kind].count > 0 ? `${grouped(table[kind].count)} ${kind}` : [],
      );
      return `\`${table.table}\`: ${table.fault ?? counts.join(", ")}`;
    }),
    ...(unaccounted.count > 0 ? [`${counted(unaccounted.count, "rejected record")} not in _ferry_dlq`] : []),
  ];
  const message = `${doubt ? `${doubt}, and ` : ""}the targets are not what the source gives (${faults.join("; ")}); \`ferryc verify --flow ${name}\` lists the rows`;
  return { ...check, status: "failed", message };
}
