// The checks that a followed load puts off, for as long as the source may still be mended.
import { followOf, followTask, onSink } from "../changes/index.js";
import { counted } from "../common/index.js";
import type { Plan, PlanFlow } from "../plan/index.js";
import type { Check } from "../results/index.js";
import { assertOnTargets, verificationCheck } from "../run/phases/index.js";
import { findConflicts } from "../sink/index.js";
import type { FollowedFlow, StoredPosition } from "../store/index.js";
import { verifyFlow } from "../verify/index.js";
import { sinkOf } from "../work/index.js";
import type { Session } from "./session.js";

export interface FlowChecks {
  readonly checks: readonly Check[];
  /** The rows that were found equal to the source's. */
  readonly equalRows: number;
}

/** Compares a drained flow with its sources, row by row, and judges its assertions. */
export async function proveFlow(
  session: Session,
  flow: PlanFlow,
  followed: FollowedFlow,
  positions: readonly StoredPosition[],
): Promise<FlowChecks> {
  const task = followTask(session, flow, followed, positions);
  const verification = await verifyFlow(session, flow, { limit: 0, after: task.after, onEvent: session.emit });
  session.emit({ kind: "flow-ended", flow: flow.name, status: "done" });
  const assertions = flow.expect.length > 0 ? await assertOnTargets(session, task) : [];
  return {
    checks: [verificationCheck(verification), ...assertions],
    equalRows: verification.tables.reduce((sum, { matches, expected }) => sum + (matches ? expected : 0), 0),
  };
}

/** Whether the rows of each lookup key agree, and whether the table took the one that was chosen. */
export async function checkLookups(session: Session, flow: PlanFlow, followed: FollowedFlow): Promise<Check[]> {
  const checks = [...(await findConflicts(await sinkOf(session, flow.sink, followed.run), flow))];
  for (const { table, touched } of followOf(flow).driver?.lookups ?? []) {
    const { rowCount } = await onSink(session, (client) => client.query(session.loaded.sqlOf(touched)));
    const message = "the table refuses a row that was chosen for it; the sink's log has the reason";
    if (rowCount) checks.push({ kind: "distinct", flow: flow.name, name: table, status: "failed", message });
  }
  return checks;
}

/** `on_error` and `max_errors`, held against the dead letters that are left, by flow. */
export function checkBudgets({ runtime, flows }: Plan, letters: ReadonlyMap<string, number>): Check[] {
  const over = (flow: string | undefined, count: number, limit: string): Check => ({
    kind: "budget",
    flow,
    name: flow ?? "all flows",
    status: "failed",
    message: `${counted(count, "record")} ${count === 1 ? "is" : "are"} rejected, and ${limit}; _ferry_dlq has the reasons. Mend the source, or raise the limit`,
  });
  const checks = flows.flatMap(({ name, runtime: own }) => {
    const count = letters.get(name) ?? 0;
    if (count > 0 && (own.onError ?? runtime.onError) === "fail") return over(name, count, "`on_error` is `fail`");
    return count > (own.maxErrors ?? Infinity) ? over(name, count, `its \`max_errors\` is ${own.maxErrors}`) : [];
  });
  const total = flows.reduce((sum, { name }) => sum + (letters.get(name) ?? 0), 0);
  return total > (runtime.maxErrors ?? Infinity)
    ? [...checks, over(undefined, total, `\`max_errors\` is ${runtime.maxErrors}`)]
    : checks;
}
