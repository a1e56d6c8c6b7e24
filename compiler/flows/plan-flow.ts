import type { PlanFlow, Step } from "../../runtime/plan/index.js";
import { helperFunctions } from "../core/fragments/index.js";
import { driverFieldsOf } from "./analyse/index.js";
import type { Target } from "./ir/index.js";
import { followWorkTables, originColumns, planFollow } from "./follow/index.js";
import type { ForeignKey } from "./resolve/index.js";
import type { FlowFiles } from "./lower/flow-files.js";
import { conflictStep, gatherSteps } from "./lower/gather-steps.js";
import { emitDirectCopy, emitInput } from "./lower/inputs.js";
import { emitJoin } from "./lower/join-steps.js";
import { emitLoad, reportWrittenStep } from "./lower/load-steps.js";
import type { SharedSteps } from "./lower/shared-steps.js";
import { clearStep, emitStage, splitTables } from "./lower/stage-steps.js";
import type { Tables } from "./lower/tables.js";
import { emitEnums, emitTarget, planPredicate } from "./lower/target-ddl.js";
import { assertionStep } from "./lower/totals.js";
import { beginStep, endStep, workTables } from "./lower/work-tables.js";

export const FUNCTIONS_FILE = "functions.sql";

const ORIGINS_NOTE = "Each row has the key of its record until cutover, so that it can be taken back.";

interface Surroundings {
  readonly files: FlowFiles;
  readonly shared: SharedSteps;
  readonly after: PlanFlow["after"];
  readonly foreignKeys: ReadonlyMap<Target, readonly ForeignKey[]>;
  /** The tables whose changes another flow applies. */
  readonly followedTables: ReadonlySet<string>;
}

/** A flow's entry in plan.json. Each part adds its steps to `files`, so they stand in the order in which they are read. */
export function planFlow(
  tables: Tables,
  { files, shared, after, foreignKeys, followedTables }: Surroundings,
): PlanFlow {
  const { flow } = tables;
  const { config } = flow;
  const lookups = flow.targets.filter((target) => target.config.distinct);
  const work = [...workTables(tables), ...followWorkTables(tables)];
  const origins = originColumns(tables);
  const driver = emitInput(tables, flow.driver, tables.record.name, files);
  const stage = emitStage(tables, files, shared);
  const clear = [files.add(clearStep(tables))];
  const joins = flow.joins.map((join) => emitJoin(tables, join, files));
  const load = emitLoad(tables, files, shared);
  const written: Step = { ...files.add(reportWrittenStep(tables)), gives: "written" };
  const program: readonly Step[] = [
    ...load,
    { ...shared.reportRejected, gives: "rejected" },
    { ...shared.reportFiltered, gives: "filtered" },
    written,
  ];
  const follow = flow.follows ? planFollow(tables, { files, load: program, followedTables }) : undefined;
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
    runtime: config.runtime,
    where: flow.where.map(planPredicate),
    driver,
    driverFields: driverFieldsOf(flow),
    splitTables: splitTables(tables),
    joins,
    directCopy,
    enums: emitEnums(flow, files),
    targets: flow.targets.map((target) => emitTarget(tables, target, foreignKeys.get(target) ?? [], files)),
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
