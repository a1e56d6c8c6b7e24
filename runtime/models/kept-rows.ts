import type { Client } from "pg";
import { counted } from "../common/index.js";
import type { PlanModelTable } from "../plan/index.js";
import { quoteRelation, quoteText } from "../postgres/index.js";
import { failedCheck } from "./model-failure.js";
import { readMark, shownName } from "./table-mark.js";

/** Whether a table that has kept its rows so far is about to be replaced whole, because it now mirrors its source. */
export function startsToMirror(table: PlanModelTable, comment: string | null | undefined): boolean {
  return table.mirrors === true && readMark(comment)?.materialization.startsWith("incremental") === true;
}

/** Builds a table. The first build that mirrors its source is undone if it loses rows, which may be the only copies. */
export async function sparingKeptRows<T>(client: Client, table: PlanModelTable, build: () => Promise<T>): Promise<T> {
  if (!table.mirrors) return build();
  const quoted = quoteRelation(table);
  const { rows: marks } = await client.query<{ comment: string | null }>(
    "SELECT obj_description(to_regclass($1), 'pg_class') AS comment",
    [quoted],
  );
  if (!startsToMirror(table, marks[0]?.comment)) return build();

  // By way of JSON, since the build may add a column of the key or change its type.
  const key = table.key.map((name) => `to_jsonb(stored.*) ->> ${quoteText(name)}`).join(", ");
  const keys = `SELECT ARRAY[${key}]::text[] AS key FROM ${quoted} AS stored`;
  await client.query(`CREATE TEMP TABLE _ferry_kept_keys AS ${keys}`);
  const built = await build();
  const { rows } = await client.query<{ lost: string }>(
    `SELECT count(*) AS lost FROM (TABLE _ferry_kept_keys EXCEPT ${keys}) AS lost`,
  );
  await client.query("DROP TABLE _ferry_kept_keys");
  const lost = Number(rows[0]?.lost);
  if (lost === 0) return built;
  throw failedCheck(
    shownName(table),
    `it would lose ${counted(lost, "row")} of earlier runs, since its source is now taken to hold every row. To keep them, write \`source_holds: latest_rows\` in the mapping; to let them go, empty the table`,
  );
}
