import type { Client } from "pg";
import { advisoryKey, quoteText, sendAhead } from "../../postgres/index.js";
import { allChanges } from "../../store/index.js";
import type { Table } from "../inspect/index.js";
import { type Refusal, refuse, type Sink } from "../session/index.js";

/** One migration at a time may have anything suspended on a table, or each would undo what the other relies on. */
export async function suspendedByOthers(
  client: Client,
  { plan }: Sink,
  tables: ReadonlyMap<string, Table>,
): Promise<Refusal[]> {
  const changes = await allChanges(client, { tables: tables.values() });
  const theirs = changes.filter(({ migration }) => migration !== plan.name);
  const followers = theirs.filter(({ kind }) => kind === "followed table");
  if (followers.length > 0) {
    return followers.map(({ table, migration }) => ({
      message: `the migration \`${migration}\` keeps \`${table}\` equal to its source, so no other may write to it`,
      help: `end \`${migration}\` first, with \`ferryc cutover\` or \`ferryc follow --abandon\``,
    }));
  }
  return theirs.map(({ table, migration }) => ({
    message: `the migration \`${migration}\` has not finished with \`${table}\`: _ferry_restore has what it must still undo there`,
    help: `run \`${migration}\` until its checks pass; or, if it is no more, hand that over with UPDATE _ferry_restore SET migration = ${quoteText(plan.name)} WHERE migration = ${quoteText(migration)}`,
  }));
}

/** Keeps another migration from suspending anything until this transaction has ended. */
export async function refuseSuspendedByOthers(
  client: Client,
  sink: Sink,
  tables: ReadonlyMap<string, Table>,
): Promise<void> {
  if (tables.size === 0) return;
  const locks = [...tables.values()].map(
    ({ oid }) => `SELECT pg_advisory_xact_lock(${advisoryKey("suspend", String(oid))})`,
  );
  await sendAhead(client, locks.join(";\n"));
  refuse(await suspendedByOthers(client, sink, tables));
}
