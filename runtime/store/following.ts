// While a migration is followed, four more tables say where it stands. They are made when following begins, and go when
// the last migration that uses them ends, so they carry their own version and are not among the migrations.
//   _ferry_following  a row for each migration
//   _ferry_followed   a row for each of its flows
//   _ferry_positions  a row for each of its sources (positions.ts)
//   _ferry_dirty      the keys that have yet to be applied (change-queue.ts)
import type { Client } from "pg";
import type { Problem } from "../common/index.js";
import type { Condition } from "../plan/index.js";
import { advisoryKey, closeToOthers, hasTable, sendAhead } from "../postgres/index.js";
import type { CutoverReport } from "../results/index.js";
import { unknownFormat } from "./state-store.js";

const FORMAT = 1;
const TABLES = ["_ferry_dirty", "_ferry_positions", "_ferry_followed", "_ferry_following"];

// Compressing a row of keys would cost more than all else that is done with it.
const CREATE_TABLES = `
  CREATE TABLE _ferry_following (
    migration text PRIMARY KEY, format integer NOT NULL, sink text NOT NULL,
    restarts integer NOT NULL DEFAULT 0, abandoning boolean NOT NULL DEFAULT false, cutover json);
  CREATE TABLE _ferry_followed (
    migration text, flow text, record jsonb NOT NULL, fingerprints jsonb NOT NULL, pause json,
    loaded boolean NOT NULL DEFAULT false, verified_at timestamptz, verified_storage text, PRIMARY KEY (migration, flow));
  CREATE TABLE _ferry_positions (
    migration text, source text, publication json, position text, captured_at timestamptz,
    writes bigint NOT NULL DEFAULT 0, written_at timestamptz, PRIMARY KEY (migration, source));
  CREATE TABLE _ferry_dirty (
    migration text, flow text, id bigint GENERATED ALWAYS AS IDENTITY, input text NOT NULL, keys text,
    size integer NOT NULL, written_at timestamptz NOT NULL, PRIMARY KEY (migration, flow, id));
  ALTER TABLE _ferry_dirty ALTER keys SET STORAGE EXTERNAL;
  COMMENT ON TABLE _ferry_following IS 'The migrations whose sources ferryc is following.'`;

export interface Following {
  /** Names this sink on the sources. */
  readonly sink: string;
  /** How often the positions were given up, and the logs begun anew. */
  readonly restarts: number;
  /** An abandon has begun, and must be finished. */
  readonly abandoning: boolean;
  /** Present once a cutover has committed. */
  readonly cutover: CutoverReport | null;
  readonly flows: readonly FollowedFlow[];
}

/** What was settled when a flow's load began. */
export interface FlowBeginning {
  /** Of all in the flow's plan that decides its rows. */
  readonly hash: string;
  readonly run: { readonly id: string; readonly startedAt: string };
  readonly conditions: readonly Condition[];
}

export interface FollowedFlow extends FlowBeginning {
  readonly name: string;
  /** What each followed input of a source was when its records were last all read, by its name in the queue. */
  readonly fingerprints: Readonly<Record<string, string>>;
  readonly loaded: boolean;
  readonly pause: Pause | null;
  /** When a verification last passed, in ISO 8601. */
  readonly verifiedAt: string | null;
  /** How its tables were stored when that one began. */
  readonly verifiedStorage: string | null;
}

export interface Pause {
  readonly problem: Problem;
  /** The log has missed changes, so it does not pass by itself. */
  readonly needsResync: boolean;
}

const FLOWS = `
  SELECT coalesce(jsonb_agg(record || jsonb_build_object(
    'name', flow, 'fingerprints', fingerprints, 'loaded', loaded, 'pause', pause, 'verifiedAt', verified_at,
    'verifiedStorage', verified_storage) ORDER BY flow), '[]')
  FROM _ferry_followed WHERE migration = $1 AND flow = coalesce($2, flow)`;

/** Absent unless the migration is followed into the transaction's schema. With `flow`, it has that flow alone. */
export async function readFollowing(client: Client, migration: string, flow?: string): Promise<Following | undefined> {
  if (!(await hasTable(client, "_ferry_following"))) return undefined;
  const { rows } = await client.query<Following & { format: number }>(
    `SELECT format, sink, restarts, abandoning, cutover, (${FLOWS}) AS flows FROM _ferry_following WHERE migration = $1`,
    [migration, flow],
  );
  const [found] = rows;
  if (found && found.format !== FORMAT) throw unknownFormat("what ferryc keeps of following", found.format);
  return found;
}

/** Records that the migration is followed, unless it is already. */
export async function recordFollowing(client: Client, migration: string, sink: string): Promise<void> {
  await lockTables(client);
  if (!(await hasTable(client, "_ferry_following"))) {
    await client.query(CREATE_TABLES);
    await closeToOthers(client, TABLES);
  }
  await client.query("INSERT INTO _ferry_following VALUES ($1, $2, $3) ON CONFLICT DO NOTHING", [
    migration,
    FORMAT,
    sink,
  ]);
}

/** Starts a flow over: it is not loaded, and has nothing queued. */
export async function recordFlowBeginning(
  client: Client,
  migration: string,
  flow: string,
  beginning: FlowBeginning,
): Promise<void> {
  await client.query(
    `WITH emptied AS (DELETE FROM _ferry_dirty WHERE (migration, flow) = ($1, $2))
     INSERT INTO _ferry_followed VALUES ($1, $2, $3, '{}') ON CONFLICT (migration, flow) DO UPDATE
     SET (record, fingerprints, pause, loaded, verified_at) = (excluded.record, excluded.fingerprints, NULL, false, NULL)`,
    [migration, flow, JSON.stringify(beginning)],
  );
}

/** Gives up the position in every log. Each is then begun anew. */
export async function forgetPositions(client: Client, migration: string): Promise<void> {
  await client.query(
    `WITH counted AS (UPDATE _ferry_following SET restarts = restarts + 1 WHERE migration = $1)
     UPDATE _ferry_positions SET position = NULL WHERE migration = $1`,
    [migration],
  );
}

/** For starting over. The sources stay on record, since something may have been made there. */
export async function forgetFlowsAndPositions(client: Client, migration: string): Promise<void> {
  await forgetPositions(client, migration);
  await client.query(
    `WITH flows AS (DELETE FROM _ferry_followed WHERE migration = $1), queue AS (DELETE FROM _ferry_dirty WHERE migration = $1)
     UPDATE _ferry_following SET abandoning = false WHERE migration = $1`,
    [migration],
  );
}

export async function recordAbandoning(client: Client, migration: string): Promise<void> {
  await client.query("UPDATE _ferry_following SET abandoning = true WHERE migration = $1", [migration]);
}

export async function recordFlowsLoaded(client: Client, migration: string, flows: readonly string[]): Promise<void> {
  await client.query("UPDATE _ferry_followed SET loaded = true WHERE migration = $1 AND flow = ANY ($2)", [
    migration,
    flows,
  ]);
}

/** Pauses a flow, or with null lets it go on. A pause that needs a resync stays as it is. */
export async function recordPause(client: Client, migration: string, flow: string, pause: Pause | null): Promise<void> {
  await client.query(
    `UPDATE _ferry_followed SET pause = $3
     WHERE (migration, flow) = ($1, $2) AND (pause ->> 'needsResync')::boolean IS NOT TRUE`,
    [migration, flow, pause && JSON.stringify(pause)],
  );
}

/** For a flow whose records are all about to be read again. */
export async function recordResync(
  client: Client,
  migration: string,
  { name, fingerprints }: Pick<FollowedFlow, "name" | "fingerprints">,
): Promise<void> {
  await sendAhead(
    client,
    "UPDATE _ferry_followed SET (fingerprints, pause, verified_at) = ($3, NULL, NULL) WHERE (migration, flow) = ($1, $2)",
    [migration, name, JSON.stringify(fingerprints)],
  );
}

/** It does nothing if the stored ones are not `from`: someone has looked since. */
export async function advanceFingerprints(
  client: Client,
  migration: string,
  flow: string,
  { from, to }: Readonly<Record<"from" | "to", FollowedFlow["fingerprints"]>>,
): Promise<void> {
  await client.query(
    "UPDATE _ferry_followed SET fingerprints = $4 WHERE (migration, flow, fingerprints) = ($1, $2, $3)",
    [migration, flow, JSON.stringify(from), JSON.stringify(to)],
  );
}

export async function recordVerified(
  client: Client,
  migration: string,
  flow: string,
  { passed, storage }: { readonly passed: boolean; readonly storage: string },
): Promise<void> {
  await client.query(
    "UPDATE _ferry_followed SET verified_at = CASE WHEN $3 THEN now() END, verified_storage = $4 WHERE (migration, flow) = ($1, $2)",
    [migration, flow, passed, storage],
  );
}

export async function recordCutover(client: Client, migration: string, report: CutoverReport): Promise<void> {
  await client.query("UPDATE _ferry_following SET cutover = $2 WHERE migration = $1", [
    migration,
    JSON.stringify(report),
  ]);
}

/** Removes all record of the migration's following, and the tables unless another migration uses them. */
export async function forgetFollowing(client: Client, migration: string): Promise<void> {
  await lockTables(client);
  if (!(await hasTable(client, "_ferry_following"))) return;
  const others = await client.query("SELECT FROM _ferry_following WHERE migration <> $1", [migration]);
  if (others.rowCount === 0) await client.query(`DROP TABLE ${TABLES.toReversed().join(", ")}`);
  else for (const table of TABLES) await client.query(`DELETE FROM ${table} WHERE migration = $1`, [migration]);
}

function lockTables(client: Client): Promise<unknown> {
  return client.query(`SELECT pg_advisory_xact_lock(${advisoryKey("following")})`);
}
