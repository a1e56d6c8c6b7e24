// Where a target's table is. `PlanTarget.table` only names it: no SQL may be made of that but for a temporary copy.
import type { PlanFlow, PlanTarget } from "../../plan/index.js";
import { quoteName, quoteRelation } from "../../postgres/index.js";
import type { Database } from "../../sources/index.js";
import type { Sink } from "./sink.js";

export type Located = Pick<PlanTarget, "table" | "relation" | "only">;
type Home = Pick<Database, "schema">;

export function relationOf({ schema }: Home, { table, relation }: Located): { schema: string; name: string } {
  return relation ?? { schema, name: table };
}

/** Its table as SQL, which no temporary copy hides. */
export function quoteTarget(database: Home, target: Located): string {
  return quoteRelation(relationOf(database, target));
}

/** What follows `FROM` to read its own rows. */
export function targetRows(database: Home, target: Located): string {
  return `${target.only ? "ONLY " : ""}${quoteTarget(database, target)}`;
}

/** Its temporary copy as SQL. */
export function quoteCopy({ table }: Located): string {
  return `pg_temp.${quoteName(table)}`;
}

/** The same sink, with steps that name temporary copies in place of targets in other schemas. */
export function onCopies(sink: Sink): Sink {
  return { ...sink, sqlOf: (step) => sink.sqlOf(step.onCopies ?? step) };
}

/** A query's `listed (name, relation, is_only)`: those of the targets in `$1` that exist. `listTargets` gives `$1`. */
export const LISTED = `listed (name, relation, is_only) AS (
  SELECT id, pg_class.oid, is_only FROM json_to_recordset($1) AS target (id text, schema name, name name, is_only boolean)
  JOIN pg_namespace ON nspname = schema JOIN pg_class ON (relnamespace, relname) = (pg_namespace.oid, target.name))`;

export function listTargets(database: Home, targets: readonly Located[]): string {
  const distinct = [...new Map(targets.map((target) => [target.table, target])).values()];
  return JSON.stringify(
    distinct.map((target) => ({ id: target.table, ...relationOf(database, target), is_only: target.only ?? false })),
  );
}

export function targetsOf(flows: readonly PlanFlow[]): PlanTarget[] {
  return flows.flatMap(({ targets }) => targets);
}

/** The plan's flows that write to this sink. */
export function flowsOn({ database, plan }: Sink): PlanFlow[] {
  return plan.flows.filter(({ sink }) => sink === database.name);
}

/** Those of them that write this table. */
export function writersOf(sink: Sink, table: string): PlanFlow[] {
  return flowsOn(sink).filter(({ targets }) => targets.some((target) => target.table === table));
}
