import { existsSync } from "node:fs";
import { basename, relative, resolve, sep } from "node:path";
import { type Draft, draftDocuments, draftTables, type ScaffoldOptions } from "../../compiler/init/index.js";
import { fitLock, plainSchema } from "../../compiler/lock/index.js";
import { EXIT, FerryError } from "../../runtime/common/index.js";
import { Connections, connectors, findConnector } from "../../runtime/sources/index.js";
import { readDeclarations } from "../../runtime/work/index.js";
import { listEntities } from "./list-sources.js";
import { withoutPrivateKeys } from "./private-keys.js";
import { draftPostgres, type PostgresChoices } from "./survey-postgres.js";

export const SOURCE_VARIABLE = "FERRY_SOURCE_URL";

/** The `type` and options of a connection. */
export type SourceConnection = { readonly type: string } & Readonly<Record<string, string | number | boolean>>;

/** The connection `source` for what `--from` names. A URL stays out of it, since it may hold a password. */
export function sourceConnection(
  from: string,
  configDir: string,
  { schemas, rowsOnly }: PostgresChoices = {},
): SourceConnection {
  const schema = schemas?.length === 1 ? schemas[0] : undefined;
  const url = `\${${SOURCE_VARIABLE}}`;
  const usage = (message: string, help: string): FerryError =>
    new FerryError({ code: "F0105", exit: EXIT.usage, message, help });
  const connector = connectors().find((each) => each.recognises?.(from));
  if (connector?.hasPostgresCatalog) {
    // A connection's `schema: public` is also its default, so the URL's would be read in its place.
    if (schema === "public" && /[?&](currentS|s)chema=(?!public(&|$))/.test(from)) {
      throw usage("`--schema public` contradicts the URL's `schema`", "take `schema` out of the URL");
    }
    return { type: connector.type, url, ...(schema !== undefined && { schema }) };
  }
  if (schemas || rowsOnly)
    throw usage(`\`${schemas ? "--schema" : "--rows-only"}\` is for a Postgres source`, "leave it out");
  if (connector && "url" in connector.options.properties) return { type: connector.type, url };
  if (existsSync(from)) {
    return { type: connector?.type ?? "file", path: relative(configDir, resolve(from)).replaceAll(sep, "/") || "." };
  }
  throw usage(
    "the source is no file or directory, and is no URL that ferryc reads",
    `set ${SOURCE_VARIABLE} to postgres://…, mysql://…/database or mongodb://…/database, or give \`--from\` a SQLite file, an export or a directory of exports`,
  );
}

/** Whether its connector takes the options that say how CSV files are laid out. */
export function readsCsv({ type }: SourceConnection): boolean {
  return findConnector(type)?.options.properties.separator !== undefined;
}

/** Looks at everything in a source, and proposes flows for it. Also gives what to name the project after. */
export async function surveySource(
  from: string,
  { type, ...options }: SourceConnection,
  configDir: string,
  onEntity: (name: string) => void,
  choices: PostgresChoices = {},
): Promise<{ readonly draft: Draft } & Pick<ScaffoldOptions, "name" | "listed" | "schemas" | "declared">> {
  const context = { directory: configDir, env: { [SOURCE_VARIABLE]: from } };
  const connections = new Connections([{ name: "source", type, options }], context);
  const name =
    options.path !== undefined
      ? basename(resolve(from)).replace(/(?<=.)(\.(\w*json\w?|bson|[ct]sv|archive|db\d?|sqlite\d?))?(\.gz)?$/i, "")
      : (/\/\/[^/]*\/([^/?@]*)(?:\?|$)/.exec(from)?.[1] ?? "");
  try {
    const isPostgres = connections.connector("source").hasPostgresCatalog;
    const schemas = choices.schemas ?? (isPostgres && !choices.rowsOnly ? "*" : undefined);
    // First, so that what appears during the survey is never listed without having been looked at.
    const listed = (await listEntities(connections, "source", schemas)) ?? [];
    const declared = (await readDeclarations(await connections.source("source"), listed))?.tables;
    if (isPostgres) {
      // The survey makes connections of its own, and the role may be allowed only a few.
      await connections.close();
      return { name, listed, schemas, declared, draft: await draftPostgres(connections.options("source"), choices) };
    }
    const source = await connections.source("source");
    const survey = await source.survey?.({ onEntity });
    if (survey && !source.documents) return { name, listed, declared, draft: draftTables(survey) };
    const documents = await surveyDocuments(connections, onEntity);
    const taken = documents.flows.flatMap(({ targets }) => targets.map(({ table }) => table));
    const tables = survey && draftTables(survey, undefined, taken);
    const flows = [...documents.flows, ...(tables?.flows ?? [])];
    const leftBehind = [documents.leftBehind, tables?.leftBehind ?? [], (await source.leftBehind?.()) ?? []].flat();
    const remarks = [...(documents.remarks ?? []), ...(tables?.remarks ?? [])];
    return { name, listed, draft: { ...documents, flows, leftBehind, remarks } };
  } finally {
    await connections.close();
  }
}

async function surveyDocuments(connections: Connections, onEntity: (name: string) => void): Promise<Draft> {
  const { profileSources } = await import("../../runtime/profile/index.js");
  const profile = await profileSources(connections, [{ connection: "source", documentsOnly: true }], { onEntity });
  const schemas = fitLock(
    new Map(profile.entities.map(({ name, schema }) => [name, withoutPrivateKeys(plainSchema(schema)).schema])),
  );
  const draft = draftDocuments(schemas, profile);
  const remarks = profile.findings
    .filter(({ kind }) => kind === "unreadable")
    .map(({ entity, message }) => ({ kind: "entity", name: entity, reason: message }));
  return { ...draft, profile, remarks, leftBehind: [...profile.skipped, ...draft.leftBehind] };
}
