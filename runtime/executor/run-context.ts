import type { Connections } from "../connectors/connections.js";
import type { Database } from "../connectors/connector.js";
import { whileLent } from "../connectors/while-lent.js";
import type { PlanFlow } from "../plan/flow.js";
import type { PlanInput } from "../plan/input.js";
import type { LoadedPlan } from "../plan/load-plan.js";
import type { Sink } from "../sink/sink.js";

/** What the steps of a run need in the thread or process that performs them. Everything else is plain JSON. */
export interface RunContext {
  readonly loaded: LoadedPlan;
  readonly connections: Pick<Connections, "source" | "database" | "connector">;
  /** Stops a step at once. Its transaction rolls back. */
  readonly signal: AbortSignal;
}

export function flowOf({ loaded }: RunContext, name: string): PlanFlow {
  const flow = loaded.plan.flows.find((each) => each.name === name);
  if (!flow) throw new Error(`the plan has no flow ${name}`);
  return flow;
}

export function inputsOf(flow: PlanFlow): PlanInput[] {
  return [flow.driver, ...flow.joins.map(({ input }) => input)];
}

/** The sinks of these flows, by name. */
export function sinkNames(context: RunContext, flows: readonly { readonly name: string }[]): string[] {
  return [...new Set(flows.map(({ name }) => flowOf(context, name).sink))].sort();
}

/** A database whose clients end when the context's signal fires, so that no long statement delays a stop. */
export async function databaseOf({ connections, signal }: RunContext, name: string): Promise<Database> {
  const database = await connections.database(name);
  return whileLent(database, async (client) => {
    const end = (): void => void client.end();
    const forget = (): void => {
      signal.removeEventListener("abort", end);
      client.off("end", forget);
    };
    signal.throwIfAborted();
    signal.addEventListener("abort", end, { once: true });
    client.once("end", forget);
    return async () => {
      forget();
      signal.throwIfAborted();
    };
  });
}

export async function sinkOf(context: RunContext, name: string, run: Sink["run"]): Promise<Sink> {
  const { plan, sqlOf } = context.loaded;
  return { database: await databaseOf(context, name), plan, sqlOf, run: { id: run.id, startedAt: run.startedAt } };
}
