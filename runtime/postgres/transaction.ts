import type { Client } from "pg";
import { pipelines } from "./pipelining.js";
import { quoteName, quoteText } from "./quote.js";

/** What a role, a database or a server might set that would change a value, or cut a long load short. */
const PINNED = {
  TimeZone: "UTC",
  DateStyle: "ISO, YMD",
  IntervalStyle: "postgres",
  extra_float_digits: "3",
  bytea_output: "hex",
  standard_conforming_strings: "on",
  array_nulls: "on",
  transform_null_equals: "off",
  quote_all_identifiers: "off",
  xmloption: "content",
  // Makes a policy that would hide rows an error.
  row_security: "off",
  statement_timeout: "0",
  idle_in_transaction_session_timeout: "0",
  lock_timeout: "2min",
  jit: "off",
  client_min_messages: "warning",
  // With these the server notices a vanished client, and frees its locks.
  tcp_keepalives_idle: "20",
  tcp_keepalives_interval: "5",
  tcp_keepalives_count: "6",
};

// Older servers lack the first two, and some platforms refuse the second. The third makes a commit that has been
// answered outlast a crash, and leaves any stronger setting alone.
const PINNED_WHERE_KNOWN = `SELECT pg_catalog.set_config(name, value, true)
FROM (VALUES
  ('transaction_timeout', '0', true),
  ('client_connection_check_interval', '2s', pg_catalog.version() ~ 'linux' AND pg_catalog.version() !~ 'wasm'),
  ('synchronous_commit', 'local', pg_catalog.current_setting('synchronous_commit') = 'off')
) AS setting (name, value, supported)
WHERE supported AND pg_catalog.current_setting(name, true) IS NOT NULL`;

export interface TransactionOptions {
  /** Further settings, or other values for the pinned ones. */
  readonly settings?: Readonly<Record<string, string>>;
  readonly readOnly?: boolean;
  /** Every statement sees the same rows: as of now for `true`, or those of an exported snapshot. */
  readonly snapshot?: true | string;
  /** Undoes the work even if it succeeds. */
  readonly rollBack?: boolean;
}

/** The statements that pin a transaction's settings. They are local, so that a pooler passes none on to others. */
export function localSettings(schema: string, more: TransactionOptions["settings"] = {}): string {
  const pins = Object.entries({ ...PINNED, ...more }).map(([name, value]) => `SET LOCAL ${name} = ${quoteText(value)}`);
  return [`SET LOCAL search_path = ${quoteName(schema)}`, ...pins, PINNED_WHERE_KNOWN].join(";\n");
}

/** Starts a transaction in one round trip. */
export async function begin(client: Client, schema: string, options: TransactionOptions = {}): Promise<void> {
  await client.query(beginning(schema, options));
}

function beginning(schema: string, options: TransactionOptions): string {
  const isolation = options.snapshot ? "REPEATABLE READ" : "READ COMMITTED";
  const statements = [
    `BEGIN ISOLATION LEVEL ${isolation}${options.readOnly ? " READ ONLY" : ""}`,
    ...(typeof options.snapshot === "string" ? [`SET TRANSACTION SNAPSHOT ${quoteText(options.snapshot)}`] : []),
    localSettings(schema, options.settings),
  ];
  return statements.join(";\n");
}

/** Runs `work` between `begin` and a commit, or rolls back and throws what `work` threw. */
export async function transaction<T>(
  client: Client,
  schema: string,
  work: () => Promise<T>,
  options: TransactionOptions = {},
): Promise<T> {
  try {
    // A snapshot must have been taken before `work` does anything elsewhere.
    if (pipelines(client) && !options.snapshot) client.beginAhead(beginning(schema, options));
    else await begin(client, schema, options);
    const result = await work();
    const { command } = await client.query(options.rollBack ? "ROLLBACK" : "COMMIT");
    if (command !== "COMMIT" && !options.rollBack) throw new Error("a failed statement rolled the transaction back");
    return result;
  } catch (error) {
    // This fails only on a lost connection, which the server rolls back itself.
    await client.query("ROLLBACK").catch(() => {});
    throw error;
  }
}

/** Runs `work` on a client of its own. If it succeeds, it must leave no transaction open: the client is used again. */
export async function withClient<T>(
  database: { connect(): Promise<Client>; release?(client: Client): Promise<void> },
  work: (client: Client) => Promise<T>,
): Promise<T> {
  const client = await database.connect();
  let result: T;
  try {
    result = await work(client);
  } catch (error) {
    await client.end();
    throw error;
  }
  await (database.release?.(client) ?? client.end());
  return result;
}
