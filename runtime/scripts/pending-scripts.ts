import type { Client } from "pg";
import { EXIT, FerryError } from "../common/index.js";
import { type Script, scriptName, sha256 } from "../plan/index.js";
import { quoteName, quoteText, transaction, withClient } from "../postgres/index.js";
import type { Sink } from "../sink/index.js";
import { readScriptRecords, type ScriptRecord } from "../store/index.js";

type Place = Pick<Sink, "database" | "plan">;

/** Those of a plan's scripts that have yet to run on this sink. Refuses if one that has run was edited or removed. */
export function pendingScripts(sink: Place, scripts: readonly Script[]): Promise<Script[]> {
  return withClient(sink.database, (client) =>
    transaction(client, sink.database.schema, () => readPending(client, sink, scripts), { readOnly: true }),
  );
}

/** The same in the caller's transaction. */
export async function readPending(client: Client, sink: Place, scripts: readonly Script[]): Promise<Script[]> {
  const { database, plan } = sink;
  const own = scripts.filter((script) => script.sink === database.name);
  const pending = new Map(own.map((script) => [scriptName(script.path), script]));
  for (const record of await readScriptRecords(client, plan.name, own.length === 0)) {
    // Two connections may lead to one schema, and so share the table.
    if (scripts.some((script) => script.path === record.path && script.sink !== database.name)) continue;
    const script = own.find(({ path }) => scriptName(path) === scriptName(record.path));
    if (script === undefined || sha256(script.text) !== record.hash) throw changedSince(sink, record, script);
    pending.delete(scriptName(script.path));
  }
  return [...pending.values()];
}

function changedSince({ database, plan }: Place, { path }: ScriptRecord, script: Script | undefined): FerryError {
  const table = `${quoteName(database.schema)}._ferry_scripts`;
  const forget = `DELETE FROM ${table} WHERE migration = ${quoteText(plan.name)} AND path = ${quoteText(path)}`;
  return new FerryError({
    code: "F0451",
    exit: EXIT.refused,
    message: `${script?.path ?? path} has run on \`${database.name}\`, and has been ${script ? "edited" : "removed or renamed"} since`,
    help: script
      ? `undo the edit, and put the change in a new script; or have all of it run again: ${forget}`
      : `put it back; or have ferryc forget it, which undoes nothing: ${forget}`,
  });
}
