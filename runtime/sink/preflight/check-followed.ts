import type { Client } from "pg";
import type { PlanFlow, PlanTarget } from "../../plan/index.js";
import { baseType, isOrigin, type Table } from "../inspect/index.js";
import { attempt, type Refusal, type Sink } from "../session/index.js";

// What following needs of a sink, beyond what a load does.

/** The table, or those of its partitions, from which a publication keeps rows from being deleted. */
const UNIDENTIFIED = `
  WITH RECURSIVE part (relation) AS (
    SELECT $1::oid UNION SELECT inhrelid FROM part JOIN pg_inherits ON inhparent = relation)
  SELECT relation::regclass::text, min(pubname::text) AS publication
  FROM part JOIN pg_class AS own ON own.oid = relation AND relkind = 'r' AND relpersistence = 'p',
    unnest(relation || ARRAY(SELECT relid::oid FROM pg_partition_ancestors(relation))) AS above, pg_publication AS publication
  WHERE (pubdelete OR pubupdate) AND relreplident <> 'f'
    AND NOT EXISTS (SELECT FROM pg_index WHERE indrelid = relation AND indimmediate AND indisvalid
      AND CASE relreplident WHEN 'd' THEN indisprimary WHEN 'i' THEN indisreplident END)
    AND (puballtables OR EXISTS (SELECT FROM pg_publication_rel WHERE (prpubid, prrelid) = (publication.oid, above))
      OR EXISTS (SELECT FROM pg_publication_namespace JOIN pg_class ON pg_class.oid = above
        WHERE (pnpubid, pnnspid) = (publication.oid, pg_class.relnamespace)))
  GROUP BY relation ORDER BY 1`;

/** Types that take some texts for equal though they differ. */
const LOOSE_TYPES = ["citext", "bpchar"];

export function checkConnectionToFollow({ database }: Sink): Refusal[] {
  if (database.foreignKeys === "defer") return [];
  return [
    {
      message: `connections[${database.name}]: \`foreign_keys: enforce\` cannot hold while following, since changes reach each table in their own time`,
      help: "set `foreign_keys: defer` on the connection; `ferryc cutover` adds and validates them",
    },
  ];
}

/** Why changes could not be applied to an existing table. */
export async function checkFollowed(
  client: Client,
  flow: PlanFlow,
  target: PlanTarget,
  table: Table,
): Promise<Refusal[]> {
  const { rows } = await client.query<{ relation: string; publication: string }>(UNIDENTIFIED, [table.oid]);
  return [
    ...(await checkOrigin(client, flow, target, table)),
    ...rows.map(({ relation, publication }) => ({
      message: `flows[${flow.name}].to.${target.table}: ${relation} is in the publication \`${publication}\` and has no replica identity, so Postgres would refuse to delete its rows`,
      help: `ALTER TABLE ${relation} REPLICA IDENTITY FULL, or take it out of the publication`,
    })),
  ];
}

/** A column that copies the source's key must find the rows of one record, and of no other. */
async function checkOrigin(client: Client, flow: PlanFlow, target: PlanTarget, table: Table): Promise<Refusal[]> {
  const { tables = [], originTypes = [] } = flow.follow?.driver ?? {};
  const origin = tables.find((each) => each.role === "target" && each.table === target.table)?.origin ?? [];
  const refusals: Refusal[] = [];
  for (const [place, name] of origin.entries()) {
    const [column, keyType] = [table.columns.find((each) => each.name === name), originTypes[place]];
    if (column === undefined || keyType === undefined || isOrigin(name)) continue;
    const [field] = (await client.query(`SELECT NULL::${keyType}`)).fields;
    const key = field && (await baseType(client, field.dataTypeID, field.dataTypeModifier));
    const own = await baseType(client, column.typeOid, column.typeModifier);
    const loose = column.looseCollation !== null || (LOOSE_TYPES.includes(own.name) && own.name !== key?.name);
    const unlike = await attempt(client, `SELECT WHERE false AND NULL::${column.declared} = NULL::${keyType}`);
    if (!loose && unlike === undefined) continue;
    const declared = column.declared + (column.looseCollation === null ? "" : ` COLLATE ${column.looseCollation}`);
    const fault = unlike ? "cannot be compared with" : "compares more loosely than";
    const copy = target.columns.find((each) => each.name === name)?.expression;
    refusals.push({
      message: `flows[${flow.name}].to.${target.table}.columns.${name}: changes would find their rows by \`${table.name}.${name}\`, but it is ${declared}, which ${fault} the source's key, ${keyType}`,
      help: `change the column to ${keyType}; or write \`${name}: ${JSON.stringify(`coalesce(${copy}, ${copy})`)}\`, which is no plain copy, so that ferryc keeps the key in a column of its own`,
    });
  }
  return refusals;
}
