// An upsert deletes the rows of the elements that a record has lost. Without `parent:`, it must find them by columns
// that say which record a row came from.
import { isDeepStrictEqual } from "node:util";
import { type Diagnostic, error } from "../../syntax/diagnostics/index.js";
import { childrenOf, type Expr, type PathExpr, SIGILS } from "../../syntax/grammar/index.js";
import { type Column, type RecordLink, settingsOf, type Target } from "../ir/index.js";
import { resolveColumn } from "./column.js";
import { type Context, type Resolved, take } from "./context.js";
import { sourcePath } from "./lineage.js";
import { locate } from "./row-scope.js";

/** Functions that spell a value in another way, so that it still says which record it is. */
const RESPELLINGS = ["string", "int", "uuid", "uuid_of", "id_of", "lower", "upper", "trim", "concat"];

/** An upsert's targets, parents first, each with its link if it has one. */
export function withRecordLinks(context: Context, targets: readonly Target[]): Resolved<readonly Target[]> {
  const diagnostics: Diagnostic[] = [];
  const linked = new Map<Target, Target>();
  for (const target of targets) {
    const recordLink = take(diagnostics, linkToRecord(context, target, targets));
    linked.set(target, { ...target, parent: target.parent && linked.get(target.parent), recordLink });
  }
  return { value: [...linked.values()], diagnostics };
}

/** Gives no link where rows have keys of their own, and so belong to no record. */
function linkToRecord(context: Context, target: Target, others: readonly Target[]): Resolved<RecordLink | undefined> {
  const { config, key } = target;
  if (!config.unnest || config.parent) return { value: undefined, diagnostics: [] };
  // A lookup table's row is one record's only if its key says so.
  const usable = config.distinct ? key : [...new Set([...key, ...target.columns])];
  const ofRecord = usable.filter((column) => readsOnlyRecord(context, target, column));
  const found =
    holdingOtherKey(context, target, ofRecord, others) ??
    holdingSourceKey(context, ofRecord) ??
    (config.distinct ? undefined : besidePosition(key, ofRecord));
  if (!found) return { value: undefined, diagnostics: config.distinct ? [] : refuseUnlinked(context, target) };
  // Rows that differ in the rest of the key's values of the record, such as its origin or version, are not this record's.
  // Outside the key, other writers may use the same numbers for records of their own, and say so with a constant.
  const isInKey = found.every((column) => key.includes(column));
  const columns = ofRecord.filter(
    (column) => found.includes(column) || key.includes(column) || (!isInKey && isConstant(settingsOf(column)?.expr)),
  );
  const values = columns.flatMap((column) => {
    const settings = settingsOf(column);
    return (settings && resolveColumn(context, { ...settings, onMissing: undefined }, false).value?.stored) ?? [];
  });
  if (values.length < columns.length) return { value: undefined, diagnostics: refuseUnlinked(context, target) };
  return { value: { columns, values }, diagnostics: [] };
}

function pathsIn(column: Column): readonly PathExpr[] {
  const walk = (expr: Expr): readonly PathExpr[] => (expr.kind === "path" ? [expr] : childrenOf(expr).flatMap(walk));
  const expr = settingsOf(column)?.expr;
  return expr ? walk(expr) : [];
}

function isConstant(expr: Expr | undefined): boolean {
  return expr?.kind === "string" || expr?.kind === "number" || expr?.kind === "bool";
}

function isPosition({ sigil }: PathExpr): boolean {
  return sigil === "index" || sigil === "key";
}

function readsOnlyRecord(context: Context, { rows }: Target, column: Column): boolean {
  const inputs = [context.driver, ...context.joins.map(({ input }) => input)];
  const isOfRecord = (path: PathExpr): boolean => {
    if (path.sigil !== undefined) return path.sigil === "record" || !SIGILS.includes(`$${path.sigil}`);
    const staging = locate({ ...context, rows }, path).value?.staging;
    return staging !== rows.staging && inputs.some((input) => input.staging === staging);
  };
  return settingsOf(column) !== undefined && pathsIn(column).every(isOfRecord);
}

function allFound(found: readonly (Column | undefined)[]): readonly Column[] | undefined {
  return found.length > 0 && found.every((column) => column !== undefined) ? [...new Set(found)] : undefined;
}

function holdingSourceKey({ driver }: Context, columns: readonly Column[]): readonly Column[] | undefined {
  const holding = (name: string): Column | undefined =>
    columns.find(({ identity }) => identity?.kind === "field" && identity.name === name) ??
    columns.find((column) => {
      const expr = settingsOf(column)?.expr;
      return expr && isRespelled(expr) && isDeepStrictEqual(column.reads, [sourcePath(driver.staging, [name])]);
    });
  return allFound(driver.schema.key.map(holding));
}

/** Whether it is one field, at most converted or given a prefix. */
function isRespelled(expr: Expr): boolean {
  if (expr.kind === "path") return expr.sigil === undefined || expr.sigil === "record";
  const keeps =
    expr.kind === "call" ? RESPELLINGS.includes(expr.name) : expr.kind === "binary" && expr.operator === "||";
  return keeps && childrenOf(expr).every((part) => isConstant(part) || isRespelled(part));
}

/**
 * The key of a table that has one row for each record. It is what the flow knows a record by, where the source's own key
 * may be numbered anew in each export.
 */
function holdingOtherKey(
  context: Context,
  target: Target,
  columns: readonly Column[],
  others: readonly Target[],
): readonly Column[] | undefined {
  const byMeaning = new Map(columns.toReversed().map((column) => [meaningOf(context, target, column), column]));
  return others
    .filter(({ config, where, rows }) => !config.parent && !config.distinct && where.length + rows.path.length === 0)
    .map((other) => allFound(other.key.map((wanted) => byMeaning.get(meaningOf(context, other, wanted)))))
    .find((found) => found !== undefined);
}

/** The same for two columns that work out one value in one way, however each names its fields. */
function meaningOf(context: Context, { rows }: Target, column: Column): string {
  const tree = (expr: Expr): unknown => {
    const field = expr.kind === "path" ? locate({ ...context, rows }, expr).value : undefined;
    if (field) return [field.staging.label, field.steps];
    const settled = Object.entries(expr).filter(
      ([name, part]) => name === "steps" || (typeof part !== "object" && name !== "text" && name !== "path"),
    );
    return [settled, childrenOf(expr).map(tree)];
  };
  const expr = settingsOf(column)?.expr;
  return JSON.stringify([expr && tree(expr), column.postgresType]);
}

/** Where a key is some values of the record and a position, two records that shared those values would clash. */
function besidePosition(key: readonly Column[], ofRecord: readonly Column[]): readonly Column[] | undefined {
  const isIndex = (column: Column): boolean => pathsIn(column).every(({ sigil }) => sigil === "index");
  const rest = key.filter((column) => !ofRecord.includes(column));
  const columns = key.filter((column) => ofRecord.includes(column));
  return rest.length > 0 && rest.every(isIndex) && columns.some(({ reads }) => reads.length > 0) ? columns : undefined;
}

function refuseUnlinked({ driver }: Context, { config, key }: Target): readonly Diagnostic[] {
  const sourceKey = driver.schema.key.map((name) => sourcePath(driver.staging, [name]));
  const readsSourceKey =
    sourceKey.length > 0 && sourceKey.every((path) => key.some(({ reads }) => reads.includes(path)));
  if (!readsSourceKey && !key.flatMap(pathsIn).some(isPosition)) return [];
  const message =
    "an upsert deletes the rows of elements that a record has lost, and no column says which record a row is from";
  const wanted = driver.schema.key.map((name) => `\`$record.${name}\``).join(", ");
  const help = wanted ? `add a column for ${wanted}, or give it a \`parent:\`` : "give it a `parent:`";
  return [error("F0112", config, message, help)];
}
