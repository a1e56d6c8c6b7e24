import { command, type CreateTable, ident, listClause, sql, type Statement } from "../../sql/index.js";
import type { Flow, Target } from "../ir/index.js";
import {
  createMirror,
  createParts,
  createTotals,
  definitionOf,
  earlyTable,
  type FlowStep,
  holdingTable,
  lookupWorkTables,
  namesOf,
  sourceAggregates,
  type Tables,
  takenTable,
  touchedTable,
  writtenKeys,
} from "../lower/index.js";

/** What outlasts a partition and not the run. They are logged, since a server crash would empty an unlogged table. */
export function workTables(tables: Tables): readonly CreateTable[] {
  const { flow } = tables;
  const joined = flow.joins
    .filter(({ strategy }) => strategy === "stage")
    .flatMap((join) => (flow.follows ? createMirror(tables, join) : createParts(tables.joined(join), false)));
  const keys = flow.targets.flatMap((target): readonly CreateTable[] => {
    const table = writtenKeys(tables, target)?.table;
    if (table === undefined) return [];
    return [{ kind: "create table", table, columns: target.key.map(definitionOf), primaryKey: namesOf(target.key) }];
  });
  const held = flow.targets
    .filter(({ config }) => config.distinct)
    .flatMap((target) => lookupWorkTables(tables, target));
  const taken = flow.joins
    .filter(({ config }) => config.cardinality === "many")
    .map((join) => takenTable(tables, join));
  return [...joined, ...keys, ...held, ...taken, ...(sourceAggregates(flow).length > 0 ? [createTotals(tables)] : [])];
}

/** The work tables that hold a target's key, if any do. */
export function keyTables(tables: Tables, target: Target): readonly string[] | undefined {
  const touched = tables.flow.driver.followed ? [touchedTable(tables, target)] : [];
  if (target.config.distinct) return [holdingTable(tables, target), earlyTable(tables, target), ...touched];
  const written = writtenKeys(tables, target);
  return written && [written.table];
}

export function beginStep(work: readonly CreateTable[]): FlowStep {
  const statements = [...drop(work), ...work];
  return { file: "create", name: "work tables", note: "They last as long as the run.", statements };
}

export function endStep({ follows }: Flow, work: readonly CreateTable[]): FlowStep {
  return {
    file: follows ? "cutover" : "finalize",
    name: "drop work tables",
    note: "Once the run's checks are recorded.",
    statements: drop(work),
  };
}

function drop(work: readonly CreateTable[]): readonly Statement[] {
  const names = work.map(({ table }) => ident(table));
  return names.length > 0 ? [command(listClause(sql`DROP TABLE IF EXISTS`, names))] : [];
}
