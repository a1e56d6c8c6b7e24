import type { Client } from "pg";
import { copyJoin, gatherLookups, Staging } from "../apply/index.js";
import { shownChecks } from "../letters/index.js";
import type { Plan } from "../plan/index.js";
import { buildKeys, findConflicts, watchingTriggers } from "../sink/index.js";
import { DeadLetters, type WorkResult } from "../store/index.js";
import {
  failureOf,
  flowOf,
  readSource,
  sinkOf,
  type WorkContext,
  workName,
  type WorkOutcome,
  type WorkTask,
} from "../work/index.js";
import { cutPartitions } from "./cut-partitions.js";
import { exactlyOnce } from "./exactly-once.js";
import { claimLoadedKeys, holdRivalRows } from "./replay-rivals.js";
import { runPartition } from "./run-partition.js";

/** Makes one attempt at a work. It throws only for a bug, or when the context's signal stops it. */
export async function performWork(context: WorkContext, task: WorkTask): Promise<WorkOutcome> {
  try {
    return { result: await perform(context, task) };
  } catch (error) {
    context.signal.throwIfAborted();
    return { failure: failureOf(error) };
  }
}

async function perform(context: WorkContext, task: WorkTask): Promise<WorkResult> {
  const flow = flowOf(context, task.flow);
  const sink = await sinkOf(context, flow.sink, task.run);
  const id = { flow: flow.name, work: workName(task) };
  const sql = { flow, conditions: task.conditions, sqlOf: sink.sqlOf };

  switch (task.kind) {
    // The ranges commit on the sink, so no lost or stale state can pair done-records with other bounds.
    case "start":
      return exactlyOnce(sink, id, async (client) => {
        if (task.run.kind === "run") return cutPartitions(context, task, flow, task.partitionRows, task.lanes);
        if (task.keysMayClash) await claimLoadedKeys(client, { context, task, sink, flow });
        const letters = new DeadLetters(client, { migration: sink.plan.name, flow: flow.name, run: task.run.id });
        return letters.partition(task.partitionRows);
      });

    case "join":
      return exactlyOnce(sink, id, async (client) => {
        const staging = new Staging(client, sql);
        // A mirror is filled from a temporary table.
        await (flow.follow ? staging.open() : staging.send(flow.programs.functions));
        for (const join of flow.joins.filter(({ alias }) => alias === task.alias)) {
          await copyJoin(staging, join, readSource(context, task, join.input, { kind: "all" }));
        }
        return {};
      });

    case "partition":
      return runPartition(context, task);

    case "finish": {
      const checks = await findConflicts(sink, flow);
      const gather = async (client: Client): Promise<WorkResult> => {
        if (task.run.kind === "run") return gatherLookups(new Staging(client, sql), checks);
        const replace = flow.mode === "insert" && !task.appended;
        await holdRivalRows(client, { context, task, sink, flow }, replace);
        const conditions = replace ? [...sql.conditions, "strict_lookup" as const] : sql.conditions;
        return gatherLookups(new Staging(client, { ...sql, conditions }), checks);
      };
      const result = await exactlyOnce(sink, id, async (client) => {
        if (flow.programs.gather.length === 0) return {};
        const gathered = await watchingTriggers(client, sink, flow, () => gather(client));
        return { ...gathered, checks: shownChecks(sink.plan, gathered.checks ?? []) };
      });
      if (isRead(sink.plan, flow.name)) await buildKeys(sink, flow);
      return result;
    }
  }
}

/** Whether another flow or a model reads the flow's tables. */
function isRead({ flows, models }: Plan, name: string): boolean {
  const readers = flows.flatMap(({ after }) => after.filter(({ reason }) => reason === "reads"));
  return [...readers, ...(models?.sources ?? [])].some(({ flow }) => flow === name);
}
