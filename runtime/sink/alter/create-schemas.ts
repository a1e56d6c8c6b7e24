import type { Client } from "pg";
import type { PlanTarget } from "../../plan/index.js";
import { runAction } from "./apply.js";

/** Creates those of the targets' own schemas that the sink lacks, and gives their names. */
export async function createSchemas(client: Client, targets: readonly PlanTarget[]): Promise<string[]> {
  const created: string[] = [];
  for (const schema of new Set(targets.flatMap(({ relation }) => relation?.schema ?? []))) {
    if ((await client.query("SELECT FROM pg_namespace WHERE nspname = $1", [schema])).rowCount) continue;
    await runAction(client, { kind: "create schema", schema });
    created.push(schema);
  }
  return created;
}
