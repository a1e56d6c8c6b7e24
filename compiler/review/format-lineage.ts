import type { Direction, Edge, Lineage } from "./core/index.js";
import { oneLine } from "./format-changes.js";

/** A tree from each start: `←` leads to what a node comes from, and `→` to what uses it. */
export function lineageAsText(lineage: Lineage, starts: readonly string[], direction: Direction): string {
  const ways = [
    ...(direction === "downstream" ? [] : [{ arrow: "←", near: "to", far: "from" } as const]),
    ...(direction === "upstream" ? [] : [{ arrow: "→", near: "from", far: "to" } as const]),
  ];
  const lines: string[] = [];
  const expanded = new Set<Edge>();
  const branch = (node: string, way: (typeof ways)[number], indent: string): void => {
    for (const edge of lineage.edges.filter((each) => each[way.near] === node)) {
      // What lies beyond a node is shown once, since paths through a graph can outnumber its edges many times over.
      if (expanded.has(edge) && indent.length > 2) continue;
      expanded.add(edge);
      lines.push(`${indent}${way.arrow} ${oneLine(`${edge[way.far]}  (${edge.label})`)}`);
      branch(edge[way.far], way, `${indent}  `);
    }
  };
  for (const start of starts) {
    lines.push(oneLine(start));
    for (const way of ways) branch(start, way, "  ");
  }
  return [...lines, ...(lineage.truncated ? ["… and more, beyond this depth"] : [])].join("\n");
}

export function lineageAsMermaid({ nodes, edges, truncated }: Lineage, escaped: (line: string) => string): string {
  const quoted = (text: string): string => `"${escaped(oneLine(text))}"`;
  const ids = new Map(nodes.map((node, position) => [node, `n${position}`]));
  return [
    "flowchart LR",
    ...nodes.map((node) => `  ${ids.get(node)}[${quoted(node)}]`),
    ...edges.map(({ from, to, label }) => `  ${ids.get(from)} -->|${quoted(label)}| ${ids.get(to)}`),
    ...(truncated ? ["  %% There is more beyond this depth."] : []),
  ].join("\n");
}
