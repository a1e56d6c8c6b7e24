import type { EntitySchema, PlanFlow, PlanFollow } from "../../runtime/plan/index.js";
import type { Config, EntityConfig, FlowConfig, SourceLock } from "../config/index.js";
import { type Diagnostic, error, hasErrors } from "../syntax/diagnostics/index.js";
import { checkIdTags, checkLimits, checkNewFields, checkTagsAgree } from "./analyse/index.js";
import { emitFlows, type FlowToEmit } from "./emit-flows.js";
import { orderFlows } from "./flow-order.js";
import type { Flow, Target } from "./ir/index.js";
import {
  checkBetweenFlows,
  enumOf,
  type KnownEntity,
  linkTargets,
  resolveFlow,
  typeReferences,
} from "./resolve/index.js";
import { entitiesOf, tablesReferredTo, writtenTables } from "./written-tables.js";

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
  const resolved = new Map<string, FlowToEmit>();
  const flows = (): readonly Flow[] => [...resolved.values()].map(({ flow }) => flow);
  // `emitFlows` checks the limits. Where it is not reached, they are still reported with the other errors.
  const refused = (): CompiledFlows => ({
    diagnostics: [...diagnostics, ...flows().flatMap(checkLimits)],
    flows: [],
    files: new Map(),
  });
  if (cycles.length > 0) return refused();

  const connectors = new Map(config.connections.map(({ name, connector }) => [name, connector]));
  const writerOf = writtenTables(config);
  const inOtherSchemas = new Set(
    config.flows.flatMap(({ targets }) => targets.flatMap(({ relation, table }) => (relation ? table : []))),
  );
  for (const { flow, after, cycle } of order) {
    const known = new Map<EntityConfig, KnownEntity>();
    for (const entity of entitiesOf(flow)) {
      const name = `${entity.connection}.${entity.entity}`;
      const { flows: writers = [], table } = writerOf(entity) ?? {};
      const writtenAs = writers.includes(flow) ? undefined : table;
      const targets = writers.flatMap(
        (writer) => resolved.get(writer.name)?.flow.targets.find((one) => one.config.table === table) ?? [],
      );
      const schema = writtenAs === undefined ? lock.get(name) : schemaOf(targets);
      const connector = connectors.get(entity.connection);
      if (schema && connector) known.set(entity, { schema, writtenAs, connector });
      else if (writtenAs === undefined)
        diagnostics.push(error("F0112", entity, `the lock lacks \`${name}\``, "run `ferryc discover`"));
    }
    const isSettledLate = (table: string): boolean =>
      writerOf({ connection: flow.sink.value, entity: table })?.flows.some(({ name }) => cycle.includes(name)) ?? false;
    const resolve = (each: FlowConfig) => resolveFlow(each, { known, follow: config.follow, isSettledLate });
    // A followed load begins on empty targets, where an upsert is an insert.
    const own: FlowConfig = config.follow ? { ...flow, mode: "insert" } : flow;
    const { value, diagnostics: found } = resolve(own);
    diagnostics.push(...found);
    const named = [...flow.targets.map(({ table }) => table), ...tablesReferredTo(flow)];
    const onCopies =
      value && named.some((table) => inOtherSchemas.has(table)) ? resolve(withoutSchemas(own)).value : undefined;
    if (value) resolved.set(flow.name, { flow: value, onCopies, after, cycle });
  }
  if (hasErrors(diagnostics)) return refused();

  const retyped = typeReferences(config, flows());
  if (retyped) return compileFlows(retyped, lock);
  const { links, diagnostics: ofLinks } = linkTargets(flows());
  diagnostics.push(
    ...ofLinks,
    ...checkBetweenFlows([...resolved.values()], links),
    ...checkIdTags(flows()),
    ...checkTagsAgree(flows()),
    ...checkNewFields(flows()),
  );
  if (hasErrors(diagnostics)) return refused();
  const emitted = emitFlows(config, [...resolved.values()], links);
  return { ...emitted, diagnostics: [...diagnostics, ...emitted.diagnostics] };
}

/** The flow as it would be if each target's schema were a part of its name, as it is for a temporary copy. */
function withoutSchemas(flow: FlowConfig): FlowConfig {
  return { ...flow, targets: flow.targets.map((target) => ({ ...target, relation: undefined })) };
}

/** What a flow sees of a table that these targets write. */
function schemaOf(targets: readonly Target[]): EntitySchema | undefined {
  const [first] = targets;
  if (!first) return undefined;
  const fields = first.columns.map((column) => {
    const { name, type, postgresType } = column;
    const nullable = targets.some(({ columns }) => columns.some((one) => one.name === name && one.nullable));
    return { name, type, nullable, declared: enumOf(column) ? undefined : postgresType };
  });
  return {
    fields,
    key: first.key.map(({ name }) => name),
    relation: first.config.relation ?? { name: first.config.name },
  };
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
