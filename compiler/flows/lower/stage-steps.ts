import type { PlanFlow, Step } from "../../../runtime/plan/index.js";
import { callHelper, command, ident, listClause, literal, select, sql, tableName } from "../../sql/index.js";
import { type Target, withoutLength } from "../ir/index.js";
import { namesOf } from "./expressions.js";
import type { FlowFiles, FlowStep } from "./flow-files.js";
import { needsContest } from "./key-steps.js";
import { trialStep } from "./lookup-table.js";
import { createParts, partsOf, type RowTable } from "./row-table.js";
import { CONTESTED, FILTERED, REJECTED, type SharedSteps, TALLIED, WRITTEN } from "./shared-steps.js";
import type { Tables } from "./tables.js";

/** What makes a transaction's settings and temporary tables. */
export function emitStage(tables: Tables, files: FlowFiles, shared: SharedSteps, isTallied: boolean): readonly Step[] {
  const { flow } = tables;
  const { stage, contest } = shared;
  const ranges = flow.joins
    .filter(({ strategy }) => flow.follows || strategy === "co_partition")
    .map((join) => tables.copied(join));
  const own = files.addAll([
    {
      file: "stage",
      name: "source tables",
      note: "Filled by COPY. `_record` is a record's position in its chunk.",
      statements: [...tables.staged.values(), ...ranges].flatMap((table) => createParts(table, true)),
    },
    {
      file: "stage",
      name: "working tables",
      statements: derivedTables(tables).flatMap((table) => createParts(table, true)),
    },
    ...flow.targets.filter(({ config }) => config.distinct).map((target) => trialStep(tables, target)),
    ...flow.targets.map((target) => defaultsStep(tables, target)),
  ]);
  return [
    ...stage,
    ...(contest && needsContest(flow) ? [contest.stage] : []),
    ...(isTallied ? [shared.tallies().stage] : []),
    ...own,
  ];
}

function defaultsStep(tables: Tables, { config, sqlName, columns }: Target): FlowStep {
  const statements = columns
    .filter(({ takesDefault }) => takesDefault)
    .map((column) => {
      const given = [tables.orDefault(column), withoutLength(column.postgresType), tableName(sqlName), column.name];
      return select({ columns: [callHelper("define_or_default", ...given.map(literal))] });
    });
  const note = "For each `if_null`, a function that gives the column's default in place of null.";
  return { file: "stage", name: `defaults of ${config.table}`, note, statements };
}

export function clearStep(tables: Tables, isTallied: boolean): FlowStep {
  const { flow } = tables;
  const names = [
    ...namesOf([...tables.staged.values(), ...derivedTables(tables)].flatMap(partsOf)),
    ...flow.targets.filter(({ config }) => config.distinct).map((target) => tables.trial(target)),
    FILTERED,
    REJECTED,
    WRITTEN,
    ...(needsContest(flow) ? [CONTESTED] : []),
    ...(isTallied ? [TALLIED] : []),
  ];
  const statements = [command(listClause(sql`TRUNCATE`, names.map(ident)))];
  return { file: "stage", name: "clear", note: "Between two chunks.", statements };
}

/** The tables that the executor copies into in parts. */
export function splitTables(tables: Tables): PlanFlow["splitTables"] {
  const split = [...tables.staged.values(), ...tables.flow.joins.map((join) => tables.copied(join))]
    .filter(({ overflow }) => overflow.length > 0)
    .map((table) => ({
      depth: table.depth,
      parts: partsOf(table).map(({ name, columns }) => ({ table: name, columns: columns.length })),
    }));
  return split.length > 0 ? split : undefined;
}

/** The tables that the flow's own SQL fills. */
function derivedTables({ matched, own, arrays, workedOut, dropped }: Tables): readonly RowTable[] {
  const values = [...workedOut.values()].map(({ table }) => table);
  return [...matched.values(), ...own.values(), ...arrays.values(), ...values, ...dropped.values()];
}
