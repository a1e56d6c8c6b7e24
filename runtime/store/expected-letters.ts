import type { Client } from "pg";
import { quoteName, quoteRelation, quoteText } from "../postgres/index.js";
import type { Chunk } from "../records/index.js";

/** Where a followed flow's dead letters are. */
export interface FollowedLetters {
  readonly schema: string;
  readonly migration: string;
  readonly flow: string;
  /** The work table that has each letter's origin. */
  readonly origins: string;
}

export interface SurplusLetters {
  readonly count: number;
  /** The first few. */
  readonly examples: readonly { readonly sourceId: string | null; readonly error: string }[];
}

interface Rejected {
  readonly position: number;
  readonly target: string | null;
  readonly isClash: boolean;
}

/** A query for each origin that has a letter, with `clash`, and unless the letter is gone, its `source_id` and `target`. */
export function lettersByOrigin(letters: FollowedLetters): string {
  return `SELECT noted.*, source_id, target
    FROM ${originsOf(letters)} AS noted LEFT JOIN (${storedLetters(letters)}) AS own ON id = letter`;
}

/** The dead letters that a second reading of a followed flow would make, inside the caller's transaction. */
export class ExpectedLetters {
  /** It has each letter's `key` (a `ChangeKey`), `source_id`, `target` and `clash`. */
  static readonly TABLE = "pg_temp._ferry_expected_letters";

  private constructor(
    private readonly client: Client,
    private readonly stored: FollowedLetters,
  ) {}

  static async open(client: Client, stored: FollowedLetters): Promise<ExpectedLetters> {
    await client.query(
      `CREATE TEMP TABLE ${ExpectedLetters.TABLE} (key text, source_id jsonb, target text, clash boolean) ON COMMIT DROP`,
    );
    return new ExpectedLetters(client, stored);
  }

  async add(chunk: Chunk, rejections: readonly Rejected[]): Promise<void> {
    const positions = rejections.map(({ position }) => position);
    const ids = await chunk.sourceIds();
    await this.client.query(
      `INSERT INTO ${ExpectedLetters.TABLE} SELECT * FROM unnest($1::text[], $2::jsonb[], $3::text[], $4::boolean[])`,
      [
        await chunk.changeKeys?.(positions),
        positions.map((position) => ids[position]),
        rejections.map(({ target }) => target),
        rejections.map(({ isClash }) => isClash),
      ],
    );
  }

  /**
   * For a flow that has been drained: the stored letters beyond those that are expected. A drain tries every clash
   * again, so one that is left is right, though a copy of the table would not refuse its record.
   */
  stale(limit: number): Promise<SurplusLetters> {
    return this.#surplus(
      `SELECT id, source_id, error FROM (
         SELECT id, source_id, error, row_number() OVER (PARTITION BY source_id ORDER BY id) AS nth,
           count(clash) OVER (PARTITION BY source_id) AS clashes
         FROM (${storedLetters(this.stored)}) AS own
         LEFT JOIN (SELECT DISTINCT letter, clash FROM ${originsOf(this.stored)} WHERE clash) AS noted ON id = letter
       ) AS stored
       LEFT JOIN (SELECT coalesce(source_id, 'null') AS rejected, count(*) FROM ${ExpectedLetters.TABLE} GROUP BY 1) AS expected
         ON rejected = coalesce(source_id, 'null')
       WHERE nth > greatest(count, least(clashes, 1))`,
      limit,
    );
  }

  /** The stored letters that have no origin, so that no change would remove them, less any whose key cannot be read. */
  withoutOrigin(limit: number): Promise<SurplusLetters> {
    return this.#surplus(
      `SELECT id, source_id, error FROM (${storedLetters(this.stored)}) AS own
       WHERE NOT EXISTS (SELECT FROM ${originsOf(this.stored)} WHERE letter = id)
       ORDER BY id OFFSET (SELECT count(*) FROM ${ExpectedLetters.TABLE} WHERE key IS NULL)`,
      limit,
    );
  }

  async #surplus(letters: string, limit: number): Promise<SurplusLetters> {
    const { rows } = await this.client.query<SurplusLetters>(
      `WITH surplus AS MATERIALIZED (${letters})
       SELECT (SELECT count(*)::float8 FROM surplus), (
         SELECT coalesce(json_agg(json_build_object('sourceId', left(source_id::text, 300), 'error', error) ORDER BY id), '[]')
         FROM (TABLE surplus ORDER BY id LIMIT $1) AS example) AS examples`,
      [limit],
    );
    return rows[0]!;
  }
}

function storedLetters({ schema, migration, flow }: FollowedLetters): string {
  return `SELECT id, source_id, target, error FROM ${quoteName(schema)}._ferry_dlq
    WHERE migration = ${quoteText(migration)} AND flow = ${quoteText(flow)}`;
}

function originsOf({ schema, origins }: FollowedLetters): string {
  return quoteRelation({ schema, name: origins });
}
