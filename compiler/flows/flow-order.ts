import type { PlanFlow } from "../../runtime/plan/index.js";
import type { Config, FlowConfig } from "../config/index.js";
import { dependencyOrder, routeOf } from "../core/graph/index.js";
import { remembered } from "../core/typed/index.js";
import { type Diagnostic, error, type Place } from "../syntax/diagnostics/index.js";
import { entitiesOf, tablesLookedIn, writtenTables } from "./written-tables.js";

export interface OrderedFlow {
  readonly flow: FlowConfig;
  readonly after: PlanFlow["after"];
  /**
   * Where `on_missing` leads back to this flow: the names of all flows on the way, with its own and in order. Otherwise
   * it is empty.
   */
  readonly cycle: readonly string[];
}

interface Edge {
  readonly to: FlowConfig;
  readonly reason: PlanFlow["after"][number]["reason"];
  readonly place?: Place;
}

/**
 * Puts each flow after those that it names, whose tables it reads, or in whose tables it looks for missing keys, and
 * otherwise by name. Flows that share a table or a cycle take turns.
 */
export function orderFlows(config: Config): { order: readonly OrderedFlow[]; diagnostics: readonly Diagnostic[] } {
  const { flows } = config;
  const byName = new Map(flows.map((flow) => [flow.name, flow]));
  const writerOf = writtenTables(config);
  const writersOf = (flow: FlowConfig, table: string): readonly FlowConfig[] =>
    writerOf({ connection: flow.sink.value, entity: table })?.flows ?? [];

  const awaited = remembered((flow: FlowConfig): readonly Edge[] => [
    ...flow.dependsOn.flatMap((place): Edge | [] => {
      const to = byName.get(place.value);
      return to ? { to, reason: "declared", place } : [];
    }),
    ...entitiesOf(flow).flatMap((place) => {
      const writers = writerOf(place)?.flows ?? [];
      return writers.includes(flow) ? [] : writers.map((to): Edge => ({ to, reason: "reads", place }));
    }),
  ]);
  const { cycles } = dependencyOrder(flows, (flow) => sorted(awaited(flow)).map(({ to }) => to));
  const help = "a flow waits for each flow whose table it reads; read the original source in one of them";
  const diagnostics = cycles.map((cycle) => {
    const closing = awaited(cycle.at(-1) ?? cycle[0]).findLast(({ to }) => to === cycle[0]);
    return error(
      "F0109",
      closing?.place ?? cycle[0],
      `flows wait for each other in a cycle: ${routeOf(cycle, ({ name }) => name)}`,
      help,
    );
  });

  const referred = remembered((flow: FlowConfig) => tablesLookedIn(flow).flatMap((table) => writersOf(flow, table)));
  const circleOf = circles(flows, (flow) => [...awaited(flow).map(({ to }) => to), ...referred(flow)]);
  const edges = remembered((flow: FlowConfig) => {
    const isOutside = (other: FlowConfig): boolean => !circleOf(flow).includes(other);
    const read = [
      ...awaited(flow).flatMap(({ to, reason }) => (reason === "reads" ? to : [])),
      ...referred(flow),
    ].filter(isOutside);
    // A table is complete only once its whole cycle is.
    return sorted([...awaited(flow), ...read.flatMap(circleOf).map((to): Edge => ({ to, reason: "reads" }))]);
  });
  const { order } = dependencyOrder(flows, (flow) => edges(flow).map(({ to }) => to));
  const places = new Map(order.map((flow, nth) => [flow, nth]));
  const place = (flow: FlowConfig): number => places.get(flow) ?? 0;
  const ordered = order.map((flow): OrderedFlow => {
    const isCycle = circleOf(flow).some((member) => referred(member).some((other) => circleOf(flow).includes(other)));
    const cycle = isCycle ? circleOf(flow).toSorted((a, b) => place(a) - place(b)) : [];
    const peers = [...cycle, ...flow.targets.flatMap(({ shared, table }) => (shared ? writersOf(flow, table) : []))];
    const turns = peers.filter((peer) => place(peer) < place(flow)).map((to): Edge => ({ to, reason: "shares" }));
    const after = sorted([...turns, ...edges(flow)]).map(({ to, reason }) => ({ flow: to.name, reason }));
    return { flow, after, cycle: cycle.map(({ name }) => name) };
  });
  return { order: ordered, diagnostics };
}

/** By name, and of those to one flow only the last. */
function sorted(edges: readonly Edge[]): readonly Edge[] {
  return [...new Map(edges.map((edge) => [edge.to, edge])).values()].sort((a, b) => (a.to.name < b.to.name ? -1 : 1));
}

/** For each flow, all that it needs and that need it, directly or through others, and itself. */
function circles(
  flows: readonly FlowConfig[],
  needs: (flow: FlowConfig) => readonly FlowConfig[],
): (flow: FlowConfig) => readonly FlowConfig[] {
  const neededBy = new Map(flows.map((flow): [FlowConfig, FlowConfig[]] => [flow, []]));
  for (const flow of flows) for (const other of needs(flow)) neededBy.get(other)?.push(flow);
  const found = new Map<FlowConfig, FlowConfig[]>();
  // Kosaraju's algorithm: taken from the last to finish, a search against the edges stays within one circle.
  for (const first of dependencyOrder(flows, needs).order.toReversed()) {
    if (found.has(first)) continue;
    const circle = [first];
    found.set(first, circle);
    for (const member of circle) {
      for (const other of neededBy.get(member) ?? []) {
        if (found.has(other)) continue;
        found.set(other, circle);
        circle.push(other);
      }
    }
  }
  return (flow) => found.get(flow) ?? [];
}
