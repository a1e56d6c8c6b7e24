import type { Client } from "pg";
import { EXIT, FerryError } from "../../../common/index.js";
import { quoteName, serverVersion, sqlState } from "../../../postgres/index.js";
import { checkEntities } from "./check-entities.js";
import { type Followed, onSource } from "./followed.js";
import { otherSlots } from "./slot.js";
import { type Entity, readEntities, type Table } from "./tables.js";
import { waitUntil } from "./wait.js";

/** Longer than Postgres waits before it cancels an autovacuum that is in the way. Reads and writes never queue behind it. */
const BRIEF_LOCKS = { lock_timeout: "2s" };
/** A lock was not granted, or another follower did the same at the same time. */
const WORTH_REPEATING = /^(55P03|40P01|42710|23505)$/;

/** Rows of the catalog, as JSON because older servers lack some of their columns. */
interface Publication {
  readonly isOwned: boolean;
  readonly options: Readonly<Record<string, unknown>>;
  readonly members: readonly { readonly prrelid: string; readonly prqual?: unknown; readonly prattrs?: unknown }[];
}

async function readPublication(client: Client, { publication }: Followed): Promise<Publication | undefined> {
  const { rows } = await client.query<Publication>(
    `SELECT pg_has_role(pubowner, 'USAGE') AS "isOwned", to_json(publication) AS options,
       (SELECT coalesce(json_agg(member), '[]') FROM pg_publication_rel AS member WHERE prpubid = publication.oid) AS members
     FROM pg_publication AS publication WHERE pubname = $1`,
    [publication.name],
  );
  return rows[0];
}

/** The tables that must yet be added for the entity's changes to be published. */
function unpublished({ tables }: Entity, publication: Publication | undefined, version: number): Table[] {
  if (publication?.options.puballtables) return [];
  // Since Postgres 13 a partitioned table brings its partitions, those of the future too. Before, it cannot be added.
  const covered = new Set(publication?.members.map(({ prrelid }) => Number(prrelid)));
  return tables.filter((table) => {
    if (table.ancestors.some((oid) => covered.has(oid)) || (table.kind === "p" && version < 13)) return false;
    covered.add(table.oid);
    return true;
  });
}

/** Refuses a publication that would hide changes, or one that this role cannot create or complete. */
export async function checkPublication(client: Client, followed: Followed, entities: readonly Entity[]): Promise<void> {
  const { name: connection } = followed.server;
  const { name } = followed.publication;
  const publication = await readPublication(client, followed);
  const refusal = (message: string, help: string) =>
    new FerryError({ code: "F0424", exit: EXIT.refused, message, help });
  const fault = publication && publicationFault(name, publication, entities);
  if (fault) throw refusal(`the publication ${name} of \`${connection}\` ${fault.what}`, `run ${fault.mend}`);

  const version = await serverVersion(client);
  const missing = [...new Set(entities.flatMap((entity) => unpublished(entity, publication, version)))];
  const foreign = missing.filter((table) => !table.isOwned).map((table) => table.sql);
  const lacks = [
    ...(publication || (await mayCreate(client)) ? [] : ["has no CREATE right on the database"]),
    ...(publication && missing.length > 0 && !publication.isOwned ? ["does not own the publication"] : []),
    ...(foreign.length > 0 ? [`does not own ${foreign.join(", ")}`] : []),
  ];
  if (lacks.length === 0) return;
  const script = `compiled/sources/${connection}.sql`;
  throw refusal(
    `the role of \`${connection}\` cannot ${publication ? "add tables to" : "create"} the publication ${name}: it ${lacks.join(", and ")}`,
    publication
      ? `have the tables' owner run the rest of ${script}: ${addition(name, missing)}`
      : `have the tables' owner run ${script} on the source`,
  );
}

function publicationFault(
  name: string,
  { options, members }: Publication,
  entities: readonly Entity[],
): { readonly what: string; readonly mend: string } | undefined {
  const alter = `ALTER PUBLICATION ${name}`;
  const omitted = ["insert", "update", "delete", "truncate"].filter((action) => !options[`pub${action}`]);
  if (omitted.length > 0) {
    const mend = `${alter} SET (publish = 'insert, update, delete, truncate')`;
    return { what: `leaves out every ${omitted.join(" and ")}`, mend };
  }
  if (options.pubviaroot) {
    return { what: "hides the truncation of partitions", mend: `${alter} SET (publish_via_partition_root = false)` };
  }
  for (const { input, tables } of entities) {
    for (const table of tables) {
      const { prqual, prattrs } = members.find(({ prrelid }) => Number(prrelid) === table.oid) ?? {};
      const listed = prattrs ? JSON.stringify(prattrs).match(/\d+/g)?.map(Number) : undefined;
      const mend = `${alter} DROP TABLE ONLY ${table.sql}; ${addition(name, [table])}`;
      if (prqual) return { what: `has a row filter on ${table.sql}`, mend };
      if (listed && !input.key.every((column) => listed.includes(table.columns[column] ?? 0))) {
        return { what: `leaves out the key of ${table.sql}`, mend };
      }
    }
  }
  return undefined;
}

function addition(publication: string, tables: readonly Table[]): string {
  return `ALTER PUBLICATION ${publication} ADD TABLE ${tables.map((table) => `ONLY ${table.sql}`).join(", ")}`;
}

async function mayCreate(client: Client): Promise<boolean> {
  return Boolean((await client.query("SELECT WHERE has_database_privilege(current_database(), 'CREATE')")).rowCount);
}

/** Creates the publication and gives it the followed tables, as far as nobody has yet. It gives the entities as they then are. */
export async function publish(followed: Followed, signal: AbortSignal): Promise<readonly Entity[]> {
  const { publication: plan, sqlOf } = followed;
  let entities: readonly Entity[] = [];
  const addMissing = async (client: Client): Promise<void> => {
    entities = await readEntities(client, followed);
    await checkEntities(client, followed, entities);
    await checkPublication(client, followed, entities);
    const version = await serverVersion(client);
    if (!(await readPublication(client, followed))) await client.query(sqlOf(plan.create));
    let publication = await readPublication(client, followed);
    for (const entity of entities) {
      const missing = unpublished(entity, publication, version);
      if (missing.length === 0) continue;
      // The compiled step adds a table with all below it, and fails if any of them is there already.
      const isWhole = missing[0]?.isRoot && missing.length === unpublished(entity, undefined, version).length;
      const step = isWhole ? plan.tables.find((table) => table.entity === entity.input.entity)?.add : undefined;
      await client.query(step ? sqlOf(step) : addition(quoteName(plan.name), missing));
      publication = await readPublication(client, followed);
    }
    if (publication?.isOwned) await dropUnfollowed(client, followed, entities);
  };
  await withBriefLocks(followed, addMissing, signal);
  return entities;
}

/** A table may have been let go because it has lost its key, and then cannot be updated for as long as it is published. */
async function dropUnfollowed(client: Client, followed: Followed, entities: readonly Entity[]): Promise<void> {
  if ((await otherSlots(client, followed)).length > 0) return;
  const { name } = followed.publication;
  const { rows } = await client.query<{ sql: string }>(
    `SELECT prrelid::regclass::text AS sql FROM pg_publication_rel JOIN pg_publication ON pg_publication.oid = prpubid
     WHERE pubname = $1 AND prrelid <> ALL ($2::oid[])`,
    [name, entities.flatMap(({ tables }) => tables.flatMap(({ ancestors }) => ancestors))],
  );
  for (const { sql } of rows) await client.query(`ALTER PUBLICATION ${quoteName(name)} DROP TABLE ONLY ${sql}`);
}

/**
 * Before the minor releases of May 2025, a transaction that was open while a table was added makes the sender remember
 * that table as unpublished. Once those have ended, any change to any publication's tables has it look again.
 */
export async function refreshSenders(
  followed: Followed,
  entities: readonly Entity[],
  signal: AbortSignal,
): Promise<void> {
  const refresh = async (client: Client): Promise<void> => {
    const table = await publishableTable(client, entities);
    if (!table) return;
    const name = quoteName(followed.slot);
    await client.query(`CREATE PUBLICATION ${name} FOR TABLE ONLY ${table.sql}; DROP PUBLICATION ${name}`);
  };
  await withBriefLocks(followed, refresh, signal);
}

/** By major version, the first minor release without that fault. Postgres 13 had it mended only in part. */
const MENDED_SINCE: Readonly<Record<number, number>> = { 14: 18, 15: 13, 16: 9, 17: 5 };

/** Whether the server has that fault, and this role lacks the rights that `refreshSenders` needs. */
export async function mayOverlookAddedTables(client: Client, followed: Followed): Promise<boolean> {
  const { rows } = await client.query<{ minor: number }>(
    "SELECT current_setting('server_version_num')::int % 10000 AS minor",
  );
  const major = await serverVersion(client);
  if (major >= 18 || Number(rows[0]?.minor) >= (MENDED_SINCE[major] ?? Number.POSITIVE_INFINITY)) return false;
  return (await publishableTable(client, await readEntities(client, followed))) === undefined;
}

async function publishableTable(client: Client, entities: readonly Entity[]): Promise<Table | undefined> {
  const table = entities.flatMap(({ tables }) => tables).find(({ kind, isOwned }) => kind === "r" && isOwned);
  return table && (await mayCreate(client)) ? table : undefined;
}

function withBriefLocks(
  followed: Followed,
  work: (client: Client) => Promise<void>,
  signal: AbortSignal,
): Promise<void> {
  const attempt = () =>
    onSource(followed, work, BRIEF_LOCKS).then(
      () => true,
      (error: unknown) => (WORTH_REPEATING.test(sqlState(error) ?? "") ? false : Promise.reject(error)),
    );
  const { name } = followed.server;
  return waitUntil(attempt, signal, () =>
    followed.notify(`\`${name}\` is waiting to publish a table that is being altered, indexed or vacuumed`),
  );
}

/** Drops the publication unless the slot of another sink needs it. It gives what the role has no right to drop. */
export async function dropPublication(client: Client, followed: Followed): Promise<string[]> {
  const { name } = followed.publication;
  const publication = await readPublication(client, followed);
  if (!publication || (await otherSlots(client, followed)).length > 0) return [];
  if (!publication.isOwned) return [`the publication ${name} (DROP PUBLICATION ${name})`];
  await client.query(`DROP PUBLICATION IF EXISTS ${quoteName(name)}`);
  return [];
}
