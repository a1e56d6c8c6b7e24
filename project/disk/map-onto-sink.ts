import { type Draft, leftBehindLine } from "../../compiler/init/index.js";
import { draftInto, type Mapping } from "../../compiler/init/into/index.js";
import { EXIT, FerryError } from "../../runtime/common/index.js";
import type { ExistingTable } from "../../runtime/plan/index.js";
import { Connections } from "../../runtime/sources/index.js";

export const SINK_VARIABLE = "FERRY_SINK_URL";

/** The tables of the database that `--into` names, in its own schema and in `otherSchemas`. It has at least one. */
export async function surveySink(
  url: string | undefined,
  configDir: string,
  otherSchemas: readonly string[],
): Promise<readonly ExistingTable[]> {
  if (!url) {
    const help = `export ${SINK_VARIABLE} with the URL of the Postgres database that has the tables`;
    throw new FerryError({ code: "F0105", exit: EXIT.usage, message: "`--into` is given no database", help });
  }
  const connection = { name: "warehouse", type: "postgres", options: { url: `\${${SINK_VARIABLE}}` } };
  const connections = new Connections([connection], { directory: configDir, env: { [SINK_VARIABLE]: url } });
  const { describeExistingTables } = await import("../../runtime/sources/postgres/catalog/index.js");
  const tables = await describeExistingTables(connection.name, connections.options(connection.name), otherSchemas);
  if (tables.length > 0) return tables;
  throw new FerryError({
    code: "F0403",
    exit: EXIT.refused,
    message: "the sink has no tables to map onto",
    help: "run the ORM's migrations first, or name their schema in the URL with `?schema=`; without `--into`, ferryc creates tables",
  });
}

/** Only data can be left behind, since the sink's tables have their own indexes, checks and triggers. */
const RULES_OF_DOCUMENTS = ["index", "validator", "rule", "reference"];
const HOLDS_ROWS = [
  "table",
  "virtual table",
  "tables",
  "foreign table",
  "view",
  "materialized view",
  "schema",
  "large objects",
  "encoding of",
];

/** Replaces a draft's targets with tables that exist. Its `leftBehind` includes the draft's. */
export function mapOntoSink(draft: Draft, tables: readonly ExistingTable[]): Mapping {
  const mapping = draftInto(draft.flows, tables, draft.profile);
  const unread = draft.leftBehind.filter(({ kind }) =>
    draft.profile ? !RULES_OF_DOCUMENTS.includes(kind) : HOLDS_ROWS.includes(kind),
  );
  if (mapping.flows.length > 0) return { ...mapping, leftBehind: [...mapping.leftBehind, ...unread] };
  const lines = [...mapping.leftBehind, ...mapping.unusedTables.map((table) => ({ kind: "table", ...table }))];
  throw new FerryError({
    code: "F0403",
    exit: EXIT.refused,
    message: ["no entity of the source matches a table of the sink", ...lines.map(leftBehindLine)].join("\n  "),
    help: "check both databases; or run `init` without `--into`, and rename the tables and columns in its flows",
  });
}
