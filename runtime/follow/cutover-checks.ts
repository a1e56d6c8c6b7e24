// The checks that a followed load puts off, for as long as the source may still be mended.
import pLimit from "p-limit";
import { followOf, followTask, onSink } from "../changes/index.js";
import { counted } from "../common/index.js";
import { shownChecks, shownKey } from "../letters/index.js";
import { limitsOf } from "../load/index.js";
import type { Plan, PlanFlow } from "../plan/index.js";
import type { Check, CutoverReport } from "../results/index.js";
import { assertOnTargets, verificationCheck } from "../run/phases/index.js";
import { findConflicts } from "../sink/index.js";
import type { FollowedFlow, StoredPosition } from "../store/index.js";
import {
  type FlowVerification,
  type RowDifference,
  type TableVerification,
  verifyFlow,
  verifyPlan,
} from "../verify/index.js";
import { capacityOf, findSmallFlows, sinkOf, withRetries } from "../work/index.js";
import type { Session } from "./session.js";

const EXAMPLES = 3;
const KINDS = ["missing", "extra", "different"] as const;

export interface FlowChecks {
  readonly checks: readonly Check[];
  /** The rows that were found equal to the source's. */
  readonly equalRows: number;
  readonly tallies: CutoverReport["tallies"];
}

/** Proves drained flows, several at a time, since the application is waiting. */
export async function proveFlows(
  session: Session,
  flows: readonly { readonly flow: PlanFlow; readonly followed: FollowedFlow }[],
  positions: readonly StoredPosition[],
): Promise<FlowChecks> {
  const { tuning } = session.loaded.plan.runtime;
  // Each takes two of a source's connections: one holds the snapshot, and one reads.
  const snapshots = Math.ceil((tuning.sourceMaxConnections ?? 0) / 2);
  const lanes = Math.min(capacityOf(tuning, { embedded: false, snapshots }).lanes, Math.max(flows.length, 1));
  const failures: unknown[] = [];
  const found = await findSmallFlows(
    session,
    flows.map(({ flow }) => flow),
  );
  const [inLane, inSmallLane] = [pLimit(lanes), pLimit(found.lanes)];
  const limitOf = (flow: PlanFlow) => (found.lanes > lanes && found.small.includes(flow) ? inSmallLane : inLane);
  const prove = async ({ flow, followed }: (typeof flows)[number]): Promise<FlowChecks | undefined> => {
    if (failures.length > 0) return undefined;
    // Those that are under way end before a failure is passed on, so that none outlasts the connections.
    return withRetries(session, () => proveFlow(session, flow, followed, positions, lanes)).catch(
      (error: unknown) => void failures.push(error),
    );
  };
  const proofs = await Promise.all(flows.map((each) => limitOf(each.flow)(prove, each)));
  if (failures.length > 0) throw failures[0];
  const tallies = proofs.flatMap((proof) => proof?.tallies ?? []);
  return {
    tallies: tallies.length > 0 ? tallies : undefined,
    checks: proofs.flatMap((proof) => proof?.checks ?? []),
    equalRows: proofs.reduce((sum, proof) => sum + (proof?.equalRows ?? 0), 0),
  };
}

/** Compares a drained flow and its dead letters with its sources, row by row, and judges its assertions. */
async function proveFlow(
  session: Session,
  flow: PlanFlow,
  followed: FollowedFlow,
  positions: readonly StoredPosition[],
  lanes: number,
): Promise<FlowChecks> {
  const task = followTask(session, flow, followed, positions);
  const { checks, staleLetters, tallies, ...rows } = await verifyFlow(session, flow, {
    limit: EXAMPLES,
    after: task.after,
    drained: true,
    beside: { lanes, throttle: session.throttle },
    onEvent: session.emit,
  });
  session.emit({ kind: "flow-ended", flow: flow.name, status: "done" });
  const assertions = checks ?? (flow.expect.length > 0 ? await assertOnTargets(session, task) : []);
  return {
    checks: [rowsCheck(rows), ...staleLetterChecks(flow, staleLetters), ...assertions],
    equalRows: rows.tables.reduce((sum, { matches, expected }) => sum + (matches ? expected : 0), 0),
    tallies: tallies && [{ flow: flow.name, tallies }],
  };
}

/** Compares targets that are no longer followed. Nothing else can tell whether a source was written after the switch. */
export async function compareAfterSwitch({ loaded, options, signal, emit }: Session): Promise<readonly Check[]> {
  emit({ kind: "cutover-step", step: "verifying" });
  const { flows, checks = [] } = await verifyPlan(loaded, { limit: EXAMPLES, env: options.env, onEvent: emit }, signal);
  return shownChecks(loaded.plan, [...flows.map(rowsCheck), ...checks]);
}

function rowsCheck(rows: FlowVerification): Check {
  const check = verificationCheck(rows);
  return check.status === "failed" ? { ...check, examples: examplesOf(rows) } : check;
}

function examplesOf({ tables, unaccounted }: FlowVerification): Check["examples"] {
  const rows = tables.flatMap((table) =>
    KINDS.flatMap((kind) => table[kind].examples.map((row) => `${table.table}: ${kind} ${rowInWords(table, row)}`)),
  );
  const records = unaccounted.examples.map(({ sourceId, error }) => `rejected ${sourceId ?? "a record"} (${error})`);
  return [...rows, ...records].map((value) => ({ value, count: 1 }));
}

function rowInWords(table: TableVerification, { key, columns }: RowDifference): string {
  const names = table.key.length > 0 ? table.key : table.columns;
  const row = names.map((name, place) => `${name} = ${key[place]}`).join(", ");
  const cells = columns.map(
    ({ column, source, target }) => `${column} is ${JSON.stringify(target)}, not ${JSON.stringify(source)}`,
  );
  return cells.length > 0 ? `${row} (${cells.join("; ")})` : row;
}

function staleLetterChecks(flow: PlanFlow, stale: FlowVerification["staleLetters"]): Check[] {
  const { name } = flow;
  if (!stale?.count) return [];
  const message = `_ferry_dlq has ${counted(stale.count, "dead letter")} that a fresh run would not make: the record loads, is gone, or has another. Delete ${stale.count === 1 ? "it" : "them"}`;
  const examples = stale.examples.map(({ sourceId }) => ({ value: shownKey(flow, sourceId) ?? "no key", count: 1 }));
  return [{ kind: "source", flow: name, name, status: "failed", message, examples }];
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
export function checkBudgets(plan: Plan, letters: ReadonlyMap<string, number>): Check[] {
  const { runtime, flows } = plan;
  const over = (flow: string | undefined, count: number, limit: string): Check => ({
    kind: "budget",
    flow,
    name: flow ?? "all flows",
    status: "failed",
    message: `${counted(count, "record")} ${count === 1 ? "is" : "are"} rejected, and ${limit}; _ferry_dlq has the reasons. Mend the source, or raise the limit`,
  });
  const checks = flows.flatMap((flow) => {
    const count = letters.get(flow.name) ?? 0;
    const passed = limitsOf(plan, flow).find(({ most }) => count > most);
    if (passed?.setting === "on_error") return over(flow.name, count, "`on_error` is `fail`");
    return passed?.scope === "flow" ? over(flow.name, count, `its \`max_errors\` is ${passed.most}`) : [];
  });
  const total = flows.reduce((sum, { name }) => sum + (letters.get(name) ?? 0), 0);
  return total > (runtime.maxErrors ?? Infinity)
    ? [...checks, over(undefined, total, `\`max_errors\` is ${runtime.maxErrors}`)]
    : checks;
}
