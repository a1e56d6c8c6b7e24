// What a plan says of following, in the forms in which it is asked for.
import type { Client } from "pg";
import { EXIT, FerryError } from "../common/index.js";
import type { FlowFollow, Plan, PlanFlow, PlanInput } from "../plan/index.js";
import { transaction, type TransactionOptions, withClient } from "../postgres/index.js";
import { DRIVER, type QueuedInput } from "../store/index.js";
import { databaseOf, isWrittenByPlan, type RunContext } from "../work/index.js";

export interface FlowInput extends QueuedInput {
  readonly planned: PlanInput;
  /** `log`: its source names what changes. `writer`: the flow that writes it does. `reload`: nothing does. */
  readonly followedBy: "log" | "writer" | "reload";
}

/** The connection that all flows of a followed plan write to. It refuses a plan that is not one. */
export function followSink(plan: Plan): string {
  if (plan.follow) return sinkName(plan);
  throw refusal("the config does not turn following on", "add `follow: true` under `runtime:` in runtime.yaml");
}

/** The same for a plan that may have been followed, whatever its config says now. */
export function sinkName({ flows: [first] }: Plan): string {
  if (first) return first.sink;
  throw refusal("the project has no flow to follow", "write one under ferry/flows/");
}

function refusal(message: string, help: string): FerryError {
  return new FerryError({ code: "F0618", exit: EXIT.refused, message, help });
}

export function followOf({ name, follow }: PlanFlow): FlowFollow {
  if (!follow) throw new Error(`the flow ${name} was not compiled to be followed`);
  return follow;
}

/** The flow's driver, and then its joins. */
export function flowInputs(flow: PlanFlow): FlowInput[] {
  const { driver, joins } = followOf(flow);
  const described = (input: string, planned: PlanInput, isFollowed: boolean): FlowInput => {
    const followedBy = !isFollowed ? "reload" : isWrittenByPlan(planned) ? "writer" : "log";
    return { flow: flow.name, input, planned, followedBy };
  };
  return [
    described(DRIVER, flow.driver, driver !== undefined),
    ...flow.joins.map(({ alias, input }, nth) => described(alias, input, joins[nth]?.changes !== undefined)),
  ];
}

/** The inputs that follow a table which a flow writes. */
export function readersOf({ flows }: Plan, table: string): FlowInput[] {
  return flows
    .flatMap(flowInputs)
    .filter(
      ({ followedBy, planned }) => followedBy === "writer" && "relation" in planned && planned.relation.name === table,
    );
}

/** The flows that read a reloaded entity, directly or through other flows. */
export function waitingFlows({ flows }: Plan): Set<string> {
  const waiting = new Set<string>();
  for (const flow of flows) {
    const readsWaiting = flow.after.some(({ flow: other, reason }) => reason === "reads" && waiting.has(other));
    if (readsWaiting || flowInputs(flow).some(({ followedBy }) => followedBy === "reload")) waiting.add(flow.name);
  }
  return waiting;
}

/** A transaction on the sink that is followed into. */
export async function onSink<T>(
  context: RunContext,
  work: (client: Client) => Promise<T>,
  options?: TransactionOptions,
): Promise<T> {
  const database = await databaseOf(context, sinkName(context.loaded.plan));
  return withClient(database, (client) => transaction(client, database.schema, () => work(client), options));
}
