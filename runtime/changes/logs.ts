import type { PlanInput, PlanPublication } from "../plan/index.js";
import type { ChangeLog } from "../records/index.js";
import { askSource, type RunContext } from "../work/index.js";
import { followRefusal, loggedInputs } from "./followed-plan.js";

/** The log of each source that has a followed entity, by connection. */
export type Logs = ReadonlyMap<string, ChangeLog>;

/** `sink` is as in `LogScope`. It refuses a source that has no log. */
export async function openLogs(context: RunContext, sink: string): Promise<Logs> {
  const { flows, follow } = context.loaded.plan;
  const inputs = flows.flatMap(loggedInputs).map(({ planned }) => planned);
  const logs = new Map<string, ChangeLog>();
  for (const connection of new Set(inputs.map((input) => input.connection))) {
    const own = inputs.filter((input) => input.connection === connection);
    const publication = follow?.publications.find((each) => each.connection === connection);
    logs.set(connection, await openLog(context, connection, { sink, inputs: own, publication }));
  }
  return logs;
}

export async function openLog(
  context: RunContext,
  connection: string,
  scope: { readonly sink: string; readonly inputs: readonly PlanInput[]; readonly publication?: PlanPublication },
): Promise<ChangeLog> {
  const { sqlOf } = context.loaded;
  const log = await askSource(context, connection, async (source) => source.changeLog?.({ ...scope, sqlOf }));
  if (log) return log;
  const entities = [...new Set(scope.inputs.map(({ entity }) => `${connection}.${entity}`))].join(", ");
  throw followRefusal(
    `\`${connection}\` is a \`${context.connections.connector(connection).type}\` source, which has no log of changes to follow`,
    `have it loaded again at cutover, with \`runtime: {follow: {reload: [${entities}]}}\``,
  );
}
