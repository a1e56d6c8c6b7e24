import type { Client } from "pg";
import { hasTable } from "../postgres/index.js";

const seen = new WeakMap<Client, Set<string>>();

/** Whether the sink has a table that only `clean` removes. A client that has once found it does not ask again. */
export async function hasStoreTable(client: Client, name: "_ferry_tables" | "_ferry_restore"): Promise<boolean> {
  if (seen.get(client)?.has(name)) return true;
  if (!(await hasTable(client, name))) return false;
  seen.set(client, (seen.get(client) ?? new Set<string>()).add(name));
  return true;
}
