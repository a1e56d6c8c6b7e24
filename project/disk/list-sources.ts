import type { SourceLock } from "../../compiler/config/index.js";
import { copiedSchemas, entitiesToLock, newTablesRules } from "../../compiler/index.js";
import type { Listings } from "../../compiler/lock/index.js";
import type { CopiedSchema, NewTablesRule } from "../../runtime/plan/index.js";
import { Connections } from "../../runtime/sources/index.js";
import { compareSchema, newTablesIn, type SchemaComparison } from "../../runtime/work/index.js";
import type { Project } from "./open-project.js";

/**
 * What each connection holds that flows or models read. One that flows write is left out, since runs add to it. One under
 * `refuse_new_tables` keeps the listing that it had `before`, since only the user decides to leave a table behind.
 */
export async function listSources({ config, dir, env }: Project, before: Listings = new Map()): Promise<Listings> {
  const read = new Set([...entitiesToLock(config).values()].map(({ connection }) => connection));
  for (const { sink } of config.flows) read.delete(sink.value);
  const connections = new Connections(config.connections, { directory: dir, env });
  const listings = new Map<string, readonly string[]>();
  try {
    for (const name of read) {
      const isKept = config.newTables.some(({ connection }) => connection === name);
      const entities = isKept ? (before.get(name) ?? []) : await listEntities(connections, name);
      if (entities) listings.set(name, entities);
    }
    return listings;
  } finally {
    await connections.close();
  }
}

/** The tables that `refuse_new_tables` would refuse under this lock, as `<connection>.<entity>`. */
export async function listNewTables(
  { config, dir, env }: Project,
  lock: SourceLock,
  listings: Listings,
): Promise<string[]> {
  const connections = new Connections(config.connections, { directory: dir, env });
  const tables: string[][] = [];
  try {
    for (const rule of newTablesRules(config, lock, listings))
      tables.push(await newTablesIn(await connections.source(rule.connection), rule));
    return tables.flat();
  } finally {
    await connections.close();
  }
}

/** How each source whose schema was `copied` differs from that today. */
export async function compareSchemas(
  { config, dir, env }: Project,
  lock: SourceLock,
  copied: readonly CopiedSchema[],
): Promise<SchemaComparison[]> {
  const connections = new Connections(config.connections, { directory: dir, env });
  const compared: SchemaComparison[] = [];
  try {
    for (const each of copiedSchemas(config, lock, copied))
      compared.push(await compareSchema(await connections.source(each.connection), each));
    return compared;
  } finally {
    await connections.close();
  }
}

/** The names of a source's tables, collections or files; nothing if its connector cannot list them. */
export async function listEntities(
  connections: Connections,
  name: string,
  schemas?: NewTablesRule["schemas"],
): Promise<readonly string[] | undefined> {
  return (await (await connections.source(name)).entities?.(schemas))?.map((entity) => entity.name);
}
