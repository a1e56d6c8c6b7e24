import { counted, duration } from "../../../common/index.js";
import type { PlanInput } from "../../../plan/index.js";
import { keyFieldsOf } from "../../../records/rows/index.js";
import type { Table } from "../catalog/index.js";
import { errorNumber, quoteName, type Server, type Session } from "../connect/index.js";
import { cascadeFinder, type Cascades } from "./cascades.js";
import { type Followed, refusal } from "./followed.js";
import { preparedXids } from "./gate.js";
import { valueReader } from "./key-values.js";
import { endOfLog } from "./position.js";
import { stampAt } from "./stream.js";

/** A follower that stops in the evening should be able to go on in the morning. */
const SHORT_LOG_SECONDS = 12 * 3600;
/** Access is denied to a database, to the server, to a table, and for the lack of a privilege. */
const DENIED = [1044, 1045, 1142, 1227];
const NO_SUCH_TABLE = 1146;

/** The value that each of these must have on a server that has it, and how to give it that. */
const NEEDED: Readonly<Record<string, readonly [value: string, how?: string]>> = {
  log_bin: ["ON", "restart the server with `log_bin` in its configuration"],
  binlog_format: [
    "ROW",
    "run `SET GLOBAL binlog_format = 'ROW'`, keep it in the server's configuration, and have the application connect again",
  ],
  binlog_row_metadata: ["FULL"],
  binlog_row_value_options: [""],
  binlog_transaction_compression: ["OFF"],
  binlog_storage_engine: ["", "restart the server without it"],
  gtid_mode: [
    "ON",
    "set `enforce_gtid_consistency` to ON, and then `gtid_mode` to OFF_PERMISSIVE, ON_PERMISSIVE and ON in turn",
  ],
};
const ALSO_READ = [
  "binlog_expire_logs_seconds",
  "gtid_slave_pos",
  "innodb_native_foreign_keys",
  "log_replica_updates",
  "log_slave_updates",
  "lower_case_table_names",
  "sync_binlog",
  "wsrep_on",
];

export type Settings = ReadonlyMap<string, string>;

export async function readSettings(session: Session): Promise<Settings> {
  const names = [...Object.keys(NEEDED), ...ALSO_READ].map((name) => `'${name}'`).join(", ");
  const rows = await session.query(`SHOW GLOBAL VARIABLES WHERE variable_name IN (${names})`);
  return new Map(rows.map(([name, value]) => [name!, value ?? ""]));
}

/** Refuses a server, a user or a table that cannot be followed. It gives warnings. */
export async function checkFollowable(followed: Followed): Promise<string[]> {
  const { server, inputs } = followed;
  const { settings, tables, prepared } = await server.lookUp(async (session) => ({
    settings: await checkServer(server, session),
    tables: await followed.tables(session, inputs),
    prepared: session.isMariadb ? (await preparedXids(session)).length : 0,
  }));
  const end = await server.lookUp(endOfLog);
  await needing(server, "REPLICATION SLAVE ON *.*", () => stampAt(server, end, new AbortController().signal));
  const warnings: string[] = [];
  for (const input of inputs) {
    const table = tables.get(input.entity);
    // One that is missing has no fingerprint, and must not keep the others from being followed.
    if (!table) continue;
    const cascades = await server.lookUp((session) => cascadeFinder(followed, session, settings)(table));
    await checkTable(followed, input, table, cascades);
    const parents = cascades.causes.flatMap((cause) => (cause.column === undefined ? `\`${cause.table}\`` : []));
    if (parents.length === 0) continue;
    warnings.push(
      `the binlog leaves out cascades, so all of \`${server.name}.${table.name}\` is read again after a delete from ${parents.join(" or ")}; if it is large and those are frequent, list it under \`reload\``,
    );
  }
  const kept = Number(settings.get("binlog_expire_logs_seconds"));
  if (kept > 0 && kept < SHORT_LOG_SECONDS) {
    warnings.push(
      `\`${server.name}\` keeps its binlog for only ${duration(kept)}, so a longer stop needs \`ferryc follow --resync\`; \`binlog_expire_logs_seconds\` keeps more`,
    );
  }
  if (prepared > 0)
    warnings.push(
      `waiting for ${counted(prepared, "prepared transaction")} on \`${server.name}\`, which \`XA RECOVER\` lists`,
    );
  return warnings;
}

/** Refuses a server whose log does not name every changed row. */
export async function checkServer(server: Server, session: Session): Promise<Settings> {
  const settings = await readSettings(session);
  const unfit = (what: string, help: string): Error =>
    refusal("F0420", `\`${server.name}\` cannot be followed: ${what}`, help);
  for (const [name, [value, how]] of Object.entries(NEEDED)) {
    const now = settings.get(name) ?? value;
    const help = how ?? `run \`SET GLOBAL ${name} = '${value}'\`, and keep it in the server's configuration`;
    if (now !== value) throw unfit(`its \`${name}\` is ${now}, and must be ${value || "empty"}`, help);
  }
  const relays = settings.has("log_replica_updates") ? "log_replica_updates" : "log_slave_updates";
  const mayReplicate =
    !session.isMariadb || Boolean(settings.get("gtid_slave_pos")) || settings.get("wsrep_on") === "ON";
  if (mayReplicate && settings.get(relays) !== "ON")
    throw unfit(
      "what it takes from other servers is not in its binlog",
      `follow the primary, or restart this one with \`${relays}\``,
    );
  if ((await needing(server, "REPLICATION CLIENT ON *.*", () => endOfLog(session))).isFiltered)
    throw unfit(
      "its binlog is filtered, which can hide a statement on any database",
      "restart it without `binlog_do_db` and `binlog_ignore_db`",
    );
  return settings;
}

async function checkTable(
  { server, keys }: Followed,
  input: PlanInput,
  table: Table,
  cascades: Cascades,
): Promise<void> {
  const name = `${server.name}.${input.entity}`;
  const unfit = (why: string, mend = ""): Error =>
    refusal(
      "F0423",
      `\`${name}\` cannot be followed: ${why}`,
      `${mend}have it loaded again at cutover, with \`runtime: {follow: {reload: [${name}]}}\``,
    );
  const fault = whyNotLogged(table, cascades);
  if (fault) throw unfit(fault);
  await needing(server, `SELECT, LOCK TABLES ON ${quoteName(server.database)}.*`, () =>
    server.lookUp(async (session) => {
      // Without the right to this, its foreign keys were not seen.
      for (const each of new Set([table.name, ...cascades.causes.map((cause) => cause.table)]))
        await session.query(`SHOW CREATE TABLE ${quoteName(each)}`);
      // This tries the right without taking a lock, since the server looks for the table only afterwards.
      await session.query("LOCK TABLES `_ferry_no_such_table` READ").then(
        () => session.query("UNLOCK TABLES"),
        (error: unknown) => (errorNumber(error) === NO_SUCH_TABLE ? [] : Promise.reject(error)),
      );
    }),
  );
  if (keyFieldsOf(input).every(({ type }) => ["int", "decimal", "binary", "uuid", "native"].includes(type.kind)))
    return;
  for await (const some of keys(input)) {
    if (some.includes(null))
      throw unfit(
        "a row has a key that Postgres cannot hold, such as a zero date or text with a NUL",
        "mend that row, or ",
      );
  }
}

/** Why the binlog cannot be relied on to name each of a table's rows that changes. */
export function whyNotLogged({ type, engine, key, columns }: Table, { unseen }: Cascades): string | undefined {
  if (type !== "BASE TABLE")
    return `it is ${type === "SYSTEM VERSIONED" ? "system-versioned" : `a ${type.toLowerCase()}`}`;
  if (engine !== "InnoDB")
    return `its engine is ${engine}, and only InnoDB's writes are known to be readable once they are logged`;
  if (key.length === 0) return "it has no primary key";
  const inexact = key.find((column) => !valueReader(column));
  if (inexact)
    return `its key \`${inexact.name}\` is ${[inexact.columnType, inexact.charset ?? []].flat().join(" in ")}, which ferryc cannot match exactly`;
  const old = columns.find(({ columnType }) => /\/\* (mariadb-5\.3|5\.5 binary format)/.test(columnType));
  if (old) return `\`${old.name}\` is stored in an old format, until \`ALTER TABLE … FORCE\` rewrites it`;
  return unseen && `the binlog leaves out what cascades into it from \`${unseen}\`, which this connection does not see`;
}

async function needing<T>({ name }: Server, right: string, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    if (!DENIED.includes(errorNumber(error) ?? 0)) throw error;
    throw refusal(
      "F0422",
      `the user of \`${name}\` lacks a right that following needs`,
      `run \`GRANT ${right} TO\` that user`,
    );
  }
}
