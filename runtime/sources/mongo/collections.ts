import { BSON, type CollectionInfo, type Document } from "mongodb";
import { EXIT, FerryError } from "../../common/index.js";
import type { Definition } from "../../records/index.js";
import { isUnauthorized } from "./errors.js";
import type { Server } from "./server.js";

/** Asks for names and types alone, so that a broken view elsewhere in the database is never opened. */
export function listNames({ db }: Server, filter: Document): Promise<Pick<CollectionInfo, "name" | "type">[]> {
  return db.listCollections(filter, { nameOnly: true, authorizedCollections: true }).toArray();
}

/** Those of these collections that exist. A user with few rights gets only their names and types. */
export async function listCollections(server: Server, names: readonly string[]): Promise<Map<string, CollectionInfo>> {
  const filter = { name: { $in: names } };
  const listed = await server.db
    .listCollections(filter, { nameOnly: false })
    .toArray()
    .catch((error: unknown) => (isUnauthorized(error) ? listNames(server, filter) : Promise.reject(error)));
  return new Map(listed.map((collection) => [collection.name, collection]));
}

export async function readDefinition({ db }: Server, name: string): Promise<Definition> {
  let unread: string | undefined;
  const orNone = (error: unknown): [] => {
    if (!isUnauthorized(error)) throw error;
    unread = "its user may not list them";
    return [];
  };
  // A JavaScript `RegExp` cannot hold every pattern that a validator can.
  const options = { bsonRegExp: true };
  const indexes = await db.collection(name).listIndexes(options).toArray().catch(orNone);
  const [listed] = await db
    .listCollections({ name }, { ...options, nameOnly: false })
    .toArray()
    .catch(orNone);
  return { ...(BSON.EJSON.serialize({ indexes, validator: listed?.options?.validator }) as Definition), unread };
}

/** All but the server's own. */
export async function userCollections(server: Server): Promise<Pick<CollectionInfo, "name" | "type">[]> {
  return (await listNames(server, {})).filter(({ name }) => !name.startsWith("system."));
}

export async function missingCollection(connection: string, server: Server, entity: string): Promise<FerryError> {
  return new FerryError({
    code: "F0406",
    exit: EXIT.refused,
    message: `\`${connection}\` has no collection \`${entity}\` that its user may read`,
    help: "check the name of the collection, and that of the connection's database",
    unknown: { name: entity, candidates: (await userCollections(server)).map(({ name }) => name) },
  });
}
