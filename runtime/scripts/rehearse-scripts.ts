import type { Client } from "pg";
import { EXIT, FerryError } from "../common/index.js";
import { type PlanFlow, type Script, splitStatements } from "../plan/index.js";
import { createSchema, withClient, withRolledBack } from "../postgres/index.js";
import { inSink, type Sink } from "../sink/index.js";
import { migrateStore } from "../store/index.js";
import { type Existing, holdExisting, readExisting } from "./existing-objects.js";
import { LaterRehearsal } from "./later-rehearsal.js";
import { eachStatement } from "./run-script.js";
import { ScriptError } from "./script-error.js";
import { mayRunCode, onlyChangesData } from "./statement-kinds.js";

const REMEDIES: Readonly<Record<string, string>> = {
  "42501": "grant that to the sink's role, or connect as another",
  "53200": "a transaction locks all that it creates: raise `max_locks_per_transaction` on the sink",
  "55P04": "`before/` scripts are rehearsed in one transaction: give the label in `CREATE TYPE`, or add it yourself",
};

/**
 * Refuses a mistake in a sink's `pending` scripts, and leaves the sink as it was. `preflight` is called in between, with
 * the sink as the `before/` scripts will leave it. `fresh` are the flows that start over.
 */
export async function rehearseScripts<T>(
  sink: Sink,
  pending: readonly Script[],
  fresh: readonly PlanFlow[],
  preflight: (sink: Sink) => Promise<T>,
): Promise<{ readonly found: T; readonly notices: readonly string[] }> {
  const before = pending.filter(({ stage }) => stage === "before");
  const later = pending.filter(({ stage }) => stage !== "before");
  const rehearse = (soFar: (inside: Sink) => Promise<T>) =>
    withRolledBack(sink.database, async (database) => {
      const inside = { ...sink, database };
      const existing = await withClient(database, async (client) => {
        await inSink(client, inside, () => createSchema(client, database.schema));
        const found = await inSink(client, inside, () => readExisting(client));
        if (pending.some(({ text }) => text.includes("_ferry_"))) await migrateStore(client, database);
        for (const script of before) await inSink(client, inside, () => rehearseBefore(client, inside, script, found));
        return found;
      });
      const found = await soFar(inside);
      const rehearseLater = (client: Client) => new LaterRehearsal(client, inside, existing).run(later, fresh);
      return { found, notices: later.length > 0 ? await withClient(database, rehearseLater) : [] };
    }).catch((error: unknown) => {
      throw error instanceof ScriptError ? refusal(error) : error;
    });

  if (before.length > 0) return rehearse(preflight);
  const found = await preflight(sink);
  return later.length > 0 ? rehearse(async () => found) : { found, notices: [] };
}

/** It runs in full, since the flows are checked against what it makes. */
async function rehearseBefore(client: Client, sink: Sink, script: Script, existing: Existing): Promise<void> {
  if (splitStatements(script.text).statements.some(mayRunCode)) await holdExisting(client, existing);
  await eachStatement(client, sink, script, async (statement, send) => {
    await send(statement, existing.hasOthersSequences && onlyChangesData(statement) ? "EXPLAIN " : "");
    // A dump turns the limit off, and a request that waits for a lock blocks everyone who asks after it.
    if (statement.sql.includes("lock_timeout")) await client.query("SET LOCAL lock_timeout = '1200ms'");
  });
}

function refusal({ place, message, state, cause }: ScriptError): FerryError {
  return new FerryError({
    code: "F0452",
    exit: EXIT.refused,
    message: `${place}: ${message}`,
    help: REMEDIES[state] ?? cause.hint ?? "mend the script; this was a rehearsal, and nothing was changed",
  });
}
