// Flows that share a table, or whose references form a cycle, make their rows together. So they are verified together.
import type { Client } from "pg";
import type { PlanFlow } from "../../plan/index.js";
import { describeTargets, flowsOn, type Sink } from "../../sink/index.js";
import { recordedWriters } from "../../store/index.js";
import type { ScratchFlow } from "./scratch-flow.js";
import { settleCopies } from "./settle-copies.js";

/** The flow and all that its rows are made with, in the plan's order. One that has never been loaded is left out. */
export async function groupOf(client: Client, sink: Sink, flow: PlanFlow): Promise<PlanFlow[]> {
  const names = new Set([flow.name]);
  const flows = flowsOn(sink).map((each) => (each.name === flow.name ? flow : each));
  // A set's iterator also visits what is added to it meanwhile.
  for (const name of names) {
    const member = flows.find((each) => each.name === name);
    for (const other of member?.cycle?.flows ?? []) names.add(other);
    if (!member?.targets.some(({ sharedBy }) => sharedBy)) continue;
    const tables = await describeTargets(client, sink, [member]);
    for (const { table, sharedBy = [] } of member.targets) {
      const oid = tables.get(table)?.oid;
      const recorded = oid === undefined ? [] : await recordedWriters(client, sink, oid);
      for (const other of sharedBy) if (recorded?.includes(other) ?? true) names.add(other);
    }
  }
  return flows.filter(({ name }) => names.has(name));
}

/** Several flows in one transaction. They share the copies of their targets, and take turns to have staging tables. */
export class ScratchGroup {
  #staged: ScratchFlow | undefined;
  readonly #joined = new Set<ScratchFlow>();

  constructor(
    private readonly client: Client,
    private readonly sink: Sink,
    readonly members: readonly ScratchFlow[],
    /** The tables that held rows before the run, to which its rows may refer. */
    private readonly foundFull: readonly string[],
  ) {}

  get flows(): PlanFlow[] {
    return this.members.map(({ flow }) => flow);
  }

  async open(): Promise<void> {
    for (const member of this.members) await member.create();
  }

  /** Has each flow `load` in its turn, and settles each cycle after the last of its flows. */
  async inTurn(load: (member: ScratchFlow) => Promise<void>): Promise<void> {
    for (const member of this.members) {
      await this.#stage(member);
      await load(member);
      const cycle = this.flows.filter(({ name }) => member.flow.cycle?.flows.includes(name));
      if (cycle.at(-1) !== member.flow) continue;
      const tallies = await settleCopies(this.client, this.sink, cycle, this.foundFull);
      for (const each of this.members) each.addTallies(tallies[cycle.indexOf(each.flow)]);
    }
  }

  async #stage(member: ScratchFlow): Promise<void> {
    if (this.#staged === member) return;
    await this.#staged?.unstage();
    this.#staged = member;
    await member.stage();
    if (!this.#joined.has(member)) await member.copyJoins("stage");
    this.#joined.add(member);
  }
}
