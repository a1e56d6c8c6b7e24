import { pipeline } from "node:stream/promises";
import type { Client } from "pg";
import { pipelines } from "./pipelining.js";

const awaitingData = new WeakSet<Client>();

/** Whether the client is in a copy whose next bytes have yet to come, so that its server has nothing to answer. */
export function awaitsData(client: Client): boolean {
  return awaitingData.has(client);
}

/**
 * Runs one `COPY … FROM STDIN` statement, and gives the number of rows. If `data` throws, the copy is abandoned and
 * that error is thrown.
 */
export async function copyIn(
  client: Client,
  statement: string,
  data: Uint8Array | Iterable<Uint8Array> | AsyncIterable<Uint8Array>,
): Promise<number> {
  const { from } = await import("pg-copy-streams");
  const copy = client.query(from(statement));
  // The server answers an abandoned copy with an error, after the pipeline has stopped listening.
  copy.on("error", () => {});
  await pipeline(data instanceof Uint8Array ? [data] : awaited(client, data), copy);
  return copy.rowCount;
}

/**
 * The same inside a transaction, but it waits only until the bytes have left. If the copy fails, the next statement
 * throws its error, unless that rolls back to a savepoint.
 */
export async function copyAhead(
  client: Client,
  statement: string,
  data: Uint8Array | AsyncIterable<Uint8Array>,
): Promise<void> {
  const mayGoAhead = pipelines(client) && data instanceof Uint8Array && client.getTransactionStatus() === "T";
  await (mayGoAhead ? client.copyAhead(statement, data) : copyIn(client, statement, data));
}

async function* awaited(
  client: Client,
  data: Iterable<Uint8Array> | AsyncIterable<Uint8Array>,
): AsyncGenerator<Uint8Array> {
  try {
    awaitingData.add(client);
    for await (const piece of data) {
      awaitingData.delete(client);
      yield piece;
      awaitingData.add(client);
    }
  } finally {
    awaitingData.delete(client);
  }
}
