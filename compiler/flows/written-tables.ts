import type { Config, EntityConfig, ExpressionColumnConfig, FlowConfig } from "../config/index.js";

export interface WrittenTable {
  /** More than one if it is shared. */
  readonly flows: readonly FlowConfig[];
  readonly table: string;
}

export function entitiesOf(flow: FlowConfig): readonly EntityConfig[] {
  return [flow.driver, ...flow.joins];
}

/** The tables that the flow's columns refer to. */
export function tablesReferredTo(flow: FlowConfig): readonly string[] {
  return expressionColumns(flow).flatMap(({ references }) => references?.value ?? []);
}

/** The tables that the flow's columns with `on_missing` refer to. */
export function tablesLookedIn(flow: FlowConfig): readonly string[] {
  return expressionColumns(flow).flatMap(({ references, onMissing }) => (onMissing && references?.value) ?? []);
}

function expressionColumns({ targets }: FlowConfig): readonly ExpressionColumnConfig[] {
  return targets.flatMap(({ columns }) => columns.filter((column) => column.kind === "expression"));
}

/** Looks up the flows that write an entity, which may be named with its connection's schema. */
export function writtenTables(
  config: Config,
): (entity: Pick<EntityConfig, "connection" | "entity">) => WrittenTable | undefined {
  const schemas = new Map(config.connections.map(({ name, options }) => [name, options.schema]));
  const written = new Map<string, WrittenTable>();
  for (const flow of config.flows) {
    const schema = schemas.get(flow.sink.value);
    for (const { table, relation } of flow.targets) {
      const name = `${flow.sink.value}.${table}`;
      const found = { flows: [...(written.get(name)?.flows ?? []), flow], table };
      written.set(name, found);
      if (typeof schema === "string" && !relation) written.set(`${flow.sink.value}.${schema}.${table}`, found);
    }
  }
  return (entity) => written.get(`${entity.connection}.${entity.entity}`);
}
