import type { DataType } from "../../../runtime/plan/index.js";
import type { FlowConfig, JoinConfig, TargetConfig } from "../../config/index.js";
import type { Checked } from "../../core/check/index.js";
import { isNumber } from "../../core/types/index.js";
import { fitsIdentifier, MAX_IDENTIFIER_BYTES } from "../../sql/index.js";
import { type Diagnostic, error, suggest, warning } from "../../syntax/diagnostics/index.js";
import { type Column, type Join, rowAlias, SYSTEM_COLUMNS, type Target } from "../ir/index.js";
import { type Context, type Resolved, take } from "./context.js";
import { ingestionColumns } from "./ingestion-columns.js";
import { keyMayRepeatWhen } from "./key-proof.js";
import { type Columns, present, resolveColumns } from "./mapping.js";
import { resolvePredicates } from "./predicates.js";
import { fieldValues } from "./read-field.js";
import { withRecordLinks } from "./record-links.js";
import type { Surroundings } from "./row-scope.js";
import { targetRows } from "./rows.js";
import { expandStar } from "./star.js";

const MAX_COLUMNS = 1600;

/** A target, with what its children's expressions see of it. */
interface WithColumns {
  readonly target: Target;
  readonly columns: Columns;
  /** The flow's, and those of this target and its parents. */
  readonly joins: readonly Join[];
}

type JoinResolver = (around: Surroundings, config: JoinConfig) => Resolved<Join>;

/** A flow's targets, parents first, and all its joins. One whose rows cannot be resolved is left out, with its descendants. */
export function resolveTargets(
  context: Context,
  flow: FlowConfig,
  joinOf: JoinResolver,
): Resolved<{ readonly targets: readonly Target[]; readonly joins: readonly Join[] }> {
  const diagnostics: Diagnostic[] = [];
  const resolved = new Map<string, WithColumns>();
  for (const config of flow.targets) {
    if (config.parent && !resolved.has(config.parent.value)) continue;
    const result = take(diagnostics, resolveTarget(context, flow, config, resolved, joinOf));
    if (!result) continue;
    resolved.set(config.table, result);
    diagnostics.push(...checkLinkToParent(flow, result));
  }
  const all = [...resolved.values()];
  const joins = [...new Set([...context.joins, ...all.flatMap((each) => each.joins)])];
  const targets = all.map(({ target }) => target);
  const isValid = diagnostics.every(({ severity }) => severity !== "error");
  const links = isValid && flow.mode === "upsert";
  return {
    value: { targets: links ? take(diagnostics, withRecordLinks(context, targets)) : targets, joins },
    diagnostics,
  };
}

function resolveTarget(
  ofFlow: Context,
  flow: FlowConfig,
  config: TargetConfig,
  earlier: ReadonlyMap<string, WithColumns>,
  joinOf: JoinResolver,
): Checked<WithColumns> {
  const diagnostics: Diagnostic[] = [];
  const above = config.parent && earlier.get(config.parent.value);
  const parent = above?.target;
  let context: Context = { ...ofFlow, joins: above?.joins ?? ofFlow.joins };
  // `unnest:`, `join:` and `where:` are evaluated before the parent's columns are checked.
  const early = above && { table: above.target.config.table, columns: above.columns, checked: false };
  const earlierRows = [...earlier.values()].map(({ target }) => target.rows);
  const rows = take(diagnostics, targetRows({ ...context, rows: parent?.rows, parent: early }, config, earlierRows));
  if (!rows) return { diagnostics };
  for (const join of flow.joins.filter(({ target }) => target === config.table)) {
    const resolved = take(diagnostics, joinOf({ ...context, rows, parent: early }, join));
    context = { ...context, joins: [...context.joins, resolved] };
  }
  const where = take(diagnostics, resolvePredicates({ ...context, rows, parent: early }, config.where));
  const around = { ...context, rows, parent: early && { ...early, checked: true } };
  const { star, checks, columns: configs } = take(diagnostics, expandStar(context, config, rows));
  const keyNames = config.key.map((name) => name.value);
  const columns = new Map(take(diagnostics, resolveColumns(around, configs, keyNames)));
  const { ingestionMetadata } = config;
  for (const column of ingestionMetadata ? take(diagnostics, ingestionColumns(context, rows, ingestionMetadata)) : []) {
    const message = `\`ingestion_metadata\` adds \`${column.name}\`, which the target already has`;
    if (columns.has(column.name)) diagnostics.push(error("F0112", column.place, message, "leave that column out"));
    columns.set(column.name, column);
  }
  diagnostics.push(...checkShape(config, columns), ...unknownColumns(config, columns));

  const { driver } = context;
  const key = keyNames.flatMap((name) => columns.get(name) ?? []);
  const held = parent?.key.flatMap((column) => holderOf(column, key, columns) ?? []) ?? [];
  // Rows of one key could otherwise come from several parents, and none of those could replace them.
  const hasOneParent = !config.distinct || (flow.mode === "upsert" && held.every((column) => key.includes(column)));
  const target: Target = {
    config,
    sqlName:
      config.relation || driver.only ? { name: config.table, ...config.relation, only: driver.only } : config.table,
    parent,
    rows,
    where,
    columns: present(columns),
    star,
    checks,
    key,
    parentKey: held.length > 0 && held.length === parent?.key.length && hasOneParent ? held : undefined,
    keyMayRepeatWhen: config.distinct || config.shared ? undefined : keyMayRepeatWhen(driver, rows, key, parent),
    tieBreak: config.distinct ? fieldValues(driver.staging, rowAlias(0), driver.schema.key, config) : [],
  };
  return { value: { target, columns, joins: context.joins }, diagnostics };
}

// Of two columns that hold the same one of the parent, the key's is the one that has an index.
// One that was made text, say, can no longer be compared with it.
function holderOf({ name, type }: Column, key: readonly Column[], columns: Columns): Column | undefined {
  const compares = (own: DataType): boolean => own.kind === type.kind || (isNumber(own) && isNumber(type));
  return [...key, ...present(columns)].find((column) => column.inherits === name && compares(column.type));
}

/** The names in indexes, `order_by` and the key that are not columns. */
function unknownColumns(config: TargetConfig, columns: Columns): readonly Diagnostic[] {
  const orderBy = config.distinct?.orderBy?.map(({ by }) => by) ?? [];
  return [...config.indexes, ...config.unique, orderBy, config.key]
    .flat()
    .filter((name) => !columns.has(name.value))
    .map((name) => {
      const message = `\`${config.table}\` has no column \`${name.value}\``;
      return error("F0110", name, message, suggest(name.value, columns.keys()));
    });
}

function checkShape(config: TargetConfig, columns: Columns): readonly Diagnostic[] {
  const diagnostics: Diagnostic[] = [];
  if (columns.size === 0 || columns.size > MAX_COLUMNS) {
    const message = `has ${columns.size} columns, and a table has from 1 to ${MAX_COLUMNS}`;
    const help = columns.size === 0 ? "name a column" : "split it, or keep some fields together as `json`";
    diagnostics.push(error("F0112", config, message, help));
  }
  for (const { name, place, takesDefault } of present(columns)) {
    if (takesDefault && config.distinct) {
      const message = "the rows of a `distinct:` table are compared before they are written, so no default can count";
      diagnostics.push(error("F0112", place, message, "give the value with `coalesce` in place of `if_null`"));
    }
    const isOwn = SYSTEM_COLUMNS.has(name);
    if (!isOwn && name !== "" && fitsIdentifier(name)) continue;
    const why = isOwn
      ? "every Postgres table has one of that name"
      : `a name has from 1 to ${MAX_IDENTIFIER_BYTES} bytes`;
    const help = 'map it to another name; under `"*"`, list it in `except:` too';
    diagnostics.push(error("F0112", place, `\`${name}\` cannot be a column: ${why}`, help));
  }
  return diagnostics;
}

function checkLinkToParent(flow: FlowConfig, { target, columns }: WithColumns): readonly Diagnostic[] {
  const { config, parent } = target;
  if (!parent) return [];
  const diagnostics: Diagnostic[] = [];
  if (config.key.length === 0) {
    diagnostics.push(warning("W0401", config, "this child table has no key", "add `key:`; `id: $key` gives it one"));
  }
  const complete = present(columns).length === columns.size && parent.key.length === parent.config.key.length;
  if (flow.mode === "upsert" && !target.parentKey && complete) {
    const wanted = parent.key.map(({ name }) => `\`$parent.${name}\``).join(", ");
    const holder = config.distinct ? "the key of a `distinct:` child" : "a child";
    const message = `an upsert replaces a row's children, so ${holder} must hold its parent's whole key`;
    const help = config.distinct
      ? `put a column for each of ${wanted} in \`key:\`; or, for a lookup table that many records share, drop \`parent:\``
      : `add a column for each of ${wanted}, in the parent's type`;
    diagnostics.push(error("F0112", config, message, help));
  }
  return diagnostics;
}
