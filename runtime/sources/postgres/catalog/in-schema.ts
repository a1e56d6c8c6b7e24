import type { Client } from "pg";
import { transaction, type TransactionOptions, withClient } from "../../../postgres/index.js";
import type { ConnectionOptions } from "../../connector/index.js";
import { openServer } from "../connect/index.js";

/** Runs `work` in a read-only transaction, on a connection that is opened for it alone. `schema` is the connection's. */
export function inSchema<T>(
  name: string,
  options: ConnectionOptions,
  work: (client: Client, schema: string) => Promise<T>,
  { snapshot }: Pick<TransactionOptions, "snapshot"> = {},
): Promise<T> {
  const server = openServer(name, options);
  return withClient(server, (client) =>
    transaction(client, server.schema, () => work(client, server.schema), { readOnly: true, snapshot }),
  ).finally(() => server.close());
}
