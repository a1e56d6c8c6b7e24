import { copyJoin, Staging } from "../apply/index.js";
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
import { countDriver, cutPartitions } from "./cut-partitions.js";
import { exactlyOnce } from "./exactly-once.js";
import { finishFlow } from "./finish-flow.js";
import { refreshLetters } from "./keyless-letters.js";
import { claimLoadedKeys } from "./replay-rivals.js";
import { runPartition } from "./run-partition.js";
import { startNumbers } from "./start-numbers.js";
import { countJoined } from "./untaken-records.js";
import { refuseRoundedInputs } from "./written-inputs.js";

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
      await refuseRoundedInputs(context, task, flow);
      await startNumbers(sink, flow);
      return exactlyOnce(sink, id, async (client) => {
        if (task.run.kind === "run") {
          const { needsCount, ...cut } = await cutPartitions(context, task, flow, task.partitionRows, task.lanes);
          const records = needsCount ? await countDriver(context, task, flow) : undefined;
          return { ...cut, records, joined: await countJoined(context, task, flow) };
        }
        await refreshLetters(client, context, task, flow);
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

    case "finish":
      return finishFlow({ context, task, sink, flow });
  }
}
