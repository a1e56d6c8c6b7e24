import type { EntitySchema, PlanFlow, PlanFollow } from "../../runtime/plan/index.js";
import type { Config, EntityConfig, SourceLock } from "../config/index.js";
import { type Diagnostic, error, hasErrors } from "../syntax/diagnostics/index.js";
import { checkLimits } from "./analyse/index.js";
import { orderFlows } from "./flow-order.js";
import type { Flow, Target } from "./ir/index.js";
import { emitFlows } from "./emit-flows.js";
import { enumOf, type KnownEntity, linkTargets, resolveFlow, typeReferences } from "./resolve/index.js";
import { entitiesOf, writtenTables } from "./written-tables.js";

export interface CompiledFlows {
  readonly diagnostics: readonly Diagnostic[];
  /** Empty if there is an error. */
  readonly flows: readonly PlanFlow[];
  readonly follow?: PlanFollow;
  readonly files: ReadonlyMap<string, string>;
}

/** Checks every flow against the lock, and writes the SQL of all of them if none has an error. */
export function compileFlows(config: Config, lock: SourceLock): CompiledFlows {
  const { order, diagnostics: cycles } = orderFlows(config);
  const diagnostics = [...cycles, ...unboundedBudget(config)];
  const flows = new Map<string, Flow>();
  // `emitFlows` checks the limits. Where it is not reached, they are still reported with the other errors.
  const refused = (): CompiledFlows => ({
    diagnostics: [...diagnostics, ...[...flows.values()].flatMap(checkLimits)],
    flows: [],
    files: new Map(),
  });
  if (cycles.length > 0) return refused();

  const connectors = new Map(config.connections.map(({ name, connector }) => [name, connector]));
  const writerOf = writtenTables(config);
  for (const { flow } of order) {
    const known = new Map<EntityConfig, KnownEntity>();
    for (const entity of entitiesOf(flow)) {
      const name = `${entity.connection}.${entity.entity}`;
      const writer = writerOf(entity);
      const written = writer !== undefined && writer.flow !== flow;
      const target = written && flows.get(writer.flow.name)?.targets.find((one) => one.config.table === writer.table);
      const schema = written ? target && schemaOf(target) : lock.get(name);
      const connector = connectors.get(entity.connection);
      if (schema && connector) known.set(entity, { schema, written, connector });
      else if (!written)
        diagnostics.push(error("F0112", entity, `the lock lacks \`${name}\``, "run `ferryc discover`"));
    }
    // A followed load begins on empty targets, where an upsert is an insert.
    const resolved = resolveFlow(config.follow ? { ...flow, mode: "insert" } : flow, known, config.follow);
    diagnostics.push(...resolved.diagnostics);
    if (resolved.value) flows.set(flow.name, resolved.value);
  }
  if (hasErrors(diagnostics)) return refused();

  const retyped = typeReferences(config, [...flows.values()]);
  if (retyped) return compileFlows(retyped, lock);
  const links = linkTargets([...flows.values()]);
  diagnostics.push(...links.diagnostics);
  if (hasErrors(diagnostics)) return refused();
  const ordered = order.flatMap(({ flow, after }) =>
    [flows.get(flow.name) ?? []].flat().map((one) => ({ flow: one, after })),
  );
  const emitted = emitFlows(config, ordered, links.foreignKeys);
  return { ...emitted, diagnostics: [...diagnostics, ...emitted.diagnostics] };
}

function schemaOf({ config, columns, key }: Target): EntitySchema {
  const fields = columns.map((column) => {
    const { name, type, nullable, postgresType } = column;
    return { name, type, nullable, declared: enumOf(column) ? undefined : postgresType };
  });
  return { fields, key: key.map(({ name }) => name), relation: { name: config.table } };
}

function unboundedBudget({ runtime, flows }: Config): readonly Diagnostic[] {
  const unbounded = flows.some(
    (flow) =>
      (flow.runtime.onError ?? runtime.onError) === "dead_letter" &&
      (flow.runtime.maxErrors ?? runtime.maxErrors) === undefined,
  );
  const message = "`on_error: dead_letter` has no `max_errors`, so a run that rejects every record would still succeed";
  return unbounded
    ? [{ severity: "warning", code: "W0401", path: "runtime", message, help: "set `max_errors` in runtime.yaml" }]
    : [];
}
