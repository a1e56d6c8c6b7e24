import { dependencyOrder, routeOf } from "../core/graph/index.js";
import type { TargetConfig } from "./flow-config.js";
import type { Problems } from "./problems.js";
import { sortedBy } from "./sorted-by.js";

/** A flow's targets with parents first, and otherwise by name. It checks every `parent:`, and makes it a `table`. */
export function writeOrder(targets: readonly TargetConfig[], problems: Problems): readonly TargetConfig[] {
  const tables = new Map(targets.map(({ name, table }) => [name, table]));
  const waiting = sortedBy(targets, ({ name }) => name).map(
    ({ parent, ...target }): TargetConfig => ({
      ...target,
      parent: parent && { ...parent, value: tables.get(parent.value) ?? parent.value },
    }),
  );
  const byName = new Map(waiting.map((target) => [target.table, target]));
  const parentOf = (target: TargetConfig): TargetConfig[] =>
    [(target.parent && byName.get(target.parent.value)) ?? []].flat();

  for (const { parent, table } of waiting) {
    if (parent && !byName.has(parent.value)) {
      const others = (): string[] => [...byName.keys()].filter((other) => other !== table);
      problems.unknown("F0107", parent, `this flow has no target \`${parent.value}\``, others);
    } else if (parent && byName.get(parent.value)?.distinct) {
      const help = "point at it with `references:` on a column instead";
      problems.error("F0107", parent, `\`${parent.value}\` is \`distinct\`, so it cannot be a parent`, help);
    }
  }
  const { cycles } = dependencyOrder(waiting, parentOf);
  for (const cycle of cycles) {
    const route = routeOf(cycle, ({ table }) => table);
    problems.error("F0107", cycle[0].parent ?? cycle[0], `\`parent:\` forms a cycle: ${route}`);
  }
  if (cycles.length > 0) return waiting;

  const ordered = new Set<TargetConfig>();
  while (waiting.length > 0) {
    const ready = waiting.findIndex((target) => parentOf(target).every((parent) => ordered.has(parent)));
    for (const target of waiting.splice(ready, 1)) ordered.add(target);
  }
  return [...ordered];
}
