import type { Client } from "pg";
import {
  copyJoin,
  loadChunk,
  type LoadedChunk,
  readAhead,
  type Rejection,
  Staging,
  untakenTallies,
} from "../../apply/index.js";
import type { PlanFlow, PlanJoin, PlanTarget } from "../../plan/index.js";
import { hasTable, quoteName, sendAhead } from "../../postgres/index.js";
import type { Chunk } from "../../records/index.js";
import { addCounts, type Counts, NO_COUNTS, type Tally } from "../../results/index.js";
import {
  createEnums,
  createStandIns,
  flowsOn,
  onCopies,
  quoteCopy,
  type Sink,
  targetRows,
  targetsOf,
} from "../../sink/index.js";
import { type FlowTask, readSource, type WorkContext } from "../../work/index.js";

const TEMPORARY_TABLES =
  "SELECT oid::regclass::text AS name FROM pg_class WHERE relnamespace = pg_my_temp_schema() AND relkind = 'r'";

/** Picks records from a chunk, by position. */
export type Picker = (chunk: Chunk) => Promise<(position: number) => boolean>;

export interface LoadOptions {
  /** By default, every record is loaded. */
  readonly pick?: Picker;
  readonly onRejected?: (chunk: Chunk, rejections: readonly Rejection[]) => Promise<void>;
  /** Has chunks describe all of a row, and not only what is staged. */
  readonly wholeRecords?: boolean;
}

/**
 * Replays a flow's own SQL into temporary tables, inside a transaction that the caller rolls back. With `pg_temp`
 * first in the search path, `CREATE TABLE orders` makes a temporary table, which then hides the real one.
 */
export class ScratchFlow {
  readonly #context: WorkContext;
  readonly #sink: Sink;
  readonly #task: FlowTask;
  readonly #staging: Staging;
  #counts = NO_COUNTS;
  /** The temporary tables that were there before its staging tables. */
  #lasting: readonly string[] = [];

  constructor(client: Client, context: WorkContext, sink: Sink, flow: PlanFlow, task: FlowTask) {
    this.#context = context;
    this.#sink = sink;
    this.#task = task;
    this.#staging = new Staging(client, { flow, conditions: task.conditions, sqlOf: onCopies(sink).sqlOf });
  }

  get flow(): PlanFlow {
    return this.#staging.flow;
  }

  /** Creates the copies of the targets and the work tables, and fills those of the joins. */
  async open(): Promise<void> {
    await this.create();
    await this.stage();
    await this.copyJoins("stage");
  }

  /** Creates the work tables, and the copies of those targets of which no other writer has made one. */
  async create(): Promise<void> {
    const staging = this.#staging;
    const { client, flow } = staging;
    await sendAhead(client, `SET LOCAL search_path = pg_temp, ${quoteName(this.#sink.database.schema)}`);
    await createEnums(client, this.#sink, flow);
    const targets: PlanTarget[] = [];
    for (const target of flow.targets) {
      if (!target.sharedBy || !(await hasTable(client, quoteCopy(target)))) targets.push(target);
    }
    const keys = targets.flatMap(({ lateKey }) => (lateKey ? { ...lateKey.step, when: lateKey.earlyWhen } : []));
    await staging.sendAhead([
      ...targets.map(({ create }) => create),
      ...keys,
      // `begin` starts by dropping its work tables, and must find these and not those of an unfinished run.
      ...flow.workTables.map((name) => `CREATE TEMP TABLE ${quoteName(name)} ()`),
      ...flow.programs.begin,
    ]);
  }

  /** Creates the staging tables, and fills those of the joins that are kept there. */
  async stage(): Promise<void> {
    const { client, flow } = this.#staging;
    await createStandIns(client, this.#sink, flow);
    await this.#aliasOtherSchemas();
    this.#lasting = await this.#temporaryTables();
    await this.#staging.open();
    await this.copyJoins("co_partition");
  }

  /** Drops the staging tables, whose names another flow's would have too. */
  async unstage(): Promise<void> {
    const staged = (await this.#temporaryTables()).filter((name) => !this.#lasting.includes(name));
    if (staged.length > 0) await this.#staging.client.query(`DROP TABLE ${staged.join(", ")}`);
  }

  async copyJoins(strategy: PlanJoin["strategy"]): Promise<void> {
    for (const join of this.flow.joins.filter((each) => each.strategy === strategy)) {
      await copyJoin(this.#staging, join, readSource(this.#context, this.#task, join.input, { kind: "all" }));
    }
  }

  /** The steps for copies have no schemas, so a table of another schema that is only looked in gets a view by that name. */
  async #aliasOtherSchemas(): Promise<void> {
    const { client, flow } = this.#staging;
    for (const target of targetsOf(flowsOn(this.#sink))) {
      if (!target.relation || !flow.looksIn?.includes(target.table) || (await hasTable(client, quoteCopy(target))))
        continue;
      const rows = `SELECT ${target.key.map(quoteName).join(", ")} FROM ${targetRows(this.#sink.database, target)}`;
      await client.query(`CREATE VIEW ${quoteCopy(target)} AS ${rows}`);
    }
  }

  async #temporaryTables(): Promise<string[]> {
    return (await this.#staging.client.query<{ name: string }>(TEMPORARY_TABLES)).rows.map(({ name }) => name);
  }

  /** Reads the whole driver and loads its records. Gives the totals so far. */
  async load({ pick, onRejected, wholeRecords }: LoadOptions = {}): Promise<Counts> {
    const task = { ...this.#task, stagedColumnsOnly: !wholeRecords };
    const everything = [this.#context, task, this.#staging.flow.driver, { kind: "all" }] as const;
    const add = async (chunk: Chunk, { counts, rejections }: LoadedChunk, read: number): Promise<void> => {
      this.#counts = addCounts(this.#counts, { ...counts, read });
      this.#context.onProgress?.(this.#counts);
      if (rejections.length > 0) await onRejected?.(chunk, rejections);
    };
    if (pick === undefined) {
      for await (const { chunk, ...ahead } of readAhead(...everything)) {
        await add(chunk, await loadChunk(this.#staging, chunk, ahead), chunk.size);
      }
      return this.#counts;
    }
    for await (const chunk of readSource(...everything)) {
      const picked = await pick(chunk);
      const read = [...Array(chunk.size).keys()].filter(picked).length;
      if (read > 0) await add(chunk, await loadChunk(this.#staging, only(chunk, picked)), read);
    }
    return this.#counts;
  }

  /** The totals of all that it has loaded. */
  get counts(): Counts {
    return this.#counts;
  }

  addTallies(tallies: readonly Tally[] | undefined): void {
    this.#counts = addCounts(this.#counts, { ...NO_COUNTS, tallies });
  }

  /** What a run's summary would count, once a followed flow is loaded and settled. */
  async tallies(): Promise<Counts["tallies"]> {
    const untaken = await untakenTallies(this.#staging.client, this.flow, onCopies(this.#sink).sqlOf);
    return addCounts(this.#counts, { ...NO_COUNTS, tallies: untaken }).tallies;
  }

  /** Moves lookup tables over. */
  async gather(): Promise<void> {
    const { clear, gather } = this.#staging.flow.programs;
    await this.#staging.send([...clear, ...gather]);
  }
}

/** The chunk without the records that were not picked. The rest keep their positions. */
function only(chunk: Chunk, picked: (position: number) => boolean): Chunk {
  return {
    ...chunk,
    unreadable: chunk.unreadable.filter(({ record }) => picked(record)),
    encode(from, to) {
      const runs: { from: number; to: number }[] = [];
      for (let position = from; position < to; position += 1) {
        if (!picked(position)) continue;
        const last = runs.at(-1);
        if (last?.to === position) last.to += 1;
        else runs.push({ from: position, to: position + 1 });
      }
      return runs.flatMap((run) => chunk.encode(run.from, run.to));
    },
  };
}
