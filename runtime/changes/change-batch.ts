import type { Client } from "pg";
import { addLetters, copyJoin, lettersOf, loadChunk, readAhead, settleReferences, Staging } from "../apply/index.js";
import { letterContent } from "../letters/index.js";
import {
  type FlowFollow,
  type FollowedDriver,
  type FollowedLookup,
  FOLLOWING,
  type PlanFlow,
  type Step,
} from "../plan/index.js";
import { asSubquery, classifyError } from "../postgres/index.js";
import type { ChangeKey, Chunk, Selection } from "../records/index.js";
import { type ChangeQueue, DeadLetters, DRIVER, type FollowedFlow, type StoredPosition } from "../store/index.js";
import {
  askSource,
  capacityOf,
  type FlowTask,
  idKeeperOf,
  readOptions,
  readSource,
  type WorkContext,
} from "../work/index.js";
import { followOf, readersOf } from "./followed-plan.js";
import { ReferencedKeys } from "./referenced-keys.js";

// A batch reaches the sink's tables by index alone. A scan would test each row against every key of the batch, and the
// planner, which cannot see how many keys there are, chooses one for any table that was small when it was analyzed.
const BY_INDEX = "SET LOCAL enable_seqscan = off";
const BY_ANY_MEANS = "SET LOCAL enable_seqscan = on";
const LOOKUP_KEYS_AT_ONCE = 20_000;

/** How a followed flow reads its sources, once these positions have been captured. */
export function followTask(
  { loaded }: WorkContext,
  flow: PlanFlow,
  followed: FollowedFlow,
  positions: readonly StoredPosition[],
): FlowTask {
  const { chunkBytes, chunkRecords } = capacityOf(loaded.plan.runtime.tuning, { embedded: false, snapshots: 0 });
  return {
    run: { ...followed.run, kind: "run" },
    flow: flow.name,
    conditions: [...followed.conditions, ...FOLLOWING],
    sinks: [flow.sink],
    snapshots: {},
    after: Object.fromEntries(positions.flatMap(({ source, position }) => (position ? [[source, position]] : []))),
    chunkBytes,
    chunkRecords,
    stagedColumnsOnly: letterContent(loaded.plan, flow) !== "record",
  };
}

/** What can be done to a followed flow's tables, inside a transaction that holds the flow's lock. */
export class ChangeBatch {
  #staging!: Staging;
  readonly #referenced: ReferencedKeys;
  readonly #follow: FlowFollow;
  readonly #letters: DeadLetters;
  /** Whether it has left a record or a lookup row that may load at a later try. */
  hasClashes = false;

  constructor(
    private readonly client: Client,
    private readonly context: WorkContext,
    private readonly flow: PlanFlow,
    private readonly task: FlowTask,
    private readonly queue: ChangeQueue,
  ) {
    const { plan } = context.loaded;
    this.#follow = followOf(flow);
    this.#referenced = new ReferencedKeys(client, context.loaded, this.#follow);
    this.#letters = new DeadLetters(client, { migration: plan.name, flow: flow.name, run: task.run.id });
  }

  async open(): Promise<void> {
    const { client, context, flow, task } = this;
    const programs = { ...flow.programs, load: this.#follow.load };
    const sql = { conditions: task.conditions, sqlOf: context.loaded.sqlOf, ids: await idKeeperOf(context, flow) };
    this.#staging = new Staging(client, { ...sql, flow: { ...flow, programs } });
    await this.#staging.open(this.#follow.stage);
  }

  /** Brings a mirror up to date for these keys, or else whole, and queues the records that sought a row which changed. */
  async refreshMirror(alias: string, keys?: readonly ChangeKey[]): Promise<void> {
    const join = this.flow.joins.find((each) => each.alias === alias);
    const mirror = this.#follow.joins.find((each) => each.alias === alias);
    if (!join || !mirror) throw new Error(`the flow ${this.flow.name} has no join ${alias}`);
    const changes = keys && mirror.changes;
    if (changes) await this.#run(changes.list, JSON.stringify(keys));
    const selection: Selection = changes ? { kind: "changed", keys } : { kind: "all" };
    const steps = changes ? [BY_INDEX, ...changes.refresh] : [...mirror.replace, BY_INDEX];
    await copyJoin(this.#staging, join, readSource(this.context, this.task, join.input, selection), steps);
    if (mirror.drivers)
      await this.queue.addNewlyFound({ flow: this.flow.name, input: DRIVER }, this.#sql(mirror.drivers));
    await this.client.query(BY_ANY_MEANS);
  }

  /** Queues the records that refer to any of these keys, which have come or gone. */
  async queueReferrers(referrers: Step, keys: readonly ChangeKey[]): Promise<void> {
    await this.client.query(BY_INDEX);
    await this.queue.addNewlyFound({ flow: this.flow.name, input: DRIVER }, this.#sql(referrers), [
      JSON.stringify(keys),
    ]);
    await this.client.query(BY_ANY_MEANS);
  }

  /** Takes back all that these records made, and loads them as they are now. One that is not found has been deleted. */
  async rebuild(keys: readonly ChangeKey[]): Promise<void> {
    const driver = this.#driver();
    const { read, referenced = [], settle } = this.#follow;
    const rebuilt = new Set<ChangeKey>();
    for (let more = keys; more.length > 0; more = await this.#mayReturn(rebuilt)) {
      for (const key of [...more, ...(await this.#loadAgain(more))]) rebuilt.add(key);
    }
    if (driver.lookups.length + read.length + referenced.length === 0 && !settle) return;
    if (rebuilt.size > keys.length) await this.#run(driver.list, JSON.stringify([...rebuilt]));
    await this.#staging.send([BY_INDEX, ...driver.lookups.map(({ touch }) => touch)]);
    if (settle) {
      await this.regather();
      await this.client.query(BY_INDEX);
      await settleReferences(this.client, [settle], this.context.loaded.sqlOf);
    }
    await this.#queueReaders();
    await this.#referenced.queueChanges(this.queue);
    await this.client.query(BY_ANY_MEANS);
  }

  /** Chooses again the rows of the lookup keys that were touched. A key whose row the table refuses stays listed. */
  async regather(): Promise<void> {
    for (const lookup of this.#follow.driver?.lookups ?? []) {
      const ids = (await this.#run<{ id: string }>(lookup.touched)).map(({ id }) => id);
      if (ids.length === 0) continue;
      const readers = readersOf(this.context.loaded.plan, lookup.table);
      if (lookup.keys) await this.queue.addFound(readers, this.#sql(lookup.keys));
      await this.client.query(BY_INDEX);
      for (let from = 0; from < ids.length; from += LOOKUP_KEYS_AT_ONCE) {
        await this.#regatherKeys(lookup, ids.slice(from, from + LOOKUP_KEYS_AT_ONCE));
      }
      await this.client.query(BY_ANY_MEANS);
    }
  }

  /** Queues every record that the source has, and every one that the sink has rows of, unless it is queued already. */
  async queueEveryRecord(): Promise<void> {
    const { client, context, flow } = this;
    await client.query("CREATE TEMP TABLE _ferry_source_keys (key text) ON COMMIT DROP");
    const options = readOptions(context, this.task, flow.driver);
    const source = await context.connections.source(flow.driver.connection);
    const parts = source.changeKeys?.(flow.driver, options)[Symbol.asyncIterator]();
    if (!parts) throw new Error(`${flow.driver.connection} cannot list its keys`);
    try {
      for (;;) {
        const part = await askSource(context, flow.driver.connection, () => parts.next());
        if (part.done) break;
        await client.query("INSERT INTO _ferry_source_keys SELECT json_array_elements_text($1)", [
          JSON.stringify(part.value),
        ]);
      }
    } finally {
      await parts.return?.();
    }
    const origins = asSubquery(this.#sql(this.#driver().origins));
    await this.queue.addNewlyFound({ flow: flow.name, input: DRIVER }, `${origins} UNION TABLE _ferry_source_keys`);
  }

  /** For a flow whose driver is not followed: replaces its mirrors, rows and dead letters. */
  async reload(): Promise<void> {
    const { context, flow, task } = this;
    for (const { alias } of flow.joins) await this.refreshMirror(alias);
    await this.#referenced.noteBefore();
    await this.#staging.send(this.#follow.remove);
    await this.#letters.remove();
    for await (const { chunk, ...ahead } of readAhead(context, task, flow.driver, { kind: "all" })) {
      await this.#load(chunk, ahead);
    }
    await this.#staging.send(flow.programs.gather);
    if (this.#follow.settle) await settleReferences(this.client, [this.#follow.settle], context.loaded.sqlOf);
    await this.#referenced.queueChanges(this.queue);
    await this.queue.addWhole(this.#follow.read.flatMap(({ table }) => readersOf(context.loaded.plan, table)));
  }

  /** Gives the keys of the records that the source gave besides, since it takes them for equal to these. */
  async #loadAgain(keys: readonly ChangeKey[]): Promise<ChangeKey[]> {
    const { hasLooseKeys } = this.#driver();
    const asked = new Set(hasLooseKeys ? keys : []);
    const unasked: ChangeKey[] = [];
    const chunks = readAhead(this.context, this.task, this.flow.driver, { kind: "changed", keys });
    try {
      // All rows go before any comes, so that two records can swap keys. The source is read meanwhile.
      const first = chunks.next();
      first.catch(() => {});
      await this.#takeBack(keys);
      for (let next = await first; !next.done; next = await chunks.next()) {
        const { chunk, ...ahead } = next.value;
        const others = hasLooseKeys ? (await keysOf(chunk)).filter((key) => !asked.has(key)) : [];
        if (others.length > 0) await this.#takeBack(others);
        for (const key of others) unasked.push(key);
        await this.#load(chunk, ahead);
      }
    } finally {
      await chunks.return(undefined);
    }
    if (unasked.length > 0) await this.#run(this.#driver().list, JSON.stringify([...keys, ...unasked]));
    return unasked;
  }

  /**
   * The flow's other records that refer to keys which the listed ones have just brought. Rows that refer to each other
   * can only come back together: alone, each would be dropped for the lack of the others.
   */
  async #mayReturn(rebuilt: ReadonlySet<ChangeKey>): Promise<ChangeKey[]> {
    const { references = [], settle } = this.#follow;
    if (!settle?.drop.length) return [];
    const found = new Set<ChangeKey>();
    await this.client.query(BY_INDEX);
    for (const { table, referrers } of references) {
      const gained = await this.#referenced.gained(table);
      const rows = gained.length > 0 ? await this.#run<{ key: ChangeKey }>(referrers, JSON.stringify(gained)) : [];
      for (const { key } of rows) if (!rebuilt.has(key)) found.add(key);
    }
    await this.client.query(BY_ANY_MEANS);
    return [...found];
  }

  async #takeBack(keys: readonly ChangeKey[]): Promise<void> {
    const { list, letters } = this.#driver();
    await this.client.query(BY_INDEX);
    await this.#run(list, JSON.stringify(keys));
    await this.#queueReaders();
    await this.#referenced.noteBefore();
    const results = await this.#staging.send([...this.#follow.remove, letters.remove, BY_ANY_MEANS]);
    const ids = (results.at(-2)?.rows ?? []).map(({ letter }: { letter: string }) => letter);
    if (ids.length > 0) await this.#letters.remove(ids);
  }

  async #load(chunk: Chunk, ahead: Parameters<typeof loadChunk>[2]): Promise<void> {
    const { plan } = this.context.loaded;
    const { rejections } = await loadChunk(this.#staging, chunk, ahead);
    const letters = await lettersOf({ plan, flow: this.flow }, chunk, rejections, () => undefined);
    await addLetters(this.#staging, this.#letters, { partition: 0, chunk, rejections, letters, follows: true });
    this.hasClashes ||= rejections.some(({ isClash }) => isClash);
  }

  async #queueReaders(): Promise<void> {
    for (const { table, keys } of this.#follow.read) {
      if (keys) await this.queue.addFound(readersOf(this.context.loaded.plan, table), this.#sql(keys));
    }
  }

  async #regatherKeys(lookup: FollowedLookup, ids: readonly string[]): Promise<void> {
    await this.client.query("SAVEPOINT regather");
    try {
      for (const step of lookup.regather) await this.#run(step, ids);
      await this.client.query("RELEASE regather");
    } catch (error) {
      if (classifyError(error) !== "data") throw error;
      await this.client.query("ROLLBACK TO regather; RELEASE regather");
      this.hasClashes = true;
      const middle = ids.length >>> 1;
      if (middle > 0)
        for (const half of [ids.slice(0, middle), ids.slice(middle)]) await this.#regatherKeys(lookup, half);
    }
  }

  #driver(): FollowedDriver {
    if (!this.#follow.driver) throw new Error(`the driver of ${this.flow.name} is not followed`);
    return this.#follow.driver;
  }

  #sql(step: Step): string {
    return this.context.loaded.sqlOf(step);
  }

  async #run<Row>(step: Step, ...values: unknown[]): Promise<Row[]> {
    return (await this.client.query(this.#sql(step), values)).rows;
  }
}

async function keysOf(chunk: Chunk): Promise<ChangeKey[]> {
  const keys = (await chunk.changeKeys?.([...Array(chunk.size).keys()])) ?? [];
  return keys.filter((key) => key !== null);
}
