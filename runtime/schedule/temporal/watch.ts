import { readDoneRecords, type RunFlow, type WorkId } from "../../store/index.js";
import { databaseOf, flowOf, type RunContext, sinkNames, snapshotIds, workName } from "../../work/index.js";
import { FlowMeter, partitionsOf, type Schedule, type Snapshots } from "../index.js";
import type { Heartbeat, RunInput, SnapshotIds } from "./protocol.js";

/** Partitions start in order, so asking after the oldest few that are pending costs the same however many there are. */
const OLDEST = 32;

interface Watched extends RunFlow {
  /** Once the flow has started. */
  meter?: FlowMeter;
  pending: number[];
  /** The snapshots that the workflow has for it, as JSON. */
  sent?: string;
}

/** Follows a workflow by what it commits on the sinks, which needs no worker to answer, and holds its snapshots. */
export class Watch {
  readonly #unfinished: Map<string, Watched>;

  constructor(
    private readonly context: RunContext,
    private readonly schedule: Schedule,
    private readonly snapshots: Snapshots | undefined,
  ) {
    const flows = schedule.run.checks ? [] : schedule.run.flows;
    this.#unfinished = new Map(flows.map((flow) => [flow.name, { ...flow, pending: [] }]));
  }

  /** Brings the ledger up to date, and reports each flow's progress. */
  async look(): Promise<void> {
    do for (const flow of this.#unfinished.values()) await this.#report(flow);
    while (await this.#readAwaited());
  }

  /** Reports a partition's open transaction, unless it is known to have committed since. */
  show({ flow, partition, ...progress }: NonNullable<Heartbeat["loading"]>): void {
    const work = workName({ kind: "partition", partition });
    if (!this.schedule.ledger.find(flow, work)?.result) this.#unfinished.get(flow)?.meter?.advance(partition, progress);
  }

  /** Hands `send` the snapshots that the workflow lacks: of flows that can start, and in place of lost ones. */
  async supplySnapshots(send: (snapshots: RunInput["snapshots"]) => Promise<void>): Promise<void> {
    const news: [Watched, SnapshotIds][] = [];
    for (const flow of this.#unfinished.values()) {
      const { after } = flowOf(this.context, flow.name);
      if (flow.readsOwnWrites.length > 0 && after.some((one) => this.#unfinished.has(one.flow))) continue;
      const ids = snapshotIds(await this.snapshots?.of(flow));
      if (flow.sent !== JSON.stringify(ids)) news.push([flow, ids]);
    }
    if (news.length > 0) await send(Object.fromEntries(news.map(([{ name }, ids]) => [name, ids])));
    for (const [flow, ids] of news) flow.sent = JSON.stringify(ids);
  }

  async #report(flow: Watched): Promise<void> {
    const { ledger, emit } = this.schedule;
    const start = ledger.find(flow.name, "start")?.result;
    if (!start) return;
    if (!flow.meter) {
      const { done, pending } = partitionsOf(this.schedule, flow.name, start);
      flow.meter = new FlowMeter(flow.name, start, done, emit);
      flow.pending = pending;
    }
    for (const partition of flow.pending.splice(0, OLDEST).reverse()) {
      const result = ledger.find(flow.name, workName({ kind: "partition", partition }))?.result;
      if (result) flow.meter.end(partition, result);
      else flow.pending.unshift(partition);
    }
    if (!ledger.find(flow.name, "finish")?.result) return;
    this.#unfinished.delete(flow.name);
    emit({ kind: "flow-ended", flow: flow.name, status: "done" });
    if (this.#unfinished.size === 0) emit({ kind: "phase", phase: "finalize" });
    await this.snapshots?.release(flow);
  }

  /** Whether anything that the flows were waiting for has committed. */
  async #readAwaited(): Promise<boolean> {
    const { context, schedule } = this;
    const flows = [...this.#unfinished.values()];
    let found = false;
    for (const sink of sinkNames(context, flows)) {
      const awaited = flows.filter(({ name }) => flowOf(context, name).sink === sink).flatMap(awaitedBy);
      for (const record of await readDoneRecords(await databaseOf(context, sink), schedule.run.id, awaited)) {
        schedule.ledger.add(record);
        found = true;
      }
    }
    return found;
  }
}

function awaitedBy({ name, meter, pending }: Watched): WorkId[] {
  const oldest = pending.slice(0, OLDEST).map((partition) => workName({ kind: "partition", partition }));
  const works = oldest.length > 0 ? oldest : [meter ? "finish" : "start"];
  return works.map((work) => ({ flow: name, work }));
}
