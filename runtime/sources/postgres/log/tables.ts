import type { Client } from "pg";
import type { RowInput } from "../../../plan/index.js";
import { type Followed, familyOf } from "./followed.js";

/** A followed entity's own relation, or one of its partitions or inheriting children. */
export interface Table {
  readonly oid: number;
  /** Qualified, and quoted where it must be. */
  readonly sql: string;
  readonly isRoot: boolean;
  readonly kind: "r" | "p" | "v" | "m" | "f";
  readonly isLogged: boolean;
  readonly isOwned: boolean;
  /** Its own id, and if it is a partition, those of the tables above it. */
  readonly ancestors: readonly number[];
  /** By name, each column's number. */
  readonly columns: Readonly<Record<string, number>>;
  readonly generated: readonly string[];
  readonly key: readonly string[];
  readonly isKeyDeferrable: boolean;
  /** Its replica identity: the default, nothing, full or an index. */
  readonly identity: "d" | "n" | "f" | "i";
  /** The columns of that index. */
  readonly identityColumns: readonly string[];
}

export interface Entity {
  readonly input: RowInput;
  /** Its own relation comes first. There are none if it does not exist. */
  readonly tables: readonly Table[];
}

const TABLES = `SELECT input, oid, oid = root AS "isRoot",
  format('%s.%I', relnamespace::regnamespace, relname) AS sql,
  relkind AS kind,
  relpersistence = 'p' AS "isLogged",
  pg_has_role(relowner, 'USAGE') AS "isOwned",
  oid || ARRAY(SELECT relid::oid FROM pg_partition_ancestors(oid)) AS ancestors,
  (
    SELECT coalesce(json_object_agg(attname, attnum), '{}') FROM pg_attribute WHERE attrelid = oid AND attnum > 0
  ) AS columns,
  ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = oid AND attgenerated <> '' AND NOT attisdropped) AS generated,
  ARRAY(
    SELECT attname::text FROM pg_constraint JOIN pg_attribute ON attrelid = conrelid AND attnum = ANY (conkey)
    WHERE conrelid = family.oid AND contype = 'p'
  ) AS key,
  EXISTS (SELECT FROM pg_constraint WHERE conrelid = family.oid AND contype = 'p' AND condeferrable) AS "isKeyDeferrable",
  relreplident AS identity,
  ARRAY(
    SELECT attname::text
    FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = ANY (indkey[0:indnkeyatts - 1])
    WHERE indrelid = oid AND indisreplident AND indisvalid
  ) AS "identityColumns"
FROM family JOIN pg_class USING (oid)
ORDER BY oid <> root, oid`;

/** The followed entities as the catalog has them now. It takes no lock on any. */
export async function readEntities(client: Client, { server, inputs }: Followed): Promise<Entity[]> {
  const { rows } = await client.query<Table & { input: number }>(
    `WITH RECURSIVE ${familyOf(server.schema, inputs)}\n${TABLES}`,
  );
  return inputs.map((input, index) => ({ input, tables: rows.filter((row) => row.input === index) }));
}
