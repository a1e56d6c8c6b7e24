import type { Client } from "pg";
import type { PlanFlow, PlanTarget } from "../../plan/index.js";
import { allChanges, loadersOf, recordedWriters } from "../../store/index.js";
import { describeTargets, hasRows, isPrintedAs, outdatedParts, type Table, type TableParts } from "../inspect/index.js";
import { countRows, flowsOn, type Load, type Refusal, type Sink, writersOf } from "../session/index.js";

// Why `--fresh` would destroy more than the run can write again.

// `below` has each target with its partitions. A table's rows are also those of the tables above it.
const FAMILIES = `
  below (target, relation) AS (
    SELECT target, target FROM unnest($1::oid[]) AS target
    UNION SELECT target, oid FROM below JOIN pg_inherits ON inhparent = relation JOIN pg_class ON oid = inhrelid AND relispartition),
  above (target, relation) AS (
    SELECT target, target FROM unnest($1::oid[]) AS target
    UNION SELECT target, inhparent FROM above JOIN pg_inherits ON inhrelid = relation)`;

const rootOf = (relation: string): string => `coalesce(pg_partition_root(${relation})::oid, ${relation})`;

/** What a truncation would have to empty as well. The tables `$2` are truncated without those that inherit from them. */
const DEPENDENTS = `
  WITH RECURSIVE ${FAMILIES}
  SELECT target, pg_describe_object('pg_constraint'::regclass, oid, 0) AS dependent, ${rootOf("conrelid")} AS holder
  FROM below JOIN pg_constraint ON confrelid = relation
  WHERE conrelid NOT IN (SELECT relation FROM below)
  UNION
  SELECT target, pg_describe_object('pg_class'::regclass, inhrelid, 0), inhrelid
  FROM below JOIN pg_inherits ON inhparent = relation WHERE inhrelid NOT IN (SELECT relation FROM below)
    AND target <> ALL ($2::oid[])
  ORDER BY dependent`;

/** The flows that read a target's rows, directly or through views. */
const READERS = `
  WITH RECURSIVE ${FAMILIES},
  reads (flow, relation) AS (
    SELECT flow, pg_class.oid FROM json_to_recordset($2) AS source (flow text, schema name, name name)
    JOIN pg_namespace ON nspname = schema JOIN pg_class ON (relnamespace, relname) = (pg_namespace.oid, name)
    UNION SELECT flow, refobjid FROM reads JOIN pg_class ON pg_class.oid = relation AND relkind = 'v'
    JOIN pg_rewrite ON ev_class = relation
    JOIN pg_depend ON (classid, objid, refclassid) = ('pg_rewrite'::regclass, pg_rewrite.oid, 'pg_class'::regclass))
  SELECT DISTINCT target, flow FROM (TABLE below UNION TABLE above) AS family JOIN reads USING (relation) ORDER BY flow`;

const FAMILY = `WITH RECURSIVE ${FAMILIES} SELECT relation FROM below UNION SELECT relation FROM above`;

/** What must hold of all the targets together. `sameDatabase` is as for `preflightSink`. */
export async function checkFresh(
  client: Client,
  sink: Sink,
  load: Load,
  sameDatabase: Readonly<Record<string, string>>,
): Promise<readonly Refusal[]> {
  const flows = load.flows.map(({ flow }) => flow);
  const tables = [...(await describeTargets(client, sink, flows)).values()];
  if (tables.length === 0) return [];
  return [
    ...(await checkOtherWriters(client, sink, load, tables)),
    ...(await checkReaders(client, sink, flows, tables, sameDatabase)),
    // Following has rules of its own for what depends on a target, and suspends the foreign keys first.
    ...(load.follows ? [] : await checkDependents(client, sink, flows, tables)),
    ...tables
      .filter(({ createdBy }) => createdBy !== null && createdBy !== sink.plan.name)
      .map(({ name, createdBy }) => ({
        message: `--fresh cannot empty \`${name}\`: it belongs to the migration \`${createdBy}\`, which created it`,
        help: "write to another table or schema, or drop the table yourself",
      })),
  ];
}

/** Nothing in a shared table tells one flow's rows from another's, so all of its writers start over together. */
async function checkOtherWriters(client: Client, sink: Sink, load: Load, tables: readonly Table[]): Promise<Refusal[]> {
  const chosen = load.flows.map(({ flow }) => flow.name);
  const refusals: Refusal[] = [];
  for (const table of tables) {
    const others = writersOf(sink, table.name).filter(({ name }) => !chosen.includes(name));
    if (others.length === 0) continue;
    // A follower goes on writing to a table that is empty now.
    if (!load.follows && !(await hasRows(client, table))) continue;
    const recorded = await recordedWriters(client, sink, table.oid);
    const losers = others.map(({ name }) => name).filter((name) => recorded?.includes(name) ?? true);
    if (losers.length === 0) continue;
    refusals.push({
      message: `--fresh cannot empty \`${table.name}\`: it also holds the rows of \`${losers.join("`, `")}\``,
      help: `\`ferryc ${load.follows ? "follow" : "run"} --fresh --flow ${[...chosen, ...losers].join(" --flow ")}\` loads them all again`,
    });
  }
  return refusals;
}

interface Dependent {
  readonly target: number;
  /** A constraint or a table, in words. */
  readonly dependent: string;
  /** The table that is or has it. */
  readonly holder: number;
}

async function dependentsOf(client: Client, tables: readonly Table[]): Promise<readonly Dependent[]> {
  const oids = tables.map(({ oid }) => oid);
  const { rows } = await client.query<Dependent>(DEPENDENTS, [
    oids,
    tables.filter(({ only }) => only).map(({ oid }) => oid),
  ]);
  for (const change of await allChanges(client, { kind: "dropped foreign key" })) {
    if (change.kind !== "dropped foreign key" || oids.includes(change.relation)) continue;
    const target = tables.find((table) => isPrintedAs(table, change.detail.references.table));
    if (target === undefined) continue;
    const dependent = `constraint ${change.name} on table ${change.table}`;
    rows.push({ target: target.oid, dependent, holder: change.relation });
  }
  return rows;
}

async function checkDependents(
  client: Client,
  sink: Sink,
  flows: readonly PlanFlow[],
  tables: readonly Table[],
): Promise<Refusal[]> {
  const dependents = await dependentsOf(client, tables);
  if (dependents.length === 0) return [];
  const options = (await flowsToAdd(client, sink, flows))?.map(({ name }) => `--flow ${name}`).join(" ");
  return dependents.map(({ target, dependent }) => ({
    message: `--fresh cannot empty \`${tables.find(({ oid }) => oid === target)?.name}\`: ${dependent} depends on it`,
    help: options
      ? `add \`${options}\`, so that the tables which depend on it are emptied and loaded again too`
      : "--fresh never cascades: drop what depends on the table, or empty it yourself and run without --fresh",
  }));
}

/** The plan's other flows with which these could start over. Absent if something that no flow writes depends on them. */
async function flowsToAdd(client: Client, sink: Sink, flows: readonly PlanFlow[]): Promise<PlanFlow[] | undefined> {
  const candidates = flowsOn(sink);
  const tables = await describeTargets(client, sink, candidates);
  const tablesOf = ({ targets }: PlanFlow): Table[] => targets.flatMap(({ table }) => tables.get(table) ?? []);
  const chosen = new Set(flows);
  for (;;) {
    const dependents = await dependentsOf(client, [...chosen].flatMap(tablesOf));
    if (dependents.length === 0) return candidates.filter((flow) => chosen.has(flow) && !flows.includes(flow));
    const writers = candidates.filter(
      (flow) => !chosen.has(flow) && tablesOf(flow).some(({ oid }) => dependents.some(({ holder }) => holder === oid)),
    );
    if (writers.length === 0) return undefined;
    for (const writer of writers) chosen.add(writer);
  }
}

/** A flow may read a target only once it has been loaded again. */
async function checkReaders(
  client: Client,
  { plan, database }: Sink,
  flows: readonly PlanFlow[],
  tables: readonly Table[],
  sameDatabase: Readonly<Record<string, string>>,
): Promise<Refusal[]> {
  const sources = [...flows, ...plan.flows.filter(({ sink }) => sink !== database.name)].flatMap((flow) =>
    [flow.driver, ...flow.joins.map(({ input }) => input)].flatMap((input) => {
      if (input.shape !== "rows" || !Object.hasOwn(sameDatabase, input.connection)) return [];
      const { schema = sameDatabase[input.connection], name } = input.relation;
      return { flow: flow.name, schema, name };
    }),
  );
  const oids = tables.map(({ oid }) => oid);
  const { rows } = await client.query<{ target: number; flow: string }>(READERS, [oids, JSON.stringify(sources)]);
  return rows.flatMap(({ target, flow: reader }): Refusal | [] => {
    const name = tables.find(({ oid }) => oid === target)?.name;
    const writer = flows.find(({ targets }) => targets.some(({ table }) => table === name))?.name ?? "";
    if (writer === reader) {
      const message = `--fresh cannot empty \`${name}\`: its rows are the source of its own flow, \`${reader}\``;
      return { message, help: "write to another table or schema" };
    }
    if (flowsBefore(plan.flows, reader).has(writer)) return [];
    return {
      message: `--fresh cannot empty \`${name}\`: the flow \`${reader}\` has yet to read its rows`,
      help: `run \`${reader}\` by itself first, with --flow; or, if it is to read what \`${writer}\` writes, give it \`depends_on: [${writer}]\``,
    };
  });
}

function flowsBefore(flows: readonly PlanFlow[], name: string): ReadonlySet<string> {
  const found = new Set([name]);
  // A set's iterator also visits what is added to it meanwhile.
  for (const each of found) {
    for (const { flow } of flows.find((candidate) => candidate.name === each)?.after ?? []) found.add(flow);
  }
  return found;
}

/** A table of ferryc's own is truncated to keep what was added to it, so it must still be as the flow would make it. */
export async function checkKeptTable(
  client: Client,
  sink: Sink,
  target: PlanTarget,
  { made, added }: TableParts,
): Promise<Refusal[]> {
  const outdated = await outdatedParts(client, sink, target, made);
  if (outdated.length === 0) return [];
  return [
    {
      message: `--fresh cannot create \`${target.table}\` anew without losing ${added.join(", ")}; and the flow no longer gives it ${outdated.join(", ")}`,
      help: "alter the table to match the flow; or drop it yourself, and add those again after the run",
    },
  ];
}

/** Whose rows `--fresh` would remove from a table: another migration's, or how many if this one may not have loaded them all. */
export async function rowsAtStake(
  client: Client,
  sink: Sink,
  target: PlanTarget,
  table: Table,
  follows = false,
): Promise<{ readonly refusals: readonly Refusal[]; readonly unfamiliar: number }> {
  const { rows: family } = await client.query<{ relation: number }>(FAMILY, [[table.oid]]);
  const loaders = await loadersOf(
    client,
    family.map(({ relation }) => relation),
  );
  const others = loaders.filter(({ migration }) => migration !== sink.plan.name);
  const loads = loaders.filter(({ relation }) => relation === table.oid);
  const familiar = loads.length === 0 ? table.createdByFerryc : loads.some(({ foundEmpty }) => foundEmpty);
  const rows = familiar && others.length === 0 ? 0 : await countRows(client, sink, target);
  const refusals = (rows > 0 ? others : []).map(({ migration }) => ({
    message: `--fresh cannot empty \`${table.name}\`: the migration \`${migration}\` has loaded rows into it`,
    help: follows
      ? "write to another table or schema, or empty the table yourself"
      : "remove this migration's rows yourself and run with --append, or empty the table yourself",
  }));
  return { refusals, unfamiliar: rows };
}
