import type { Client } from "pg";
import { copier, type KeptFields, mergeTrimmings } from "../letters/index.js";
import type { PlanFlow } from "../plan/index.js";
import type { Chunk } from "../records/index.js";
import { hasDeadLetters, laterColumn } from "./dead-letters.js";

/** `key`: a letter stands for the record with its key, if it has one. `content`: only while the record is unchanged. */
export type MatchBy = "key" | "content";

const digestOf = (kind: string, json: string): string => `sha256(convert_to('${kind}' || ${json}::text, 'UTF8'))`;
const BY_KEY = digestOf("key", "source_id");
const BY_CONTENT = digestOf("content", "record");

// The `= ANY` makes it an index probe, where the join alone would scan every letter for each chunk.
const take = (digest: string): string => `
  WITH candidate AS (
    SELECT position, digest, row_number() OVER (PARTITION BY digest ORDER BY position) AS nth
    FROM (SELECT position, ${digest} AS digest FROM unnest($1::integer[], $2::jsonb[]) AS given (position, value)) AS given
  ), taken AS (
    UPDATE pg_temp._ferry_letters AS letter SET unmatched = unmatched - wanted
    FROM (SELECT digest, count(*) AS wanted FROM candidate GROUP BY digest) AS asked
    WHERE letter.digest = asked.digest AND letter.digest = ANY (ARRAY(SELECT digest FROM candidate))
    RETURNING letter.digest, unmatched + wanted AS available
  )
  SELECT position FROM candidate JOIN taken USING (digest) WHERE nth <= available`;

/** Pairs a flow's records with its dead letters, each letter at most once, inside the caller's transaction. */
export class LetterMatcher {
  private constructor(
    private readonly client: Client,
    private readonly flow: PlanFlow,
    private readonly by: MatchBy,
    /** How the letters that are matched by content were trimmed. None if there are no letters at all. */
    private readonly trimmings: readonly (KeptFields | null)[] | undefined,
  ) {}

  /** One matcher at a time: a new one ends the last. */
  static async open(client: Client, migration: string, flow: PlanFlow, by: MatchBy): Promise<LetterMatcher> {
    if (!(await hasDeadLetters(client, migration, flow.name))) return new LetterMatcher(client, flow, by, undefined);
    const scope = [migration, flow.name];
    const letters = "FROM _ferry_dlq WHERE migration = $1 AND flow = $2";
    const byContent = by === "content" ? "true" : "source_id IS NULL";
    await client.query(`DROP TABLE IF EXISTS pg_temp._ferry_letters;
      CREATE TEMP TABLE _ferry_letters (digest bytea PRIMARY KEY, unmatched bigint) ON COMMIT DROP`);
    await client.query(
      `INSERT INTO pg_temp._ferry_letters
       SELECT ${BY_KEY}, count(*) ${letters} AND source_id IS NOT NULL GROUP BY 1
       UNION ALL SELECT ${BY_CONTENT}, count(*) ${letters} AND ${byContent} GROUP BY 1`,
      scope,
    );
    const { rows } = await client.query<{ kept: KeptFields | null }>(
      `SELECT DISTINCT ${await laterColumn(client, "kept")} AS kept ${letters} AND ${byContent}`,
      scope,
    );
    return new LetterMatcher(client, flow, by, mergeTrimmings(rows.map(({ kept }) => kept)));
  }

  /** Whether chunks must describe more of a row than is staged. */
  get needsWholeRecords(): boolean {
    return this.trimmings?.some((kept) => kept?.only === undefined) ?? false;
  }

  /** Those of the chunk's records, by default of all, that have a letter. Any matcher can be asked to match by key. */
  async match(chunk: Chunk, only?: readonly number[], by: MatchBy = this.by): Promise<Set<number>> {
    const positions = only ?? [...Array(chunk.size).keys()];
    const matched = new Set<number>();
    if (this.trimmings === undefined || positions.length === 0) return matched;
    const ids = await chunk.sourceIds();
    const keyed = positions.filter((position) => ids[position] !== null);
    const withLetters = await this.#ask(
      by === "key"
        ? take(digestOf("key", "value"))
        : `SELECT position FROM unnest($1::integer[], $2::jsonb[]) AS given (position, value)
           WHERE (SELECT true FROM pg_temp._ferry_letters WHERE digest = ${digestOf("key", "value")})`,
      keyed.map((position) => [position, ids[position] ?? ""]),
    );
    if (by === "key") for (const position of withLetters) matched.add(position);
    if (this.trimmings.length === 0) return matched;

    const keyless = positions.filter((position) => ids[position] === null);
    const compared = by === "key" ? keyless : [...withLetters, ...keyless];
    const records = compared.length > 0 ? await chunk.describe(compared) : [];
    for (const kept of this.trimmings) {
      const copy = copier(this.flow.driver, kept);
      const left = compared.flatMap((position, at): [number, string][] => {
        const record = records[at];
        return record && !matched.has(position) ? [[position, copy(record).record]] : [];
      });
      for (const position of await this.#ask(take(digestOf("content", "value")), left)) matched.add(position);
    }
    return matched;
  }

  async #ask(query: string, given: readonly (readonly [position: number, json: string])[]): Promise<number[]> {
    if (given.length === 0) return [];
    const values = [given.map(([position]) => position), given.map(([, json]) => json)];
    return (await this.client.query<{ position: number }>(query, values)).rows.map(({ position }) => position);
  }
}
