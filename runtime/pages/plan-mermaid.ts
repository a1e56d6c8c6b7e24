import { mermaidText, printable } from "../common/index.js";
import type { LoadedPlan } from "../plan/index.js";
import { type Box, groupedBy, isReference } from "./diagram.js";
import { diagramOf, schemaOf } from "./plan-schema.js";

/** A flowchart of the sources and tables, by connection. Flows are thick arrows, joins thin, and references dotted. */
export function planAsMermaid(loaded: LoadedPlan): string {
  const { boxes, links } = diagramOf(schemaOf(loaded));
  const connections = [...groupedBy(boxes, ({ subtitle }) => subtitle)];
  return [
    "flowchart LR",
    ...connections.flatMap(([name, inside], nth) => [
      `  subgraph c${nth}["${text(name)}"]`,
      ...inside.map((box) => `    ${node(box)}`),
      "  end",
    ]),
    ...links.map((link) => {
      const arrow = isReference(link) ? "-.->" : link.kind === "flow" ? "==>" : "-->";
      return `  ${link.from} ${arrow}|"${text(link.label)}"| ${link.to}`;
    }),
  ].join("\n");
}

function node({ id, kind, title, rows }: Box): string {
  if (kind === "source") return `${id}(["${text(title)}"])`;
  const key = rows.filter(({ isKey }) => isKey).map(({ name }) => text(name));
  return `${id}["${text(title)}<br>${key.length > 0 ? `key: ${key.join(", ")}` : "no key"}"]`;
}

function text(name: string): string {
  return mermaidText(printable(name));
}
