// A sink knows a migration by its `name` alone, and two projects may have chosen one name. But one project is also
// edited, cloned, and pointed at other sources, so it is taken for another only if it differs in all three ways at once.
import { EXIT, FerryError } from "../../common/index.js";
import type { PlanFlow } from "../../plan/index.js";
import { hasTable, sqlState, transaction, withClient } from "../../postgres/index.js";
import { handOverStatement, type Provenance, readProvenance, type SourceTrace } from "../../store/index.js";
import { databaseOf, digest, type RunContext } from "../../work/index.js";

const NOT_PERMITTED = "42501";

export function projectOf({ loaded }: RunContext): string {
  return digest(loaded.directory);
}

export function mappedTables({ targets }: PlanFlow): Provenance["tables"] {
  return Object.fromEntries(targets.map(({ table, columns }) => [table, columns.map(({ name }) => name)]));
}

/**
 * By flow, what a sink has on record of the migration. It is empty for a role that preflight will refuse. Refuses a
 * project in another directory that has none of the recorded `sources`, and maps mostly other columns.
 */
export async function ownProvenance(
  context: RunContext,
  sink: string,
  sources: readonly SourceTrace[] = [],
): Promise<ReadonlyMap<string, Provenance>> {
  const { plan } = context.loaded;
  const database = await databaseOf(context, sink);
  const recorded = await withClient(database, (client) => {
    const read = async (): Promise<Map<string, Provenance>> =>
      (await hasTable(client, "_ferry_done")) ? readProvenance(client, plan.name) : new Map();
    return transaction(client, database.schema, read, { readOnly: true });
  }).catch((error: unknown) =>
    sqlState(error) === NOT_PERMITTED ? new Map<string, Provenance>() : Promise.reject(error),
  );

  const theirs = [...recorded.values()].filter(({ project }) => project);
  const here = projectOf(context);
  const stored = theirs.map(({ tables }) => tables);
  if (theirs.length === 0 || theirs.some(({ project }) => project === here)) return recorded;
  if (sharesMostColumns(plan.flows.map(mappedTables), stored) || sharesSource(theirs, sources)) return recorded;
  const [table] = stored.flatMap((tables) => Object.keys(tables));
  throw new FerryError({
    code: "F0620",
    exit: EXIT.refused,
    message: `\`${sink}\` has a migration \`${plan.name}\` from another project, which loads \`${table}\` from another directory`,
    help: `give this one another \`name\` in ferry.yaml; or, if it is that project, run this on the sink: ${handOverStatement(database.schema, plan.name)}`,
  });
}

/** Whether more than half the columns of one are among the other's. */
function sharesMostColumns(one: readonly Provenance["tables"][], other: readonly Provenance["tables"][]): boolean {
  const columnsOf = (all: typeof one): string[] =>
    all.flatMap((tables) =>
      Object.entries(tables).flatMap(([table, names]) => names.map((name) => `${table}.${name}`)),
    );
  const [own, known] = [columnsOf(one), new Set(columnsOf(other))];
  return own.filter((column) => known.has(column)).length > Math.min(own.length, known.size) / 2;
}

function sharesSource(theirs: readonly Provenance[], own: readonly SourceTrace[]): boolean {
  const digestsOf = ({ identity, place, path }: SourceTrace): string[] =>
    [identity, place, path].filter((each) => each !== undefined);
  const known = new Set(theirs.flatMap(({ source }) => (source ? digestsOf(source) : [])));
  return own.flatMap(digestsOf).some((each) => known.has(each));
}
