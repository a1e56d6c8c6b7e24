import type { Client } from "pg";

/** The highest number that `id_of` has handed out for a tag, if any. */
export async function lastId(client: Client, tag: string): Promise<string | undefined> {
  const { rows } = await client.query<{ last: string }>("SELECT last FROM _ferry_id_tags WHERE tag = $1 AND last > 0", [
    tag,
  ]);
  return rows[0]?.last;
}
