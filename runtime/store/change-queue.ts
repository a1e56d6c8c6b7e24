// `_ferry_dirty` is the queue of keys to apply. Its rows are only inserted and deleted. Each holds many keys as a JSON
// array, since a row for each key would cost as much as applying it. A row without keys stands for a whole entity.
import type { Client } from "pg";
import { asSubquery, quoteText } from "../postgres/index.js";
import type { ChangeKey } from "../records/index.js";

const KEYS_PER_ROW = 2000;
const MOST_ROWS_CLAIMED = 5000;

/** The name of a flow's driver in the queue. A joined entity has its alias, which is never empty. */
export const DRIVER = "";

/** The name in the queue for the keys that have come or gone in a table which a flow's `on_missing` looks in. */
export function referenceInput(table: string): string {
  return `keys of ${table}`;
}

/** An input of a flow, whose changes are queued apart from any other's. */
export interface QueuedInput {
  readonly flow: string;
  readonly input: string;
}

/** What a batch has taken from a flow's queue, by input. */
export type Claimed = ReadonlyMap<
  string,
  { readonly keys: ReadonlySet<ChangeKey>; readonly whole: boolean; readonly ageMs: number }
>;

export interface QueueSize {
  readonly flow: string;
  readonly keys: number;
  readonly whole: boolean;
  readonly oldestSeconds: number;
}

interface QueueRow {
  readonly id: string;
  readonly size: number;
}

const INSERT = "INSERT INTO _ferry_dirty (migration, flow, input, keys, size, written_at)";

/** A migration's queue, inside the caller's transaction. What it adds dates from `ageMs` ago. */
export class ChangeQueue {
  /** The flows that it has added to. */
  readonly added = new Set<string>();
  /** The rows that `addNewlyFound` has added. */
  readonly #found: QueueRow[] = [];

  constructor(
    private readonly client: Client,
    private readonly migration: string,
    public ageMs = 0,
  ) {}

  async add(inputs: readonly QueuedInput[], keys: readonly ChangeKey[]): Promise<void> {
    const rows: string[] = [];
    const values: unknown[] = [];
    for (let from = 0; from < keys.length; from += KEYS_PER_ROW) {
      const part = keys.slice(from, from + KEYS_PER_ROW);
      rows.push(`($${values.push(JSON.stringify(part))}, ${part.length})`);
    }
    if (rows.length > 0) await this.#insert(inputs, `VALUES ${rows.join(", ")}`, values);
  }

  /** Adds the keys that a query gives. They stay in Postgres, however many they are. */
  async addFound(
    inputs: readonly QueuedInput[],
    query: string,
    values: readonly unknown[] = [],
  ): Promise<readonly QueueRow[]> {
    const numbered = `SELECT key, row_number() OVER () - 1 AS nth FROM ${asSubquery(query)} AS found`;
    return this.#insert(
      inputs,
      `SELECT json_agg(key)::text, count(*) FROM (${numbered}) AS numbered GROUP BY nth / ${KEYS_PER_ROW} ORDER BY min(nth)`,
      values,
    );
  }

  /**
   * The same for one input, whose flow's lock the caller holds. Of many keys, those that are queued already are left out:
   * a joined row that all records seek would otherwise add them faster than they are taken.
   */
  async addNewlyFound(own: QueuedInput, query: string, values: readonly unknown[] = []): Promise<void> {
    const [migration, flow, input] = [this.migration, own.flow, own.input].map(quoteText);
    const queued = `SELECT json_array_elements_text(keys::json) FROM _ferry_dirty
      WHERE (migration, flow, input) = (${migration}, ${flow}, ${input}) AND (SELECT count(*) FROM found) > ${KEYS_PER_ROW}`;
    const rows = await this.addFound(
      [own],
      `WITH found AS MATERIALIZED ${asSubquery(query)} TABLE found EXCEPT ${queued} ORDER BY 1`,
      values,
    );
    for (const row of rows) this.#found.push(row);
  }

  /** Takes back the first of the keys that `addNewlyFound` has added for a flow, and no more than so many. */
  async takeFound(flow: string, most: number): Promise<ChangeKey[]> {
    let size = 0;
    const ids = this.#found.splice(0).flatMap((row) => ((size += row.size) <= most ? row.id : []));
    if (ids.length === 0) return [];
    const { rows } = await this.client.query<{ keys: string }>(
      "DELETE FROM _ferry_dirty WHERE (migration, flow) = ($1, $2) AND id = ANY ($3) RETURNING keys",
      [this.migration, flow, ids],
    );
    return rows.flatMap(({ keys }) => JSON.parse(keys) as ChangeKey[]);
  }

  /** Has every record of these inputs read again. */
  async addWhole(inputs: readonly QueuedInput[]): Promise<void> {
    await this.#insert(inputs, "SELECT NULL::text, 0");
  }

  /** Has a batch run for these inputs, though no record is to be read. */
  async addNothing(inputs: readonly QueuedInput[]): Promise<void> {
    await this.#insert(inputs, "SELECT '[]', 0");
  }

  /**
   * Takes the oldest rows, of about so many keys. A change that is captured from now on gets a row of its own, so the
   * source must be read after this, and not before.
   */
  async claim(flow: string, most: number): Promise<Claimed> {
    const { rows } = await this.client.query<{ input: string; keys: string | null; ageMs: number }>(
      `DELETE FROM _ferry_dirty WHERE (migration, flow) = ($1, $2) AND id = ANY (ARRAY(
         SELECT id FROM (
           SELECT id, sum(size) OVER (ORDER BY id) - size AS before
           FROM _ferry_dirty WHERE (migration, flow) = ($1, $2) ORDER BY id LIMIT ${MOST_ROWS_CLAIMED}
         ) AS oldest WHERE before < $3))
       RETURNING input, keys, extract(epoch FROM now() - written_at)::float8 * 1000 AS "ageMs"`,
      [this.migration, flow, most],
    );
    const claimed = new Map<string, { keys: Set<ChangeKey>; whole: boolean; ageMs: number }>();
    for (const { input, keys, ageMs } of rows) {
      const own = claimed.get(input) ?? { keys: new Set(), whole: false, ageMs };
      claimed.set(input, own);
      if (keys === null) own.whole = true;
      else for (const key of JSON.parse(keys) as ChangeKey[]) own.keys.add(key);
      own.ageMs = Math.max(own.ageMs, ageMs);
    }
    return claimed;
  }

  /** Of each flow that has anything queued. */
  async sizes(): Promise<QueueSize[]> {
    const { rows } = await this.client.query<QueueSize>(
      `SELECT flow, sum(size)::float8 AS keys, bool_or(keys IS NULL) AS whole,
         extract(epoch FROM clock_timestamp() - min(written_at))::float8 AS "oldestSeconds"
       FROM _ferry_dirty WHERE migration = $1 GROUP BY flow`,
      [this.migration],
    );
    return rows;
  }

  /** Those of these flows that have anything queued. It takes no longer for a long queue. */
  async waiting(flows: readonly string[]): Promise<string[]> {
    const { rows } = await this.client.query<{ name: string }>(
      `SELECT name FROM unnest($2::text[]) AS name,
         LATERAL (SELECT FROM _ferry_dirty WHERE (migration, flow) = ($1, name) LIMIT 1) AS queued`,
      [this.migration, flows],
    );
    return rows.map(({ name }) => name);
  }

  async #insert(
    inputs: readonly QueuedInput[],
    parts: string,
    values: readonly unknown[] = [],
  ): Promise<readonly QueueRow[]> {
    if (inputs.length === 0) return [];
    const [migration, readers, age] = [1, 2, 3].map((nth) => `$${values.length + nth}`);
    const { rows } = await this.client.query<QueueRow>(
      `${INSERT} SELECT ${migration}, flow, input, keys, size, now() - ${age}::float8 * interval '1 ms'
       FROM (${parts}) AS part (keys, size), json_to_recordset(${readers}) AS reader (flow text, input text)
       RETURNING id, size`,
      [...values, this.migration, JSON.stringify(inputs.map(({ flow, input }) => ({ flow, input }))), this.ageMs],
    );
    if (rows.length > 0) for (const { flow } of inputs) this.added.add(flow);
    return rows;
  }
}
