import type { Client } from "pg";
import { isUnboundedNumber } from "../../compiler/init/models/index.js";
import type { LandedTable, NumberSpread, PlanTarget, TableLink } from "../../runtime/plan/index.js";
import { classifyError, quoteName, transaction, withClient } from "../../runtime/postgres/index.js";
import { Connections, variablesIn } from "../../runtime/sources/index.js";
import type { Project } from "./open-project.js";

const columnNames = (table: string, numbers: string): string => `ARRAY(
  SELECT attname::text FROM unnest(${numbers}) WITH ORDINALITY AS part (number, position)
  JOIN pg_attribute ON (attrelid, attnum) = (${table}, number) ORDER BY position)`;

// A foreign key to a partitioned table has a copy for each partition.
const TABLE = `SELECT
  ARRAY(
    SELECT attname::text FROM pg_attribute
    WHERE attrelid = relation AND attnum > 0 AND NOT attisdropped AND attname !~ '^_ferry_' ORDER BY attnum
  ) AS columns,
  ARRAY(
    SELECT attname::text FROM pg_attribute JOIN pg_type ON pg_type.oid = atttypid
    WHERE attrelid = relation AND 'json'::regtype IN (atttypid, typbasetype, typelem)
  ) AS json,
  (SELECT ${columnNames("conrelid", "conkey")} FROM pg_constraint WHERE conrelid = relation AND contype = 'p') AS key,
  ARRAY(
    SELECT json_build_object(
      'columns', ${columnNames("conrelid", "conkey")},
      'to', concat_ws('.', nullif(nspname, current_schema()), relname),
      'toColumns', ${columnNames("confrelid", "confkey")})
    FROM pg_constraint JOIN pg_class ON pg_class.oid = confrelid JOIN pg_namespace ON pg_namespace.oid = relnamespace
    WHERE conrelid = relation AND contype = 'f' AND conparentid = 0 ORDER BY conname
  ) AS links
FROM to_regclass($1) AS relation WHERE relation IS NOT NULL`;

/** What the sink has of these targets, by their names. Nothing if the connection's variables are not set. */
export async function surveyTargets(
  { config, dir, env }: Project,
  connection: string,
  targets: readonly PlanTarget[],
): Promise<ReadonlyMap<string, LandedTable>> {
  const found = new Map<string, LandedTable>();
  const options = Object.values(config.connections.find(({ name }) => name === connection)?.options ?? {});
  if (options.flatMap(variablesIn).some((variable) => env[variable] === undefined)) return found;
  const connections = new Connections(config.connections, { directory: dir, env });
  try {
    const database = await connections.database(connection);
    const surveyAll = async (client: Client): Promise<void> => {
      for (const target of targets) {
        const { schema, name } = target.relation ?? { schema: database.schema, name: target.table };
        const table = await surveyTable(client, `${quoteName(schema)}.${quoteName(name)}`, target);
        if (table) found.set(target.table, table);
      }
    };
    await withClient(database, (client) =>
      transaction(client, database.schema, () => surveyAll(client), { readOnly: true }),
    );
    return found;
  } finally {
    await connections.close();
  }
}

async function surveyTable(client: Client, table: string, target: PlanTarget): Promise<LandedTable | undefined> {
  type Listed = { columns: string[]; json: string[]; key: string[] | null; links: TableLink[] };
  const { rows } = await client.query<Listed>(TABLE, [table]);
  if (!rows[0]) return undefined;
  const { columns, json, key, links } = rows[0];
  const beyondJsonb: string[] = [];
  for (const column of json) if (!(await fitsJsonb(client, table, column))) beyondJsonb.push(column);
  const measured = target.columns.filter(
    ({ name, type }) => columns.includes(name) && ["float", "decimal"].includes(type.kind),
  );
  const numbers = new Map<string, NumberSpread>();
  if (measured.length === 0) return { columns, key: key ?? [], links, numbers, beyondJsonb };
  // By way of text, as models read a float: a direct cast keeps only 15 digits.
  const values = measured.map(
    ({ name, type }, at) => `(${at}, landed.${quoteName(name)}${isUnboundedNumber(type) ? "::text" : ""}::numeric)`,
  );
  const spreads = await client.query<NumberSpread & { at: number }>(
    `SELECT at, bool_or(min_scale(value) IS NULL) AS "hasNonFinite", coalesce(max(min_scale(value)), 0) AS scale,
       length(ltrim(trunc(max(abs(value)))::text, '0')) AS whole
     FROM (SELECT number.* FROM ${table} AS landed, LATERAL (VALUES ${values.join(", ")}) AS number (at, value)) AS numbers
     WHERE value IS NOT NULL GROUP BY at`,
  );
  for (const { at, ...spread } of spreads.rows) numbers.set(measured[at]?.name ?? "", spread);
  return { columns, key: key ?? [], links, numbers, beyondJsonb };
}

async function fitsJsonb(client: Client, table: string, column: string): Promise<boolean> {
  try {
    await client.query(
      `SAVEPOINT trial; SELECT count(to_jsonb(landed.${quoteName(column)})) FROM ${table} AS landed; RELEASE trial`,
    );
    return true;
  } catch (error) {
    if (classifyError(error) !== "data") throw error;
    await client.query("ROLLBACK TO trial; RELEASE trial");
    return false;
  }
}
