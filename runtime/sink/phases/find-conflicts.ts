import { applies, type Condition, type PlanFlow } from "../../plan/index.js";
import type { Check } from "../../results/index.js";
import { readExamples } from "../inspect/index.js";
import { inMaintenance, inParallel, type Sink } from "../session/index.js";

const OUTRANKED =
  "`order_by` puts a new row before the stored row of these keys, which stays, since it may be another writer's or the role may not update it; update those that should change, and then `ferryc replay` accepts the table";

/** Checks each lookup table: that the rows of one key are equal, or under `order_by`, that none which stays is outranked. */
export function findConflicts(
  sink: Sink,
  flow: PlanFlow,
  conditions: readonly Condition[] = [],
): Promise<readonly Check[]> {
  const steps = flow.programs.compare.filter((step) => applies(step, conditions));
  return inParallel(sink, steps, async (client, step): Promise<Check> => {
    const examples = await inMaintenance(client, sink, () => readExamples(client, sink.sqlOf(step)));
    const check = { kind: "distinct", flow: flow.name, name: step.target ?? step.name } as const;
    if (step.when)
      return examples.length === 0
        ? { ...check, status: "passed", message: "no row that it held is outranked" }
        : { ...check, kind: "source", status: "failed", message: OUTRANKED, examples };
    if (examples.length === 0) return { ...check, status: "passed", message: "the rows of each key are equal" };
    const message = "rows of one key differ; `distinct: {order_by: […]}` says which to keep";
    return { ...check, status: "failed", message, examples };
  });
}
