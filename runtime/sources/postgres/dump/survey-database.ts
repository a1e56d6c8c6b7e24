import type { Client } from "pg";
import { EXIT, FerryError } from "../../../common/index.js";
import type { DatabaseSurvey, DumpedTable, LeftBehind } from "../../../plan/index.js";
import { quoteName } from "../../../postgres/index.js";
import type { ConnectionOptions } from "../../connector/index.js";
import { entitySchema, inSchema, printsBySetting, readRelation } from "../catalog/index.js";
import { urlParameters } from "../connect/index.js";
import * as queries from "./database-queries.js";
import { dumpSchema } from "./pg-dump.js";
import { surveyFunctions } from "./survey-functions.js";

interface TableRow {
  readonly schema: string;
  readonly name: string;
  readonly fault: string | null;
  readonly generated: string[];
  readonly hasLoggedKey: boolean;
}

/** The schemas that are `picked`, or all, at one moment. It may throw `DumpUnavailable`. */
export function surveyDatabase(
  name: string,
  options: ConnectionOptions,
  picked: readonly string[] | undefined,
): Promise<DatabaseSurvey> {
  const survey = async (client: Client, ownSchema: string): Promise<DatabaseSurvey> => {
    await client.query("SET LOCAL search_path = ''");
    const all = (await client.query<{ name: string }>(queries.SCHEMAS)).rows.map((row) => row.name);
    refuseUnknown(picked ?? [], all);
    const schemas = picked ?? all;
    const dump = await dumpSchema(client, urlParameters(name, String(options.url)), picked);
    const rowsOf = async <Row extends object>(query: string, ...more: unknown[]): Promise<Row[]> =>
      (await client.query<Row>(query, [schemas, ...more])).rows;

    const extensions = picked ? await rowsOf<{ name: string; schema: string }>(queries.EXTENSIONS) : [];
    const extensionNames = extensions.map((each) => each.name);
    const largeObjects = !picked || (await rowsOf(queries.HAS_OID_COLUMN)).length > 0;
    const listed = [
      ...(picked ? await rowsOf<LeftBehind>(queries.OUTSIDE, extensionNames) : []),
      ...(await rowsOf<LeftBehind>(queries.NOT_DUMPED)),
    ];
    const leftBehind = listed.map(({ kind, name: what, reason }) =>
      what === "large objects" && !largeObjects
        ? { kind: "all", name: what, reason: "no table that is copied has an oid column" }
        : { kind, name: what, reason: reason ?? undefined },
    );
    const stockComments = (await client.query<{ subject: string }>(queries.STOCK_COMMENTS)).rows;
    const found = await rowsOf<TableRow>(queries.TABLES);
    const functions = await surveyFunctions(client, schemas);
    // The lock names tables as a run's session prints them.
    await client.query(`SET LOCAL search_path = ${quoteName(ownSchema)}`);
    const tables: DumpedTable[] = [];
    for (const row of found) {
      const table = row.fault ?? (await describe(client, row, ownSchema));
      if (typeof table !== "string") tables.push(table);
      else leftBehind.push({ kind: "rows of", name: `${row.schema}.${row.name}`, reason: table });
    }
    const dumped = { ...dump, ...functions, extensions, stockComments: stockComments.map(({ subject }) => subject) };
    return { schemas, tables, dump: dumped, largeObjects, leftBehind };
  };
  return inSchema(name, options, survey, { snapshot: true });
}

/** The table, or why its rows cannot be copied. */
async function describe(client: Client, row: TableRow, ownSchema: string): Promise<DumpedTable | string> {
  const { schema, name, generated, hasLoggedKey } = row;
  const relation = await readRelation(client, [{ schema, name }]);
  if (!relation || relation.columns.length === generated.length) return "it has no column to write";
  return {
    relation: { schema, name },
    entity: schema === ownSchema && !name.includes(".") ? name : `${schema}.${name}`,
    schema: entitySchema(relation, ownSchema),
    generated,
    ownTypes: relation.columns.flatMap(({ field, ownType }) => (ownType ? { column: field.name, ...ownType } : [])),
    canBeFollowed: hasLoggedKey && relation.key.length > 0 && !relation.key.some(printsBySetting),
  };
}

function refuseUnknown(picked: readonly string[], all: readonly string[]): void {
  const name = picked.find((schema) => !all.includes(schema));
  if (name === undefined) return;
  throw new FerryError({
    code: "F0403",
    exit: EXIT.refused,
    message: `the source has no schema \`${name}\``,
    help: `it has ${all.join(", ")}`,
  });
}
