// A record without a key is known by the fields that its target's key is made of, which are here called its name. So it
// is still known after its other fields have been mended.
import type { Client } from "pg";
import { copier, type FieldPath, type StoredCopy } from "../letters/index.js";
import type { PlanFlow } from "../plan/index.js";
import { quoteText } from "../postgres/index.js";
import type { SourceRecord } from "../records/index.js";

const MARK_SHARED = "UPDATE _ferry_dlq SET has_namesake = true";
const DROP_TABLES = "DROP TABLE pg_temp._ferry_named, pg_temp._ferry_namesakes";

/** SQL for the name of a `jsonb` record. It is null if any of the fields is. */
export function nameOfRecord(record: string, paths: readonly FieldPath[]): string {
  const values = paths.map((path) => `nullif(${record} #> ARRAY[${path.map(quoteText).join(", ")}], 'null')::text`);
  return `(${values.join(" || ',' || ")})`;
}

/** Pairs a flow's letters with the source's records by name, inside the caller's transaction. */
export class NamedLetters {
  private constructor(
    private readonly client: Client,
    private readonly flow: PlanFlow,
    private readonly paths: readonly FieldPath[],
  ) {}

  /** Absent if no letter has a name to itself. It marks those that share one with another letter, as `markShared` does. */
  static async open(client: Client, migration: string, flow: PlanFlow): Promise<NamedLetters | undefined> {
    const paths = flow.driverFields.naming;
    if (!paths) return undefined;
    await client.query(`CREATE TEMP TABLE _ferry_named (name text, id bigint) ON COMMIT DROP;
      CREATE INDEX ON pg_temp._ferry_named USING hash (name);
      CREATE TEMP TABLE _ferry_namesakes (id bigint, record jsonb, kept jsonb) ON COMMIT DROP`);
    const { rowCount } = await client.query(
      `WITH unmarked AS (
         SELECT * FROM (
           SELECT name, id, has_namesake, count(*) OVER (PARTITION BY name) AS letters
           FROM _ferry_dlq, LATERAL (SELECT ${nameOfRecord("record", paths)} AS name) AS named
           WHERE migration = $1 AND flow = $2 AND source_id IS NULL AND name IS NOT NULL
         ) AS letter WHERE NOT has_namesake
       ), marked AS (${MARK_SHARED} WHERE id IN (SELECT id FROM unmarked WHERE letters > 1))
       INSERT INTO pg_temp._ferry_named SELECT name, id FROM unmarked WHERE letters = 1`,
      [migration, flow.name],
    );
    if (rowCount) return new NamedLetters(client, flow, paths);
    await client.query(DROP_TABLES);
    return undefined;
  }

  /** Notes a copy of each of these records that has a letter's name. */
  async collect(records: readonly SourceRecord[], copy: (record: SourceRecord) => StoredCopy): Promise<void> {
    const names = records.map(copier(this.flow.driver, { only: this.paths })).map(({ record }) => record);
    // `OFFSET 0` keeps it an index probe, where a join would scan every letter for each chunk.
    const { rows } = await this.client.query<{ id: string; position: number }>(
      `SELECT id, position::integer FROM unnest($1::jsonb[]) WITH ORDINALITY AS given (record, position),
       LATERAL (SELECT id FROM pg_temp._ferry_named WHERE name = ${nameOfRecord("record", this.paths)} OFFSET 0) AS named`,
      [names],
    );
    if (rows.length === 0) return;
    const copies = rows.map(({ position }) => copy(records[position - 1]!));
    await this.client.query(
      "INSERT INTO pg_temp._ferry_namesakes SELECT * FROM unnest($1::bigint[], $2::jsonb[], $3::jsonb[])",
      [
        rows.map(({ id }) => id),
        copies.map(({ record }) => record),
        copies.map(({ kept }) => kept && JSON.stringify(kept)),
      ],
    );
  }

  /** Marks each letter whose name several records have. */
  async markShared(): Promise<void> {
    await this.client.query(`${MARK_SHARED}
      WHERE id IN (SELECT id FROM pg_temp._ferry_namesakes GROUP BY id HAVING count(*) > 1);
      ${DROP_TABLES}`);
  }

  /** Replaces the copy of each letter whose name exactly one record has. */
  async refresh(): Promise<void> {
    await this.client.query(`
      UPDATE _ferry_dlq AS letter SET record = namesake.record, kept = namesake.kept
      FROM (SELECT *, count(*) OVER (PARTITION BY id) AS records FROM pg_temp._ferry_namesakes) AS namesake
      WHERE letter.id = namesake.id AND records = 1;
      ${DROP_TABLES}`);
  }
}
