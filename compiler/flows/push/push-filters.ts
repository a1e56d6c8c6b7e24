import type { ConnectorDescription, PlanFlow, PushedFilter } from "../../../runtime/plan/index.js";
import { select } from "../../sql/index.js";
import type { Flow, Predicate } from "../ir/index.js";
import type { FlowFiles } from "../lower/index.js";
import { all, type Condition } from "./condition.js";
import { mongoQuery } from "./mongo-query.js";
import { outcomesOf } from "./outcomes.js";
import { postgresCondition } from "./postgres-condition.js";

/** Each one's condition repeats those of all before it. */
const MOST_PUSHED = 6;

/**
 * The flow's filters that its driver's source can test, where `connector` is that connection's. A record counts for the first
 * filter that drops it, so each is tested only on the records that those before it certainly keep.
 */
export function pushFilters(
  flow: Flow,
  connector: ConnectorDescription | undefined,
  files: FlowFiles,
): PlanFlow["pushedFilters"] {
  const { staging } = flow.driver;
  const pushed: PushedFilter[] = [];
  const push = ({ name, expression, place }: Predicate, condition: Condition): void => {
    const query = connector?.takesMongoFilters && mongoQuery(condition, staging);
    if (query) pushed.push({ predicate: name, query });
    const test = staging.shape === "rows" && postgresCondition(condition, staging);
    if (!test) return;
    const nth = pushed.filter(({ predicate }) => predicate === name).length;
    const step = files.add({
      file: "extract",
      name: `filtered at the source${nth > 0 ? `, part ${nth + 1}` : ""}${name === expression ? "" : `: ${name}`}`,
      note: [place.path, "A row of `source` for which this is true is counted as filtered, and not read."],
      statements: [select({ columns: [test.code] })],
    });
    pushed.push({ predicate: name, step });
  };
  const kept: Condition[] = [];
  for (const filter of flow.filters.filter(({ joinsNeeded }) => joinsNeeded === 0).slice(0, MOST_PUSHED)) {
    const { drops, keeps } = outcomesOf(filter.value);
    push(filter, all([...kept, drops]));
    kept.push(keeps);
  }
  return pushed.length > 0 ? pushed : undefined;
}
