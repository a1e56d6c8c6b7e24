import type { Client } from "pg";
import type { Plan, PlanInput } from "../../runtime/plan/index.js";
import { quoteName, quoteRelation } from "../../runtime/postgres/index.js";
import type { Chunk } from "../../runtime/records/index.js";
import type { RunReport } from "../../runtime/results/index.js";
import { type CatalogRelation, readRelation } from "../../runtime/sources/postgres/catalog/index.js";
import { toJson } from "../../runtime/sources/postgres/read/index.js";
import { fileNameOf } from "./fixtures.js";
import { FILTERED_TABLE } from "./plan-under-test.js";
import type { TestEntity } from "./test-entities.js";
import { IS_TEST_SCHEMA, schemaOf, tableOf } from "./test-schemas.js";

export const FAILED_CHECKS = "failed-checks.json";

interface Ran {
  readonly plan: Plan;
  readonly entities: ReadonlyMap<string, TestEntity>;
  readonly chunks: ReadonlyMap<PlanInput, Chunk | undefined>;
  readonly report: RunReport;
}

/** All that a run left, as the sorted JSON lines of each file of `expected/`. */
export async function resultFiles(client: Client, ran: Ran): Promise<Map<string, readonly string[]>> {
  const connections = new Map(ran.plan.connections.map(({ name }) => [schemaOf(ran.plan, name), name]));
  const fixtures = new Set(
    [...ran.entities.values()]
      .filter((entity) => entity.readByModels)
      .map(({ connection, relation }) => quoteRelation(tableOf(ran.plan, connection, relation))),
  );
  const elsewhere = new Map(
    ran.plan.flows.flatMap(({ sink, targets }) =>
      targets.flatMap(({ table, relation }) =>
        relation ? [[quoteRelation(relation), `${sink}.${table}`] as const] : [],
      ),
    ),
  );
  const { rows: tables } = await client.query<{ schema: string; name: string }>(
    `SELECT nspname AS schema, relname AS name FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
     WHERE relkind IN ('r', 'p', 'v', 'm') AND relispopulated AND ${IS_TEST_SCHEMA} AND nspname !~ '^_ferry_' ORDER BY 1, 2`,
  );
  const files = new Map<string, readonly string[]>();
  const rejected: string[] = [];
  for (const table of tables) {
    if (table.name === "_ferry_dlq") rejected.push(...(await rejectedLines(client, quoteRelation(table))));
    if (table.name.startsWith("_ferry_") || fixtures.has(quoteRelation(table))) continue;
    const relation = await readRelation(client, [table]);
    const named = elsewhere.get(quoteRelation(table));
    const file = fileNameOf(named ?? `${connections.get(table.schema) ?? table.schema}.${table.name}`);
    if (relation) files.set(file, await rowLines(client, relation));
  }
  files.set("rejected.json", rejected);
  files.set("filtered.json", await filteredLines(client, ran));
  const failed = ran.report.checks
    .filter(({ status }) => status === "failed" || status === "warned")
    .map(({ kind, flow, name, status, message, examples }) =>
      JSON.stringify({ check: kind, flow, name, status, message, examples }),
    );
  if (failed.length > 0) files.set(FAILED_CHECKS, failed.sort());
  return files;
}

async function rowLines(client: Client, { sql, columns, key }: CatalogRelation): Promise<string[]> {
  const values = columns.map((column) => `${toJson(column.sql, column.field)} AS ${quoteName(column.field.name)}`);
  const order = key.map((column) => (column.collation ? `${column.sql} COLLATE "C"` : column.sql));
  const { rows } = await client.query<{ line: string }>(
    `SELECT (SELECT to_json(record.*) FROM (SELECT ${values.join(", ")}) AS record)::text COLLATE "C" AS line
     FROM ${sql} AS source ORDER BY ${[...order, 1].join(", ")}`,
  );
  return rows.map(({ line }) => line);
}

async function rejectedLines(client: Client, deadLetters: string): Promise<string[]> {
  const { rows } = await client.query<{ line: string }>(
    `SELECT to_json(letter.*)::text COLLATE "C" AS line
     FROM (SELECT flow, source_id, error, record FROM ${deadLetters}) AS letter ORDER BY flow COLLATE "C", source_id, 1`,
  );
  return rows.map(({ line }) => line);
}

/** A line for each record that a flow's `where:` left out, and for each that lost rows to a target's. */
async function filteredLines(client: Client, { plan, chunks }: Ran): Promise<string[]> {
  const lines: string[] = [];
  for (const flow of plan.flows) {
    const { rows } = await client.query<{ position: number; target: string | null; predicate: string; count: string }>(
      `SELECT position, target, predicate, count(*) FROM ${FILTERED_TABLE} WHERE flow = $1 GROUP BY 1, 2, 3`,
      [flow.name],
    );
    const records = (await chunks.get(flow.driver)?.describe(rows.map(({ position }) => position))) ?? [];
    for (const [at, { sourceId, record }] of records.entries()) {
      const { target, predicate, count } = rows[at] ?? {};
      const filter = JSON.stringify({ where: predicate, ...(target === null ? {} : { target, rows: Number(count) }) });
      // Spliced as text, since parsing the record would round its numbers.
      lines.push(`{"flow":"${flow.name}","source_id":${sourceId},${filter.slice(1, -1)},"record":${record}}`);
    }
  }
  return lines.sort();
}
