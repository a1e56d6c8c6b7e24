import {
  type Draft,
  draftDatabase,
  draftTables,
  leftBehindLine,
  withoutRepeatedRows,
} from "../../compiler/init/index.js";
import { EXIT, FerryError } from "../../runtime/common/index.js";
import type { ConnectionOptions } from "../../runtime/sources/index.js";

const MOST_NAMED = 10;

/** No script would hold these either. */
const NEVER_RUN = ["grants", "publication", "subscription", "user mapping"];

export interface PostgresChoices {
  /** Without them, every schema is meant; or with `rowsOnly`, the connection's. */
  readonly schemas?: readonly string[];
  /** Flows create the tables, and no script is written. */
  readonly rowsOnly?: boolean;
}

/** Proposes a project for the Postgres connection `source`. */
export async function draftPostgres(
  options: ConnectionOptions,
  { schemas, rowsOnly }: PostgresChoices,
): Promise<Draft> {
  if (rowsOnly) return draftRows(options, schemas);
  const { DumpUnavailable, surveyDatabase } = await import("../../runtime/sources/postgres/dump/index.js");
  try {
    return draftDatabase(await surveyDatabase("source", options, schemas));
  } catch (error) {
    if (!(error instanceof DumpUnavailable)) throw error;
    const draft = await draftRows(options, schemas, { keepSchemas: true });
    const lost = draft.leftBehind.filter(({ kind }) => !NEVER_RUN.includes(kind) && !(schemas && kind === "schema"));
    if (lost.length === 0) return draft;
    const lines = lost.slice(0, MOST_NAMED).map(leftBehindLine);
    if (lost.length > MOST_NAMED) lines.push(`and ${lost.length - MOST_NAMED} more`);
    throw new FerryError({
      code: "F0414",
      exit: EXIT.refused,
      message: [`${error.message}, and flows alone would leave behind:`, ...lines].join("\n  "),
      help: `${error.help}; or accept that with \`--rows-only\``,
    });
  }
}

/** The tables of a single schema go into the sink's own, unless they are to keep theirs. */
async function draftRows(
  options: ConnectionOptions,
  schemas: readonly string[] | undefined,
  { keepSchemas = schemas !== undefined && schemas.length > 1 } = {},
): Promise<Draft> {
  const { listAncestors, surveyPostgres } = await import("../../runtime/sources/postgres/catalog/index.js");
  const drafts: Draft[] = [];
  for (const picked of schemas ?? [undefined]) {
    const survey = await surveyPostgres("source", options, picked);
    const inherited = survey.tables.filter(({ schema }) => schema.includes).map(({ name }) => name);
    const ancestors = await listAncestors("source", options, inherited, picked);
    drafts.push(draftTables(withoutRepeatedRows(survey, ancestors), keepSchemas ? survey.schema : undefined));
  }
  // Each survey lists the other schemas, and what is in none.
  const listed = drafts.flatMap(({ leftBehind }) => leftBehind);
  const left = listed.filter(({ kind, name }) => kind !== "schema" || !schemas?.includes(name));
  return {
    flows: drafts.flatMap(({ flows }) => flows),
    leftBehind: [...new Map(left.map((each) => [leftBehindLine(each), each])).values()],
  };
}
