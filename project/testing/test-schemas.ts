import type { Client } from "pg";
import { generatedName } from "../../compiler/sql/index.js";
import type { Plan, RowInput } from "../../runtime/plan/index.js";
import { quoteName } from "../../runtime/postgres/index.js";

/** A condition on `pg_namespace` that leaves out Postgres's own. */
export const IS_TEST_SCHEMA = "nspname !~ '^pg_' AND nspname <> 'information_schema'";

/**
 * Stands in for a connection's own schema, which may be a variable, or be another connection's too. Scripts may name
 * their sink's, so the first sink with scripts to have a schema keeps it.
 */
export function schemaOf({ connections, scripts = [] }: Plan, connection: string): string {
  const declared = (sink: string): unknown => connections.find(({ name }) => name === sink)?.options.schema ?? "public";
  const own = declared(connection);
  const keepsOwn = scripts.find(({ sink }) => declared(sink) === own)?.sink === connection;
  return keepsOwn && typeof own === "string" && !own.includes("${") ? own : generatedName(`connection_${connection}`);
}

/** Where a connection's relation is. One of another schema keeps it, since the compiled SQL names it. */
export function tableOf(
  plan: Plan,
  connection: string,
  relation: RowInput["relation"],
): Required<RowInput["relation"]> {
  return { schema: relation.schema ?? schemaOf(plan, connection), name: relation.name };
}

/** Leaves the database as a new one is, whatever the scripts of an earlier case made. */
export async function emptyDatabase(client: Client): Promise<void> {
  const { rows } = await client.query<{ name: string }>(
    `SELECT nspname AS name FROM pg_namespace WHERE ${IS_TEST_SCHEMA}`,
  );
  for (const { name } of rows) await client.query(`DROP SCHEMA ${quoteName(name)} CASCADE`);
  const { rows: roles } = await client.query<{ name: string }>(
    "SELECT quote_ident(rolname) AS name FROM pg_roles WHERE rolname !~ '^pg_' AND rolname <> current_user",
  );
  for (const { name } of roles) await client.query(`DROP OWNED BY ${name} CASCADE; DROP ROLE ${name}`);
  await client.query("SELECT lo_unlink(oid) FROM pg_largeobject_metadata; CREATE SCHEMA public");
}
