import type { QueryResult } from "pg";
import type { RowInput } from "../../../plan/index.js";
import { quoteText, withClient } from "../../../postgres/index.js";
import { type Followed, familyOf } from "./followed.js";

/** For each input, a digest of all in the catalog that can change its records, or hide their changes, without a word. */
export async function readFingerprints(
  followed: Followed,
  inputs: readonly RowInput[],
): Promise<(string | undefined)[]> {
  const { server, publication } = followed;
  const read = JSON.stringify(inputs.map((input) => (input.everyColumn ? null : input.columns)));
  const query = `SET LOCAL jit = off;
WITH RECURSIVE ${familyOf(server.schema, inputs)},
publication AS (SELECT oid, xmin FROM pg_publication WHERE pubname = ${quoteText(publication.name)})
SELECT input, encode(sha256(textsend(concat_ws(' ',
  (SELECT (oid, xmin) FROM publication),
  string_agg(concat_ws(':', oid, relpersistence, relreplident,
    ARRAY(SELECT xmin::text FROM pg_inherits WHERE inhrelid = oid ORDER BY inhseqno),
    ARRAY(
      SELECT oid FROM pg_publication_rel
      WHERE prpubid = (SELECT oid FROM publication)
        AND prrelid = ANY (family.oid || ARRAY(SELECT relid::oid FROM pg_partition_ancestors(family.oid)))
      ORDER BY oid DESC LIMIT 1
    ),
    ARRAY(SELECT indkey::text FROM pg_index WHERE indrelid = oid AND (indisprimary OR indisreplident) ORDER BY 1)
  ), ' ' ORDER BY oid),
  ARRAY(
    SELECT concat_ws(':', attnum, attribute.xmin, ARRAY(
      SELECT (pg_enum.oid, enumlabel) FROM pg_type JOIN pg_enum ON enumtypid IN (pg_type.oid, typelem, typbasetype)
      WHERE pg_type.oid = atttypid ORDER BY pg_enum.oid
    ))
    FROM pg_attribute AS attribute
    WHERE attrelid = root AND attnum > 0 AND NOT attisdropped
      AND (${quoteText(read)}::jsonb -> input = 'null' OR ${quoteText(read)}::jsonb -> input ? attname)
    ORDER BY attnum
  )
))), 'hex') AS fingerprint
FROM family JOIN pg_class USING (oid) GROUP BY input, root`;
  const results = (await withClient(server, (client) => client.query(query))) as unknown as QueryResult<{
    input: number;
    fingerprint: string;
  }>[];
  const found = new Map(results.at(-1)?.rows.map(({ input, fingerprint }) => [input, fingerprint]));
  return inputs.map((_, input) => found.get(input));
}
