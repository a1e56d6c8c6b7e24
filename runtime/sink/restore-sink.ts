import type { Client } from "pg";
import { withClient } from "../postgres/transaction.js";
import { describeTable } from "./describe-tables.js";
import { forgetChange, pendingChanges, type RecordedChange } from "./ledger.js";
import { attempt, inSink } from "./session.js";
import type { Sink } from "./sink.js";

const UNDONE_AT_ONCE: readonly RecordedChange["kind"][] = ["dropped foreign key", "added cast", "paused autovacuum"];

/**
 * For a run that stops short. Dropped foreign keys come back `NOT VALID`, which takes no time and guards new rows;
 * they stay on record until a run validates them. Indexes wait for the run that finishes.
 */
export function restoreSink(sink: Sink): Promise<void> {
  return withClient(sink.database, async (client) => {
    for (const change of await inSink(client, sink, () => pendingChanges(client, sink))) {
      if (UNDONE_AT_ONCE.includes(change.kind)) await inSink(client, sink, () => undo(client, sink, change));
    }
  });
}

/** Gives Postgres's reason if the change cannot be undone, which leaves it on record. */
export async function undo(client: Client, sink: Sink, change: RecordedChange): Promise<string | undefined> {
  if (change.kind === "dropped foreign key") {
    const table = await describeTable(client, sink, change.table);
    if (table?.foreignKeys.some(({ name }) => name === change.name)) return undefined;
  }
  const failure = await attempt(client, change.statement);
  if (failure === undefined && change.kind !== "dropped foreign key") await forgetChange(client, change);
  return failure?.message;
}
