import type { PlanFlow } from "../../runtime/plan/index.js";
import { readEdges } from "./flow-lineage.js";

/** Names what has changed among the things that a column, or a table's filters, joins and `unnest:`, read. */
export type ChangedRead = (subject: string) => string | undefined;

/** `retyped` has the source paths with another locked type. `restated` may still gain the subjects of later flows. */
export function changedReads(
  flow: PlanFlow,
  flows: readonly PlanFlow[],
  retyped: ReadonlySet<string>,
  restated: ReadonlySet<string>,
): ChangedRead {
  const reads = new Map<string, string[]>();
  for (const { from, to } of readEdges(flow, flows)) if (!reads.get(to)?.push(from)) reads.set(to, [from]);

  function changed(read: string): string | undefined {
    const path = enclosing(read).find((node) => retyped.has(node));
    if (path !== undefined) return `the locked type of ${path}`;
    // A column that is read under another name, or by a path into it, is one edge further up.
    return [read, ...(reads.get(read) ?? [])].find((node) => restated.has(node));
  }
  return (subject) => reads.get(subject)?.map(changed).find(Boolean);
}

function enclosing(node: string): readonly string[] {
  return [...node.matchAll(/[.[]|$/g)].map(({ index }) => node.slice(0, index));
}
