// Which flows have to be loaded again together, and which can be.
import type { PlanFlow } from "../plan/index.js";

/** Whether emptying a flow's tables means emptying the other's: that refers to one, shares one, or is in its cycle. */
function takesAlong(flow: PlanFlow, other: PlanFlow): boolean {
  const tables = other.targets.flatMap(({ table, foreignKeys }) => [
    table,
    ...foreignKeys.map(({ references }) => references.table),
  ]);
  const isTied = flow.cycle?.flows.includes(other.name) || flow.targets.some(({ table }) => tables.includes(table));
  return flow.sink === other.sink && isTied;
}

/** These flows, with those of `loaded` that they take along, in that order. An upsert need not be emptied. */
export function withTied(loaded: readonly PlanFlow[], flows: readonly PlanFlow[]): PlanFlow[] {
  const emptied = new Set(flows.filter(({ mode }) => mode === "insert"));
  // A set's iterator also visits what is added to it meanwhile.
  for (const flow of emptied) for (const other of loaded) if (takesAlong(flow, other)) emptied.add(other);
  return loaded.filter((flow) => emptied.has(flow) || flows.includes(flow));
}

/** The flows as runs. One has those that are tied, with all between them, and neighbours that are `safe` to empty. */
export function groupsOf(flows: readonly PlanFlow[], safe: ReadonlySet<string>): PlanFlow[][] {
  const isEmptied = ({ mode, name }: PlanFlow): boolean => mode === "insert" || safe.has(name);
  const groups: PlanFlow[][] = [];
  for (const flow of flows) {
    const isTied = (other: PlanFlow): boolean =>
      (isEmptied(other) && takesAlong(other, flow)) || (isEmptied(flow) && takesAlong(flow, other));
    const tied = groups.findIndex((group) => group.some(isTied));
    const last = groups.at(-1) ?? [];
    const readsLast = flow.after.some((one) => one.reason === "reads" && last.some(({ name }) => name === one.flow));
    const joinsLast = last.length > 0 && !readsLast && [...last, flow].every(({ name }) => safe.has(name));
    const from = tied >= 0 ? tied : groups.length - (joinsLast ? 1 : 0);
    groups.push([...groups.splice(from).flat(), flow]);
  }
  return groups;
}
