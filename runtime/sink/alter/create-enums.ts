import type { Client } from "pg";
import type { PlanFlow } from "../../plan/index.js";
import { together } from "../../postgres/index.js";
import type { Sink } from "../session/index.js";

/** Creates the flow's enum types that the sink lacks. */
export async function createEnums(client: Client, sink: Sink, flow: Pick<PlanFlow, "enums">): Promise<void> {
  await together(
    client,
    [...new Map(flow.enums.map((each) => [each.name, each])).values()],
    async ({ name, create }) => {
      const { rows } = await client.query("SELECT WHERE to_regtype(quote_ident($1)) IS NULL", [name]);
      if (rows.length > 0) await client.query(sink.sqlOf(create));
    },
  );
}
