import type { LoadedPlan, Step } from "../../runtime/plan/index.js";
import { quoteText } from "../../runtime/postgres/index.js";

export const FILTERED_TABLE = "_ferry_test.filtered";
export const CREATE_FILTERED_TABLE = `CREATE SCHEMA _ferry_test;
CREATE TABLE ${FILTERED_TABLE} (flow text, position integer, target text, predicate text)`;

/**
 * The same SQL, with every rejected record a dead letter and no throttle. A run only counts what it filters, so each
 * flow gains a step that notes which records those were.
 */
export function planUnderTest(loaded: LoadedPlan): LoadedPlan {
  const added = new Map<Step, string>();
  const flows = loaded.plan.flows.map((flow) => {
    const step = { file: "", name: "note filtered records" };
    added.set(
      step,
      `INSERT INTO ${FILTERED_TABLE} SELECT ${quoteText(flow.name)}, _record, target, predicate
       FROM _ferry_filtered WHERE _record NOT IN (SELECT _record FROM _ferry_rejected)`,
    );
    const { load } = flow.programs;
    const noting = load.toSpliced(
      load.findIndex(({ gives }) => gives),
      0,
      step,
    );
    // A test has no existing table to take a default from, so the null stays.
    const targets = flow.targets.map((target) => ({
      ...target,
      columns: target.columns.map((column) => ({ ...column, ifNull: undefined })),
    }));
    return { ...flow, targets, runtime: {}, programs: { ...flow.programs, load: noting } };
  });
  const { state, tuning } = loaded.plan.runtime;
  const unthrottled = { ...tuning, sourceMaxConnections: undefined, sourceRowsPerSec: undefined };
  return {
    ...loaded,
    plan: {
      ...loaded.plan,
      flows,
      newTables: undefined,
      runtime: { state, onError: "dead_letter", tuning: unthrottled },
    },
    sqlOf: (step) => added.get(step) ?? loaded.sqlOf(step),
  };
}
