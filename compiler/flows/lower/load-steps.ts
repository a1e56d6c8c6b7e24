import type { Step } from "../../../runtime/plan/index.js";
import { fieldsRead } from "../../core/typed/index.js";
import { call, code, literal, select, sql, table } from "../../sql/index.js";
import type { Join, Mapping, Predicate, Rows, Target } from "../ir/index.js";
import { isRecordKey } from "./clean-chunks.js";
import { codeOf, operandOf } from "./expressions.js";
import type { FlowFiles, FlowStep } from "./flow-files.js";
import { keySteps, needsContest, repeatsWhen } from "./key-steps.js";
import { lengthStep } from "./length-step.js";
import { nestStep } from "./nest-step.js";
import { newFieldsStep } from "./new-fields-step.js";
import { referenceSteps } from "./reference-steps.js";
import { checksOf, type RowCheck, rejectFailing, removeRecords, rowCheck } from "./rejections.js";
import { filterSteps, rowSteps } from "./row-steps.js";
import { FILTERED, REJECTED, type SharedSteps, TALLIED, WRITTEN } from "./shared-steps.js";
import { nestsOf, type Tables, withNests } from "./tables.js";
import { finalTallies, letGoSteps } from "./tally-steps.js";
import { sourceAggregates, totalsStep } from "./totals.js";
import { Preparations } from "./worked-out-steps.js";
import { writeSteps } from "./write-steps.js";

/** What runs for every chunk, in order: joins and filters, checks, keys, and then the writes. */
export function emitLoad(
  tables: Tables,
  files: FlowFiles,
  { contest }: SharedSteps,
): { readonly steps: readonly Step[]; readonly isTallied: boolean } {
  const { flow } = tables;
  let isTallied = false;
  const add = (steps: readonly FlowStep[]): readonly Step[] => {
    isTallied ||= steps.some(({ statements }) =>
      statements.some((one) => one.kind === "insert" && one.table === TALLIED),
    );
    return files.addAll(steps.map((step) => (step.when ? { ...step, file: "conditional" } : step)));
  };
  const prepared = new Preparations(tables);
  const matched = flow.joins.flatMap((join) =>
    join.rows ? [] : (tables.matched.get(join) ?? tables.sizes(join) ?? []),
  );
  const rowTables = [tables.record, ...flow.targets.map(({ rows }) => tables.of(rows)), ...matched];
  const steps = [
    ...add(recordSteps(tables, prepared)),
    ...add(flow.targets.flatMap(withNests).flatMap((mapping) => mappedRows(tables, prepared, mapping))),
    ...add(flow.targets.flatMap((target) => referenceSteps(tables, prepared, target))),
    ...add(flow.targets.flatMap((target) => columnSteps(tables, prepared, target, targetChecks(tables, target)))),
    ...add(flow.targets.map((target) => lengthStep(tables, target))),
    ...add(keySteps(tables)),
    ...(contest && needsContest(flow) ? [{ ...contest.settle, when: repeatsWhen(flow) }] : []),
    ...add([{ file: "check", name: "remove rejected records", statements: removeRecords(REJECTED, rowTables) }]),
    ...add(prepared.for(flow.targets.flatMap(({ recordLink }) => recordLink?.values ?? []))),
    ...add([...writeSteps(tables), ...finalTallies(tables)]),
    ...add([...prepared.for(sourceAggregates(flow).flatMap(({ of }) => of ?? [])), totalsStep(tables)]),
  ];
  return { steps, isTallied };
}

export function reportWrittenStep({ record }: Tables): FlowStep {
  const queries = [
    select({ columns: [sql`target`, sql`inserted`, sql`updated`, sql`deleted`], from: table(WRITTEN) }),
    select({ columns: [sql`NULL`, sql`count(*)`, sql`0`, sql`0`], from: table(record.name) }),
  ];
  return {
    file: "count",
    name: "report written",
    note: "The row without a target counts the accepted records.",
    statements: [{ kind: "set operation", operator: "UNION ALL", queries }],
  };
}

/** The flow's own joins and filters. Each filter is tried as soon as the joins that it needs are made. */
function recordSteps(tables: Tables, prepared: Preparations): readonly FlowStep[] {
  const { filters, where } = tables.flow;
  const joins = tables.flow.joins.filter(({ rows }) => !rows);
  const filtersAfter = (joinsMade: number): readonly FlowStep[] =>
    filters
      .filter(({ joinsNeeded }) => joinsNeeded === joinsMade)
      .flatMap((predicate) => predicateSteps(tables, prepared, undefined, predicate));
  const filtering = [
    ...filtersAfter(0),
    ...joins.flatMap((join, nth) => [
      ...(join.config.cardinality === "one" ? prepared.match(join) : []),
      ...filtersAfter(nth + 1),
    ]),
  ];
  // A `many` join is made for the records that are left, unless a filter or a key needed a total of it.
  const many = joins.filter(({ config }) => config.cardinality === "many");
  const precedesFilter = (join: Join): boolean =>
    many.includes(join)
      ? prepared.isMatched(join)
      : filters.some(({ joinsNeeded }) => joinsNeeded > joins.indexOf(join));
  const matched = joins.filter(precedesFilter).flatMap((join) => tables.matched.get(join) ?? []);
  const arrays = where.length > 0 ? [...tables.staged.values(), ...matched].filter((one) => one !== tables.record) : [];
  return [
    ...filtering,
    { file: "load", name: "remove the elements of filtered records", statements: removeRecords(FILTERED, arrays) },
    ...many.flatMap((join) => prepared.match(join)),
    newFieldsStep(tables),
  ];
}

function predicateSteps(
  tables: Tables,
  prepared: Preparations,
  rows: Rows | undefined,
  predicate: Predicate,
): readonly FlowStep[] {
  const subject = predicate.name === predicate.expression ? "where" : `where ${predicate.name}`;
  return [...prepared.counted(rows, subject, [predicate.value]), ...filterSteps(tables, rows, predicate)];
}

/** Brings a target's or nest's table to exactly the rows that it maps. Its own joins wait for the filters that need none. */
function mappedRows(tables: Tables, prepared: Preparations, { rows, where }: Mapping): readonly FlowStep[] {
  const joins = tables.flow.joins.filter((join) => join.rows === rows);
  const joinsFor = ({ value }: Predicate): readonly Join[] => {
    const read = new Set(joins.length > 0 ? fieldsRead([value]).map(({ source }) => source?.table) : []);
    return joins.slice(0, joins.findLastIndex(({ input }) => read.has(input.staging)) + 1);
  };
  return [
    ...(rows.origin.kind === "computed"
      ? prepared.counted(rows.above, `unnest of ${rows.name}`, [rows.origin.list])
      : []),
    ...rowSteps(tables, rows),
    ...where.flatMap((predicate) => [
      ...joinsFor(predicate).flatMap((join) => prepared.match(join)),
      ...predicateSteps(tables, prepared, rows, predicate),
    ]),
    ...joins.flatMap((join) => prepared.match(join)),
    ...(joins.length > 0 ? [newFieldsStep(tables, rows)] : []),
  ];
}

/** Checks a mapping's columns, and builds its nests, which are mappings themselves. */
function columnSteps(
  tables: Tables,
  prepared: Preparations,
  mapping: Mapping,
  otherChecks: readonly RowCheck[],
): readonly FlowStep[] {
  const { rows, columns } = mapping;
  const prefix = rows.name === rows.table ? "" : `${rows.name.slice(rows.table.length + 1)}.`;
  const checks = [...columns.flatMap(({ name, value }) => checksOf(value, prefix + name)), ...otherChecks];
  return [
    ...columns.flatMap(({ name, value, reference }) => [
      ...prepared.for([value]),
      ...letGoSteps(tables, rows, prefix + name, [reference?.sought ?? value]),
    ]),
    ...nestsOf(mapping).flatMap((nest) => {
      const order = nest.orderBy.map(({ by }) => by);
      return [
        ...prepared.counted(nest.rows, `order of ${nest.rows.name}`, order),
        ...columnSteps(
          tables,
          prepared,
          nest,
          order.flatMap((by) => checksOf(by)),
        ),
        nestStep(tables, nest),
      ];
    }),
    {
      file: "check",
      name: `check ${rows.name}`,
      note: `${rows.place.path}.columns`,
      target: rows.table,
      ...rejectFailing(tables, rows, rows.table, checks),
    },
  ];
}

function targetChecks(tables: Tables, target: Target): readonly RowCheck[] {
  return [...target.checks.map((failure) => rowCheck(failure)), ...longKeys(tables, target)];
}

// An index entry holds about 2,700 bytes. Were a late key to find a longer one, it could no longer reject the record.
function longKeys({ flow }: Tables, { key, keyMayRepeatWhen }: Target): readonly RowCheck[] {
  if (!keyMayRepeatWhen || flow.driver.staging.shape !== "documents") return [];
  return key
    .filter(({ type, identity }) => type.kind === "utf8" && identity?.kind === "field")
    .map(({ name, value }) => ({
      when: code`${call(sql`octet_length`, codeOf(value))} > 2600`,
      column: name,
      reason: literal("a key cannot be longer than 2600 bytes"),
      value: call(sql`left`, operandOf(value), sql`100`),
      unlessClean: isRecordKey(flow, value),
    }));
}
