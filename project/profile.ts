import { resolve } from "node:path";
import { entitiesToLock } from "../compiler/index.js";
import { EXIT, FerryError, printable } from "../runtime/common/index.js";
import type { Profile } from "../runtime/plan/index.js";
import { type ProfileOptions as PassOptions, profileSources } from "../runtime/profile/index.js";
import { Connections, type Environment } from "../runtime/sources/index.js";
import { openProject, SOURCE_VARIABLE, readsCsv, sourceConnection } from "./disk/index.js";

export interface ProfileOptions extends PassOptions {
  /** A directory of exports, a Postgres URL, or a MongoDB URL with its database. */
  readonly from?: string;
  /** Without `from`, the config directory whose sources are read: `ferry` by default. */
  readonly dir?: string;
  readonly env?: Environment;
  /** With `from`, the options of a `file` connection for its CSV files, such as `encoding`. */
  readonly csv?: Readonly<Record<string, string | number | boolean>>;
}

/** Says what is in a source, or in the sources of a project. It writes nothing to them. */
export async function profile({ from, dir = "ferry", env, csv, ...options }: ProfileOptions = {}): Promise<Profile> {
  if (options.sample !== undefined && !(Number.isSafeInteger(options.sample) && options.sample >= 1)) {
    throw new FerryError({ code: "F0105", exit: EXIT.usage, message: "`sample` must be a whole number of at least 1" });
  }
  const found = await (from === undefined
    ? profileProject(resolve(dir), env, options)
    : profileOne(from, csv, options));
  if (found.entities.length > 0) return found;
  const skipped = found.skipped.map(({ kind, name, reason }) =>
    printable(`  ${kind} ${name}${reason ? `: ${reason}` : ""}`),
  );
  throw new FerryError({
    code: "F0403",
    exit: EXIT.refused,
    message: ["the source has nothing that can be profiled", ...skipped].join("\n"),
    help: "check the URL's database and what its user may read, or name the directory that holds the .json, .bson or .csv files",
  });
}

async function profileOne(from: string, csv: ProfileOptions["csv"], pass: PassOptions): Promise<Profile> {
  const directory = process.cwd();
  const { type, ...options } = sourceConnection(from, directory);
  const connections = new Connections(
    [{ name: "source", type, options: readsCsv({ type }) ? { ...csv, ...options } : options }],
    {
      directory,
      env: { [SOURCE_VARIABLE]: from },
    },
  );
  try {
    const found = await profileSources(connections, [{ connection: "source", everySchema: true }], pass);
    const others = (await (await connections.source("source")).leftBehind?.()) ?? [];
    return { ...found, skipped: [...found.skipped, ...others] };
  } finally {
    await connections.close();
  }
}

async function profileProject(dir: string, env: Environment | undefined, pass: PassOptions): Promise<Profile> {
  const project = openProject(dir, { env, ignoreLock: true });
  const connections = new Connections(project.config.connections, { directory: dir, env: project.env });
  const read = [...entitiesToLock(project.config).values()];
  const sources = project.config.connections.flatMap(({ name }) => {
    const { roles } = connections.connector(name);
    const entities = read.filter(({ connection }) => connection === name).map(({ entity }) => entity);
    // Until something is read, a connection that could be a sink is taken for one.
    const isSource = roles.includes("source") && (read.length > 0 ? entities.length > 0 : !roles.includes("sink"));
    return isSource ? { connection: name, prefix: `${name}.`, entities } : [];
  });
  if (sources.length === 0) {
    const help = "name a source with `--from`";
    throw new FerryError({ code: "F0105", exit: EXIT.usage, message: "the project reads no source", help });
  }
  try {
    return await profileSources(connections, sources, pass);
  } finally {
    await connections.close();
  }
}
