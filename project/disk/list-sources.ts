import { entitiesToLock } from "../../compiler/index.js";
import type { Listings } from "../../compiler/lock/index.js";
import { Connections } from "../../runtime/sources/index.js";
import type { Project } from "./open-project.js";

/** What each connection holds that flows or models read. One that flows write is left out, since runs add to it. */
export async function listSources({ config, dir, env }: Project): Promise<Listings> {
  const read = new Set([...entitiesToLock(config).values()].map(({ connection }) => connection));
  for (const { sink } of config.flows) read.delete(sink.value);
  const connections = new Connections(config.connections, { directory: dir, env });
  const listings = new Map<string, readonly string[]>();
  try {
    for (const name of read) {
      const entities = await listEntities(connections, name);
      if (entities) listings.set(name, entities);
    }
    return listings;
  } finally {
    await connections.close();
  }
}

/** The names of a source's tables, collections or files; nothing if its connector cannot list them. */
export async function listEntities(connections: Connections, name: string): Promise<readonly string[] | undefined> {
  return (await (await connections.source(name)).entities?.())?.map((entity) => entity.name);
}
