// The flows' targets, with all that the plan, its scripts and the sink say of their keys.
import {
  type LandedTable,
  type Plan,
  type PlanTarget,
  type Script,
  scriptedKeys,
  type TableLink,
} from "../../../runtime/plan/index.js";

export interface Bronze {
  readonly target: PlanTarget;
  /** Absent until the sink has the table. */
  readonly landed?: LandedTable;
  /** Empty if nothing tells its rows apart. */
  readonly key: readonly string[];
  readonly links: readonly TableLink[];
  /** Whether it is loaded from a database with no filter, so that a row leaves it only by being deleted there. */
  readonly isWhole: boolean;
}

/** It is unique in a table with `ingestion_metadata`. */
const ROW_ID = "_source_row_id";

/** A table that several flows write is there once. */
export function targetsOn({ flows }: Plan, connection: string): PlanTarget[] {
  const targets = flows.filter(({ sink }) => sink === connection).flatMap((flow) => flow.targets);
  return [...new Map(targets.map((target) => [target.table, target])).values()];
}

/** A file may be one delivery of many, and a filter may keep a window. */
function isWhole(table: string, connection: string, { flows, connections }: Plan): boolean {
  const servers = connections.filter(({ options }) => "url" in options).map(({ name }) => name);
  return flows
    .filter(({ sink, targets }) => sink === connection && targets.some((target) => target.table === table))
    .every(
      (flow) =>
        servers.includes(flow.driver.connection) &&
        flow.after.every(({ reason }) => reason !== "reads") &&
        [flow, ...flow.targets].every(({ where }) => where.length === 0),
    );
}

export function bronzeOf(
  plan: Plan,
  scripts: readonly Script[],
  connection: string,
  landedTables: ReadonlyMap<string, LandedTable>,
): Bronze[] {
  const scripted = scriptedKeys(scripts, plan.connections).filter(({ sink }) => sink === connection);
  return targetsOn(plan, connection).map((target) => {
    const landed = landedTables.get(target.table);
    const columns = new Map(target.columns.map((column) => [column.name, column]));
    const unique = target.indexes.filter(
      (index) => index.duplicates && index.columns.every((name) => columns.get(name)?.nullable === false),
    );
    const keys = [target.key, landed?.key ?? [], ...unique.map((index) => index.columns), [ROW_ID]];
    const links = [
      ...target.foreignKeys.map((key) => ({
        columns: key.columns,
        to: key.references.table,
        toColumns: key.references.columns,
      })),
      ...scripted.filter(({ table }) => table === target.table),
      ...(landed?.links ?? []),
    ];
    return {
      target,
      landed,
      key: keys.find((key) => key.length > 0 && key.every((name) => columns.has(name))) ?? [],
      links,
      isWhole: isWhole(target.table, connection, plan),
    };
  });
}
