// A follower keeps two things true whenever it is between batches: a mirror's row is what its record gives, and a
// record's rows are what it gives with the mirrors as they are, unless the record is queued or is a clash. So each input
// is judged on its own, and a joined row that has changed casts no doubt on the records that joined it.
import type { Client } from "pg";
import { ChangeBatch, followOf, followTask, lockFlows, type Logs, onSink, passBarrier } from "../../changes/index.js";
import type { PlanFlow } from "../../plan/index.js";
import type { ChangeKey } from "../../records/index.js";
import { refuseUnguarded, runSettings, type Sink } from "../../sink/index.js";
import { ChangeQueue, DRIVER, queuedKeys, readPositions, referenceInput } from "../../store/index.js";
import { RETRY_LIMITS, withRetries, type WorkContext } from "../../work/index.js";
import { type FollowedSince, refuseWithoutFollower } from "./readiness.js";
import { BEFORE_QUEUED_AMONG, originColumns, parsedKey, queuedAmong, type Trace, type TracedInput } from "./traces.js";

const FIRST_PAGE = 200;
const LARGEST_PAGE = 5000;
/** The follower waits while a page is rebuilt, so pages are sized to take about this long. */
const PAGE_MS = 500;
/** The server frees the flow's lock if this process freezes, or waits this long for a source. */
const LONGEST_IDLE = "60s";

export interface WrongRecord {
  readonly key: ChangeKey;
  /** Those in which it has other rows than it should. */
  readonly traces: readonly Trace[];
}

export interface Verdicts {
  readonly changing: number;
  readonly wrong: readonly WrongRecord[];
}

export interface Followed {
  readonly context: WorkContext;
  readonly sink: Sink;
  readonly flow: PlanFlow;
  readonly logs: Logs;
  readonly since: FollowedSince;
}

/** What a record has in one table. */
interface Traced {
  readonly digests: string;
  readonly clash: boolean;
}

/** Rebuilds suspects with the follower's own program, and undoes that. It commits nothing. */
export class SecondLook {
  pageSize = FIRST_PAGE;

  constructor(private readonly followed: Followed) {}

  /** Returns once all that the sources have committed so far is queued, or applied. */
  async catchUp(): Promise<void> {
    const { context, logs, flow } = this.followed;
    await passBarrier(context, logs, () => refuseWithoutFollower(context, flow));
  }

  async judge(input: TracedInput, keys: readonly ChangeKey[]): Promise<Verdicts> {
    const { context } = this.followed;
    const { changing, wrong } = await withRetries(context, () => this.#look(input, keys), {
      limit: RETRY_LIMITS.short,
    });
    if (changing === 0 || wrong.length === 0 || input.input !== DRIVER) return { changing, wrong };
    // A record that is changing may have taken the key of another, which is right as things stand.
    const alone = await this.judge(
      input,
      wrong.map(({ key }) => key),
    );
    return { changing: changing + alone.changing, wrong: alone.wrong };
  }

  #look(input: TracedInput, keys: readonly ChangeKey[]): Promise<Verdicts> {
    const { context, sink, flow, since } = this.followed;
    const settings = { ...runSettings(sink), idle_in_transaction_session_timeout: LONGEST_IDLE };
    const look = async (client: Client): Promise<Verdicts> => {
      await lockFlows(client, context, [flow]);
      await since.confirm(client);
      const began = performance.now();
      const before = await tracesOf(client, input, keys);
      await client.query("SAVEPOINT rebuild");
      await this.#rebuild(client, input, keys);
      const after = await tracesOf(client, input, keys);
      await client.query("ROLLBACK TO rebuild");
      if (keys.length === this.pageSize) this.#resize(performance.now() - began);

      const changed = keys.flatMap((key): WrongRecord | [] => {
        const traces = input.traces.filter(
          (_, nth) => before[nth]?.get(key)?.digests !== after[nth]?.get(key)?.digests,
        );
        return traces.length > 0 ? { key, traces } : [];
      });
      // A follower tries clashes again by itself.
      let wrong = await this.#unqueued(
        client,
        input,
        changed.filter(({ key }) => !before.some((traced) => traced.get(key)?.clash)),
      );
      if (wrong.length > 0) {
        // Any write that the rebuild has read is then in the queue, from which the lock keeps it from being taken.
        await this.catchUp();
        wrong = await this.#unqueued(client, input, wrong);
      }
      return { changing: changed.length - wrong.length, wrong };
    };
    return onSink(context, look, { rollBack: true, settings });
  }

  async #rebuild(client: Client, { input }: TracedInput, keys: readonly ChangeKey[]): Promise<void> {
    const { context, sink, flow, since } = this.followed;
    const { name } = context.loaded.plan;
    await refuseUnguarded(client, sink, flow);
    const task = followTask(context, flow, since.followed, await readPositions(client, name));
    const batch = new ChangeBatch(client, context, queueingNothing(flow), task, new ChangeQueue(client, name));
    await batch.open();
    await (input === DRIVER ? batch.rebuild(keys) : batch.refreshMirror(input, keys));
  }

  async #unqueued(client: Client, input: TracedInput, records: readonly WrongRecord[]): Promise<WrongRecord[]> {
    if (records.length === 0) return [];
    await client.query(BEFORE_QUEUED_AMONG);
    const { rows } = await client.query<{ key: string }>(
      queuedAmong(this.followed.context.loaded.plan.name, input, "SELECT unnest($1::text[]) AS key"),
      [records.map(({ key }) => key)],
    );
    const queued = new Set(rows.map(({ key }) => key));
    const left = records.filter(({ key }) => !queued.has(key));
    return input.input === DRIVER ? this.#unreferring(client, left) : left;
  }

  /** Those that refer to no key whose coming or going is still queued. */
  async #unreferring(client: Client, records: WrongRecord[]): Promise<WrongRecord[]> {
    const { sink, flow } = this.followed;
    let left = records;
    for (const { table, referrers } of followOf(flow).references ?? []) {
      if (left.length === 0) break;
      const queued = queuedKeys(sink.plan.name, { flow: flow.name, input: referenceInput(table) });
      const keys = (await client.query<{ key: string | null }>(queued)).rows.map(({ key }) => key);
      if (keys.length === 0) continue;
      if (keys.includes(null)) return [];
      const { rows } = await client.query<{ key: ChangeKey }>(sink.sqlOf(referrers), [JSON.stringify(keys)]);
      const referring = new Set(rows.map(({ key }) => key));
      left = left.filter(({ key }) => !referring.has(key));
    }
    return left;
  }

  #resize(tookMs: number): void {
    const factor = Math.min(PAGE_MS / tookMs, 4);
    this.pageSize = Math.min(Math.max(Math.round(this.pageSize * factor), FIRST_PAGE / 4), LARGEST_PAGE);
  }
}

/** One joined row may have a million records to queue, only for that to be undone. */
function queueingNothing(flow: PlanFlow): PlanFlow {
  const follow = followOf(flow);
  const joins = follow.joins.map((mirror) => ({ ...mirror, drivers: undefined }));
  return { ...flow, follow: { ...follow, joins, read: [] } };
}

/** For each of the input's traces, what those of these records have that have anything there. */
async function tracesOf(
  client: Client,
  input: TracedInput,
  keys: readonly ChangeKey[],
): Promise<Map<ChangeKey, Traced>[]> {
  const found: Map<ChangeKey, Traced>[] = [];
  await client.query("SET LOCAL enable_seqscan = off");
  for (const { stored } of input.traces) {
    const { rows } = await client.query<Traced & { key: string }>(
      `SELECT key, encode(sha256(string_agg(digest, '' ORDER BY digest)), 'base64') AS digests, bool_or(clash) AS clash
       FROM unnest($1::text[]) AS given (key), LATERAL (
         SELECT digest, clash FROM (${stored}) AS traced
         WHERE (${originColumns(input).join(", ")}) = (${parsedKey(input, "given.key").join(", ")}) OFFSET 0
       ) AS own
       GROUP BY key`,
      [keys],
    );
    found.push(new Map(rows.map((row) => [row.key, row])));
  }
  await client.query("SET LOCAL enable_seqscan = on");
  return found;
}
