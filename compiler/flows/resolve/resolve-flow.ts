import type { ConnectorDescription, DataType, EntitySchema } from "../../../runtime/plan/index.js";
import type { EntityConfig, FlowConfig, FollowConfig, JoinConfig } from "../../config/index.js";
import { type Checked, checkExpression } from "../../core/check/index.js";
import { ONLY_NULL } from "../../core/types/index.js";
import { type Diagnostic, error, hasErrors } from "../../syntax/diagnostics/index.js";
import type { Flow, Input, Join, Staging } from "../ir/index.js";
import { resolveAssertion } from "./assertions.js";
import { aliasesOf, type Context, type Resolved, take } from "./context.js";
import { resolveJoin } from "./joins.js";
import { checkLetSizes, contextOfLet } from "./named-values.js";
import { orderFilters, resolvePredicates } from "./predicates.js";
import { checkIn, type Surroundings } from "./row-scope.js";
import { resolveTargets } from "./targets.js";

/** What is known of an entity before the flow that reads it is resolved. */
export interface KnownEntity {
  readonly schema: EntitySchema;
  /** The `table` of the target that it is, if another flow writes it. */
  readonly writtenAs?: string;
  readonly connector: ConnectorDescription;
}

interface Project extends Pick<Context, "isSettledLate"> {
  readonly known: ReadonlyMap<EntityConfig, KnownEntity>;
  readonly follow?: FollowConfig;
}

const MIRRORED = { strategy: "stage", reason: "a followed flow keeps a mirror of it", rangeFields: undefined } as const;

/** Resolves and types one flow. There is no result if it has an error, or if `known` lacks one of its entities. */
export function resolveFlow(config: FlowConfig, { known, follow, isSettledLate }: Project): Checked<Flow> {
  const entities = [config.driver, ...config.joins];
  const diagnostics = [...checkLetSizes(config.lets)];
  if (diagnostics.length > 0 || !entities.every((entity) => known.has(entity))) return { diagnostics };
  const entityOf = (entity: EntityConfig): KnownEntity => known.get(entity) as KnownEntity;
  const canFollow = (entity: EntityConfig): boolean =>
    follow !== undefined &&
    entityOf(entity).schema.key.length > 0 &&
    !follow.reload.includes(`${entity.connection}.${entity.entity}`);
  // The joins of a driver that is reloaded are read again with it.
  const followed = canFollow(config.driver);
  const joinOf = (around: Surroundings, join: JoinConfig): Resolved<Join> => {
    const input = inputOf(join, entityOf(join), followed && canFollow(join));
    const resolved = resolveJoin(around, join, input, entityOf(join).connector);
    return follow ? { ...resolved, value: { ...resolved.value, ...MIRRORED } } : resolved;
  };
  diagnostics.push(...entities.flatMap((entity) => checkOnly(entity, entityOf(entity))));

  const driver = inputOf(config.driver, entityOf(config.driver), followed);
  let context: Context = { driver, joins: [], ...aliasesOf(config), lets: config.lets, isSettledLate };
  for (const join of config.joins.filter(({ target }) => target === undefined)) {
    context = { ...context, joins: [...context.joins, take(diagnostics, joinOf(context, join))] };
  }
  for (const [nth, { expr }] of config.lets.entries()) {
    diagnostics.push(...checkIn(contextOfLet(context, nth), (scope) => checkExpression(expr, scope)).diagnostics);
  }
  const where = take(diagnostics, resolvePredicates(context, config.where));
  const { targets, joins } = take(diagnostics, resolveTargets(context, config, joinOf));
  const assertions = config.expect.flatMap(
    (assertion) =>
      take(diagnostics, resolveAssertion({ ...context, targets, incomplete: hasErrors(diagnostics) }, assertion)) ?? [],
  );
  // A fault in a `let:` is found again wherever its name is read.
  const distinct = [...new Map(diagnostics.map((found) => [JSON.stringify(found), found])).values()];
  if (hasErrors(distinct)) return { diagnostics: distinct };
  const filters = context.joins.length > 0 ? orderFilters(context, config.where) : where;
  return {
    value: { config, follows: follow !== undefined, driver, joins, where, filters, targets, assertions },
    diagnostics: distinct,
  };
}

function checkOnly({ only }: EntityConfig, { connector }: KnownEntity): readonly Diagnostic[] {
  const message = `only Postgres tables inherit, and this is a \`${connector.type}\` source`;
  return only && (connector.shape !== "rows" || connector.plainRows)
    ? [error("F0112", only, message, "leave `only` out")]
    : [];
}

function inputOf(
  { connection, entity, alias, only }: EntityConfig,
  { schema, writtenAs, connector }: KnownEntity,
  followed: boolean,
): Input {
  const label = `${connection}.${entity}`;
  const type: DataType = { kind: "struct", fields: schema.fields };
  const staging: Staging =
    connector.shape === "rows" || schema.csv
      ? {
          shape: "rows",
          label,
          type,
          written: writtenAs !== undefined,
          isPlain: schema.csv ? true : connector.plainRows,
        }
      : { shape: "documents", label, type: schema.empty && schema.fields.length === 0 ? ONLY_NULL : type };
  return { connection, entity, alias, schema, writtenAs, only: only !== undefined, followed, staging };
}
