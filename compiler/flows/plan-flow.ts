import type { ConnectorDescription, PlanFlow, Step } from "../../runtime/plan/index.js";
import { helperFunctions } from "../core/fragments/index.js";
import { driverFieldsOf } from "./analyse/index.js";
import {
  beginStep,
  conflictStep,
  emitEnums,
  emitTarget,
  endStep,
  gatherSteps,
  planPredicate,
  settleSteps,
  workTables,
} from "./finish/index.js";
import { followWorkTables, originColumns, planFollow } from "./follow/index.js";
import { pushFilters } from "./push/index.js";
import { lineageOf, type Links } from "./resolve/index.js";
import {
  assertionStep,
  clearStep,
  emitDirectCopy,
  emitInput,
  emitJoin,
  emitLoad,
  emitStage,
  type FlowFiles,
  reportWrittenStep,
  type SharedSteps,
  splitTables,
  type Tables,
} from "./lower/index.js";
import { tablesLookedIn } from "./written-tables.js";

export const FUNCTIONS_FILE = "functions.sql";

const ORIGINS_NOTE = "Each row has the key of its record until cutover, so that it can be taken back.";

interface Surroundings {
  readonly files: FlowFiles;
  readonly shared: SharedSteps;
  readonly after: PlanFlow["after"];
  readonly cycle: readonly string[];
  /** That of the driver's connection. */
  readonly connector: ConnectorDescription | undefined;
  /** By each target's path. */
  readonly links: ReadonlyMap<string, Links>;
  /** The tables that any `on_missing` looks in. */
  readonly referencedTables: ReadonlySet<string>;
  /** The tables whose changes another flow applies. */
  readonly followedTables: ReadonlySet<string>;
}

/** A flow's entry in plan.json. Each part adds its steps to `files`, so they stand in the order in which they are read. */
export function planFlow(
  tables: Tables,
  { files, shared, after, cycle, connector, links, followedTables, referencedTables }: Surroundings,
): PlanFlow {
  const { flow } = tables;
  const { config } = flow;
  const lookups = flow.targets.filter((target) => target.config.distinct);
  const work = [...workTables(tables), ...followWorkTables(tables)];
  const origins = originColumns(tables);
  const driver = emitInput(tables, flow.driver, tables.record.name, files);
  const { steps: load, isTallied } = emitLoad(tables, files, shared);
  const stage = emitStage(tables, files, shared, isTallied);
  const clear = [files.add(clearStep(tables, isTallied))];
  const joins = flow.joins.map((join) => ({
    ...emitJoin(tables, join, files),
    reads: lineageOf(join.keys.flatMap(({ own, other }) => [own, other])),
  }));
  const written: Step = { ...files.add(reportWrittenStep(tables)), gives: "written" };
  const program: readonly Step[] = [
    ...load,
    { ...shared.reportRejected, gives: "rejected" },
    { ...shared.reportFiltered, gives: "filtered" },
    ...(isTallied ? [{ ...shared.tallies().report, gives: "tallies" } as const] : []),
    written,
  ];
  const isInCycle = cycle.length > 0;
  const follow = flow.follows
    ? planFollow(tables, { files, load: program, followedTables, referencedTables, isInCycle })
    : undefined;
  const looksIn = [...new Set(tablesLookedIn(config))];
  const directCopy = emitDirectCopy(tables, files);
  const compare = lookups
    .filter((target) => !target.config.distinct?.orderBy)
    .map(
      (target): Step => ({
        ...files.add(conflictStep(tables, target)),
        target: target.config.table,
        gives: "offenders",
      }),
    );
  const gather = files.addAll(lookups.flatMap((target) => gatherSteps(tables, target)));
  return {
    name: config.name,
    sink: config.sink.value,
    mode: config.mode,
    newFields: config.newFields === "reject" ? "reject" : undefined,
    after,
    cycle: isInCycle ? { flows: cycle, ...settleSteps(tables, files) } : undefined,
    looksIn: looksIn.length > 0 ? looksIn : undefined,
    lets: config.lets.length > 0 ? config.lets.map(({ name, expr }) => ({ name, expression: expr.text })) : undefined,
    runtime: config.runtime,
    where: flow.where.map(planPredicate),
    pushedFilters: pushFilters(flow, connector, files),
    driver,
    driverFields: driverFieldsOf(flow),
    splitTables: splitTables(tables),
    joins,
    directCopy,
    enums: emitEnums(flow, files),
    targets: flow.targets.map((target) => emitTarget(tables, target, links.get(target.config.path) as Links, files)),
    expect: flow.assertions.map((assertion) => ({
      name: assertion.name,
      expression: assertion.expression,
      step: files.add(assertionStep(tables, assertion)),
    })),
    workTables: work.map(({ table }) => table),
    programs: {
      begin: files.addAll([
        beginStep(work),
        { file: "create", name: "origins", note: ORIGINS_NOTE, statements: origins.add },
      ]),
      // It lists what the steps that have been added call. Those that follow call nothing.
      functions: helperFunctions(files.helpers).map(({ name }) => ({ file: FUNCTIONS_FILE, name })),
      stage,
      clear,
      load: program,
      compare,
      gather: gather.length > 0 ? [...gather, written] : [],
      end: files.addAll([endStep(flow, work), { file: "cutover", name: "drop origins", statements: origins.drop }]),
    },
    follow,
  };
}
