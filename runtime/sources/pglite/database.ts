import { EXIT, FerryError } from "../../common/index.js";
import { databaseIdentity, errorMessage, readValueForms, type ValueForms, withClient } from "../../postgres/index.js";
import type { Database } from "../connector/index.js";
import { type Engine, startEngine } from "./engine.js";

interface SharedEngine {
  readonly started: Promise<Engine & { readonly identity: string; readonly forms: ValueForms }>;
  readonly users: Set<object>;
}

/** By path, since two connections may name one directory for its different schemas. */
const running = new Map<string | symbol, SharedEngine>();

/** The embedded Postgres. Without a `path` it is a new one in memory, which is gone once it is closed. */
export async function openEmbeddedDatabase(
  name: string,
  options: {
    readonly path?: string;
    readonly schema?: string;
    readonly triggers?: Database["triggers"];
    /** Those that `CREATE EXTENSION` may name. */
    readonly extensions?: readonly string[];
  } = {},
): Promise<Database> {
  const key = options.path ?? Symbol("memory");
  const shared = running.get(key) ?? { started: start(name, options.path, options.extensions), users: new Set() };
  const user = {};
  running.set(key, shared);
  shared.users.add(user);
  const engine = await shared.started.catch((error: unknown) => {
    running.delete(key);
    throw error;
  });
  return {
    name,
    schema: options.schema ?? "public",
    dropIndexes: false,
    foreignKeys: "defer",
    triggers: options.triggers ?? "fire",
    embedded: true,
    connect: engine.connect,
    identity: async () => engine.identity,
    valueForms: async () => engine.forms,
    async close() {
      if (!shared.users.delete(user) || shared.users.size > 0) return;
      running.delete(key);
      await engine.stop();
    },
  };
}

async function start(name: string, path: string | undefined, extensions?: readonly string[]): SharedEngine["started"] {
  try {
    const engine = await startEngine(name, path, extensions);
    return await withClient(engine, async (client) => ({
      ...engine,
      identity: await databaseIdentity(client),
      forms: await readValueForms(client),
    }));
  } catch (cause) {
    if (cause instanceof FerryError) throw cause;
    const message = `cannot start the embedded Postgres of \`${name}\`: ${errorMessage(cause)}`;
    const help = "check that its `path` is a directory that you can write to";
    throw new FerryError({ code: "F0501", exit: EXIT.cannotConnect, message, help }, { cause });
  }
}
