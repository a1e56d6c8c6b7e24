import { loadWithoutLetters } from "../../load/index.js";
import { quoteName, withClient } from "../../postgres/index.js";
import type { Check } from "../../results/index.js";
import { checkExpect, rolledBack } from "../../sink/index.js";
import type { RunRecord } from "../../store/index.js";
import { capacityOf, flowOf, type FlowTask, type RunContext, sinkOf, workTask } from "../../work/index.js";

/** For a replay: the checks of a whole load that failed before it. Assertions are judged again, and the others stand. */
export async function checkAgain(context: RunContext, run: RunRecord): Promise<Check[]> {
  const checks: Check[] = [];
  for (const { name, failedBefore = [] } of run.flows) {
    checks.push(...failedBefore.filter(({ kind }) => kind !== "expect"));
    if (failedBefore.some(({ kind }) => kind === "expect")) checks.push(...(await assertAgain(context, run, name)));
  }
  return checks;
}

function assertAgain(context: RunContext, run: RunRecord, name: string): Promise<Check[]> {
  const capacity = capacityOf(context.loaded.plan.runtime.tuning, { embedded: true, snapshots: 0 });
  return assertOnTargets(context, workTask(context, run, name, { kind: "finish" }, { ...capacity, snapshots: {} }));
}

/** The source's side of an assertion is added up as records load, so they are loaded again, into temporary tables. */
export async function assertOnTargets(context: RunContext, task: FlowTask): Promise<Check[]> {
  const flow = flowOf(context, task.flow);
  const sink = await sinkOf(context, flow.sink, task.run);
  return withClient(sink.database, (client) =>
    rolledBack(client, sink, async () => {
      await loadWithoutLetters(client, { context, task, sink, flow });
      await client.query(`DROP TABLE ${flow.targets.map(({ table }) => `pg_temp.${quoteName(table)}`).join(", ")}`);
      return checkExpect(client, sink, { flow, written: [], sourceSequences: {} });
    }),
  );
}
