// `_ferry_ids` has the number that `id_of` gave each value of a tag, and `_ferry_id_tags` the last number of each tag.
// Numbers commit apart from the rows that use them, so a long partition never keeps another waiting for one.
import type { Client } from "pg";
import { hasTable, quoteName, transaction, withClient } from "../postgres/index.js";
import type { Database } from "../sources/index.js";

/** Where new numbers are kept. */
export interface IdKeeper {
  readonly database: Database;
  readonly migration: string;
}

// An index entry holds about 2,700 bytes.
const AS_STORED = `CASE WHEN octet_length(given.value) <= 2000 THEN given.value
  ELSE left(given.value, 100) || '... sha256:' || encode(sha256(textsend(given.value)), 'hex') END COLLATE "C"`;

const RESERVE = `INSERT INTO _ferry_id_tags AS tags (tag, last, migrations) VALUES ($1, $2::bigint + $3::bigint, ARRAY[$4])
  ON CONFLICT (tag) DO UPDATE SET last = greatest(tags.last, $2) + $3,
    migrations = array_remove(tags.migrations, $4) || $4::text
  RETURNING last - $3 AS before`;

// Two workers that number the same values do so in the same order, so neither can hold what the other waits for.
const HAND_OUT = `WITH given AS (SELECT value COLLATE "C", nth FROM unnest($2::text[]) WITH ORDINALITY AS given (value, nth)),
  added AS (
    INSERT INTO _ferry_ids (tag, value, id)
    SELECT $1, value, $3::bigint + row_number() OVER (ORDER BY min(nth)) FROM given GROUP BY value ORDER BY value
    ON CONFLICT DO NOTHING RETURNING value, id)
  SELECT array_agg(id ORDER BY nth)::text AS ids FROM given LEFT JOIN added USING (value)`;

/**
 * Lists rows `into` a temporary table, each with its position and the number of its value. `arrays` are as a step that
 * `numbers` gives them. Without a `keeper`, a value that has no number gets a negative one, which is not kept.
 */
export async function listNumbered(
  client: Client,
  keeper: IdKeeper | undefined,
  { tag, into }: { readonly tag: string; readonly into: string },
  arrays: readonly (string | null)[],
): Promise<void> {
  const query = listKnown(into, arrays.length - 1, keeper !== undefined);
  let [left, ids]: [readonly (string | null)[], string | null] = [arrays, null];
  // A value that another worker numbers first is found at the next turn.
  while (left[0] !== null) {
    const { rows } = await client.query<string[]>({ text: query, values: [tag, ids, ...left], rowMode: "array" });
    const [[count = "0", ...rest] = []] = rows;
    if (!keeper || count === "0") return;
    left = rest;
    ids = await handOut(client, keeper, tag, count, rest.at(-1) ?? "{}");
  }
}

/** Lists the rows whose values have numbers, in `$2` or in the store. Gives how many values have none, and their rows. */
function listKnown(into: string, depth: number, keeps: boolean): string {
  const position = Array.from({ length: depth }, (_, nth) => `position_${nth + 1}`);
  const given = [...position.map((_, nth) => `$${nth + 3}::integer[]`), `$${depth + 3}::text[]`, "$2::bigint[]"];
  const stored = `(SELECT id FROM _ferry_ids WHERE (tag, value) = ($1, ${AS_STORED}))`;
  const standIn = keeps ? "" : ", -1 - (hashtextextended(given.value, 0) & 9223372036854775807)";
  return `WITH found AS MATERIALIZED (
      SELECT ${position.join()}, ${AS_STORED} AS value, coalesce(given.id, ${stored}${standIn}) AS id
      FROM unnest(${given.join()}) AS given (${position.join()}, value, id) WHERE given.value IS NOT NULL),
    listed AS (INSERT INTO ${quoteName(into)} SELECT ${position.join()}, id FROM found WHERE id IS NOT NULL)
    SELECT count(DISTINCT value)::text, ${[...position, "value"].map((name) => `array_agg(${name})::text`).join()}
    FROM found WHERE id IS NULL`;
}

/** Gives an array with a number for each of the values, or null where another worker has given it one. */
function handOut(own: Client, keeper: IdKeeper, tag: string, count: string, values: string): Promise<string | null> {
  const { database, migration } = keeper;
  const give = async (client: Client): Promise<string | null> => {
    const step = async (query: string, parameters: unknown[]): Promise<Record<string, string> | undefined> => {
      const ask = async () => (await client.query<Record<string, string>>(query, parameters)).rows[0];
      return client === own ? ask() : transaction(client, database.schema, ask);
    };
    const reserved = await step(RESERVE, [tag, 0, count, migration]);
    return (await step(HAND_OUT, [tag, values, reserved?.before]))?.ids ?? null;
  };
  return database.embedded ? give(own) : withClient(database, give);
}

/** Notes that the migration uses the tag, and has its new numbers begin past `least`. */
export async function startNumbersPast(client: Client, migration: string, tag: string, least: string): Promise<void> {
  await client.query(RESERVE, [tag, least, 0, migration]);
}

/** The highest number that `id_of` has handed out for a tag, if any. */
export async function lastId(client: Client, tag: string): Promise<string | undefined> {
  const { rows } = await client.query<{ last: string }>("SELECT last FROM _ferry_id_tags WHERE tag = $1 AND last > 0", [
    tag,
  ]);
  return rows[0]?.last;
}

/** The tags whose numbers a sink keeps. It reads in a transaction or outside one. */
export async function keptTags(client: Client, schema: string): Promise<string[]> {
  const table = `${quoteName(schema)}._ferry_id_tags`;
  if (!(await hasTable(client, table))) return [];
  return (await client.query<{ tag: string }>(`SELECT tag FROM ${table}`)).rows.map(({ tag }) => tag);
}
