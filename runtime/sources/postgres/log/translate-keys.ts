import { isUtf8 } from "node:buffer";
import type { Client } from "pg";
import { classifyError } from "../../../postgres/index.js";
import type { ChangeKey } from "../../../records/index.js";

const BEYOND_ASCII = /[\u0080-\u00ff]/;

/**
 * Turns keys that have a character for each byte of the database's encoding into text, in place. One that is no text is
 * left out, since no target can hold its record.
 */
export async function translateKeys(client: Client, encoding: string, keys: Set<ChangeKey>): Promise<void> {
  const raw = [...keys].filter((key) => BEYOND_ASCII.test(key));
  for (const key of raw) keys.delete(key);
  const bytes = raw.map((key) => Buffer.from(key, "latin1"));
  const texts =
    encoding === "SQL_ASCII" ? bytes.filter((key) => isUtf8(key)).map(String) : await convert(client, encoding, bytes);
  for (const text of texts) keys.add(text);
}

async function convert(client: Client, encoding: string, keys: readonly Buffer[]): Promise<string[]> {
  if (keys.length === 0) return [];
  try {
    const query = "SELECT convert_from(decode(key, 'hex'), $2) AS key FROM unnest($1::text[]) AS key";
    const { rows } = await client.query<{ key: string }>(query, [keys.map((key) => key.toString("hex")), encoding]);
    return rows.map(({ key }) => key);
  } catch (error) {
    if (classifyError(error) !== "data") throw error;
    if (keys.length === 1) return [];
    const middle = keys.length >>> 1;
    const first = await convert(client, encoding, keys.slice(0, middle));
    return [...first, ...(await convert(client, encoding, keys.slice(middle)))];
  }
}
