import type { DataType } from "../../../runtime/plan/index.js";
import type { ExpressionColumnConfig } from "../../config/index.js";
import { formatType } from "../../core/types/index.js";
import { type Diagnostic, error, type Located, suggest } from "../../syntax/diagnostics/index.js";
import { type Column, type Flow, isOnlyNull, settingsOf, type Target } from "../ir/index.js";

export interface ForeignKey {
  readonly columns: readonly Column[];
  readonly references: Target;
  readonly onDelete?: ExpressionColumnConfig["onDelete"];
}

/** What a target has to do with the others on its sink. */
export interface Links {
  /** To its parent, and under `references:` to any target. */
  readonly foreignKeys: readonly ForeignKey[];
  /** The targets that write its table, with their flows' names and in their order. */
  readonly writers: readonly { readonly flow: string; readonly target: Target }[];
}

export type EnumType = Extract<DataType, { kind: "enum" }>;

/** Gives each target's links under its config's `path`. */
export function linkTargets(flows: readonly Flow[]): {
  links: ReadonlyMap<string, Links>;
  diagnostics: readonly Diagnostic[];
} {
  const links = new Map<string, Links>();
  const diagnostics: Diagnostic[] = [];
  for (const ofSink of groupsOf(flows, ({ config }) => config.sink.value)) {
    const all = ofSink.flatMap(({ config, targets }) => targets.map((target) => ({ flow: config.name, target })));
    const byTable = new Map(all.map(({ target }) => [target.config.table, target]));
    diagnostics.push(...clashingEnums(all.map(({ target }) => target)));
    for (const writers of groupsOf(all, ({ target }) => target.config.table)) {
      const wanted = new Map(writers.map(({ target }) => [target, foreignKeysOf(target, byTable, diagnostics)]));
      const foreignKeys = heldByAll(wanted);
      for (const { target } of writers) {
        diagnostics.push(...checkOnDelete(target, foreignKeys));
        links.set(target.config.path, { foreignKeys, writers });
      }
    }
  }
  return { links, diagnostics };
}

function groupsOf<T>(items: readonly T[], nameOf: (item: T) => string): Iterable<readonly T[]> {
  const groups = new Map<string, T[]>();
  for (const item of items) if (!groups.get(nameOf(item))?.push(item)) groups.set(nameOf(item), [item]);
  return groups.values();
}

function foreignKeysOf(
  target: Target,
  byTable: ReadonlyMap<string, Target>,
  diagnostics: Diagnostic[],
): readonly ForeignKey[] {
  const { parent, parentKey } = target;
  const keys: ForeignKey[] =
    parent && !target.config.distinct && parentKey?.every((column, nth) => canMatch(column, parent.key[nth]))
      ? [{ columns: parentKey, references: parent }]
      : [];
  for (const column of target.columns) {
    const table = settingsOf(column)?.references;
    const found = table && referenced(column, table, byTable);
    if (found && "code" in found) diagnostics.push(found);
    else if (found && !keys.some((key) => describe(key) === describe({ columns: [column], references: found }))) {
      keys.push({ columns: [column], references: found });
    }
  }
  return keys.map((key) => ({ ...key, onDelete: key.columns.map((one) => settingsOf(one)?.onDelete).find(Boolean) }));
}

function describe({ columns, references }: ForeignKey): string {
  return JSON.stringify([columns.map(({ name }) => name), references.config.table]);
}

/** The foreign keys that hold for every writer's rows: each has the key too, or gives one of its columns only null. */
function heldByAll(wanted: ReadonlyMap<Target, readonly ForeignKey[]>): readonly ForeignKey[] {
  const keys = new Map([...wanted.values()].flat().map((key) => [describe(key), key]));
  return [...keys.values()].filter((key) =>
    [...wanted].every(
      ([{ columns }, own]) =>
        own.some((one) => describe(one) === describe(key)) ||
        columns.some((one) => isOnlyNull(one) && key.columns.some(({ name }) => name === one.name)),
    ),
  );
}

function checkOnDelete({ columns }: Target, foreignKeys: readonly ForeignKey[]): readonly Diagnostic[] {
  return columns.flatMap((column) => {
    const onDelete = settingsOf(column)?.onDelete;
    if (!onDelete) return [];
    const own = foreignKeys.filter((key) => key.columns.some(({ name }) => name === column.name));
    if (own.length === 0) {
      const help = "add `references:`, or hold the parent's whole key as `$parent.<column>`";
      return error("F0112", onDelete, `\`${column.name}\` is in no foreign key`, help);
    }
    const other = own.find((key) => key.onDelete?.value !== onDelete.value)?.onDelete;
    if (other)
      return error(
        "F0112",
        onDelete,
        `another column of its foreign key says \`${other.value}\``,
        "keep one `on_delete`",
      );
    const required = own.flatMap((key) => key.columns).find(({ nullable }) => !nullable);
    if (onDelete.value !== "set_null" || !required) return [];
    const message = `\`${required.name}\` cannot be null, so a delete cannot make it null`;
    return error("F0112", onDelete, message, "write `on_delete: cascade` or `on_delete: restrict`");
  });
}

function referenced(column: Column, table: Located<string>, byTable: ReadonlyMap<string, Target>): Target | Diagnostic {
  const target = byTable.get(table.value);
  if (!target)
    return error(
      "F0107",
      table,
      `no flow writes \`${table.value}\` on this sink`,
      suggest(table.value, byTable.keys()),
    );
  const [key, ...more] = target.key;
  if (!key || more.length > 0) {
    return error("F0112", table, `\`${table.value}\` has no key of one column to refer to`, "give it one with `key:`");
  }
  if (canMatch(column, key)) return target;
  const message = `this column is ${formatType(column.type)}, and the key of \`${table.value}\` is ${formatType(key.type)}`;
  return error("F0111", table, message, "map both to one type, with the same `id_of` or `uuid_of` if the key has one");
}

// Postgres needs an implicit conversion from the column's type to the key's.
function canMatch({ type }: Column, key: Column | undefined): boolean {
  if (type.kind === "enum" || type.kind === "native")
    return key?.type.kind === type.kind && key.type.name === type.name;
  return type.kind === key?.type.kind || (type.kind === "int" && key?.type.kind === "decimal");
}

export function enumOf({ type }: Pick<Column, "type">): EnumType | undefined {
  const scalar = type.kind === "list" ? type.element : type;
  return scalar.kind === "enum" ? scalar : undefined;
}

function clashingEnums(targets: readonly Target[]): readonly Diagnostic[] {
  const labels = new Map<string, string>();
  return targets
    .flatMap((target) => target.columns)
    .flatMap((column) => {
      const type = enumOf(column);
      if (!type) return [];
      const own = JSON.stringify(type.labels);
      if (!labels.has(type.name)) labels.set(type.name, own);
      if (labels.get(type.name) === own) return [];
      const message = `another column on this sink has an enum \`${type.name}\` with other labels`;
      return [error("F0112", column.place, message, "give one of them `type: utf8`")];
    });
}
