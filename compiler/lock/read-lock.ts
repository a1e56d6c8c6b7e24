import type { CopiedSchema, CsvLayout, DataType, EntitySchema, Field } from "../../runtime/plan/index.js";
import { LOCK_FILE, Problems, type SourceLock } from "../config/index.js";
import { isNativeName, parseOwnType, type TypeProblem } from "../core/types/index.js";
import type { Diagnostic } from "../syntax/diagnostics/index.js";
import {
  boolAt,
  checkSchema,
  child,
  entriesOf,
  itemsOf,
  numberAt,
  readYaml,
  stringAt,
  stringsOf,
  tooLarge,
  type YamlEntry,
  type YamlNode,
} from "../syntax/yaml/index.js";
import { LOCK_SCHEMA } from "./lock-schema.js";
import { type Listings, LOCK_VERSION } from "./write-lock.js";

const REWRITE = "`ferryc discover` writes the file afresh";
const MAX_LISTS = 200;
const PATH = /^(?:((?:(?:"(?:[^"]|"")*"|[^."]+)\.)*)("(?:[^"]|"")*"|[^."]+))$/;

/** Reads `sources.lock.yaml`. Where there is no such file, the lock is empty. */
export function readLock(text: string | undefined): {
  lock: SourceLock;
  listings: Listings;
  copied: readonly CopiedSchema[];
  diagnostics: readonly Diagnostic[];
} {
  const lock = new Map<string, EntitySchema>();
  if (text === undefined) return { lock, listings: new Map(), copied: [], diagnostics: [] };
  const { root, diagnostics } = readYaml(LOCK_FILE, text);
  const problems = new Problems();
  problems.add(diagnostics);
  if (root && numberAt(root, "lock_version") !== LOCK_VERSION) {
    const place = child(root, "lock_version") ?? root;
    problems.error("F0105", place, `this ferryc reads only \`lock_version: ${LOCK_VERSION}\``, REWRITE);
  } else if (root) {
    problems.add(checkSchema(root, LOCK_SCHEMA));
    for (const { key, value } of entriesOf(child(root, "entities"))) lock.set(key.value, readEntity(value, problems));
  }
  const listings = new Map(
    entriesOf(child(root, "listed")).map(({ key, value }) => [key.value, stringsOf(value).map((name) => name.value)]),
  );
  const copied = entriesOf(child(root, "copied_schema")).map(({ key, value: tables }) => ({
    connection: key.value,
    tables: entriesOf(tables).map(({ key: table, value }) => ({
      table: table.value,
      lines: value.kind === "string" ? value.value.split("\n").filter(Boolean) : [],
    })),
  }));
  return { lock, listings, copied, diagnostics: problems.sorted() };
}

/** Unlike the config's other files, the lock cannot be split. */
export function lockTooLarge(): Diagnostic {
  return { ...tooLarge(LOCK_FILE), help: `${REWRITE}, within the limit` };
}

function readEntity(node: YamlNode, problems: Problems): EntitySchema {
  const fields: Field[] = [];
  // From a struct's path, with its last dot, to the fields found for it so far.
  const members = new Map([["", fields]]);
  const entries = entriesOf(child(node, "fields"));
  const placed = entries.map((entry) => readField(entry, members, problems)).filter((one) => one !== undefined);
  for (const { field, owner, key } of placed) {
    const siblings = members.get(owner);
    if (siblings) siblings.push(field);
    else problems.error("F0107", key, `no line makes \`${owner.slice(0, -1)}\` a \`struct\` or a \`list(struct)\``);
  }
  const key = stringsOf(child(node, "key"));
  const empty = boolAt(node, "empty");
  for (const name of empty || placed.length < entries.length ? [] : key) {
    if (fields.some((field) => field.name === name.value)) continue;
    problems.error("F0107", name, `the key names \`${name.value}\`, which is not among the fields`, REWRITE);
  }
  const [schema, name] = ["schema", "name"].map((part) => stringAt(child(node, "relation"), part)?.value);
  return {
    fields,
    key: key.map(({ value }) => value),
    empty,
    relation: name === undefined ? undefined : { schema, name },
    includes: textsAt(node, "includes"),
    csv: readCsv(child(node, "csv"), problems),
  };
}

function readCsv(node: YamlNode | undefined, problems: Problems): CsvLayout | undefined {
  const separator = stringAt(node, "separator");
  if (!separator) return undefined;
  if (!/^[\t!#-~]$/.test(separator.value))
    problems.error("F0105", separator, "expected a tab or one ASCII sign", REWRITE);
  const total = child(node, "total");
  if (total && boolAt(node, "total")) problems.error("F0105", total, "expected the total's label, or `false`");
  return {
    separator: separator.value,
    headerLine: numberAt(node, "header_line") ?? 1,
    padded: boolAt(node, "padded"),
    headers: itemsOf(child(node, "headers")).map((header) => (header.kind === "string" ? header.value : null)),
    names: node && textsAt(node, "names"),
    units: node && textsAt(node, "units"),
    subtotals: boolAt(node, "subtotals"),
    total: boolAt(node, "total") === false ? false : stringAt(node, "total")?.value,
    footer: stringAt(node, "footer")?.value,
  };
}

function readField(
  { key, value }: YamlEntry,
  members: Map<string, Field[]>,
  problems: Problems,
): { field: Field; owner: string; key: YamlEntry["key"] } | undefined {
  const written = value.kind === "string" ? value : stringAt(value, "type");
  const [, owner = "", last] = PATH.exec(key.value) ?? [];
  if (last === undefined) problems.error("F0105", key, 'a name that holds `.` or `"` is written in double quotes');
  if (!written || last === undefined) return undefined;

  const structFields: Field[] = [];
  const type = readType(written.value, structFields, textsAt(value, "labels"));
  if ("problem" in type || /(^|\()struct\)*$/.test(written.value)) members.set(`${key.value}.`, structFields);
  if ("problem" in type) {
    problems.error("F0105", written, type.problem);
    return undefined;
  }
  const declared = stringAt(value, "declared");
  if (declared && !isNativeName(declared.value))
    problems.error("F0105", declared, "expected the name of a Postgres type");
  const name = last.startsWith('"') ? last.slice(1, -1).replaceAll('""', '"') : last;
  const nullable = boolAt(value, "nullable") ?? true;
  const format = stringAt(value, "format")?.value;
  const [kinds, isNew] = [textsAt(value, "kinds"), boolAt(value, "new")];
  return { field: { name, type, nullable, declared: declared?.value, format, kinds, isNew }, owner, key };
}

/** The types that flows can write, and those that only a source has. */
function readType(
  text: string,
  fields: readonly Field[],
  labels?: readonly string[],
  depth = 0,
): DataType | TypeProblem {
  if (text === "null") return { kind: "null" };
  if (text === "struct") return { kind: "struct", fields };
  const [, wrapper, inside = ""] = /^(list|enum)\((.*)\)$/s.exec(text) ?? [];
  if (wrapper === "enum")
    return labels ? { kind: "enum", name: inside, labels } : { problem: "an enum needs `labels`" };
  if (wrapper === undefined) return parseOwnType(text);
  if (depth >= MAX_LISTS) return { problem: `lists nest at most ${MAX_LISTS} deep` };
  const element = readType(inside, fields, labels, depth + 1);
  return "problem" in element ? element : { kind: "list", element };
}

function textsAt(node: YamlNode, key: string): readonly string[] | undefined {
  return child(node, key) && stringsOf(child(node, key)).map(({ value }) => value);
}
