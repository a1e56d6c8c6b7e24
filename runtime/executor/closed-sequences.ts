import type { PlanFlow } from "../plan/flow.js";
import type { FlowFindings } from "../sink/flow-findings.js";
import { askSource } from "./ask-source.js";
import { isWrittenByPlan } from "./inspect-flows.js";
import type { RunContext } from "./run-context.js";

/** A notice for each sequence of the source that a target's is to pass, and that the role may not read. */
export async function closedSequences(
  context: RunContext,
  { driver }: PlanFlow,
  sequenced: FlowFindings["sequenced"],
): Promise<readonly string[]> {
  const notices: string[] = [];
  for (const { table, column, copies } of isWrittenByPlan(driver) ? [] : sequenced) {
    const name = await askSource(context, driver.connection, async (source) => source.closedSequence?.(driver, copies));
    if (name === undefined) continue;
    notices.push(
      `the role of \`${driver.connection}\` may not read the sequence ${name}, so \`${table}.${column}\` will continue past the loaded ids only, and may give out ids that the source has used: GRANT SELECT ON SEQUENCE ${name} to it`,
    );
  }
  return notices;
}
