import type { PlanFlow } from "../../plan/index.js";
import type { Check } from "../../results/index.js";
import { readExamples } from "../inspect/index.js";
import { inMaintenance, inParallel, type Sink } from "../session/index.js";

/** Checks, for each lookup table under `distinct: true`, that the rows of one key are equal. */
export function findConflicts(sink: Sink, flow: PlanFlow): Promise<readonly Check[]> {
  return inParallel(sink, flow.programs.compare, async (client, step): Promise<Check> => {
    const examples = await inMaintenance(client, sink, () => readExamples(client, sink.sqlOf(step)));
    const check = { kind: "distinct", flow: flow.name, name: step.target ?? step.name } as const;
    if (examples.length === 0) return { ...check, status: "passed", message: "the rows of each key are equal" };
    const message = "rows of one key differ; `distinct: {order_by: […]}` says which to keep";
    return { ...check, status: "failed", message, examples };
  });
}
