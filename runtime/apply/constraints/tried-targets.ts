import type { Client } from "pg";
import type { PlanFlow, PlanTarget, Step } from "../../plan/index.js";
import { quoteRelation } from "../../postgres/index.js";
import { type ForeignKey, readTableRules, type TableRules } from "./table-rules.js";
import { type TargetInsert, targetInsert } from "./target-insert.js";

/** A target whose rows can be tried apart from the rest of their chunk. */
export interface TriedTarget {
  readonly target: PlanTarget;
  /** The step that loads it. */
  readonly step: Step;
  readonly insert: TargetInsert;
  readonly rules: TableRules;
  /** Its foreign keys to tables that the flow does not write. */
  readonly outwardKeys: readonly ForeignKey[];
}

/**
 * A flow's targets in the order in which they are written, but for lookup tables. There are none if a verdict on one
 * record may depend on the others in a way that no constraint shows.
 */
export async function triedTargets(
  client: Client,
  flow: PlanFlow,
  sqlOf: (step: Step) => string,
): Promise<readonly TriedTarget[]> {
  const inserts = flow.programs.load.flatMap((step) => {
    const insert = step.target === undefined ? undefined : targetInsert(sqlOf(step));
    return insert ? { step, insert } : [];
  });
  const rulesOf = new Map<PlanTarget, TableRules>();
  for (const target of flow.targets) {
    const own = inserts.filter(({ step }) => step.target === target.table);
    if (own.length !== (target.distinct ? 0 : 1)) return [];
    const table = own[0]?.insert.table ?? quoteRelation(target.relation ?? { name: target.table });
    const written = target.columns.map(({ name }) => name);
    const rules = await readTableRules(client, table, written, flow.mode === "upsert");
    if (rules.runsCode || takesNumbersForNulls(target, rules)) return [];
    rulesOf.set(target, rules);
  }

  const referredBy = (key: ForeignKey) => flow.targets.find((target) => rulesOf.get(target)?.oid === key.root);
  const tried: TriedTarget[] = [];
  for (const { step, insert } of inserts) {
    const target = flow.targets.find(({ table }) => table === step.target);
    const rules = target && rulesOf.get(target);
    if (!rules || !rules.foreignKeys.every((key) => staysInRecord(target, key, referredBy(key)))) return [];
    tried.push({ target, step, insert, rules, outwardKeys: rules.foreignKeys.filter((key) => !referredBy(key)) });
  }
  return tried;
}

/** Whether such a number is taken depends on how often it was asked for. */
function takesNumbersForNulls(target: PlanTarget, { columns }: TableRules): boolean {
  const numbered = new Set(columns.filter(({ hasSequence }) => hasSequence).map(({ name }) => name));
  return target.columns.some(({ name, ifNull }) => ifNull && numbered.has(name));
}

/** Whether a foreign key leads to no row of another record of the chunk. `to` is the target that it refers to, if any. */
function staysInRecord(from: PlanTarget, { keys }: ForeignKey, to: PlanTarget | undefined): boolean {
  if (!to || to.distinct) return true;
  const readBy = ({ columns }: PlanTarget, name: string) => columns.find((one) => one.name === name)?.reads.join("\n");
  const isSameSource = keys.every(({ column, referenced }) => readBy(from, column) === readBy(to, referenced));
  return to !== from && isSameSource;
}
