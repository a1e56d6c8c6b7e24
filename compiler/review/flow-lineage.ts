import type { PlanColumn, PlanFlow } from "../../runtime/plan/index.js";
import { pathText } from "../flows/ir/index.js";
import { type Edge, isWithinNode, type LineageGraph } from "./core/index.js";
import { entityOf, joinsOf, lineOf, removersOf, type Table, tablesOf, writtenAs } from "./flow-tables.js";
import { letsRead } from "./named-values.js";

const PLAIN_PATH = /^(?:[\p{L}\w$.*[\]]|"[^"]*")+$/u;

/** Source paths lead to the columns computed from them, and to the tables whose rows they filter or join. */
export function flowLineage(flows: readonly PlanFlow[]): LineageGraph {
  const tables = flows.flatMap(tablesOf);
  const nodes = tables.flatMap(({ subject, target }) => target.columns.map(({ name }) => `${subject}.${name}`));
  const keys = new Map(tables.map(({ subject, target }) => [subject, target.key]));
  const edges = [
    ...flows.flatMap((flow) => withHandovers(flow, tablesOf(flow).flatMap(edgesOf), flows)),
    ...tables.flatMap((table) => [...writerEdges(table), ...referenceEdges(table, keys)]),
  ];
  return { nodes, edges };
}

/** What a flow's columns and tables read of its inputs. That includes the list that a table unnests. */
export function readEdges(flow: PlanFlow, flows: readonly PlanFlow[]): readonly Edge[] {
  const unnests = tablesOf(flow).flatMap(({ subject, target: { unnestReads = [] } }) =>
    unnestReads.map((from) => ({ from, to: subject, label: "unnest" })),
  );
  return withHandovers(flow, [...tablesOf(flow).flatMap(edgesOf), ...unnests], flows);
}

function edgesOf(table: Table): readonly Edge[] {
  const { subject, flow, target } = table;
  const filters = [...flow.where, ...lineOf(table).flatMap(({ where }) => where)];
  const edges = (reads: readonly string[], to: string, label: string): readonly Edge[] =>
    reads.map((from) => ({ from, to, label: target.sharedBy ? `${label}, in flow ${flow.name}` : label }));
  return [
    ...target.columns.flatMap((column) => edges(column.reads, `${subject}.${column.name}`, labelOf(flow, column))),
    ...filters.flatMap(({ reads }) => edges(reads, subject, "where")),
    ...joinsOf(table).flatMap(({ reads = [] }) => edges(reads, subject, "join")),
  ];
}

function labelOf(flow: PlanFlow, { expression, reads }: PlanColumn): string {
  const lets = letsRead(flow, expression).map((named) => `$${named.name} = ${named.expression}`);
  if (lets.length > 0) return [expression, ...lets.toReversed()].join("; ");
  const isCopied = reads.length > 0 && PLAIN_PATH.test(expression) && !/^\$(index|key|parent)/.test(expression);
  return isCopied ? "direct" : expression;
}

/** Every writer of a shared table is shown, also where it gives a column a value that reads nothing. */
function writerEdges({ subject, flow, target }: Table): readonly Edge[] {
  if (!target.sharedBy) return [];
  const from = `flow:${flow.name}`;
  const constants = target.columns.filter(({ reads }) => reads.length === 0);
  return [
    { from, to: subject, label: `writes, from ${entityOf(flow.driver)}` },
    ...constants.map((column) => ({ from, to: `${subject}.${column.name}`, label: labelOf(flow, column) })),
  ];
}

/** The key that an `on_missing` looks for leads to its column, and to each table that loses rows by it. */
function referenceEdges(table: Table, keys: ReadonlyMap<string, readonly string[]>): readonly Edge[] {
  const { subject, flow, target } = table;
  const edges = ({ onMissing, looksIn }: PlanColumn, to: string): readonly Edge[] => {
    const referenced = `${flow.sink}.${looksIn}`;
    const key = (onMissing && keys.get(referenced)) ?? [];
    return key.map((name) => ({ from: `${referenced}.${name}`, to, label: `on_missing: ${onMissing}` }));
  };
  return [
    ...target.columns.flatMap((column) => edges(column, `${subject}.${column.name}`)),
    ...removersOf(table).flatMap(({ column }) => edges(column, subject)),
  ];
}

// A flow may read what another writes under a different name: with its schema, in quotes, or by a path into a column.
function withHandovers(flow: PlanFlow, edges: readonly Edge[], flows: readonly PlanFlow[]): readonly Edge[] {
  const reads = [...new Set(edges.map((edge) => edge.from))];
  const handovers = [flow.driver, ...flow.joins.map(({ input }) => input)].flatMap((input) => {
    const written = writtenAs(input);
    if (written === undefined) return [];
    const columns = flows.flatMap(tablesOf).find(({ subject }) => subject === written)?.target.columns ?? [];
    return columns.flatMap(({ name }) => {
      const from = `${written}.${name}`;
      const read = `${entityOf(input)}.${pathText([name])}`;
      return reads
        .filter((to) => to !== from && (isWithinNode(to, read) || to === entityOf(input)))
        .map((to) => ({ from, to, label: "direct" }));
    });
  });
  return [...edges, ...handovers];
}
