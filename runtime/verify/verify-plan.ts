import { setMaxListeners } from "node:events";
import { EXIT, FerryError, type Problem } from "../common/index.js";
import type { LoadedPlan, PlanFlow } from "../plan/index.js";
import type { Check, RunEvent } from "../results/index.js";
import { compareLargeObjects, endsOf } from "../schema-data/index.js";
import { Connections, type Environment } from "../sources/index.js";
import type { Following } from "../store/index.js";
import {
  aboutNewTables,
  findNewTables,
  plainProblem,
  RETRY_LIMITS,
  selectFlows,
  sinkOf,
  withRetries,
} from "../work/index.js";
import { type FlowVerification, flowMatches, verifyGroup } from "./compare/index.js";
import { followingOf, hasFollowing, isAboutFollowing, isPause, refuseUnready, verifyLive } from "./live/index.js";
import type { Verification } from "./verification.js";
import { verifySmallFlows } from "./verify-small-flows.js";

export const DEFAULT_LIMIT = 20;

export interface VerifyOptions {
  /** Only these flows. */
  readonly flows?: readonly string[];
  /** The most keys to list of each kind of difference in a table. All are counted. */
  readonly limit?: number;
  /** For `${NAME}` in connections. The default is the process's. */
  readonly env?: Environment;
  readonly onEvent?: (event: RunEvent) => void;
}

/**
 * Reads the sources again, maps them with the plan's own SQL, and compares the result with the targets. For a flow that
 * is followed, a change that is on its way is no difference, and the verdict is kept for `cutover --quick`.
 */
export async function verifyPlan(
  loaded: LoadedPlan,
  options: VerifyOptions = {},
  signal: AbortSignal = new AbortController().signal,
): Promise<Verification> {
  const { plan, directory } = loaded;
  const selected = selectFlows(plan, options);
  const { limit = DEFAULT_LIMIT, onEvent } = options;
  const notify = (message: string): void => onEvent?.({ kind: "notice", message });
  const connections = new Connections(plan.connections, { directory, env: options.env ?? process.env, notify });
  const context = { loaded, connections, signal, notify };
  setMaxListeners(0, context.signal);
  const attempt = <T>(subject: PlanFlow | string, step: () => Promise<T>): Promise<T> =>
    withRetries(context, step, { limit: RETRY_LIMITS.short }).catch((error: unknown) => cannotVerify(subject, error));
  const flows: FlowVerification[] = [];
  const checks: Check[] = [];
  const paused: Problem[] = [];
  try {
    const followed = new Map<PlanFlow, Following>();
    const isAnyFollowed = new Map<string, boolean>();
    for (const flow of selected) {
      if (!isAnyFollowed.has(flow.sink))
        isAnyFollowed.set(flow.sink, await attempt(flow, () => hasFollowing(context, flow.sink)));
      if (!isAnyFollowed.get(flow.sink)) continue;
      const following = await attempt(flow, () => followingOf(context, flow));
      if (following) followed.set(flow, following);
    }
    refuseUnready(loaded, followed);
    const small = await verifySmallFlows(
      context,
      selected.filter((flow) => !followed.has(flow)),
      { limit, onEvent },
    );
    const verified = new Map(small.map((each) => [each.name, each]));
    for (const flow of selected) {
      const verify = async (): Promise<FlowVerification[]> =>
        followed.has(flow)
          ? [await verifyLive(context, flow, { limit, onEvent })]
          : verifyGroup(context, flow, { limit, onEvent });
      const pause = followed.get(flow)?.flows[0]?.pause;
      try {
        if (pause?.needsResync) throw new FerryError(pause.problem);
        for (const each of verified.has(flow.name) ? [] : await attempt(flow, verify)) verified.set(each.name, each);
      } catch (error) {
        if (!isPause(error)) throw error;
        paused.push(plainProblem(error));
        continue;
      }
      flows.push(verified.get(flow.name)!);
      onEvent?.({ kind: "flow-ended", flow: flow.name, status: "done" });
    }
    if (options.flows === undefined) {
      const tables = await attempt("the list of tables", () => findNewTables(context));
      const { message, help } = aboutNewTables(tables, followed.size > 0);
      if (tables.length > 0)
        checks.push({ kind: "source", name: "new tables", status: "failed", message: `${message}; ${help}` });
    }
    // The log says nothing of large objects, so those of a followed source wait for the cutover.
    if (plan.schemaData?.largeObjects && options.flows === undefined && followed.size === 0) {
      const sink = await sinkOf(context, plan.schemaData.sink, { id: "verify", startedAt: new Date().toISOString() });
      const ends = endsOf(context, sink);
      if (ends) checks.push(...(await attempt("the large objects", () => compareLargeObjects(ends, limit))));
    }
  } finally {
    await connections.close();
  }
  const matches = paused.length === 0 && flows.every(flowMatches) && checks.every(({ status }) => status !== "failed");
  return {
    verification_version: 1,
    matches,
    flows,
    ...(paused.length > 0 && { paused }),
    ...(checks.length > 0 && { checks }),
  };
}

/** What would leave a run unfinished leaves nothing to continue here, unless it is following that must go on. */
function cannotVerify(subject: PlanFlow | string, error: unknown): never {
  if (!(error instanceof FerryError) || error.exit !== EXIT.unfinished || isAboutFollowing(error)) throw error;
  const message = `${typeof subject === "string" ? subject : `the flow \`${subject.name}\``} cannot be verified: ${error.message}`;
  throw new FerryError({ code: "F0702", exit: EXIT.cannotConnect, message, help: error.help });
}
