import type { Client } from "pg";
import { advisoryKey } from "../executor/advisory-key.js";
import { EXIT, FerryError } from "../ferry-error.js";
import type { ForeignKey } from "./describe-tables.js";
import type { PreparedFlow, Sink } from "./sink.js";

const FORMAT = "ferryc ledger, format 1";

// A table is known by its `regclass`, so that one which someone else makes under the same name is not taken for it.
const CREATE = `
  CREATE TABLE _ferry_tables (relation regclass PRIMARY KEY, name text NOT NULL, migration text NOT NULL);
  CREATE TABLE _ferry_restore (
    relation regclass, kind text, name text, migration text NOT NULL, statement text NOT NULL, detail jsonb,
    PRIMARY KEY (relation, kind, name));
  CREATE TABLE _ferry_prepared (run text, flow text, targets jsonb, PRIMARY KEY (run, flow));
  COMMENT ON TABLE _ferry_tables IS '${FORMAT}'`;

/** Something done to a table for the sake of a load, and the statement that undoes it. */
export type Change = { readonly name: string; readonly statement: string } & (
  | { readonly kind: "dropped index" | "added index" | "added cast" | "paused autovacuum"; readonly detail?: undefined }
  | { readonly kind: "dropped foreign key"; readonly detail: DroppedForeignKey }
);

export interface DroppedForeignKey extends Pick<ForeignKey, "columns" | "references"> {
  /** For one that was `NOT VALID` already: how many rows broke it then. */
  readonly orphansBefore?: number;
}

export type RecordedChange = Change & { readonly relation: number; readonly table: string };

/** Whether the sink has ferryc's record of what it created and changed. Refuses one of another format. */
async function hasLedger(client: Client): Promise<boolean> {
  const { rows } = await client.query<{ format: string | null }>(
    "SELECT obj_description(ledger, 'pg_class') AS format FROM to_regclass('_ferry_tables') AS ledger WHERE ledger IS NOT NULL",
  );
  if (rows.every(({ format }) => format === null || format === FORMAT)) return rows.length > 0;
  throw new FerryError({
    code: "F0112",
    exit: EXIT.refused,
    message: "the sink's `_ferry_tables` was written by a later version of ferryc",
    help: "upgrade ferryc",
  });
}

/** Creates the ledger if need be, and forgets tables that are gone. */
export async function openLedger(client: Client): Promise<void> {
  if (!(await hasLedger(client))) {
    // Another migration may be creating it in the same schema.
    await client.query(`SELECT pg_advisory_xact_lock(${advisoryKey("ledger")})`);
    if (!(await hasLedger(client))) await client.query(CREATE);
  }
  await client.query(`
    DELETE FROM _ferry_tables WHERE NOT EXISTS (SELECT FROM pg_class WHERE oid = relation);
    DELETE FROM _ferry_restore WHERE kind <> 'added cast' AND NOT EXISTS (SELECT FROM pg_class WHERE oid = relation)`);
}

/** Those of these tables that ferryc created. */
export async function createdTables(client: Client, oids: readonly number[]): Promise<ReadonlySet<number>> {
  if (oids.length === 0 || !(await hasLedger(client))) return new Set();
  const { rows } = await client.query<{ oid: number }>(
    "SELECT oid FROM _ferry_tables JOIN pg_class ON oid = relation AND relname = name WHERE oid = ANY ($1)",
    [oids],
  );
  return new Set(rows.map(({ oid }) => oid));
}

export async function recordCreated(client: Client, sink: Sink, table: string): Promise<void> {
  await client.query("INSERT INTO _ferry_tables VALUES (quote_ident($1)::regclass, $1, $2)", [table, sink.plan.name]);
}

/** The latest record stands, since someone may have redefined the thing between two runs. */
export async function recordChange(client: Client, sink: Sink, relation: number, change: Change): Promise<void> {
  await client.query(
    `INSERT INTO _ferry_restore VALUES ($1::oid, $2, $3, $4, $5, $6)
     ON CONFLICT (relation, kind, name) DO UPDATE
     SET (migration, statement, detail) = (excluded.migration, excluded.statement, excluded.detail)`,
    [relation, change.kind, change.name, sink.plan.name, change.statement, change.detail ?? null],
  );
}

/** What any run left to undo on this plan's targets, and what this migration's runs left anywhere. */
export async function pendingChanges(client: Client, sink: Sink): Promise<readonly RecordedChange[]> {
  if (!(await hasLedger(client))) return [];
  const flows = sink.plan.flows.filter((flow) => flow.sink === sink.database.name);
  const { rows } = await client.query<RecordedChange>(
    `SELECT relation::oid, coalesce(relname, '') AS table, kind, name, statement, detail
     FROM _ferry_restore LEFT JOIN pg_class ON oid = relation
     WHERE (oid IS NOT NULL OR kind = 'added cast') AND (migration = $1 OR relname = ANY ($2::name[]))
     ORDER BY relname, name`,
    [sink.plan.name, flows.flatMap((flow) => flow.targets.map(({ table }) => table))],
  );
  return rows;
}

/** What is on record of a foreign key that an earlier attempt dropped, and has not validated since. */
export async function droppedBefore(
  client: Client,
  relation: number,
  name: string,
): Promise<DroppedForeignKey | undefined> {
  const { rows } = await client.query<{ detail: DroppedForeignKey }>(
    "SELECT detail FROM _ferry_restore WHERE relation = $1::oid AND kind = 'dropped foreign key' AND name = $2",
    [relation, name],
  );
  return rows[0]?.detail;
}

export async function forgetChange(client: Client, change: RecordedChange): Promise<void> {
  await client.query("DELETE FROM _ferry_restore WHERE relation = $1::oid AND kind = $2 AND name = $3", [
    change.relation,
    change.kind,
    change.name,
  ]);
}

/** The flows that this run has begun to prepare. Null stands for one that `--fresh` has emptied, and no more. */
export async function preparedFlows(
  client: Client,
  sink: Sink,
): Promise<ReadonlyMap<string, PreparedFlow["targets"] | null>> {
  const { rows } = await client.query<{ flow: string; targets: PreparedFlow["targets"] | null }>(
    "SELECT flow, targets FROM _ferry_prepared WHERE run = $1",
    [sink.run.id],
  );
  return new Map(rows.map(({ flow, targets }) => [flow, targets]));
}

export async function recordPrepared(
  client: Client,
  sink: Sink,
  flow: string,
  targets: PreparedFlow["targets"] | null,
): Promise<void> {
  await client.query(
    "INSERT INTO _ferry_prepared VALUES ($1, $2, $3) ON CONFLICT (run, flow) DO UPDATE SET targets = excluded.targets",
    [sink.run.id, flow, targets && JSON.stringify(targets)],
  );
}
