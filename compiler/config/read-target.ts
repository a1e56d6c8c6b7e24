import { fitsIdentifier, MAX_IDENTIFIER_BYTES } from "../sql/index.js";
import type { Located } from "../syntax/diagnostics/index.js";
import {
  boolAt,
  child,
  entriesOf,
  entryOf,
  itemsOf,
  stringAt,
  stringsOf,
  type YamlEntry,
  type YamlNode,
} from "../syntax/yaml/index.js";
import { INGESTION_COLUMNS, type TargetConfig } from "./flow-config.js";
import type { Problems } from "./problems.js";
import { readColumns, STAR } from "./read-columns.js";
import { readExpression, readNamedExpressions, splitDirection } from "./read-expression.js";
import type { Aliases } from "./read-from.js";

/** What a target is called among the sink's tables. `ownSchema` is the connection's. */
function targetName(
  { key, value }: YamlEntry,
  ownSchema: string | undefined,
): Pick<TargetConfig, "name" | "table" | "relation"> {
  const [name, schema = ownSchema] = [key.value, stringAt(value, "schema")?.value];
  if (schema === undefined || (schema === ownSchema && !name.includes("."))) return { name, table: name };
  return { name, table: `${schema}.${name}`, relation: { schema, name } };
}

/** One entry under `to:`. Its `parent` is as written. */
export function readTarget(
  entry: YamlEntry,
  ownSchema: string | undefined,
  aliases: Aliases,
  problems: Problems,
): TargetConfig {
  const { key: name, value: node } = entry;
  const target: TargetConfig = {
    ...targetName(entry, ownSchema),
    shared: boolAt(node, "shared") ? entryOf(node, "shared")?.key : undefined,
    span: name.span,
    path: name.path,
    parent: stringAt(node, "parent"),
    unnest: readExpression(child(node, "unnest"), problems),
    key: stringsOf(child(node, "key")),
    where: readNamedExpressions(child(node, "where"), problems),
    star: readStar(node, aliases, problems),
    columns: readColumns(child(node, "columns"), aliases, problems),
    indexes: itemsOf(child(node, "indexes")).map(stringsOf),
    unique: itemsOf(child(node, "unique")).map(stringsOf),
    distinct: readDistinct(node, problems),
    ingestionMetadata: boolAt(node, "ingestion_metadata") ? entryOf(node, "ingestion_metadata")?.key : undefined,
  };
  checkTableName(name, stringAt(node, "schema") !== undefined, problems);
  checkSchemaName(stringAt(node, "schema"), problems);
  checkShared(target, problems);
  checkColumnNames(target, entriesOf(child(node, "columns")), problems);
  return target;
}

function readStar(node: YamlNode, aliases: Aliases, problems: Problems): TargetConfig["star"] {
  const [columns, except] = [child(node, "columns"), entryOf(node, "except")];
  const entry = entryOf(columns, STAR);
  const bare = columns?.kind === "string" && columns.value === STAR ? columns : undefined;
  if (bare && (child(node, "parent") || child(node, "unnest") || aliases.size > 1)) {
    const message = '`columns: "*"` copies a whole entity, so it goes with no `parent:`, `unnest:` or join';
    problems.error("F0105", bare, message, 'for every field of this target\'s scope, write `columns: {"*": "*"}`');
  }
  if (entry && stringAt(columns, STAR)?.value !== STAR) {
    problems.error("F0105", entry.value, 'the entry for every field is written `"*": "*"`');
  }
  const place = bare ?? entry?.key;
  if (except && !place) problems.error("F0105", except.key, '`except` leaves fields out of `"*"`, and there is none');
  return place && { span: place.span, path: place.path, except: stringsOf(except?.value) };
}

function readDistinct(node: YamlNode, problems: Problems): TargetConfig["distinct"] {
  const entry = entryOf(node, "distinct");
  if (!entry || boolAt(node, "distinct") === false) return undefined;
  if (!child(node, "key"))
    problems.error("F0105", entry.key, "`distinct` keeps one row for each key, so it needs `key:`");
  const order = child(entry.value, "order_by");
  return { span: entry.key.span, path: entry.key.path, orderBy: order && stringsOf(order).map(splitDirection) };
}

function checkTableName(name: Located<string>, hasSchema: boolean, problems: Problems): void {
  checkIdentifier(name, problems);
  if (name.value.includes(".") && !hasSchema) {
    problems.error(
      "F0105",
      name,
      "a target's name has no dots",
      "give its schema under `schema:`, here or on the sink connection",
    );
  }
  if (name.value.startsWith("_ferry_"))
    problems.error("F0112", name, "tables that start with `_ferry_` are ferryc's own");
}

function checkSchemaName(name: Located<string> | undefined, problems: Problems): void {
  if (!name) return;
  checkIdentifier(name, problems);
  if (/^(pg_|information_schema$)/.test(name.value))
    problems.error("F0105", name, "that schema is Postgres's own", "choose another");
}

function checkShared({ shared, distinct }: TargetConfig, problems: Problems): void {
  if (!shared || !distinct) return;
  const help =
    "land the values in a shared table without a key, and make the lookup table in a flow that reads that one";
  problems.error(
    "F0105",
    shared,
    "a `distinct:` table chooses among the rows of one flow, so it cannot be shared",
    help,
  );
}

function checkIdentifier(name: Located<string>, problems: Problems): void {
  if (name.value === "" || name.value.includes("\0") || /\p{Cs}/u.test(name.value)) {
    problems.error("F0105", name, "a name cannot be empty, or hold a NUL or half a surrogate pair");
  } else if (!fitsIdentifier(name.value)) {
    const message = `the name has ${Buffer.byteLength(name.value)} bytes, and Postgres would cut it to ${MAX_IDENTIFIER_BYTES}`;
    problems.error("F0112", name, message, "choose a shorter one");
  }
}

function checkColumnNames(target: TargetConfig, written: readonly YamlEntry[], problems: Problems): void {
  const names = new Set(target.ingestionMetadata ? INGESTION_COLUMNS : []);
  for (const { key, value } of written) {
    checkIdentifier(key, problems);
    if (names.has(key.value)) problems.error("F0106", key, `\`ingestion_metadata\` adds a column \`${key.value}\` too`);
    names.add(key.value);
    if (boolAt(value, "nullable") && target.key.some((column) => column.value === key.value)) {
      problems.error("F0105", child(value, "nullable") ?? key, "a key column cannot be nullable");
    }
  }
  // Under `"*"`, only the lock knows the columns.
  if (target.star || written.length === 0) return;
  const ordering = target.distinct?.orderBy?.map(({ by }) => by) ?? [];
  for (const column of [target.key, ...target.indexes, ...target.unique, ordering].flat()) {
    if (names.has(column.value)) continue;
    const message = `\`${target.table}\` has no column \`${column.value}\``;
    problems.unknown("F0107", column, message, () => names);
  }
}
