import type { Outline } from "../../models/outline/index.js";
import { type Edge, walk } from "../core/index.js";

export interface Impact {
  readonly metrics: readonly string[];
  readonly exposures: readonly string[];
}

/**
 * What a change at these points reaches, on either side of the diff. It follows more than lineage draws: an entity's
 * rows reach every measure on them, and a date or a join reaches the measures that it places.
 */
export function impactOf(touched: readonly string[], outlines: readonly Outline[]): Impact {
  const { nodes } = walk({ nodes: [], edges: outlines.flatMap(effects) }, touched, "downstream");
  const named = (prefix: string): string[] =>
    nodes.filter((node) => node.startsWith(prefix)).map((node) => node.slice(prefix.length));
  return { metrics: named("metric."), exposures: named("exposure.") };
}

/** The node for a mart's rows as its measures see them. No entity's name has a colon. */
export function rowsNode(mart: string): string {
  return `rows:${mart}`;
}

export function relationshipNode(name: string): string {
  return `relationship:${name}`;
}

export const CALENDAR_NODE = "calendar:";

function effects({ entities, steps, metrics, marts, exposures }: Outline): Edge[] {
  const into = (to: string, sources: readonly (string | undefined)[]): Edge[] =>
    sources.flatMap((from) => (from === undefined ? [] : [{ from, to, label: "affects" }]));
  return [
    ...entities.flatMap(({ name, fields }) => fields.flatMap((field) => into(`${name}.${field.name}`, [`${name}.*`]))),
    ...steps.flatMap(({ name, inputs, outputs }) => {
      const read = entities.filter((entity) =>
        inputs.some((input) => input.layer === "silver" && input.name === entity.name),
      );
      return [
        ...into(
          `step.${name}`,
          read.flatMap((entity) => entity.fields.map((field) => `${entity.name}.${field.name}`)),
        ),
        ...outputs.flatMap((entity) => into(`${entity}.*`, [`step.${name}`])),
      ];
    }),
    ...metrics.flatMap(({ name, reads, inputs, grain, mart, uses_calendar }) =>
      into(`metric.${name}`, [
        ...reads,
        ...inputs.map((input) => `metric.${input}`),
        grain && `${grain}.*`,
        mart && rowsNode(mart),
        uses_calendar && CALENDAR_NODE,
      ]),
    ),
    ...marts.flatMap(({ name, base, of, joins, columns, measures, dated_through = [] }) => [
      ...into(rowsNode(name), [
        base && `${base}.*`,
        of && rowsNode(of),
        ...joins.map(({ relationship }) => relationshipNode(relationship)),
        ...columns.filter(({ period }) => period).map(({ field }) => field),
        ...dated_through,
      ]),
      ...into(`mart.${name}`, [
        rowsNode(name),
        ...columns.map(({ field }) => field),
        ...measures.map((measure) => `metric.${measure}`),
      ]),
    ]),
    ...exposures.flatMap(({ name, metrics: asked, marts: read }) =>
      into(`exposure.${name}`, [...asked.map((metric) => `metric.${metric}`), ...read.map((mart) => `mart.${mart}`)]),
    ),
  ];
}
