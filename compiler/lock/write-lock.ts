import {
  type CopiedSchema,
  type CsvLayout,
  type DataType,
  type EntitySchema,
  type Field,
  innermost,
} from "../../runtime/plan/index.js";
import { compareText, LOCK_FILE, sortedBy, type SourceLock } from "../config/index.js";
import { formatType } from "../core/types/index.js";
import { child, endsInsideCall, entriesOf, readYaml, withoutBom } from "../syntax/yaml/index.js";

export const LOCK_VERSION = 1;

const HEADER = `# The fields and types that flows are compiled against. \`ferryc discover\` writes this file: commit it.
# You may add a field or widen a type.
lock_version: ${LOCK_VERSION}
`;

const COPIED_NOTE =
  "# A cutover is refused while the source differs from this. Only `ferryc discover --accept-schema` changes it.";

/** YAML allows no longer key, unless it is marked with `?`. */
const MAX_SIMPLE_KEY = 1000;

/** By connection, the names of all that it held when it was discovered, whether flows read them or not. */
export type Listings = ReadonlyMap<string, readonly string[]>;

/** The text of `sources.lock.yaml`. */
export function writeLock(
  lock: SourceLock,
  listings: Listings = new Map(),
  copied: readonly CopiedSchema[] = [],
): string {
  const blocks = sortedBy(lock, ([name]) => name).map(([name, schema]) => entityBlock(name, schema));
  return `${HEADER}${listingsBlock(listings)}${copiedBlock(copied)}entities:${blocks.length === 0 ? " {}" : ""}\n${blocks.join("")}`;
}

function listingsBlock(listings: Listings): string {
  const lines = sortedBy(listings, ([connection]) => connection).flatMap(([connection, names]) => [
    `  ${scalar(connection)}:${names.length === 0 ? " []" : ""}\n`,
    ...sortedBy(names, (name) => name).map((name) => `    - ${scalar(name)}\n`),
  ]);
  return lines.length > 0 ? `listed:\n${lines.join("")}` : "";
}

/** A table's lines are one text, which needs no quotes and is quick to read. */
function copiedBlock(copied: readonly CopiedSchema[]): string {
  const rows = sortedBy(copied, ({ connection }) => connection).flatMap(({ connection, tables }) => {
    const declaring = sortedBy(tables, ({ table }) => table).filter(({ lines }) => lines.length > 0);
    return [
      `  ${scalar(connection)}:${declaring.length === 0 ? " {}" : ""}`,
      ...declaring.flatMap(({ table, lines }) => [`    ${scalar(table)}: |`, ...lines.map((line) => `      ${line}`)]),
    ];
  });
  return rows.length > 0 ? `${[COPIED_NOTE, "copied_schema:", ...rows].join("\n")}\n` : "";
}

/**
 * The text of `lock`, made by adding to `text` the entities that it lacks, so that a user's comments stay.
 * `listings` and `copied` are for a text that must be written afresh.
 */
export function extendLock(
  text: string,
  lock: SourceLock,
  listings?: Listings,
  copied?: readonly CopiedSchema[],
): string {
  const old = withoutBom(text);
  const entities = child(readYaml(LOCK_FILE, old).root, "entities");
  const keys = entriesOf(entities).map(({ key }) => key);
  const isAsWritten = keys.length > 0 && keys.every(({ span }) => old.endsWith("\n  ", span.start));
  if (!entities || !isAsWritten || old.slice(entities.span.end).replace(/#.*/g, "").trim() !== "")
    return writeLock(lock, listings, copied);

  const present = new Set(keys.map(({ value }) => value));
  const newline = old.includes("\r\n") ? "\r\n" : "\n";
  let extended = old.endsWith("\n") ? old : old + newline;
  const end = extended.length;
  const added = sortedBy(lock, ([name]) => name).filter(([name]) => !present.has(name));
  // From the last backwards, so that the offsets of the earlier ones still hold.
  for (const [name, schema] of added.reverse()) {
    const next = keys.find(({ value }) => compareText(value, name) > 0);
    const at = next ? startOfComments(old, next.span.start - 2) : end;
    extended = extended.slice(0, at) + entityBlock(name, schema).replaceAll("\n", newline) + extended.slice(at);
  }
  return extended;
}

function startOfComments(text: string, lineStart: number): number {
  const above = text.lastIndexOf("\n", lineStart - 2) + 1;
  return /^ {0,2}#/.test(text.slice(above, lineStart)) ? startOfComments(text, above) : lineStart;
}

/** An entity's lines in the lock, without their indentation: first what it is, and then its fields. */
export function entityLines(schema: EntitySchema): { readonly head: string[]; readonly fields: string[] } {
  const { key, empty, relation, includes = [], csv } = schema;
  const head = [
    relation &&
      `relation: ${mapOf({ schema: relation.schema && scalar(relation.schema), name: scalar(relation.name) })}`,
    includes.length > 0 && `includes: ${listOf(includes)}`,
    csv && `csv: ${csvMap(csv)}`,
    `key: ${listOf(key)}`,
    empty === true && "empty: true",
  ];
  return { head: head.filter((line) => typeof line === "string"), fields: fieldLines(schema.fields, "") };
}

function csvMap({
  separator,
  headerLine,
  padded,
  headers,
  names = [],
  units,
  subtotals,
  total,
  footer,
}: CsvLayout): string {
  return mapOf({
    separator: scalar(separator),
    header_line: String(headerLine),
    padded: padded ? "true" : undefined,
    headers: `[${headers.map((header) => (header === null ? "false" : scalar(header))).join(", ")}]`,
    names: names.length > 0 ? listOf(names) : undefined,
    units: units && listOf(units),
    subtotals: subtotals === undefined ? undefined : String(subtotals),
    total: total === undefined ? undefined : total === false ? "false" : scalar(total),
    footer: footer === undefined ? undefined : scalar(footer),
  });
}

function entityBlock(name: string, schema: EntitySchema): string {
  const { head, fields } = entityLines(schema);
  const body = [...head, fields.length === 0 ? "fields: {}" : "fields:", ...fields.map((line) => `  ${line}`)];
  return `  ${scalar(name)}:\n${body.map((line) => `    ${line}\n`).join("")}`;
}

function fieldLines(fields: readonly Field[], prefix: string): string[] {
  return fields.flatMap(({ name, type, nullable, declared, format, kinds, isNew }) => {
    const path = prefix + (/^$|[."]/.test(name) ? `"${name.replaceAll('"', '""')}"` : name);
    const element = innermost(type);
    const details = {
      nullable: nullable ? undefined : "false",
      declared: declared && scalar(declared),
      format: format && scalar(format),
      labels: element.kind === "enum" ? listOf(element.labels) : undefined,
      kinds: kinds && listOf(kinds),
      new: isNew ? "true" : undefined,
    };
    const isPlain = Object.values(details).every((detail) => detail === undefined);
    const value = isPlain ? scalar(typeText(type)) : mapOf({ type: scalar(typeText(type)), ...details });
    const key = scalar(path);
    const line = key.length > MAX_SIMPLE_KEY ? [`? ${key}`, `: ${value}`] : [`${key}: ${value}`];
    return element.kind === "struct" ? [...line, ...fieldLines(element.fields, `${path}.`)] : line;
  });
}

function typeText(type: DataType): string {
  if (type.kind === "list") return `list(${typeText(type.element)})`;
  return type.kind === "struct" ? "struct" : formatType(type);
}

function scalar(text: string): string {
  const isPlain = /^[A-Za-z_][\w.()/ -]*(?<! )$/.test(text) && !/^(null|true|false)$/i.test(text);
  if (isPlain && !endsInsideCall(text)) return text;
  return /^[ -~]*$/.test(text) && text.includes('"') ? `'${text.replaceAll("'", "''")}'` : JSON.stringify(text);
}

function listOf(texts: readonly string[]): string {
  return `[${texts.map(scalar).join(", ")}]`;
}

function mapOf(members: Readonly<Record<string, string | undefined>>): string {
  const pairs = Object.entries(members).flatMap(([key, value]) => (value ? [`${key}: ${value}`] : []));
  return `{${pairs.join(", ")}}`;
}
