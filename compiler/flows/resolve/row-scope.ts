import { type Checked, navigate, type Scope } from "../../core/check/index.js";
import { type Failure, fieldRead, operation, type Typed, unchecked } from "../../core/typed/index.js";
import { formatType, INT32, INT64, JSON_TYPE } from "../../core/types/index.js";
import { error, suggest } from "../../syntax/diagnostics/index.js";
import { type Expr, type PathExpr, SIGILS } from "../../syntax/grammar/index.js";
import { type Column, fieldNamed, indexColumns, type Join, rowAlias, type Rows } from "../ir/index.js";
import type { Context } from "./context.js";
import { readLet } from "./named-values.js";
import { type FieldAccess, readField, readKind } from "./read-field.js";
import { rowKey } from "./row-key.js";
import { checkFlowCall } from "./worked-out.js";

/** What an expression can see. Without `rows` it is the record. */
export interface Surroundings extends Context {
  readonly rows?: Rows;
  /** What `$parent` has. `checked` says that a record whose parent column fails is gone before this is evaluated. */
  readonly parent?: {
    readonly table: string;
    readonly columns: ReadonlyMap<string, Column | undefined>;
    readonly checked: boolean;
  };
  /** The expression is one that is totalled. */
  readonly isAggregated?: boolean;
}

/** What stands for a field in which the lock has seen only null. It is staged as `json`, and may hold anything by now. */
type Unseen = (field: Typed, path: PathExpr) => Typed;

export function unseenAsJson(field: Typed): Typed {
  return field.type.kind === "null" ? { ...field, type: JSON_TYPE } : field;
}

function unseenAsNull(field: Typed, path: PathExpr): Typed {
  const reason = `${path.text}: the lock has seen only null here; run \`ferryc discover\``;
  const alsoFails: readonly Failure[] = [{ kind: "not_null", of: field, reason }];
  return operation("untyped_null", field.type, [field], { mayBeAbsent: field.mayBeAbsent, alsoFails });
}

/** The names that an expression can use in these surroundings. */
export function rowScope(around: Surroundings, unseen: Unseen = unseenAsNull): Scope {
  const scopeOf = (other: Surroundings): Scope => rowScope(other, unseen);
  return {
    call: (call) => checkFlowCall(around, call, scopeOf),
    read(path) {
      if (path.sigil !== undefined && !SIGILS.includes(`$${path.sigil}`)) return readLet(around, path, scopeOf);
      if (path.sigil === "parent") return parentColumn(around, path);
      if (path.sigil === "index") return rowIndex(around, path);
      if (path.sigil === "key") return rowKey(around.driver, around.rows?.path ?? [], path);
      const { value: access, diagnostics } = locate(around, path);
      if (!access) return { diagnostics };
      const read = readField(access, path);
      return read.value?.type.kind === "null" ? { ...read, value: unseen(read.value, path) } : read;
    },
    kindOf(path) {
      const { value: access, diagnostics } = locate(around, path);
      if (access) return readKind(access, path);
      return diagnostics.length > 0 ? { diagnostics } : undefined;
    },
  };
}

/**
 * Checks an expression. Fields that have only been null are read as `json` if that changes no type, so that a value
 * which turns up in one later is used; otherwise such a value rejects its record.
 */
export function checkIn(around: Surroundings, check: (scope: Scope) => Checked): Checked & { readsUnseen: boolean } {
  let readsUnseen = false;
  const asNull = check(
    rowScope(around, (field, path) => {
      readsUnseen = true;
      return unseenAsNull(field, path);
    }),
  );
  if (!readsUnseen || !asNull.value) return { readsUnseen, ...asNull };
  const { value } = check(rowScope(around, unseenAsJson));
  const { type } = asNull.value;
  const same = value && (type.kind === "null" || formatType(value.type) === formatType(type));
  return { ...asNull, value: same ? value : asNull.value, readsUnseen };
}

/** The staged field that an expression is, if it is a path and its sigil names one. */
export function locate(around: Surroundings, path: Expr): Checked<FieldAccess> {
  if (path.kind !== "path") return { diagnostics: [] };
  const { driver, joins, rows } = around;
  if (path.sigil === "record") return found({ staging: driver.staging, alias: rowAlias(0), steps: path.steps });
  if (path.sigil !== undefined && path.sigil !== "item") return { diagnostics: [] };
  const joined = joins.find((join) => join.input.staging === rows?.staging);
  if (path.sigil === "item" && (!rows?.path.length || joined)) {
    return refuse(path, "`$item` needs `unnest:` of an array", joined && "name a column of the joined row");
  }
  if (!rows?.path.length) return inRecord(around, path);
  const [first, ...rest] = path.steps;
  const outside = path.sigil === undefined && first !== joined?.input.alias && outsideElement(around, rows, path);
  if (outside) return found(outside);
  const qualified = first === joined?.input.alias && rest.length > 0 && !fieldNamed(rows.staging.type, first);
  return found({ staging: rows.staging, alias: rowAlias(rows.path.length), steps: qualified ? rest : path.steps });
}

/** What an alias leads to from an array's element. A field that the element is known to have hides the flow's aliases. */
function outsideElement({ driver, joins }: Surroundings, rows: Rows, { steps }: PathExpr): FieldAccess | undefined {
  const [first, ...rest] = steps;
  const { type } = rows.staging;
  const [isField, hasAnyField] = [fieldNamed(type, first) !== undefined, type.kind === "json" || type.kind === "null"];
  const join = joins.find(({ config, input }) => config.cardinality === "one" && input.alias === first);
  if (join)
    return (rest.length > 0 ? join.rows || !isField : !isField && !hasAnyField) ? inJoin(join, rest) : undefined;
  const isDriver = first === driver.alias && rest.length > 0 && !isField && !hasAnyField;
  return isDriver ? { staging: driver.staging, alias: rowAlias(0), steps: rest } : undefined;
}

function inJoin({ input, alias }: Join, steps: FieldAccess["steps"]): FieldAccess {
  return { staging: input.staging, alias, optional: true, steps };
}

// `alias.x` is a join's even where the driver has a field of that name, which `$record.alias.x` still reaches.
function inRecord({ driver, joins }: Surroundings, path: PathExpr): Checked<FieldAccess> {
  const [first, ...rest] = path.steps;
  const isField = fieldNamed(driver.staging.type, first) !== undefined;
  const join = joins.find(({ input }) => input.alias === first);
  if (join && (rest.length > 0 || !isField)) {
    if (join.config.cardinality === "one") return found(inJoin(join, rest));
    const { alias } = join.input;
    const help = `use \`nest: ${alias}\` for an array column, \`unnest: ${alias}\` for a table, or a total such as \`count(${alias})\``;
    return refuse(path, `\`${alias}\` is a \`many\` join, so using it here would multiply the record`, help);
  }
  const qualified = first === driver.alias && !isField && rest.length > 0;
  return found({ staging: driver.staging, alias: rowAlias(0), steps: qualified ? rest : path.steps });
}

function parentColumn({ parent }: Surroundings, path: PathExpr): Checked {
  const [name, ...rest] = path.steps;
  if (!parent) return refuse(path, "`$parent` needs `parent:` on this target", "`$record` is the record as read");
  if (typeof name !== "string") return refuse(path, "`$parent` needs a column", suggest("", parent.columns.keys()));
  if (!parent.columns.has(name)) {
    return refuse(path, `\`${parent.table}\` has no column \`${name}\``, suggest(name, parent.columns.keys()));
  }
  const column = parent.columns.get(name);
  if (!column) return { diagnostics: [] };
  if (column.takesDefault) {
    const message = `\`${name}\` takes its default only as it is written, so it would still be null here`;
    return refuse(path, message, "give the value with `coalesce` in place of `if_null`");
  }
  if (column.reference?.onMissing === "set_null" && !column.reference.missing) {
    const message = `\`${name}\` is made null only once \`${column.reference.table}\` has loaded, so a missing key would still be here`;
    return refuse(path, message, "read it from `$record`; a copy needs a `references:` and an `on_missing` of its own");
  }
  if (column.nest && !parent.checked) {
    return refuse(path, `the nest \`${name}\` is built after filters and \`unnest:\``, "use its `many` alias");
  }
  const value = parent.checked
    ? { ...unchecked(column.value), nullable: column.nullable && column.value.nullable }
    : column.value;
  return navigate(value, rest, path);
}

function rowIndex({ rows }: Surroundings, path: PathExpr): Checked {
  const column = indexColumns(rows?.path.length ?? 0).at(-1);
  if (!rows || column === undefined) return refuse(path, "`$index` needs `unnest:`");
  if (path.steps.length > 0) return refuse(path, "`$index` is a number, and has no fields");
  const index = fieldRead({ alias: rowAlias(rows.path.length), column, derivedFrom: rows.reads }, INT32, false);
  return found(operation("cast", INT64, [index]));
}

function found<T>(value: T): Checked<T> {
  return { value, diagnostics: [] };
}

function refuse(path: PathExpr, message: string, help?: string): Checked<never> {
  return { diagnostics: [error("F0110", path, message, help)] };
}
