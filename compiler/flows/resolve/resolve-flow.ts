import type { ConnectorDescription, DataType, EntitySchema } from "../../../runtime/plan/index.js";
import type { EntityConfig, FlowConfig, FollowConfig } from "../../config/index.js";
import type { Checked } from "../../core/check/index.js";
import { ONLY_NULL } from "../../core/types/index.js";
import { type Diagnostic, hasErrors } from "../../syntax/diagnostics/index.js";
import type { Flow, Input, Staging } from "../ir/index.js";
import { resolveAssertion } from "./assertions.js";
import { aliasesOf, type Context, take } from "./context.js";
import { resolveJoin } from "./joins.js";
import { orderFilters, resolvePredicates } from "./predicates.js";
import { resolveTargets } from "./targets.js";

/** What is known of an entity before the flow that reads it is resolved. */
export interface KnownEntity {
  readonly schema: EntitySchema;
  readonly written: boolean;
  readonly connector: ConnectorDescription;
}

const MIRRORED = { strategy: "stage", reason: "a followed flow keeps a mirror of it", rangeFields: undefined } as const;

/** Resolves and types one flow. There is no result if it has an error, or if `known` lacks one of its entities. */
export function resolveFlow(
  config: FlowConfig,
  known: ReadonlyMap<EntityConfig, KnownEntity>,
  follow?: FollowConfig,
): Checked<Flow> {
  const diagnostics: Diagnostic[] = [];
  const entity = known.get(config.driver);
  if (!entity) return { diagnostics };
  const canFollow = ({ connection, entity: name }: EntityConfig, { schema }: KnownEntity): boolean =>
    follow !== undefined && schema.key.length > 0 && !follow.reload.includes(`${connection}.${name}`);
  // The joins of a driver that is reloaded are read again with it.
  const followed = canFollow(config.driver, entity);
  let context: Context = { driver: inputOf(config.driver, entity, followed), joins: [], aliases: aliasesOf(config) };
  for (const join of config.joins) {
    const joined = known.get(join);
    if (!joined) return { diagnostics };
    const input = inputOf(join, joined, followed && canFollow(join, joined));
    const resolved = take(diagnostics, resolveJoin(context, join, input, joined.connector));
    context = { ...context, joins: [...context.joins, follow ? { ...resolved, ...MIRRORED } : resolved] };
  }
  const { driver, joins } = context;
  const where = take(diagnostics, resolvePredicates(context, config.where));
  const targets = take(diagnostics, resolveTargets(context, config));
  const assertions = config.expect.flatMap(
    (assertion) =>
      take(diagnostics, resolveAssertion({ ...context, targets, incomplete: hasErrors(diagnostics) }, assertion)) ?? [],
  );
  if (hasErrors(diagnostics)) return { diagnostics };
  const filters = joins.length > 0 ? orderFilters(context, config.where) : where;
  return {
    value: { config, follows: follow !== undefined, driver, joins, where, filters, targets, assertions },
    diagnostics,
  };
}

function inputOf(
  { connection, entity, alias }: EntityConfig,
  { schema, written, connector }: KnownEntity,
  followed: boolean,
): Input {
  const label = `${connection}.${entity}`;
  const type: DataType = { kind: "struct", fields: schema.fields };
  const staging: Staging =
    connector.shape === "rows"
      ? { shape: "rows", label, type, written }
      : { shape: "documents", label, type: schema.empty && schema.fields.length === 0 ? ONLY_NULL : type };
  return { connection, entity, alias, schema, written, followed, staging };
}
