import type { Client } from "pg";
import { inputsOf } from "../executor/run-context.js";
import { quoteName } from "../postgres/quote.js";
import { describeTargets, type Table } from "./describe-tables.js";
import { pendingChanges } from "./ledger.js";
import type { Refusal } from "./refusal.js";
import type { Load, Sink } from "./sink.js";
import { dropForeignKey } from "./suspend.js";

// What belongs to a target (its constraints, defaults, policies) also depends on it, automatically or internally.
const DEPENDENTS = `
  WITH part AS (
    SELECT pg_class.oid, target, reltype, typarray FROM unnest($1::oid[]) AS target
    JOIN pg_class ON pg_class.oid = ANY (target || ARRAY(SELECT relid::oid FROM pg_partition_tree(target)))
    JOIN pg_type ON pg_type.oid = reltype)
  SELECT DISTINCT target, CASE classid
      WHEN 'pg_rewrite'::regclass THEN (SELECT pg_describe_object('pg_class'::regclass, ev_class, 0) FROM pg_rewrite WHERE oid = objid)
      ELSE pg_describe_object(classid, objid, objsubid) END AS dependent
  FROM part JOIN pg_depend AS need ON deptype = 'n' AND (
    refclassid = 'pg_class'::regclass AND refobjid = part.oid
    OR refclassid = 'pg_type'::regclass AND refobjid IN (reltype, typarray))
  WHERE NOT (classid = 'pg_class'::regclass AND objid IN (SELECT oid FROM part)) AND NOT EXISTS (
    SELECT FROM pg_depend WHERE (classid, objid) = (need.classid, need.objid) AND deptype IN ('a', 'i')
      AND refclassid = 'pg_class'::regclass AND refobjid IN (SELECT oid FROM part))
  ORDER BY dependent`;

// A table's rows are also those of the tables that it inherits from or is a partition of, and of its own partitions.
const SHARES_ROWS = `
  WITH RECURSIVE above (relation) AS (
    SELECT $1::oid UNION SELECT inhparent FROM pg_inherits JOIN above ON inhrelid = relation)
  SELECT FROM (TABLE above UNION SELECT relid FROM pg_partition_tree($1::oid)) AS family
  JOIN pg_class ON pg_class.oid = relation JOIN pg_namespace ON pg_namespace.oid = relnamespace
  JOIN json_to_recordset($2) AS source (schema name, name name) ON (schema, name) = (nspname, relname)`;

async function existingTargets(client: Client, sink: Sink, load: Load): Promise<readonly Table[]> {
  const flows = load.flows.map(({ flow }) => flow);
  return [...(await describeTargets(client, sink, flows)).values()];
}

/** Why `--fresh` would destroy more than the run can write again. */
export async function checkFresh(
  client: Client,
  sink: Sink,
  load: Load,
  sameDatabase: Readonly<Record<string, string>>,
): Promise<readonly Refusal[]> {
  const tables = await existingTargets(client, sink, load);
  const oids = tables.map(({ oid }) => oid);
  const { rows } = await client.query<{ target: number; dependent: string }>(DEPENDENTS, [oids]);
  for (const change of await pendingChanges(client, sink)) {
    if (change.kind !== "dropped foreign key" || oids.includes(change.relation)) continue;
    const target = tables.find(({ name }) => [name, quoteName(name)].includes(change.detail.references.table));
    if (target !== undefined)
      rows.push({ target: target.oid, dependent: `constraint ${change.name} on table ${change.table}` });
  }
  const dependents = rows.map(({ target, dependent }) => ({
    message: `--fresh cannot empty \`${tables.find(({ oid }) => oid === target)?.name}\`: ${dependent} depends on it`,
    help: "--fresh never cascades: drop what depends on the table, or empty it yourself and run without --fresh",
  }));
  const ownSources: Refusal[] = [];
  for (const { flow } of load.flows) {
    const sources = inputsOf(flow).flatMap((input) => {
      if (input.shape !== "rows" || !Object.hasOwn(sameDatabase, input.connection)) return [];
      const { schema = sameDatabase[input.connection], name } = input.relation;
      return { schema, name };
    });
    const own = tables.filter(({ name }) => flow.targets.some(({ table }) => table === name));
    for (const { oid, name } of sources.length > 0 ? own : []) {
      if ((await client.query(SHARES_ROWS, [oid, JSON.stringify(sources)])).rowCount === 0) continue;
      ownSources.push({
        message: `--fresh cannot empty \`${name}\`: its rows are the source of its own flow, \`${flow.name}\``,
        help: "write to another table or schema",
      });
    }
  }
  return [...ownSources, ...dependents];
}

/** Drops the targets that ferryc created, and truncates the others. */
export async function emptyTargets(client: Client, sink: Sink, load: Load): Promise<void> {
  const tables = await existingTargets(client, sink, load);
  const dropped = tables.filter(({ createdByFerryc }) => createdByFerryc);
  const kept = tables.filter(({ createdByFerryc }) => !createdByFerryc);
  for (const table of kept) {
    for (const key of table.foreignKeys) {
      if (dropped.some(({ oid }) => oid === key.referencedOid)) await dropForeignKey(client, sink, table, key);
    }
  }
  const list = (some: readonly Table[]): string => some.map(({ name }) => quoteName(name)).join(", ");
  if (dropped.length > 0) await client.query(`DROP TABLE ${list(dropped)}`);
  if (kept.length > 0) await client.query(`TRUNCATE ${list(kept)}`);
}
