import type { Client, QueryResult } from "pg";
import { copier, type FieldPath, mergeTrimmings, type StoredCopy } from "../letters/index.js";
import type { PlanFlow, PlanInput } from "../plan/index.js";
import { hasTable } from "../postgres/index.js";
import type { Chunk, Range } from "../records/index.js";
import { nameOfRecord } from "./named-letters.js";

const LETTERS_PER_INSERT = 500;
const LETTERS_PER_TRIM = 50;

export async function hasDeadLetters(client: Client, migration: string, flow: string): Promise<boolean> {
  if (!(await hasTable(client, "_ferry_dlq"))) return false;
  const letters = "SELECT FROM _ferry_dlq WHERE migration = $1 AND flow = $2 LIMIT 1";
  return (await client.query(letters, [migration, flow])).rowCount === 1;
}

/** The SQL for one of a letter's columns. It is null in a table that has not been migrated since ferryc 0.1.0. */
export async function laterColumn(client: Client, name: "kept" | "has_namesake"): Promise<string> {
  const column = "SELECT FROM pg_attribute WHERE attrelid = '_ferry_dlq'::regclass AND attname = $1";
  return (await client.query(column, [name])).rowCount === 1 ? name : "NULL";
}

/** The names of the flows that have dead letters in the transaction's schema. */
export async function flowsWithLetters(client: Client, migration: string): Promise<string[]> {
  if (!(await hasTable(client, "_ferry_dlq"))) return [];
  const { rows } = await client.query<{ flow: string }>(
    "SELECT DISTINCT flow FROM _ferry_dlq WHERE migration = $1 ORDER BY 1",
    [migration],
  );
  return rows.map(({ flow }) => flow);
}

/** How many dead letters each flow has, for those that have any. */
export async function countLetters(client: Client, migration: string): Promise<Map<string, number>> {
  if (!(await hasTable(client, "_ferry_dlq"))) return new Map();
  const { rows } = await client.query<{ flow: string; count: number }>(
    "SELECT flow, count(*)::float8 FROM _ferry_dlq WHERE migration = $1 GROUP BY flow",
    [migration],
  );
  return new Map(rows.map(({ flow, count }) => [flow, count]));
}

export interface DeadLetter extends StoredCopy {
  readonly target: string | null;
  readonly error: string;
  /** Its record has no key, and another has had the same name, so a replay cannot tell which of them was mended. */
  readonly hasNamesake: boolean;
}

/** One flow's rows of `_ferry_dlq`, as one run sees them inside a transaction. */
export class DeadLetters {
  static readonly #EARLIER = "migration = $1 AND flow = $2 AND run <> $3";
  readonly #client: Client;
  readonly #scope: readonly string[];
  #keylessTrimmings: QueryResult<Pick<StoredCopy, "kept">> | undefined;

  constructor(client: Client, scope: { readonly migration: string; readonly flow: string; readonly run: string }) {
    this.#client = client;
    this.#scope = [scope.migration, scope.flow, scope.run];
  }

  /** Gives their ids. Each value is a parameter of its own: in an array, the driver would copy a huge record many times. */
  async add(partition: number, letters: readonly DeadLetter[]): Promise<string[]> {
    const ids: string[] = [];
    for (let from = 0; from < letters.length; from += LETTERS_PER_INSERT) {
      const values: unknown[] = [...this.#scope, partition];
      const rows = letters.slice(from, from + LETTERS_PER_INSERT).map((letter) => {
        const { sourceId, target, error, record, kept, hasNamesake } = letter;
        const cells = [sourceId, target, error, record, kept && JSON.stringify(kept), hasNamesake];
        const own = cells.map((value) => `$${values.push(value)}`);
        return `($1, $2, $3, $4, ${own.join(", ")})`;
      });
      const added = await this.#client.query<{ id: string }>(
        `INSERT INTO _ferry_dlq (migration, flow, run, partition, source_id, target, error, record, kept, has_namesake)
         VALUES ${rows.join(", ")} RETURNING id`,
        values,
      );
      ids.push(...added.rows.map(({ id }) => id));
    }
    return ids;
  }

  /** Removes these letters, or else all of the flow's, whichever run made them. */
  async remove(ids?: readonly string[]): Promise<void> {
    if (ids) await this.#client.query("DELETE FROM _ferry_dlq WHERE id = ANY ($1)", [ids]);
    else await this.#client.query("DELETE FROM _ferry_dlq WHERE migration = $1 AND flow = $2", this.#scope.slice(0, 2));
  }

  /** Whether this run has made any. */
  async hasOwn(): Promise<boolean> {
    const query = "SELECT FROM _ferry_dlq WHERE migration = $1 AND flow = $2 AND run = $3 LIMIT 1";
    return (await this.#client.query(query, [...this.#scope])).rowCount === 1;
  }

  /** Whether earlier runs left letters with a key, and letters without one. */
  async earlier(): Promise<{ readonly keyed: boolean; readonly keyless: boolean }> {
    const exists = (test: string): string =>
      `EXISTS (SELECT FROM _ferry_dlq WHERE ${DeadLetters.#EARLIER} AND source_id ${test})`;
    const { rows } = await this.#client.query<{ keyed: boolean; keyless: boolean }>(
      `SELECT ${exists("IS NOT NULL")} AS keyed, ${exists("IS NULL")} AS keyless`,
      [...this.#scope],
    );
    return rows[0] ?? { keyed: false, keyless: false };
  }

  /** Removes what earlier runs said of these records, now read again. One without a key is known by its name or content. */
  async forget({ driver, driverFields: { naming } }: PlanFlow, chunk: Chunk, keylessToo: boolean): Promise<void> {
    const ids = await chunk.sourceIds();
    await this.#deleteEarlier(
      "source_id = ANY ($4::jsonb[])",
      ids.filter((id) => id !== null),
    );
    if (!keylessToo) return;
    const keyless = await chunk.describe(ids.flatMap((id, position) => (id === null ? position : [])));
    if (naming) {
      const names = `SELECT ${nameOfRecord("given", naming)} FROM unnest($4::jsonb[]) AS given`;
      const trimmed = keyless.map(copier(driver, { only: naming })).map(({ record }) => record);
      await this.#deleteEarlier(`source_id IS NULL AND ${nameOfRecord("record", naming)} IN (${names})`, trimmed);
    }
    this.#keylessTrimmings ??= await this.#client.query<Pick<StoredCopy, "kept">>(
      `SELECT DISTINCT kept FROM _ferry_dlq WHERE ${DeadLetters.#EARLIER} AND source_id IS NULL`,
      [...this.#scope],
    );
    for (const kept of mergeTrimmings(this.#keylessTrimmings.rows.map((row) => row.kept))) {
      const copies = keyless.map(copier(driver, kept)).map(({ record }) => record);
      await this.#deleteEarlier("source_id IS NULL AND record = ANY ($4::jsonb[])", copies);
    }
  }

  /** Takes these fields out of the earlier letters that hold whole records. */
  async withhold(driver: PlanInput, except: readonly FieldPath[]): Promise<void> {
    const trim = copier(driver, { except }, () => []);
    for (let after = "0"; except.length > 0; ) {
      const { rows } = await this.#client.query<{ id: string; record: string }>(
        `SELECT id, record::text FROM _ferry_dlq WHERE ${DeadLetters.#EARLIER} AND kept IS NULL AND id > $4
         ORDER BY _ferry_dlq.id LIMIT ${LETTERS_PER_TRIM}`,
        [...this.#scope, after],
      );
      if (rows.length === 0) return;
      const trimmed = rows
        .map(({ id, record }) => ({ id, ...trim({ sourceId: null, record }) }))
        .filter(({ kept }) => kept);
      await this.#client.query(
        `UPDATE _ferry_dlq SET record = trimmed.record, kept = $3
         FROM unnest($1::bigint[], $2::jsonb[]) AS trimmed (id, record) WHERE _ferry_dlq.id = ANY ($1) AND _ferry_dlq.id = trimmed.id`,
        [trimmed.map(({ id }) => id), trimmed.map(({ record }) => record), JSON.stringify({ except })],
      );
      after = rows.at(-1)?.id ?? after;
    }
  }

  /** How many letters earlier runs left. */
  async count(): Promise<number> {
    if (!(await hasTable(this.#client, "_ferry_dlq"))) return 0;
    const query = `SELECT count(*)::float8 FROM _ferry_dlq WHERE ${DeadLetters.#EARLIER}`;
    return (await this.#client.query<{ count: number }>(query, [...this.#scope])).rows[0]?.count ?? 0;
  }

  async forgetAll(): Promise<void> {
    await this.#client.query(`DELETE FROM _ferry_dlq WHERE ${DeadLetters.#EARLIER}`, [...this.#scope]);
  }

  /** Cuts the earlier letters into ranges of ids, for a replay. */
  async partition(rows: number): Promise<{ ranges: Range[]; estimatedRecords: number }> {
    const result = await this.#client.query<{ first: string; last: string; count: string }>(
      `SELECT min(id) AS first, max(id) AS last, count(*)
       FROM (SELECT id, row_number() OVER (ORDER BY id) - 1 AS n FROM _ferry_dlq WHERE ${DeadLetters.#EARLIER}) AS letter
       GROUP BY n / $4::bigint ORDER BY 1`,
      [...this.#scope, rows],
    );
    return {
      ranges: result.rows.map(({ first, last }) => ({ first, last })),
      estimatedRecords: result.rows.reduce((sum, { count }) => sum + Number(count), 0),
    };
  }

  /** The earlier letters of a range, in batches of about `bytes`. With `remove`, each is deleted as it is given. */
  async *read(
    range: Range,
    { bytes, records, remove }: { readonly bytes: number; readonly records: number; readonly remove: boolean },
  ): AsyncGenerator<readonly DeadLetter[]> {
    const kept = await laterColumn(this.#client, "kept");
    const hasNamesake = await laterColumn(this.#client, "has_namesake");
    const batches = await this.#client.query<{ ids: string[] }>(
      `SELECT array_agg(id) AS ids
       FROM (
         SELECT id, row_number() OVER by_id AS n, sum(octet_length(record::text)) OVER by_id AS size
         FROM _ferry_dlq WHERE ${DeadLetters.#EARLIER} AND id BETWEEN $4 AND $5 WINDOW by_id AS (ORDER BY id)
       ) AS letter
       GROUP BY size / $6::bigint, n / $7::bigint ORDER BY min(id)`,
      [...this.#scope, range.first, range.last, bytes, records],
    );
    for (const { ids } of batches.rows) {
      const letters = "FROM _ferry_dlq WHERE id = ANY ($1)";
      const { rows } = await this.#client.query<DeadLetter>(
        `WITH letter AS (${remove ? `DELETE ${letters} RETURNING *` : `SELECT * ${letters}`})
         SELECT source_id::text AS "sourceId", target, error, record::text, ${kept} AS kept,
           ${hasNamesake} IS TRUE AS "hasNamesake"
         FROM letter ORDER BY id`,
        [ids],
      );
      yield rows;
    }
  }

  async #deleteEarlier(test: string, values: readonly string[]): Promise<void> {
    const statement = `DELETE FROM _ferry_dlq WHERE ${DeadLetters.#EARLIER} AND ${test}`;
    if (values.length > 0) await this.#client.query(statement, [...this.#scope, values]);
  }
}
