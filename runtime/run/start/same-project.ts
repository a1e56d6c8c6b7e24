// A sink knows a migration by its `name` alone, and two projects may have chosen one name. But one project is also
// edited, cloned, and pointed at other sources, so it takes several differences together to tell that it is another.
import { hostname } from "node:os";
import { EXIT, FerryError } from "../../common/index.js";
import type { PlanFlow } from "../../plan/index.js";
import { hasTable, sqlState, transaction, withClient } from "../../postgres/index.js";
import {
  handOverStatement,
  type ProjectPlace,
  type Provenance,
  readProvenance,
  type SourceTrace,
} from "../../store/index.js";
import { databaseOf, type RunContext } from "../../work/index.js";

const NOT_PERMITTED = "42501";

export function projectPlace({ loaded }: RunContext): ProjectPlace {
  return { machine: hostname(), directory: loaded.directory };
}

export function mappedTables({ targets }: PlanFlow): Provenance["tables"] {
  return Object.fromEntries(targets.map(({ table, columns }) => [table, columns.map(({ name }) => name)]));
}

/** By flow, what a sink has on record of the migration. It is empty for a role that preflight will refuse. */
export async function provenanceOn(context: RunContext, sink: string): Promise<ReadonlyMap<string, Provenance>> {
  const database = await databaseOf(context, sink);
  return withClient(database, (client) => {
    const read = async (): Promise<Map<string, Provenance>> =>
      (await hasTable(client, "_ferry_done")) ? readProvenance(client, context.loaded.plan.name) : new Map();
    return transaction(client, database.schema, read, { readOnly: true });
  }).catch((error: unknown) => (sqlState(error) === NOT_PERMITTED ? new Map() : Promise.reject(error)));
}

/**
 * Refuses a project from another place that has no table in common with what the sink has under its name; or that has no
 * source in common with it, if its `sources` are known, and has both gained and lost columns.
 */
export function refuseOtherProject(
  context: RunContext,
  sink: string,
  recorded: ReadonlyMap<string, Provenance>,
  sources?: readonly SourceTrace[],
): void {
  const { plan } = context.loaded;
  const here = projectPlace(context);
  const theirs = [...recorded.values()].filter(({ project }) => project);
  const there = theirs[0]?.project;
  const isHere = ({ project }: Provenance): boolean =>
    project?.machine === here.machine && project.directory === here.directory;
  if (!there || theirs.some(isHere)) return;
  const [own, stored] = [plan.flows.map(mappedTables), theirs.map(({ tables }) => tables)];
  const tablesOf = (all: typeof own): Set<string> => new Set(all.flatMap((tables) => Object.keys(tables)));
  const columnsOf = (all: typeof own): Set<string> =>
    new Set(all.flatMap(Object.entries).flatMap(([table, names]) => names.map((name: string) => `${table}.${name}`)));
  const lacksSome = (one: Set<string>, other: Set<string>): boolean => [...other].some((each) => !one.has(each));
  const [ownTables, ownColumns, storedColumns] = [tablesOf(own), columnsOf(own), columnsOf(stored)];
  const sharesTable = [...tablesOf(stored)].some((table) => ownTables.has(table));
  const hasDiverged = lacksSome(ownColumns, storedColumns) && lacksSome(storedColumns, ownColumns);
  if (sharesTable && !(hasDiverged && sources && areOtherSources(theirs, sources))) return;
  throw new FerryError({
    code: "F0620",
    exit: EXIT.refused,
    message: `\`${sink}\` has a migration \`${plan.name}\` from another project, which ran ${there.directory} on ${there.machine}`,
    help: `give this one another \`name\` in ferry.yaml; or, if it is that project, run this on the sink: ${handOverStatement(plan.name)}`,
  });
}

/** The tables of these flows that were last loaded from another directory and another source, each with that directory. */
export function loadedByOthers(
  context: RunContext,
  flows: readonly PlanFlow[],
  recorded: ReadonlyMap<string, Provenance>,
  sources: readonly SourceTrace[],
): { readonly table: string; readonly directory: string }[] {
  const theirs = [...recorded.values()].filter(
    ({ project }) => project && project.directory !== context.loaded.directory,
  );
  if (!areOtherSources(theirs, sources)) return [];
  const own = new Set(flows.flatMap(({ targets }) => targets.map(({ table }) => table)));
  return theirs.flatMap(({ project, tables }) =>
    Object.keys(tables).flatMap((table) => (project && own.has(table) ? { table, directory: project.directory } : [])),
  );
}

function areOtherSources(theirs: readonly Provenance[], own: readonly SourceTrace[]): boolean {
  const digestsOf = ({ identity, place, instance }: SourceTrace): string[] =>
    [identity, place, instance].filter((each) => each !== undefined);
  const known = new Set(theirs.flatMap(({ source }) => (source ? digestsOf(source) : [])));
  return known.size > 0 && own.length > 0 && !own.flatMap(digestsOf).some((digest) => known.has(digest));
}
