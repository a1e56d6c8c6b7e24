import type { Plan } from "../plan/index.js";
import type { Check } from "../results/index.js";
import { letterContent } from "./kept-fields.js";
import { handlesSecrets, hasSecretKey, listsSecret } from "./secret-values.js";

/** The checks, without the values of records where those are secrets, or `dead_letters: key` keeps them out of reports. */
export function shownChecks(plan: Plan, checks: readonly Check[]): Check[] {
  return checks.map((check) => {
    const flow = plan.flows.find(({ name }) => name === check.flow);
    const showsSecret =
      [check.name, check.message].some((text) => listsSecret(flow, text)) ||
      (flow !== undefined && check.kind === "distinct" && hasSecretKey(flow, check.name)) ||
      (flow !== undefined && check.message.includes(": Failing row ") && handlesSecrets(flow));
    if (!showsSecret && (flow ? letterContent(plan, flow) : plan.runtime.deadLetters) !== "key") return check;
    // Postgres adds the row or the key at fault to its message, after a colon.
    return { ...check, examples: undefined, message: check.message.replace(/: (Key \(|Failing row ).*/s, "") };
  });
}
