// dbt and SQLMesh are too large for `npm test`. These run an export's SQL with the statements that each puts around it.
import { globSync } from "tinyglobby";

/** The text of an exported model, by its table. */
function modelOf(project, table) {
  const [schema, name] = table.split(".");
  const [path] = globSync([`models/${schema}/${name}.sql`, `snapshots/${name}_snapshot.sql`], {
    cwd: project.path("out"),
  });
  return project.read(`out/${path}`);
}

async function exists(database, table) {
  return (await database.rows(`SELECT to_regclass('${table}') IS NOT NULL`))[0] === "t";
}

/** The statements that a SQLMesh model runs before its merge. */
export function preStatementsOf(model) {
  return [...model.matchAll(/^@IF\(@runtime_stage = 'evaluating',\n([^]*?)\n\);$/gm)].map(([, text]) => text);
}

/** A SQLMesh model without the statement that follows its query. */
export const upToQuery = (model) => model.replace(/;\s+ON_VIRTUAL_UPDATE_BEGIN;[^]*/, "");

export async function buildAsSqlMesh(database, project, table, now) {
  const text = upToQuery(modelOf(project, table))
    .replaceAll("@execution_ts", `'${now}'`)
    .replaceAll("@this_model", table);
  const [, definitions] = /^ {2}columns \(\n([^]*?)\n {2}\)/m.exec(text);
  const rows = text.slice(text.lastIndexOf("\n);\n") + 4);
  await database.rows(`CREATE TABLE IF NOT EXISTS ${table} (${definitions}); ${preStatementsOf(text).join(";")}`);
  const key = /^ {4}unique_key (.*),$/m.exec(text)?.[1];
  // A tuple with a null in it is in no list, as it would match no row of a MERGE.
  const replaced = key ? `${key} IN (SELECT ${key.slice(1, -1)} FROM fresh)` : "true";
  await database.rows(`CREATE TEMP TABLE fresh AS ${rows};
    DELETE FROM ${table} WHERE ${replaced}; INSERT INTO ${table} SELECT * FROM fresh; DROP TABLE fresh`);
}

export async function buildAsDbt(database, project, table, now) {
  const [text, isBuilt] = [modelOf(project, table), await exists(database, table)];
  const strings = (name) => {
    const value = new RegExp(`^ {2}${name}=(.*?),?$`, "m").exec(text)?.[1] ?? "";
    return [...value.matchAll(/(['"])(.*?)\1/g)].map((match) => match[2]);
  };
  const rendered = (template) =>
    template
      .replace(/\{\{ config\([^]*?\) \}\}$|\{% (end)?snapshot.*/gm, "")
      .replace(
        /\{% if (?:is_incremental\(\)|execute and load_relation\(this\)) %\}([^]*)\{% else %\}([^]*)\{% endif %\}/,
        isBuilt ? "$1" : "$2",
      )
      .replace(/\{\{ source\('\w+', '(\w+)'\) \}\}/g, "$1")
      .replace(
        /\{\{ ref\('(\w+?)(_snapshot)?'\) \}\}/g,
        (_, name) => `${name.startsWith("mart_") ? "gold" : "silver"}.${name}`,
      )
      .replace(/\{\{ run_started_at.*?\}\}/g, now)
      .replaceAll("{{ this }}", table);
  const statements = [`CREATE TEMP TABLE fresh AS ${rendered(text)}`];
  const hooks = strings("pre_hook").flatMap((call) => /^\{\{ (\w+)\(\) \}\}$/.exec(call)?.[1] ?? []);
  const bodyOf = (hook) => /not execute %\}\n([^]*)\{% endif/.exec(project.read(`out/macros/${hook}.sql`))[1];
  if (isBuilt) statements.unshift(...hooks.map((hook) => rendered(bodyOf(hook))));
  if (text.includes("{% snapshot")) {
    const [key] = strings("unique_key");
    const checked = strings("check_cols").join();
    const opened = `SELECT *, md5(${key} || '${now}') AS dbt_scd_id, timestamp '${now}' AS valid_from, NULL::timestamp AS valid_to FROM fresh`;
    const backdate = /macro ferryc_backdate_first_versions\(key\) %\}([^]*?)\{% endmacro/.exec(
      project.read("out/macros/ferryc_history.sql"),
    )[1];
    statements.push(
      `CREATE TABLE IF NOT EXISTS ${table} AS ${opened} WITH NO DATA`,
      `UPDATE ${table} SET valid_to = '${now}' WHERE valid_to IS NULL AND ${key} IN
        (SELECT ${key} FROM (SELECT ${checked} FROM fresh EXCEPT SELECT ${checked} FROM ${table} WHERE valid_to IS NULL) AS changed)`,
      `INSERT INTO ${table} ${opened} WHERE (${key} IN (SELECT ${key} FROM ${table} WHERE valid_to IS NULL)) IS NOT TRUE`,
      backdate.replaceAll("{{ this }}", table).replaceAll("{{ key }}", /versions\('([\w,]+)'\)/.exec(text)[1]),
    );
  } else if (isBuilt && text.includes("materialized='incremental'")) {
    const [deletion] = /^DELETE.*/m.exec(project.read("out/macros/ferryc_replace.sql"));
    const deleting = (predicate) =>
      deletion.replace("{{ stored }}", table).replace("{{ fresh }}", "fresh").replace("{{ predicate }}", predicate);
    statements.push(...strings("incremental_predicates").map(deleting), `INSERT INTO ${table} SELECT * FROM fresh`);
  } else {
    statements.push(`DROP TABLE IF EXISTS ${table}`, `CREATE TABLE ${table} AS TABLE fresh`);
  }
  await database.rows([...statements, "DROP TABLE fresh"].join("\n;"));
}
