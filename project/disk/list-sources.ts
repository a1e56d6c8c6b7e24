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
export async function listSources(project: Project, before: Listings = new Map()): Promise<Listings> {
  const { config } = project;
  const read = new Set([...entitiesToLock(config).values()].map(({ connection }) => connection));
  for (const { sink } of config.flows) read.delete(sink.value);
  const listings = await askInTurn(project, [...read], async (connections, name) => {
    const isKept = config.newTables.some(({ connection }) => connection === name);
    const entities = isKept ? (before.get(name) ?? []) : await listEntities(connections, name);
    return entities ? [[name, entities] as const] : [];
  });
  return new Map(listings.flat());
}

/** The tables that `refuse_new_tables` would refuse under this lock, as `<connection>.<entity>`. */
export async function listNewTables(project: Project, lock: SourceLock, listings: Listings): Promise<string[]> {
  const tables = await askInTurn(project, newTablesRules(project.config, lock, listings), async (connections, rule) =>
    newTablesIn(await connections.source(rule.connection), rule),
  );
  return tables.flat();
}

/** How each source whose schema was `copied` differs from that today. */
export function compareSchemas(
  project: Project,
  lock: SourceLock,
  copied: readonly CopiedSchema[],
): Promise<SchemaComparison[]> {
  return askInTurn(project, copiedSchemas(project.config, lock, copied), async (connections, each) =>
    compareSchema(await connections.source(each.connection), each),
  );
}

/** Asks each question on the project's connections, and then closes those. */
async function askInTurn<Question, Answer>(
  { config, dir, env }: Project,
  questions: readonly Question[],
  ask: (connections: Connections, question: Question) => Promise<Answer>,
): Promise<Answer[]> {
  const connections = new Connections(config.connections, { directory: dir, env });
  const answers: Answer[] = [];
  try {
    for (const question of questions) answers.push(await ask(connections, question));
    return answers;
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
