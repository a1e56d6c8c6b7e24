// An upsert deletes the rows of the elements that a record has lost. Without `parent:`, it must find them by columns
// that say which record a row came from.
import type { FlowConfig } from "../../config/index.js";
import { type Diagnostic, error } from "../../syntax/diagnostics/index.js";
import { childrenOf, type Expr, type PathExpr, SIGILS } from "../../syntax/grammar/index.js";
import { type Column, type RecordLink, settingsOf, type Target } from "../ir/index.js";
import { resolveColumn } from "./column.js";
import type { Context, Resolved } from "./context.js";
import { sourcePath } from "./lineage.js";
import { locate } from "./row-scope.js";

/** `others` are the flow's targets. Gives no link where rows have keys of their own, and so belong to no record. */
export function linkToRecord(
  context: Context,
  flow: FlowConfig,
  target: Target,
  others: readonly Target[],
): Resolved<RecordLink | undefined> {
  const { config, key } = target;
  if (flow.mode !== "upsert" || !config.unnest || config.parent) return { value: undefined, diagnostics: [] };
  // A lookup table's row is one record's only if its key says so.
  const usable = config.distinct ? key : [...new Set([...key, ...target.columns])];
  const ofRecord = usable.filter((column) => readsOnlyRecord(context, target, column));
  const found =
    holdingSourceKey(context, ofRecord) ??
    holdingOtherKey(context, ofRecord, others) ??
    (config.distinct ? undefined : besidePosition(key, ofRecord));
  if (!found) return { value: undefined, diagnostics: config.distinct ? [] : refuseUnlinked(context, target) };
  // Rows that differ in the rest of the key's values of the record, such as its origin or version, are not this record's.
  const columns = ofRecord.filter((column) => found.includes(column) || key.includes(column));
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
  return allFound(
    driver.schema.key.map((name) =>
      columns.find(({ identity }) => identity?.kind === "field" && identity.name === name),
    ),
  );
}

/** The key of a table that has one row for each record tells records apart as well as the source's does. */
function holdingOtherKey(
  { driver }: Context,
  columns: readonly Column[],
  others: readonly Target[],
): readonly Column[] | undefined {
  const meaning = ({ expression, reads, postgresType }: Column): string => {
    const bare = expression.replaceAll("$record.", "").replaceAll(`${driver.alias}.`, "").replace(/\s+/g, "");
    return JSON.stringify([bare, reads, postgresType]);
  };
  return others
    .filter(({ config, where, rows }) => !config.parent && !config.distinct && where.length + rows.path.length === 0)
    .map(({ key }) => allFound(key.map((wanted) => columns.find((column) => meaning(column) === meaning(wanted)))))
    .find((found) => found !== undefined);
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
