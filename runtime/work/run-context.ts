import type { LoadedPlan, PlanFlow, PlanInput } from "../plan/index.js";
import type { Sink } from "../sink/index.js";
import { type Connections, type Database, withClientSetUp } from "../sources/index.js";
import type { IdKeeper } from "../store/index.js";
import { sessionName } from "./session-names.js";

const NAME_SESSION = "SELECT set_config('application_name', $1, false)";

/** What the steps of a run need in the thread or process that performs them. Everything else is plain JSON. */
export interface RunContext {
  readonly loaded: LoadedPlan;
  readonly connections: Pick<Connections, "source" | "database" | "connector">;
  /** Stops a step at once. Its transaction rolls back. */
  readonly signal: AbortSignal;
  /** On a worker of another machine: the parts of its sessions' name. */
  readonly session?: readonly string[];
  /** Tells the user something that stops nothing, such as whom a step is waiting for. */
  readonly notify?: (message: string) => void;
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

/**
 * A database whose clients end when the context's signal fires, so that no long statement delays a stop.
 * They carry the context's session name, if it has one.
 */
export async function databaseOf(
  { loaded, connections, signal, session }: RunContext,
  name: string,
): Promise<Database> {
  const database = await connections.database(name);
  return withClientSetUp(database, async (client) => {
    const end = (): void => void client.end();
    const forget = (): void => {
      signal.removeEventListener("abort", end);
      client.off("end", forget);
    };
    signal.throwIfAborted();
    signal.addEventListener("abort", end, { once: true });
    client.once("end", forget);
    if (session) await client.query(NAME_SESSION, [sessionName(database, loaded.plan.name, session)]);
    return async () => {
      if (session) await client.query("RESET application_name");
      forget();
      signal.throwIfAborted();
    };
  });
}

export async function idKeeperOf(context: RunContext, { sink }: PlanFlow): Promise<IdKeeper> {
  return { database: await databaseOf(context, sink), migration: context.loaded.plan.name };
}

export async function sinkOf(context: RunContext, name: string, run: Sink["run"]): Promise<Sink> {
  const { plan, sqlOf } = context.loaded;
  const database = await databaseOf(context, name);
  return { database, plan, sqlOf, run: { id: run.id, startedAt: run.startedAt }, notify: context.notify };
}
