import type { Knex } from "knex";
import type { Client, QueryConfig } from "pg";
import { localSettings, pipelines, sendAhead } from "../postgres/index.js";

// knex makes no use of the answers to these. It rolls back to a savepoint only on its way to rolling all back.
const UNREAD = /^(create|alter|comment|insert|savepoint|release)\b(?!.* returning )/is;

let builder: Knex | undefined;

/** Runs `work` in a transaction of knex's on this client. knex is slow to load, so it is loaded at the first call. */
export async function knexTransaction<T>(
  client: Client,
  schema: string,
  work: (knex: Knex.Transaction) => PromiseLike<T>,
): Promise<T> {
  builder ??= (await import("knex")).default({ client: "pg", log: { warn: () => {}, error: () => {} } });
  const body = async (knex: Knex.Transaction): Promise<T> => {
    // knex never sees the schema's name, where it would take a `?` for a parameter and a `.` for a separator.
    await sendAhead(client, localSettings(schema));
    return work(knex);
  };
  try {
    return await builder.transaction(body, { connection: forKnex(client), isolationLevel: "read committed" });
  } catch (error) {
    // knex rewords errors. If the connection is lost, this throws the driver's own, which is known to be transient.
    await client.query("ROLLBACK");
    throw error;
  }
}

/** The client as knex calls it, which waits only for the answers that knex reads. */
function forKnex(client: Client): object {
  if (!pipelines(client)) return client;
  const answer = async ({ text, values }: QueryConfig): Promise<unknown> => {
    if (!UNREAD.test(text)) return client.query(text, values);
    await sendAhead(client, text, values);
    return { rows: [] };
  };
  return {
    query: (statement: QueryConfig, callback: (error: unknown, result?: unknown) => void) =>
      void answer(statement).then((result) => callback(null, result), callback),
  };
}
