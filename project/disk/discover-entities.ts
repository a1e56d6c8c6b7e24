import { type EntityConfig, type FlowConfig, LOCK_FILE, type SourceLock } from "../../compiler/config/index.js";
import { entitiesOf } from "../../compiler/flows/index.js";
import { fitLock, markNewFields, readLock, schemaAsLocked } from "../../compiler/lock/index.js";
import { type Diagnostic, error, suggest } from "../../compiler/syntax/diagnostics/index.js";
import { EXIT, type ExitCode, FerryError } from "../../runtime/common/index.js";
import type { EntitySchema } from "../../runtime/plan/index.js";
import type { Source } from "../../runtime/records/index.js";
import { Connections } from "../../runtime/sources/index.js";
import { ConfigError } from "./config-error.js";
import type { Project } from "./open-project.js";
import { withoutPrivateKeys } from "./private-keys.js";

export interface DiscoverOptions {
  /** Reads only about this many documents of each entity. */
  readonly sample?: number;
  readonly onEntity?: (name: string) => void;
  /** Is told of an entity with private keys that the lock will lack, and for which `new_fields` rejects documents. */
  readonly onPrivateKeys?: (name: string, count: number) => void;
}

/** Asks the sources what these entities hold. It throws a `ConfigError` that names every one that cannot be read. */
export async function discoverEntities(
  project: Project,
  entities: ReadonlyMap<string, EntityConfig>,
  { sample, onEntity, onPrivateKeys }: DiscoverOptions = {},
): Promise<SourceLock> {
  const connections = new Connections(project.config.connections, { directory: project.dir, env: project.env });
  const { lock } = readLock(project.sources.get(LOCK_FILE));
  const readers = new Map<string, FlowConfig[]>();
  for (const flow of project.config.flows) {
    for (const name of entitiesOf(flow).map(({ connection, entity }) => `${connection}.${entity}`))
      readers.set(name, [...(readers.get(name) ?? []), flow]);
  }
  const found = new Map<string, EntitySchema>();
  const failures: { readonly diagnostic: Diagnostic; readonly exit: ExitCode }[] = [];
  const unreachable = new Set<string>();
  // Tables are asked about all at once, since their source answers together. A failure is told in its turn.
  const asked = new Map<string, Promise<EntitySchema>>();
  const askAboutTables = (source: Source, connection: string): void => {
    for (const [name, entity] of entities) {
      if (entity.connection !== connection) continue;
      const schema = source.discover(entity.entity, { sample, locked: lock.get(name) });
      schema.catch(() => {});
      asked.set(name, schema);
    }
  };
  try {
    for (const [name, entity] of entities) {
      if (unreachable.has(entity.connection)) continue;
      if (!connections.connector(entity.connection).roles.includes("source")) {
        failures.push({ diagnostic: notLanded(project, entity), exit: EXIT.invalidConfig });
        continue;
      }
      let isOpen = false;
      try {
        const source = await connections.source(entity.connection);
        isOpen = true;
        onEntity?.(name);
        const locked = lock.get(name);
        if (source.query && !asked.has(name)) askAboutTables(source, entity.connection);
        const seen = schemaAsLocked(
          await (asked.get(name) ?? source.discover(entity.entity, { sample, locked })),
          locked,
        );
        const { schema, leftOut } = withoutPrivateKeys(seen, readers.get(name), locked);
        const isWatched = readers.get(name)?.some(({ newFields }) => newFields === "reject");
        if (isWatched && leftOut > 0) onPrivateKeys?.(name, leftOut);
        found.set(name, locked && isWatched ? markNewFields(schema, locked) : schema);
      } catch (cause) {
        if (!(cause instanceof FerryError)) throw cause;
        const { code, exit, message, unknown } = cause;
        const help = (unknown && suggest(unknown.name, unknown.candidates)) ?? cause.help;
        // A connection that fails is told once, and is no fault of the flow that happened to need it first.
        const isConnections = !isOpen || code === "F0501";
        if (isConnections) unreachable.add(entity.connection);
        const diagnostic = isConnections
          ? { severity: "error" as const, code, message, help }
          : error(code, entity, message, help);
        failures.push({ diagnostic, exit });
      }
    }
  } finally {
    await connections.close();
  }
  if (failures.length === 0) return fitLock(found);
  const diagnostics = [...project.warnings, ...failures.map(({ diagnostic }) => diagnostic)];
  throw new ConfigError(diagnostics, project.sources, failures[0]?.exit);
}

/** Only models read from a connection that is no source, such as the embedded Postgres. */
function notLanded({ config }: Project, source: EntityConfig): Diagnostic {
  const { connection, entity } = source;
  const targets = config.flows.flatMap(({ sink, targets }) => (sink.value === connection ? targets : []));
  const message = `no flow writes \`${entity}\`, and the tables of connection \`${connection}\` cannot be discovered`;
  const help = suggest(
    entity,
    targets.map(({ table }) => table),
  );
  return error("F0303", source, message, help ?? "write it with a flow, or describe it in the lock");
}
