import type { Client } from "pg";
import type { PlanFlow } from "../../plan/index.js";
import { describeTable, quoteTable, type Table } from "../inspect/index.js";
import { createAsTemporary, type Sink, writersOf } from "../session/index.js";
import { createEnums } from "./create-enums.js";
import { createSchemas } from "./create-schemas.js";

/**
 * In a transaction that is rolled back: makes, empty, the other flows' tables that this one's `on_missing` reads and the
 * sink lacks. The same goes for those that `isOutdated` picks.
 */
export async function createStandIns(
  client: Client,
  sink: Sink,
  flow: PlanFlow,
  isOutdated: (table: Table, writer: PlanFlow) => boolean = () => false,
): Promise<void> {
  for (const name of flow.looksIn ?? []) {
    const [writer] = writersOf(sink, name);
    const target = writer?.targets.find(({ table }) => table === name);
    if (!writer || !target || flow.targets.some(({ table }) => table === name)) continue;
    const table = await describeTable(client, sink, target);
    if (table && !isOutdated(table, writer)) continue;
    await createEnums(client, sink, writer);
    if (!target.relation) {
      await createAsTemporary(client, sink, [target.create]);
      continue;
    }
    // No temporary table hides one that is named with its schema.
    if (table) await client.query(`DROP TABLE ${quoteTable(table)} CASCADE`);
    await createSchemas(client, [target]);
    await client.query(sink.sqlOf(target.create));
  }
}
