import { randomBytes } from "node:crypto";
import {
  Client,
  Connection,
  defaultGrpcRetryOptions,
  makeGrpcRetryInterceptor,
  type WorkflowHandle,
} from "@temporalio/client";
import type { PlanConnection } from "../../plan/index.js";
import type { RunPhases } from "../../run/phases/index.js";
import { lockMigration } from "../../run/start/index.js";
import type { Environment } from "../../sources/index.js";
import { RETRY_LIMITS, type RunContext, withRetries } from "../../work/index.js";
import { type FlowProblems, holdSnapshots, type Schedule } from "../index.js";
import { connectTo, type TemporalTarget, unreachable } from "./connect-to.js";
import { endWorkerSessions } from "./end-worker-sessions.js";
import { followWorkflow } from "./follow-workflow.js";
import { readNotes } from "./notes.js";
import type { OpenCluster } from "./open-cluster.js";
import { attemptName, type RunInput, type RunReference, WORKFLOW } from "./protocol.js";
import { runInput } from "./run-input.js";
import { Watch } from "./watch.js";

const ATTEMPTS_AT_A_CALL = 5;
const CONNECT_WITHIN_MS = 10_000;
const TERMINATE_WITHIN_MS = 5000;

interface Cluster extends TemporalTarget {
  readonly client: Client;
  readonly state: PlanConnection;
  /** How many were serving the task queue when the command connected. */
  readonly workers: number;
}

/** Connects before anything is written. The command keeps the migration's lock and the snapshots, as a local one does. */
export async function openScheduler(
  state: PlanConnection,
  target: TemporalTarget,
  env: Environment,
): Promise<OpenCluster> {
  const { namespace, taskQueue } = target;
  // A call that fails says why, such as a certificate that is not trusted. Connecting first would only time out.
  const interceptors = [makeGrpcRetryInterceptor(defaultGrpcRetryOptions({ maxAttempts: ATTEMPTS_AT_A_CALL }))];
  const connection = await connectTo(target, env, async (settings) => Connection.lazy({ ...settings, interceptors }));
  const describeQueue = () =>
    connection.workflowService.describeTaskQueue({ namespace, taskQueue: { name: taskQueue } });
  const { pollers } = await connection
    .withDeadline(Date.now() + CONNECT_WITHIN_MS, describeQueue)
    .catch(async (error: unknown) => {
      await connection.close();
      throw unreachable(target, error);
    });
  const cluster = { ...target, state, workers: pollers.length, client: new Client({ connection, namespace }) };
  return { schedule: (...args) => scheduleOn(cluster, ...args), close: () => connection.close() };
}

async function scheduleOn(
  cluster: Cluster,
  context: RunContext,
  phases: RunPhases,
  schedule: Schedule,
): Promise<FlowProblems> {
  const { run, ledger } = schedule;
  const attempt = randomBytes(4).toString("hex");
  const disconnects = schedule.tuning.sourceMaxConnections !== undefined;
  const reference = { migration: context.loaded.plan.name, run: run.id, attempt, state: cluster.state, disconnects };
  const failure = await runWorkflow(cluster, context, schedule, reference);
  await withRetries(context, () => ledger.save());
  await phases.reload();
  return readNotes(reference, schedule, phases.ledger, failure);
}

/** Gives Temporal's word for a failure. However it ends, no worker has a transaction of this attempt open afterwards. */
async function runWorkflow(
  cluster: Cluster,
  context: RunContext,
  schedule: Schedule,
  reference: RunReference,
): Promise<string | undefined> {
  const database = await context.connections.database(cluster.state.name);
  // Activities run only while this is held, so a workflow does not outlive a command that was killed.
  const lock = await withRetries(context, () => lockMigration(database, attemptName(reference), () => {}));
  const { snapshots, count } = holdSnapshots(context, schedule, true);
  let running: WorkflowHandle | undefined;
  try {
    const watch = new Watch(context, schedule, snapshots);
    let first: RunInput["snapshots"] = {};
    await withRetries(context, () => watch.look());
    await withRetries(context, () => watch.supplySnapshots(async (taken) => void (first = taken)));
    // Workers learn from the state whether a snapshot was broken.
    await withRetries(context, () => schedule.ledger.save());
    const left = runInput(context, schedule, { snapshots: count, workers: cluster.workers });
    running = await start(cluster, schedule, { ...left, reference, snapshots: first });
    const failure = await followWorkflow(cluster, context, schedule, running, watch);
    if (failure === undefined) running = undefined;
    await withRetries(context, () => watch.look());
    return failure;
  } finally {
    await lock.release();
    if (running) await stop(cluster, context, schedule, running, reference);
    await snapshots?.release();
  }
}

async function start(cluster: Cluster, { emit }: Schedule, input: RunInput): Promise<WorkflowHandle> {
  const { client, taskQueue } = cluster;
  const workflowId = `ferryc/${input.reference.migration}/${input.reference.run}`;
  const { firstExecutionRunId } = await client.workflow
    .start(WORKFLOW, { workflowId, taskQueue, args: [input], workflowIdConflictPolicy: "TERMINATE_EXISTING" })
    .catch((error: unknown) => {
      throw unreachable(cluster, error);
    });
  emit({ kind: "notice", message: `Temporal runs it as the workflow ${workflowId}` });
  if (cluster.workers === 0)
    emit({ kind: "notice", message: `waiting for a \`ferryc worker\` on the task queue \`${taskQueue}\`` });
  emit({ kind: "phase", phase: "flows" });
  // This handle waits on the latest history. In a long run, the namespace's retention may have deleted the first.
  return client.workflow.getHandle(workflowId, undefined, { firstExecutionRunId });
}

/** What fails here only takes longer: workers stop once the lock is gone, and the next attempt ends their sessions. */
async function stop(
  { client }: Cluster,
  context: RunContext,
  { run }: Schedule,
  handle: WorkflowHandle,
  { attempt }: RunReference,
): Promise<void> {
  await client.withDeadline(Date.now() + TERMINATE_WITHIN_MS, () => handle.terminate("stopped")).catch(() => {});
  const calm = { ...context, signal: new AbortController().signal };
  await withRetries(calm, () => endWorkerSessions(calm, run, [attempt]), { limit: RETRY_LIMITS.short }).catch(() => {});
}
