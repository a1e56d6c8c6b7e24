// Sorts what `pg_dump` printed into scripts. Its order is kept within each, so nothing comes before what it needs.
import {
  type LeftBehind,
  type SchemaDump,
  type ScriptStage,
  splitStatements,
  type Statement,
} from "../../runtime/plan/index.js";
import { ident, literal } from "../sql/index.js";
import { SINK_SCHEMA } from "./draft.js";
import { screenSecrets } from "./dump-secrets.js";

/** It is outside `sql/`, so it is no script. */
export const GRANTS_FILE = "owners-and-grants.sql";

/** In UTF-16 units, of which none is more than three bytes. A script may have 8 MiB. */
const MOST_PER_FILE = 2 ** 21;

/** The comment that starts each of the dump's entries. */
const ENTRY = /^-- Name: (?<name>.*); Type: (?<type>[A-Z ]+); Schema: /gm;

/** They would act on rows as they arrive, or hold only for all of them. */
const AFTER = ["FK CONSTRAINT", "CHECK CONSTRAINT", "TRIGGER", "EVENT TRIGGER", "RULE", "ROW SECURITY", "POLICY"];

/** Settings that hold for the entries after them, until the dump changes them. */
const STANDING = ["default_tablespace", "default_table_access_method"];

/** Anyone may call a new function, perhaps with its owner's rights. Taking that away needs no role, so it does not wait. */
const CLOSES_FUNCTION = /^REVOKE ALL ON (FUNCTION|PROCEDURE) (?!pg_catalog\.).* FROM PUBLIC$/s;

const EMPTY_PATH = "SET LOCAL search_path = ''";

type Place = ScriptStage | "grants";

const FILES: Readonly<Record<Place, { readonly name: string; readonly about: string }>> = {
  before: { name: "schema", about: "The source's types, functions, tables and views. It runs ahead of the load." },
  loaded: { name: "keys-and-indexes", about: "The source's keys and indexes. It runs once the rows are in." },
  after: {
    name: "rules",
    about: "The source's foreign keys, triggers and row security. It runs once the checks have passed.",
  },
  grants: {
    name: GRANTS_FILE,
    about: "The source's owners and grants. ferryc does not run this: create the roles, and run it after the load.",
  },
};

interface Sorted {
  readonly place: Place;
  readonly sql: string;
  /** The `STANDING` settings that the dump had made by then, as statements. */
  readonly settings: readonly string[];
  /** What is not as on the source, or must be looked at. */
  readonly remark?: LeftBehind;
}

export interface SortedDump {
  /** The files under `ferry/`, by path. */
  readonly files: ReadonlyMap<string, string>;
  /** Each reason ends with its statement's file and line. */
  readonly remarks: readonly LeftBehind[];
}

export function sortDump(dump: SchemaDump): SortedDump {
  const { preData, postData, extensions, brokenChecks } = dump;
  const created = extensions.flatMap(({ name, schema }) => [
    ...(["public", "pg_catalog"].includes(schema) ? [] : [`CREATE SCHEMA IF NOT EXISTS ${ident(schema)}`]),
    `CREATE EXTENSION IF NOT EXISTS ${ident(name)} WITH SCHEMA ${ident(schema)}`,
  ]);
  const sorted = [
    ...[...new Set(created)].map((sql): Sorted => ({ place: "before", sql, settings: [] })),
    ...sortSection(preData, dump, () => "before"),
    ...brokenChecks.flatMap((check) => asNotValid(check, dump)),
    ...sortSection(postData, dump, (type) => (AFTER.includes(type) ? "after" : "loaded")),
  ];
  const places = [...new Set(sorted.map(({ place }) => place))];
  const files = places.flatMap((place) =>
    filesOf(
      place,
      sorted.filter((each) => each.place === place),
    ),
  );
  return {
    files: new Map(files.map(({ path, text }) => [path, text])),
    remarks: files.flatMap(({ remarks }) => remarks),
  };
}

/** A check that reads the clock or another table held when each row was written, and is not tried again. */
function asNotValid(
  { name, holderKind, holder, definition, comment }: SchemaDump["brokenChecks"][number],
  dump: SchemaDump,
): Sorted[] {
  const [start, before] = [`ALTER ${holderKind} ${holder}`, { place: "before", settings: [] } as const];
  const subject = `CONSTRAINT ${name} ON ${holderKind === "DOMAIN" ? "DOMAIN " : ""}${holder}`;
  const reason = "rows of the source no longer obey it, so it is NOT VALID and holds only for new ones";
  const remark = { kind: "check", name: `${name} of ${holder}`, reason };
  return [
    { ...before, sql: `${start} DROP CONSTRAINT ${name}`, remark },
    { ...before, sql: runnable(`${start} ADD CONSTRAINT ${name} ${definition} NOT VALID`, "before", dump) },
    ...(comment === null
      ? []
      : [{ ...before, sql: `COMMENT ON ${subject} IS ${literal(screenSecrets("COMMENT", comment).sql)}` }]),
  ];
}

/** Postgres reads a function's body as it makes a generated column or a partition key of it, and then needs a path. */
function runnable(sql: string, stage: ScriptStage, { calledFunctions }: SchemaDump): string {
  const isOfTable = stage === "before" && /^(CREATE (UNLOGGED )?TABLE|ALTER TABLE) /.test(sql);
  const kept = keepingReturns(sql);
  return isOfTable && calledFunctions.some(({ name }) => sql.includes(`${name}(`))
    ? `SET LOCAL search_path = ${SINK_SCHEMA};\n${kept};\n${EMPTY_PATH}`
    : kept;
}

/** The sink lacks the source's settings, so a function that the load calls is given the path that it had there. */
function withOwnPath(
  sql: string,
  { calledFunctions }: SchemaDump,
): { readonly sql: string; readonly warning?: string } {
  const path = calledFunctions.find(
    ({ name, neededPath }) => neededPath && sql.startsWith(`CREATE FUNCTION ${name}(`),
  )?.neededPath;
  if (!path) return { sql };
  const setting = `SET search_path = ${path.map(ident).join(", ")}`;
  return {
    sql: sql.replace("\n    LANGUAGE ", (language) => `\n    ${setting}${language}`),
    warning: `it relies on the source's search path, so it is given \`${setting}\``,
  };
}

function sortSection(section: string, dump: SchemaDump, stageOf: (type: string) => ScriptStage): Sorted[] {
  const key = /^\\restrict (\w+)$/m.exec(section)?.[1];
  const text = key ? section.replace(`\\restrict ${key}`, "").replace(`\\unrestrict ${key}`, "") : section;
  const { statements, unreadable } = splitStatements(text);
  if (unreadable) throw new Error(`pg_dump printed a ${unreadable.what} that cannot be read`);
  const sorted: Sorted[] = [];
  const standing = new Map<string, string>();
  let entry: Readonly<Record<string, string | undefined>> = {};
  let [stage, end] = [stageOf(""), 0];
  for (const statement of statements) {
    // Only comments lie between two statements, so a function's body is never taken for one.
    entry = [...text.slice(end, statement.start).matchAll(ENTRY)].at(-1)?.groups ?? entry;
    end = statement.start + statement.sql.length;
    const [{ name = "", type }, [verb, setting = ""]] = [entry, statement.words];
    if (verb === "set" && STANDING.includes(setting)) standing.set(setting, statement.sql);
    if (verb === "set" || type === undefined || type === "USER MAPPING") continue;
    if (type === "COMMENT" && dump.stockComments.includes(name)) continue;
    if (type.endsWith("ACL") || givesOwner(statement)) {
      sorted.push({ place: "grants", sql: statement.sql, settings: [] });
      if (CLOSES_FUNCTION.test(statement.sql)) sorted.push({ place: "before", sql: statement.sql, settings: [] });
      continue;
    }
    // These two follow what they are about.
    if (type !== "COMMENT" && type !== "SECURITY LABEL") stage = stageOf(type);
    if (statement.sql === "CREATE SCHEMA public") continue;
    const screened = screenSecrets(type, statement.sql.replace(/^CREATE SCHEMA /, "$&IF NOT EXISTS "));
    const { sql, warning } = withOwnPath(screened.sql, dump);
    const reason = [screened.warning, warning].filter(Boolean).join("; ");
    const remark = reason ? { kind: type.toLowerCase(), name, reason } : undefined;
    sorted.push({ place: stage, sql: runnable(sql, stage, dump), settings: [...standing.values()], remark });
  }
  return sorted;
}

function givesOwner({ words }: Statement): boolean {
  return words[0] === "alter" && words.at(-3) === "owner" && words.at(-2) === "to";
}

/** A script's CRLF is read as LF, so a statement that has one in a literal or a function's body is written with escapes. */
function keepingReturns(sql: string): string {
  if (!sql.includes("\r")) return sql;
  let tag = "$crlf$";
  while (sql.includes(tag)) tag = `$_${tag.slice(1)}`;
  const escaped = sql.replaceAll("\\", "\\\\").replaceAll("'", "''").replaceAll("\r", "\\r");
  return `DO ${tag} BEGIN EXECUTE E'${escaped}'; END ${tag}`;
}

interface File {
  readonly path: string;
  text: string;
  readonly remarks: LeftBehind[];
}

function filesOf(place: Place, statements: readonly Sorted[]): File[] {
  const { name, about } = FILES[place];
  const heading = [
    `-- ${about}\n-- \`ferryc init\` took it from pg_dump, and it is yours to edit.`,
    ...(place === "before" ? [`${EMPTY_PATH};`] : []),
    ...(place === "grants" ? [] : ["SET LOCAL check_function_bodies = off;"]),
  ].join("\n");
  const newFile = (number: number): File => ({
    path: place === "grants" ? name : `sql/${place}/${String(number).padStart(2, "0")}-${name}.sql`,
    text: `${heading}\n`,
    remarks: [],
  });
  let [file, made] = [newFile(1), [] as readonly string[]];
  const files = [file];
  for (const [index, { sql, settings, remark }] of statements.entries()) {
    if (place !== "grants" && index > 0 && file.text.length + sql.length > MOST_PER_FILE) {
      [file, made] = [newFile(files.length + 1), []];
      files.push(file);
    }
    for (const setting of settings.filter((each) => !made.includes(each))) file.text += `\n${setting};\n`;
    made = settings;
    if (remark) {
      const line = file.text.split("\n").length + 1;
      file.remarks.push({ ...remark, reason: `${remark.reason} (${file.path}:${line})` });
    }
    file.text += `\n${sql};\n`;
  }
  return files;
}
