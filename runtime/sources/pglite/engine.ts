import { dirname } from "node:path";
import { type Extensions, PGlite } from "@electric-sql/pglite";
import pg from "pg";
import { claimDataDirectory } from "./data-directory.js";
import { EmbeddedSocket } from "./embedded-socket.js";
import { FLUSHING_START, flushDirectory, flushTree, passOnFlushes } from "./flush.js";

/** One running PGlite, whose single session is lent to one client at a time. */
export interface Engine {
  readonly connect: () => Promise<pg.Client>;
  readonly stop: () => Promise<void>;
}

/** In memory, without a `path`. */
export async function startEngine(
  name: string,
  path: string | undefined,
  extensionNames: readonly string[] = [],
): Promise<Engine> {
  const extensions = await bundled(extensionNames);
  const { postgres, release } =
    path === undefined ? { postgres: await PGlite.create({ extensions }) } : await startOnDisk(name, path, extensions);
  let vacated: Promise<unknown> = Promise.resolve();
  const sockets = new Set<EmbeddedSocket>();

  async function connect(): Promise<pg.Client> {
    const turn = vacated;
    const socket = new EmbeddedSocket(postgres);
    sockets.add(socket);
    const closed = new Promise((resolve) => socket.once("close", resolve));
    // The next client must find the session as a new connection would.
    vacated = Promise.all([turn, closed]).then(async () => {
      sockets.delete(socket);
      await postgres.exec("ROLLBACK");
      await postgres.exec("DISCARD ALL");
    });
    await turn;
    if (socket.destroyed) throw new Error(`\`${name}\` was closed`);
    const client = new pg.Client({ stream: () => socket, user: "postgres", ssl: false });
    client.on("error", () => {});
    await client.connect();
    return client;
  }

  async function stop(): Promise<void> {
    for (const socket of sockets) socket.destroy();
    await vacated;
    // Shutting down runs Postgres's `exit`, which sets the whole process's exit code.
    const { exitCode } = process;
    await postgres.close();
    process.exitCode = exitCode;
    release?.();
  }

  return { connect, stop };
}

/** Those of these extensions that PGlite ships. Any other is left for `CREATE EXTENSION` to refuse. */
async function bundled(names: readonly string[]): Promise<Extensions> {
  const extensions: Extensions = {};
  for (const name of names.map((each) => each.replaceAll("-", "_")).filter((each) => /^\w+$/.test(each))) {
    Object.assign(extensions, await import(`@electric-sql/pglite/contrib/${name}`).catch(() => ({})));
  }
  return extensions;
}

async function startOnDisk(
  name: string,
  path: string,
  extensions: Extensions,
): Promise<{ postgres: PGlite; release?: () => void }> {
  const { isSettled, release } = claimDataDirectory(name, path);
  try {
    const postgres = await PGlite.create(path, { startParams: FLUSHING_START, extensions });
    passOnFlushes(postgres);
    if (!isSettled) {
      await flushTree(path);
      flushDirectory(dirname(path));
    }
    return { postgres, release };
  } catch (error) {
    release();
    throw error;
  }
}
