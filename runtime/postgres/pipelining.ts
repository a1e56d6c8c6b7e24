// A server may be tens of milliseconds away, so what takes the time is the number of answers that are waited for in turn.

import type { Client } from "pg";
import { followsFailure } from "./errors.js";

/** A client that can have several statements of a transaction on their way. Those of PGlite and of a dry run cannot. */
export interface Pipelining {
  sendAhead(statement: string, values?: unknown[]): Promise<void>;
  /** Sends a `BEGIN` in the same way. Until it has been answered, only statements that read go after it. */
  beginAhead(statement: string): void;
  copyAhead(statement: string, data: Uint8Array): Promise<void>;
}

export function pipelines(client: Client): client is Client & Pipelining {
  return "sendAhead" in client;
}

/**
 * Sends a statement of a transaction whose answer nobody needs, and does not wait for it. If it fails, the next statement
 * that is waited for throws its error, as does the commit. So it is not for one whose failure a savepoint is to undo.
 */
export async function sendAhead(client: Client, statement: string, values?: unknown[]): Promise<void> {
  await (pipelines(client) ? client.sendAhead(statement, values) : client.query(statement, values));
}

/**
 * Does a job for each item in the client's transaction, all at once, so that together they take the round trips of one.
 * Their statements interleave, so none may set a savepoint or a setting. All have ended before a failure is thrown.
 */
export async function together<Item, Result>(
  client: Client,
  items: readonly Item[],
  job: (item: Item) => Promise<Result>,
): Promise<Result[]> {
  const results: Result[] = [];
  if (!pipelines(client)) {
    for (const item of items) results.push(await job(item));
    return results;
  }
  const failures: unknown[] = [];
  for (const outcome of await Promise.allSettled(items.map(job))) {
    if (outcome.status === "fulfilled") results.push(outcome.value);
    else failures.push(outcome.reason);
  }
  if (failures.length > 0) throw failures.find((error) => !followsFailure(error)) ?? failures[0];
  return results;
}

/**
 * For jobs that run `together`: makes one call of `ask` for all the keys that are wanted while the call before is being
 * answered. Each caller gets the whole answer, which was asked for after it had called.
 */
export function askingOnce<Key, Answer>(): (
  client: Client,
  keys: readonly Key[],
  ask: (keys: readonly Key[]) => Promise<Answer>,
) => Promise<Answer> {
  const latest = new WeakMap<Client, { gathering?: Key[]; answer: Promise<Answer> }>();
  return (client, keys, ask) => {
    const before = latest.get(client);
    if (before?.gathering) {
      for (const key of keys) before.gathering.push(key);
      return before.answer;
    }
    const gathered = [...keys];
    const send = (): Promise<Answer> => {
      call.gathering = undefined;
      return ask(gathered);
    };
    const answer = (before?.answer ?? Promise.resolve()).then(send, send);
    const call: { gathering?: Key[]; answer: Promise<Answer> } = { gathering: gathered, answer };
    latest.set(client, call);
    return answer;
  };
}
