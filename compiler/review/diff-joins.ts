import type { PlanInput, PlanJoin } from "../../runtime/plan/index.js";
import { pathText } from "../flows/ir/index.js";
import { type Change, diffByName, ifChanged, meanTheSame, syntaxOf } from "./core/index.js";
import { entityOf, joinsOf, type Table } from "./flow-tables.js";

/** What changed in the joins that a table's rows are made with. */
export function diffJoins(old: Table, current: Table): readonly Change[] {
  const { subject } = current;
  return diffByName(joinsOf(old), joinsOf(current), ({ alias }) => alias, {
    added: (join) => ifChanged("ADDITIVE", subject, `join ${join.alias}`, undefined, describeJoin(join)),
    dropped: (join) => ifChanged("RESTATING", subject, `join ${join.alias}`, describeJoin(join), undefined),
    kept: (before, after) =>
      isSameJoin(before, after)
        ? []
        : ifChanged("RESTATING", subject, `join ${after.alias}`, describeJoin(before), describeJoin(after)),
  });
}

export function isSameJoin(old: PlanJoin, current: PlanJoin): boolean {
  const keys = old.keys.map((key) => {
    const now = current.keys.find(({ column }) => column === key.column);
    return now && isSameKey(key.equals, now.equals) ? now : key;
  });
  return describeJoin({ ...old, keys }) === describeJoin(current);
}

export function describeInput(input: PlanInput): string {
  return `${input.shape === "rows" && input.only ? "only " : ""}${entityOf(input)}`;
}

function describeJoin({ cardinality, input, keys, target }: PlanJoin): string {
  const on = keys.map(({ column, equals }) => `${column} = ${equals}`).join(" and ");
  return `${cardinality} of ${describeInput(input)} on ${on}${target === undefined ? "" : ` for each row of ${target}`}`;
}

function isSameKey(old: string, current: string): boolean {
  return meanTheSame(old, current) || old === asColumn(current);
}

// ferryc 0.1.0 wrote a key's far side with its own quoting: `o.user-id` as `o."user-id"`.
function asColumn(text: string): string {
  const expr = syntaxOf(text);
  const steps = expr?.kind === "path" && !expr.sigil ? expr.steps : undefined;
  const [alias, ...path] = steps?.every((step) => typeof step === "string") ? steps : text.split(".");
  return `${alias}.${pathText(path)}`;
}
