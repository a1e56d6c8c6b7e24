import type { Client } from "pg";
import { shorten } from "../apply/index.js";
import { EXIT } from "../common/index.js";
import type { Plan, PlanFlow } from "../plan/index.js";
import { advisoryKey, begin } from "../postgres/index.js";
import { type DeadLetter, type ErrorLimits, foldRejected, type RejectedSum, sumRejected } from "../store/index.js";
import { databaseOf, type FlowTask, type RunContext, StepError } from "../work/index.js";

// Past this many done-records with rejections, a flow's are folded into one, so that summing them never gets slow.
const MOST_SUMMED = 200;

/** The most records that may be rejected, in one flow or in the whole run. */
export interface Limit {
  readonly setting: "on_error" | "max_errors";
  readonly most: number;
  readonly scope: "flow" | "run";
}

/** The limits that a flow's rejections count against. Those of a `retry` take the place of the plan's. */
export function limitsOf({ runtime }: Plan, flow: PlanFlow, { onError, maxErrors }: ErrorLimits = {}): Limit[] {
  const run = { onError: onError ?? runtime.onError, maxErrors: maxErrors ?? runtime.maxErrors };
  const own = {
    onError: onError === undefined ? flow.runtime.onError : undefined,
    maxErrors: maxErrors === undefined ? flow.runtime.maxErrors : undefined,
  };
  const limits: Limit[] = [];
  if ((own.onError ?? run.onError) === "fail") {
    limits.push({ setting: "on_error", most: 0, scope: own.onError ? "flow" : "run" });
  }
  if (own.maxErrors !== undefined) limits.push({ setting: "max_errors", most: own.maxErrors, scope: "flow" });
  if (run.maxErrors !== undefined) limits.push({ setting: "max_errors", most: run.maxErrors, scope: "run" });
  return limits;
}

/** The rejection that a failure names. */
export type Culprit = Pick<DeadLetter, "sourceId" | "error">;

/**
 * The rejections that one partition may commit. What has been spent is summed from the sinks' done-records under a
 * lock that lasts until the commit, so the budget holds across threads, machines and earlier attempts alike.
 */
export class ErrorBudget {
  readonly #context: RunContext;
  readonly #task: FlowTask;
  readonly #flow: PlanFlow;
  readonly #limits: Limit[] = [];
  readonly #otherSinks: Client[] = [];
  readonly #embedded = new Map<string, readonly RejectedSum[]>();

  constructor(context: RunContext, task: FlowTask, flow: PlanFlow) {
    this.#context = context;
    this.#task = task;
    this.#flow = flow;
    // A record that is bad now may be mended before the cutover, which is when the limits are enforced.
    if (task.after) return;
    this.#limits.push(...limitsOf(context.loaded.plan, flow, task.run.errorLimits));
  }

  /** The most that a partition could reject if it were the only one. */
  get most(): number {
    return Math.min(...this.#limits.map(({ most }) => most));
  }

  /** Throws if this many rejections, of which `letter` is one, pass a limit on top of what is `spent`. */
  check(rejected: number, letter: Culprit, spent = { flow: 0, run: 0 }): void {
    const passed = this.#limits.find(({ most, scope }) => rejected + spent[scope] > most);
    if (!passed) return;
    const record = `${letter.sourceId === null ? "a record" : `record ${shorten(letter.sourceId)}`} was rejected`;
    const whose = passed.scope === "flow" ? "the flow's own" : "the run's";
    const { readsFiles } = this.#context.connections.connector(this.#flow.driver.connection);
    const mend = readsFiles ? "mend the file and `ferryc run --fresh`" : "mend the source and `ferryc retry`";
    const help = (goOn: string): string => `${goOn}; or ${mend}; or change the flow and \`ferryc run --fresh\``;
    const problem =
      passed.setting === "on_error"
        ? {
            code: "F0603",
            message: `${record}: ${letter.error}`,
            help: help("set it aside with `ferryc retry --on-error dead_letter`"),
          }
        : {
            code: "F0604",
            message: `past ${whose} \`max_errors\` of ${passed.most}: ${record}: ${letter.error}`,
            help: help("allow more with `ferryc retry --max-errors N`"),
          };
    throw new StepError({ problem: { ...problem, exit: EXIT.unfinished }, cause: "records", stops: passed.scope });
  }

  /**
   * Before the partition's transaction. An embedded sink may share its one connection with the flow's own, and nothing
   * else writes to it meanwhile, so what has been spent there is read now.
   */
  async open(): Promise<void> {
    for (const sink of this.#sinks.filter((each) => each !== this.#flow.sink)) {
      if (!(await this.#context.connections.database(sink)).embedded) continue;
      this.#embedded.set(sink, await this.#spentOn(sink, await this.#visit(sink)));
      await this.release();
    }
  }

  /** The last act of a partition's transaction. Call `release` after its commit. */
  async reserve(client: Client, rejected: number, letter: Culprit): Promise<void> {
    const spent = { flow: 0, run: 0 };
    for (const sink of this.#sinks) {
      const sums =
        this.#embedded.get(sink) ??
        (await this.#spentOn(sink, sink === this.#flow.sink ? client : await this.#visit(sink)));
      for (const { flow, sum, records } of sums) {
        spent.run += Number(sum);
        if (flow !== this.#flow.name) continue;
        spent.flow += Number(sum);
        if (records > MOST_SUMMED) await foldRejected(client, this.#task.run.id, flow, sum);
      }
    }
    this.check(rejected, letter, spent);
  }

  async release(): Promise<void> {
    await Promise.all(this.#otherSinks.splice(0).map((client) => client.end()));
  }

  /** The sinks that the limits count over, in the order in which every partition locks them. */
  get #sinks(): readonly string[] {
    if (this.#limits.some(({ setting, scope }) => setting === "max_errors" && scope === "run")) return this.#task.sinks;
    return this.#limits.length > 0 ? [this.#flow.sink] : [];
  }

  async #spentOn(sink: string, client: Client): Promise<readonly RejectedSum[]> {
    const { run } = this.#task;
    const flows = this.#context.loaded.plan.flows.filter((flow) => flow.sink === sink).map(({ name }) => name);
    await client.query(`SELECT pg_advisory_xact_lock(${advisoryKey("budget", run.id, sink)})`);
    return sumRejected(client, run.id, flows);
  }

  async #visit(sink: string): Promise<Client> {
    const database = await databaseOf(this.#context, sink);
    const client = await database.connect();
    this.#otherSinks.push(client);
    await begin(client, database.schema, { readOnly: true });
    return client;
  }
}
