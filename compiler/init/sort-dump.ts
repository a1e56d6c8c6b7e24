// Sorts what `pg_dump` printed into scripts. Its order is kept within each, so nothing comes before what it needs.
import { type SchemaDump, type ScriptStage, splitStatements, type Statement } from "../../runtime/plan/index.js";
import { ident } from "../sql/index.js";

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
}

/** The files under `ferry/`, by path. */
export function sortDump({ preData, postData, extensions, stockComments }: SchemaDump): Map<string, string> {
  const created = extensions.flatMap(({ name, schema }) => [
    ...(["public", "pg_catalog"].includes(schema) ? [] : [`CREATE SCHEMA IF NOT EXISTS ${ident(schema)}`]),
    `CREATE EXTENSION IF NOT EXISTS ${ident(name)} WITH SCHEMA ${ident(schema)}`,
  ]);
  const sorted = [
    ...[...new Set(created)].map((sql): Sorted => ({ place: "before", sql, settings: [] })),
    ...sortSection(preData, stockComments, () => "before"),
    ...sortSection(postData, stockComments, (type) => (AFTER.includes(type) ? "after" : "loaded")),
  ];
  const places = [...new Set(sorted.map(({ place }) => place))];
  return new Map(
    places.flatMap((place) =>
      filesOf(
        place,
        sorted.filter((each) => each.place === place),
      ),
    ),
  );
}

function sortSection(dump: string, stockComments: readonly string[], stageOf: (type: string) => ScriptStage): Sorted[] {
  const key = /^\\restrict (\w+)$/m.exec(dump)?.[1];
  const text = key ? dump.replace(`\\restrict ${key}`, "").replace(`\\unrestrict ${key}`, "") : dump;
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
    if (type === "COMMENT" && stockComments.includes(name)) continue;
    if (type.endsWith("ACL") || givesOwner(statement)) {
      sorted.push({ place: "grants", sql: statement.sql, settings: [] });
      continue;
    }
    // These two follow what they are about.
    if (type !== "COMMENT" && type !== "SECURITY LABEL") stage = stageOf(type);
    if (statement.sql === "CREATE SCHEMA public") continue;
    const sql = statement.sql.replace(/^CREATE SCHEMA /, "$&IF NOT EXISTS ");
    sorted.push({ place: stage, sql: keepingReturns(sql), settings: [...standing.values()] });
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

function filesOf(place: Place, statements: readonly Sorted[]): [string, string][] {
  const { name, about } = FILES[place];
  const heading = [
    `-- ${about}\n-- \`ferryc init\` took it from pg_dump, and it is yours to edit.`,
    ...(place === "before" ? ["SET LOCAL search_path = '';"] : []),
    ...(place === "grants" ? [] : ["SET LOCAL check_function_bodies = off;"]),
  ].join("\n");
  const texts: string[] = [];
  let [text, made] = [heading, [] as readonly string[]];
  for (const { sql, settings } of statements) {
    if (place !== "grants" && text !== heading && text.length + sql.length > MOST_PER_FILE) {
      texts.push(text);
      [text, made] = [heading, []];
    }
    for (const each of [...settings.filter((setting) => !made.includes(setting)), sql]) text += `\n\n${each};`;
    made = settings;
  }
  return [...texts, text].map((each, index) => [
    place === "grants" ? name : `sql/${place}/${String(index + 1).padStart(2, "0")}-${name}.sql`,
    `${each}\n`,
  ]);
}
