import type { Client } from "pg";
import { gatherLookups, Staging } from "../apply/index.js";
import { shownChecks } from "../letters/index.js";
import type { Plan, PlanFlow } from "../plan/index.js";
import { isSampling } from "../postgres/index.js";
import { addCounts, type Check, NO_COUNTS } from "../results/index.js";
import { buildKeys, findConflicts, type Sink, watchingTriggers } from "../sink/index.js";
import type { WorkResult } from "../store/index.js";
import type { FlowTask, WorkContext } from "../work/index.js";
import { exactlyOnce } from "./exactly-once.js";
import { markSharedNames } from "./keyless-letters.js";
import { holdRivalRows } from "./replay-rivals.js";
import { settleCycle } from "./settle-cycle.js";
import { countUntaken } from "./untaken-records.js";

interface Finishing {
  readonly context: WorkContext;
  readonly task: FlowTask;
  readonly sink: Sink;
  readonly flow: PlanFlow;
}

/** After a flow's last partition: fills its lookup tables, settles its cycle, and readies its tables for their readers. */
export async function finishFlow(finishing: Finishing): Promise<WorkResult> {
  const { context, task, sink, flow } = finishing;
  const conflicts = await findConflicts(sink, flow);
  const result = await exactlyOnce(sink, { flow: flow.name, work: "finish" }, async (client) => {
    if (task.run.kind === "run") await markSharedNames(client, context, task, flow);
    const gathered = await gather(client, finishing, conflicts);
    if ((!flow.cycle && !flow.joins.some(({ taken }) => taken)) || (await isSampling(client))) return gathered;
    const tallies = task.run.kind === "run" ? await countUntaken(client, context, task, flow) : [];
    const counts = addCounts(gathered.counts ?? NO_COUNTS, { ...NO_COUNTS, tallies });
    return { ...gathered, counts, settled: await settleCycle(client, context, task, flow) };
  });
  if (isRead(sink.plan, flow.name)) await buildKeys(sink, flow);
  return result;
}

async function gather(client: Client, finishing: Finishing, conflicts: readonly Check[]): Promise<WorkResult> {
  const { task, sink, flow } = finishing;
  if (flow.programs.gather.length === 0) return {};
  const gathered = await watchingTriggers(client, sink, flow, async () => {
    const replace = task.run.kind === "replay" && flow.mode === "insert" && !task.appended;
    if (task.run.kind === "replay") await holdRivalRows(client, finishing, replace);
    const conditions = replace ? [...task.conditions, "strict_lookup" as const] : task.conditions;
    return gatherLookups(new Staging(client, { flow, conditions, sqlOf: sink.sqlOf }), conflicts);
  });
  return { ...gathered, checks: shownChecks(sink.plan, gathered.checks ?? []) };
}

/** Whether another flow or a model reads the flow's tables. */
function isRead({ flows, models }: Plan, name: string): boolean {
  const readers = flows.flatMap(({ after }) => after.filter(({ reason }) => reason === "reads"));
  return [...readers, ...(models?.sources ?? [])].some(({ flow }) => flow === name);
}
