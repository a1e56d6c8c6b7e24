import { type PlanFlow, type Script, SCRIPT_STAGES, scriptsOf, type ScriptStage } from "../../plan/index.js";
import type { Check } from "../../results/index.js";
import { isFailedScript, pendingScripts, runScripts } from "../../scripts/index.js";
import { flowsOn, type Sink } from "../../sink/index.js";
import { begunFlows, type RunRecord } from "../../store/index.js";
import { type RunContext, sinkNames, sinkOf } from "../../work/index.js";
import { behindReplays, failedChecks, unfinishedRunOf } from "../start/index.js";

const MOST_NAMED = 5;

/** The scripts of one attempt at a run. Each method may be repeated, and then gives its earlier checks again. */
export class ScriptStages {
  readonly #scripts: readonly Script[];
  /** By sink, those that had yet to run when first asked for. */
  readonly #pending = new Map<string, readonly Script[]>();

  constructor(
    private readonly context: RunContext,
    private readonly run: RunRecord,
    private readonly notify: (message: string) => void,
  ) {
    this.#scripts = run.editedScripts ?? scriptsOf(context.loaded);
  }

  async before(): Promise<Check[]> {
    const checks: Check[] = [];
    for (const sink of await this.#sinks()) {
      if (!checks.some(isFailedScript)) checks.push(...(await runScripts(sink, await this.#pendingOf(sink, "before"))));
    }
    return checks;
  }

  /** For a sink whose flows of this run have all their rows. */
  async loaded(sink: Sink): Promise<Check[]> {
    const scripts = await this.#pendingOf(sink, "loaded");
    if (scripts.length === 0 || this.#waits(sink, "loaded", await unloadedFlows(sink))) return [];
    return runScripts(sink, scripts);
  }

  /** For a run whose checks have passed. `runs` are all of the migration's, with this one. */
  async after(runs: () => Promise<readonly RunRecord[]>): Promise<Check[]> {
    const checks: Check[] = [];
    for (const sink of await this.#sinks()) {
      // A resume may have brought scripts of the earlier stages, which are new since the checks.
      const scripts = await this.#pendingOf(sink, ...SCRIPT_STAGES);
      if (scripts.length === 0) continue;
      const [unloaded, history] = [await unloadedFlows(sink), await runs()];
      // Flows that read what a replay has added are loaded again after it. One that adds nothing leaves none to wait for.
      const behind = this.run.changed?.length === 0 ? [] : behindReplays(sink.plan, history).flows;
      const unready = flowsOn(sink).filter(
        (flow) =>
          unloaded.includes(flow) ||
          behind.includes(flow) ||
          unfinishedRunOf(history, flow.name) !== undefined ||
          failedChecks(history, flow.name).length > 0,
      );
      if (!this.#waits(sink, "after", unready)) checks.push(...(await runScripts(sink, scripts)));
    }
    return checks;
  }

  #waits(sink: Sink, stage: ScriptStage, flows: readonly PlanFlow[]): boolean {
    if (flows.length === 0) return false;
    const names = flows.slice(0, MOST_NAMED).map(({ name }) => `\`${name}\``);
    const more = flows.length > MOST_NAMED ? ` and ${flows.length - MOST_NAMED} more` : "";
    const until = stage === "after" ? "loaded and checked" : "loaded";
    this.notify(
      `the ${stage}/ scripts of \`${sink.database.name}\` wait for ${names.join(", ")}${more} to be ${until}`,
    );
    return true;
  }

  #sinks(): Promise<Sink[]> {
    const names = sinkNames(this.context, this.run.flows).filter((name) =>
      this.#scripts.some(({ sink }) => sink === name),
    );
    return Promise.all(names.map((name) => sinkOf(this.context, name, this.run)));
  }

  async #pendingOf(sink: Sink, ...stages: readonly ScriptStage[]): Promise<Script[]> {
    const { name } = sink.database;
    if (!this.#scripts.some((script) => script.sink === name)) return [];
    const pending = this.#pending.get(name) ?? (await pendingScripts(sink, this.#scripts));
    this.#pending.set(name, pending);
    return pending.filter(({ stage }) => stages.includes(stage));
  }
}

export async function unloadedFlows(sink: Sink): Promise<PlanFlow[]> {
  const begun = await begunFlows(sink.database, sink.plan.name);
  return flowsOn(sink).filter(({ name }) => !begun.some(({ flow, finished }) => flow === name && finished));
}
