// What a plan says of following, in the forms in which it is asked for.
import type { Client } from "pg";
import { EXIT, FerryError } from "../common/index.js";
import type { FlowFollow, Plan, PlanFlow, PlanInput } from "../plan/index.js";
import { transaction, type TransactionOptions, withClient } from "../postgres/index.js";
import {
  DRIVER,
  type Following,
  type QueuedInput,
  readFollowing,
  readPositions,
  referenceInput,
  type StoredPosition,
} from "../store/index.js";
import { databaseOf, isWrittenByPlan, type RunContext } from "../work/index.js";

export interface FlowInput extends QueuedInput {
  readonly planned: PlanInput;
  /** `log`: its source names what changes. `writer`: the flow that writes it does. `reload`: nothing does. */
  readonly followedBy: "log" | "writer" | "reload";
}

/** The connection that all flows of a followed plan write to. It refuses a plan that is not one. */
export function followSink(plan: Plan): string {
  if (plan.follow) return sinkName(plan);
  throw followRefusal("the config does not turn following on", "add `follow: true` under `runtime:` in runtime.yaml");
}

/** The same for a plan that may have been followed, whatever its config says now. */
export function sinkName({ flows: [first] }: Plan): string {
  if (first) return first.sink;
  throw followRefusal("the project has no flow to follow", "write one under ferry/flows/");
}

export function followRefusal(message: string, help: string): FerryError {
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

/** The inputs whose sources name what changes. */
export function loggedInputs(flow: PlanFlow): FlowInput[] {
  return flowInputs(flow).filter(({ followedBy }) => followedBy === "log");
}

/** The inputs to read again at a cutover. A reloaded driver stands for its joins too, which are read with it. */
export function reloadedInputs(flow: PlanFlow): FlowInput[] {
  const reloaded = flowInputs(flow).filter(({ followedBy }) => followedBy === "reload");
  return followOf(flow).driver ? reloaded : reloaded.slice(0, 1);
}

/** The inputs that follow a table which a flow writes. */
export function readersOf({ flows }: Plan, table: string): FlowInput[] {
  return flows.flatMap(flowInputs).filter(({ followedBy, planned }) => {
    const { schema, name } = "relation" in planned ? planned.relation : {};
    return followedBy === "writer" && (schema === undefined ? name : `${schema}.${name}`) === table;
  });
}

/** Where the followed flows whose `on_missing` looks in a table are told of the keys that come or go there. */
export function referrersOf({ flows }: Plan, table: string): QueuedInput[] {
  return flows
    .filter(({ follow }) => follow?.references?.some((reference) => reference.table === table))
    .map(({ name }) => ({ flow: name, input: referenceInput(table) }));
}

/** These flows, and all that must be loaded again with them: those that depend on them, or share a table that is emptied. */
export function withReaders(plan: Plan, names: Iterable<string>): Set<string> {
  const found = withDependants(plan, names);
  const sharers = plan.flows
    .filter(({ name }) => found.has(name))
    .flatMap(({ targets }) => targets.flatMap(({ sharedBy = [] }) => sharedBy));
  return sharers.every((name) => found.has(name)) ? found : withReaders(plan, [...found, ...sharers]);
}

/** These flows, and all whose rows depend on theirs: by reading their tables, or by a cycle. */
function withDependants({ flows }: Plan, names: Iterable<string>): Set<string> {
  const found = new Set(names);
  // A set's iterator also visits what is added to it meanwhile.
  for (const each of found) {
    for (const { name, after, cycle } of flows) {
      if (cycle?.flows.includes(each) || after.some(({ flow, reason }) => reason === "reads" && flow === each))
        found.add(name);
    }
  }
  return found;
}

/** The flows that read a reloaded entity, directly or through other flows. */
export function waitingFlows(plan: Plan): Set<string> {
  const reloading = plan.flows.filter((flow) => reloadedInputs(flow).length > 0);
  return withDependants(
    plan,
    reloading.map(({ name }) => name),
  );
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

export function currentFollowing(context: RunContext): Promise<Following | undefined> {
  return onSink(context, (client) => readFollowing(client, context.loaded.plan.name), { readOnly: true });
}

export function currentPositions(context: RunContext): Promise<StoredPosition[]> {
  return onSink(context, (client) => readPositions(client, context.loaded.plan.name), { readOnly: true });
}
