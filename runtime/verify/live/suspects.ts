import type { Client } from "pg";
import { classifyError, quoteText } from "../../postgres/index.js";
import type { ChangeKey } from "../../records/index.js";
import { BEFORE_QUEUED_AMONG, originColumns, printedKey, queuedAmong, type Trace, type TracedInput } from "./traces.js";

/** Rows that belong to no record, so that no change would ever remove them. */
export interface Strays {
  readonly trace: Trace;
  /** Absent if their origins are not even of the key's type, which keeps the table from being compared. */
  readonly count?: number;
}

/** The records whose stored rows are not those of the copies. They stay in Postgres, in the copies' transaction. */
export class Suspects {
  readonly strays: Strays[] = [];

  private constructor(private readonly client: Client) {}

  static async find(client: Client, inputs: readonly TracedInput[]): Promise<Suspects> {
    const suspects = new Suspects(client);
    await client.query("CREATE TEMP TABLE _ferry_suspects (input text, key text, clash boolean) ON COMMIT DROP");
    for (const input of inputs) for (const trace of input.traces) await suspects.#compare(input, trace);
    await client.query("ANALYZE pg_temp._ferry_suspects");
    return suspects;
  }

  async count(): Promise<number> {
    const { rows } = await this.client.query<{ count: number }>(
      "SELECT count(*)::float8 FROM (SELECT DISTINCT input, key FROM pg_temp._ferry_suspects) AS suspect",
    );
    return rows[0]?.count ?? 0;
  }

  /** Lets go of those that have a change queued, since the follower will rebuild them. Gives their number. */
  async dropQueued(migration: string, input: TracedInput): Promise<number> {
    const own = `input = ${quoteText(input.input)}`;
    const queued = queuedAmong(migration, input, `SELECT key FROM pg_temp._ferry_suspects WHERE ${own}`);
    await this.client.query(BEFORE_QUEUED_AMONG);
    const { rows } = await this.client.query<{ count: number }>(
      `WITH dropped AS (DELETE FROM pg_temp._ferry_suspects WHERE ${own} AND key IN (${queued}) RETURNING key)
       SELECT count(DISTINCT key)::float8 FROM dropped`,
    );
    return rows[0]?.count ?? 0;
  }

  /**
   * Gives an input's suspects, as many at a time as `size` then says. Clashes come apart from the rest: rebuilt together
   * with the record that has its key, one might win this time.
   */
  async *pages({ input }: TracedInput, size: () => number): AsyncGenerator<ChangeKey[]> {
    for (const clash of [false, true]) {
      await this.client.query(`DECLARE suspects CURSOR FOR
        SELECT key FROM pg_temp._ferry_suspects WHERE input = ${quoteText(input)} GROUP BY key HAVING bool_or(clash) = ${clash}`);
      try {
        for (;;) {
          const { rows } = await this.client.query<{ key: string }>(`FETCH ${size()} FROM suspects`);
          if (rows.length === 0) break;
          yield rows.map(({ key }) => key);
        }
      } finally {
        await this.client.query("CLOSE suspects");
      }
    }
  }

  async #compare(input: TracedInput, trace: Trace): Promise<void> {
    const origin = originColumns(input);
    const typed = origin.map((name, nth) => `${name}::${input.types[nth]} AS ${name}`).join(", ");
    await this.client.query("SAVEPOINT compare");
    try {
      const { rows } = await this.client.query<{ count: number }>(
        `WITH differing AS MATERIALIZED (
           SELECT ${printedKey(origin)} AS key, bool_or(clash) AS clash, abs(sum(side)) AS rows
           FROM (
             SELECT ${typed}, digest, clash, 1 AS side FROM (${trace.stored}) AS traced
             UNION ALL SELECT ${typed}, digest, clash, -1 FROM (${trace.copy}) AS traced
           ) AS either
           GROUP BY ${origin.join(", ")}, digest HAVING sum(side) <> 0
         ), noted AS (INSERT INTO pg_temp._ferry_suspects SELECT $1, key, clash FROM differing WHERE key IS NOT NULL)
         SELECT coalesce(sum(rows), 0)::float8 AS count FROM differing WHERE key IS NULL`,
        [input.input],
      );
      if (rows[0]?.count) this.strays.push({ trace, count: rows[0].count });
    } catch (error) {
      if (classifyError(error) !== "data" || trace.role !== "target") throw error;
      await this.client.query("ROLLBACK TO compare");
      this.strays.push({ trace });
    }
    await this.client.query("RELEASE compare");
  }
}
