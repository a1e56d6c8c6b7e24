import type { MessagePort } from "node:worker_threads";
import { workerData } from "piscina";
import { defineNavigator } from "../../common/index.js";
import { performWork } from "../../load/index.js";
import { type LoadedPlan, loadPlan } from "../../plan/index.js";
import { Connections, type Environment, loadConnectors } from "../../sources/index.js";
import { type SharedRate, throttleOf, type WorkOutcome, type WorkProgress, type WorkTask } from "../../work/index.js";

export interface WorkerSetup extends Pick<LoadedPlan, "files" | "directory"> {
  readonly env: Environment;
  readonly connectorModules: readonly string[];
  readonly rate?: SharedRate;
}

/** The port carries progress and notices out. Any message coming in stops the work. */
export interface WorkerTask {
  readonly task: WorkTask;
  readonly port: MessagePort;
}

const { files, directory, env, connectorModules, rate } = workerData as WorkerSetup;
defineNavigator();
await loadConnectors(connectorModules);
const loaded = loadPlan(files, directory);
/** That of the task in hand. A thread has one at a time. */
let current: MessagePort | undefined;
const notify = (message: string): void => current?.postMessage(message);
const connections = new Connections(loaded.plan.connections, { directory, env, notify });
const throttle = rate && throttleOf(rate);

export default async function work({ task, port }: WorkerTask): Promise<WorkOutcome> {
  const stop = new AbortController();
  port.once("message", () => stop.abort());
  const onProgress = (progress: WorkProgress): void => port.postMessage(progress);
  current = port;
  try {
    return await performWork({ loaded, connections, signal: stop.signal, throttle, onProgress, notify }, task);
  } finally {
    port.close();
  }
}
