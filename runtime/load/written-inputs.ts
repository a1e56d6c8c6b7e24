import { EXIT, FerryError } from "../common/index.js";
import type { PlanFlow } from "../plan/index.js";
import { withClient } from "../postgres/index.js";
import { changedByReading, rolledBack } from "../sink/index.js";
import { type FlowTask, inputsOf, isWrittenByPlan, sinkOf, type WorkContext } from "../work/index.js";

/**
 * A flow reads another's table in the types that the writer gives it. An existing table may have finer ones, and rows
 * from elsewhere that use them. This stops the flow before it would round such a value.
 */
export async function refuseRoundedInputs(context: WorkContext, task: FlowTask, flow: PlanFlow): Promise<void> {
  for (const input of inputsOf(flow)) {
    if (input.shape !== "rows" || !isWrittenByPlan(input)) continue;
    const target = context.loaded.plan.flows
      .flatMap(({ sink, targets }) => (sink === input.connection ? targets : []))
      .find(
        ({ table, relation }) =>
          (relation?.name ?? table) === input.relation.name && relation?.schema === input.relation.schema,
      );
    if (!target) continue;
    const sink = await sinkOf(context, input.connection, task.run);
    const changed = await withClient(sink.database, (client) =>
      rolledBack(client, sink, () => changedByReading(client, sink, target, input.columns)),
    );
    if (!changed) continue;
    const { planned, column } = changed;
    throw new FerryError({
      code: "F0621",
      exit: EXIT.unfinished,
      message: `\`${target.table}.${planned.name}\` is ${column.declared}, and holds a value that would change if it were read as ${planned.postgresType}, which is how its flow writes it`,
      help: "give the column the table's type in that flow, with `type:`; or mend the rows and `ferryc resume`",
    });
  }
}
