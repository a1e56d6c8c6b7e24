import { isNumber, modelTypeName, sameType, widest } from "../../../core/types/index.js";
import { type Located, suggest } from "../../../syntax/diagnostics/index.js";
import type { Column } from "../../core/index.js";
import { placeOf, type ReconcileDeclaration } from "../../read/index.js";
import { type Entity, isBuilt, type Reconcile, type ReconcileSide } from "./entity.js";
import type { Resolver } from "./resolver.js";

const AGGREGATES = ["sum", "count", "avg", "min", "max"] as const;
const AGGREGATED = /^(\w+) ?\( ?(\w+)\.(\w+) ?\) ?by (\w+(?: ?, ?\w+)*)$/i;
const PLAIN = /^(\w+)\.(\w+)$/;
const RECONCILE_COLUMNS: readonly string[] = ["left_value", "right_value", "difference", "within_tolerance"];

type KeyedSide = ReconcileSide & { readonly keys: readonly Column[] };

export function resolveReconciles(entities: ReadonlyMap<string, Entity>, resolver: Resolver): Reconcile[] {
  const declared = resolver.documents.entities.reconciles;
  const resolved = declared.flatMap((check, at) => {
    if (declared.findIndex(({ name }) => name === check.name) === at)
      return resolveReconcile(check, entities, resolver) ?? [];
    return (
      resolver.refuse("GuardrailError", check, `another check is already named \`${check.name}\``, "rename one") ?? []
    );
  });
  return resolved.sort((a, b) => (a.name < b.name ? -1 : 1));
}

function resolveReconcile(
  check: ReconcileDeclaration,
  entities: ReadonlyMap<string, Entity>,
  resolver: Resolver,
): Reconcile | undefined {
  const [left, right] = [check.left, check.right].map((side) => resolveSide(side, entities, resolver));
  if (!left || !right) return undefined;
  const keys = left.keys.flatMap(({ name, type }) => {
    const other = right.keys.find((key) => key.name === name)?.type;
    if (other && sameType(type, other)) return [{ name, type }];
    return other && isNumber(type) && isNumber(other) ? [{ name, type: widest(type, other) }] : [];
  });
  if (keys.length !== left.keys.length || keys.length !== right.keys.length) {
    const listed = (side: KeyedSide): string =>
      side.keys.map(({ name, type }) => `${name} (${modelTypeName(type)})`).join(", ");
    const message = `the left side is keyed by ${listed(left)}, and the right by ${listed(right)}`;
    return resolver.refuse(
      "GuardrailError",
      check,
      message,
      "the sides are joined on their keys, which must have the same names and types",
    );
  }
  const taken = keys.find(({ name }) => RECONCILE_COLUMNS.includes(name));
  if (taken)
    return resolver.refuse(
      "GuardrailError",
      check,
      `the check's table has its own column \`${taken.name}\``,
      "rename the field",
    );
  return { ...placeOf(check), name: check.name, left, right, keys, tolerance: check.tolerance, onFail: check.onFail };
}

function resolveSide(
  side: Located<string>,
  entities: ReadonlyMap<string, Entity>,
  resolver: Resolver,
): KeyedSide | undefined {
  const refuse = (message: string, help?: string): undefined => resolver.refuse("GuardrailError", side, message, help);
  const text = side.value.trim().replace(/\s+/g, " ");
  const [plain, grouped] = [PLAIN.exec(text), AGGREGATED.exec(text)];
  const [word, entityName, columnName, by] = grouped?.slice(1) ?? [undefined, plain?.[1], plain?.[2]];
  const aggregate = AGGREGATES.find((known) => known === word?.toLowerCase());
  if (entityName === undefined || columnName === undefined || (grouped && !aggregate)) {
    const help = `write \`<entity>.<column>\`, or \`<agg>(<entity>.<column>) by <columns>\` with one of ${AGGREGATES.join(", ")}`;
    return refuse("a side of a reconcile check is one of two shapes, and not SQL", help);
  }
  const entity = entities.get(entityName);
  if (!entity || !isBuilt(entity)) {
    const built = [...entities.values()].filter(isBuilt).map(({ name }) => name);
    return refuse(`nothing builds an entity \`${entityName}\``, suggest(entityName, built));
  }
  const names = [columnName, ...new Set(by?.split(/ ?, ?/) ?? entity.key)];
  const built = entity.columns.map(({ name }) => name);
  const unknown = names.find((name) => !built.includes(name));
  if (unknown !== undefined) return refuse(`\`${entityName}\` has no column \`${unknown}\``, suggest(unknown, built));
  const [column, ...keys] = names.flatMap((name) => entity.columns.filter((field) => field.name === name));
  if (!column || (aggregate !== "count" && !isNumber(column.type))) {
    return refuse(`\`${columnName}\` is not a number, so it has no difference to compare`, "use `count`");
  }
  return { entity: entityName, column, aggregate, keys };
}
