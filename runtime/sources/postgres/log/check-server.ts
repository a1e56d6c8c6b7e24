import type { Client } from "pg";
import { EXIT, FerryError } from "../../../common/index.js";
import { classifyError, errorMessage, sqlState } from "../../../postgres/index.js";
import type { Followed } from "./followed.js";

interface Settings {
  readonly walLevel: string;
  readonly isStandby: boolean;
  readonly mostSlots: number;
  readonly mostSenders: number;
  readonly otherSlots: number;
  readonly isSlotActive: boolean;
  /** Null before Postgres 13, which has no such limit. */
  readonly slotLimit: string | null;
  readonly role: string;
  readonly mayEmit: boolean;
}

const SETTINGS = `SELECT current_setting('wal_level') AS "walLevel",
  pg_is_in_recovery() AS "isStandby",
  current_setting('max_replication_slots')::int AS "mostSlots",
  current_setting('max_wal_senders')::int AS "mostSenders",
  (SELECT count(*)::int FROM pg_replication_slots WHERE slot_name <> $1) AS "otherSlots",
  EXISTS (SELECT FROM pg_replication_slots WHERE slot_name = $1 AND active) AS "isSlotActive",
  current_setting('max_slot_wal_keep_size', true) AS "slotLimit",
  quote_ident(session_user) AS role,
  (
    SELECT bool_or(has_function_privilege(oid, 'EXECUTE')) FROM pg_proc
    WHERE proname = 'pg_logical_emit_message' AND 'text'::regtype = proargtypes[2]
  ) AS "mayEmit"`;

/** Refuses a server that cannot stream its log to this role, or not without harm. It gives warnings. */
export async function checkServer(client: Client, followed: Followed): Promise<string[]> {
  const { name } = followed.server;
  const settings = (await client.query<Settings>(SETTINGS, [followed.slot])).rows[0]!;
  if (settings.isStandby) {
    throw refusal("F0420", `\`${name}\` is a standby, which cannot be followed`, "give the primary's `url`");
  }
  if (settings.walLevel !== "logical") {
    throw refusal(
      "F0420",
      `\`${name}\` has wal_level = ${settings.walLevel}, and following needs logical`,
      "run ALTER SYSTEM SET wal_level = logical, and restart the server. On RDS and Aurora set rds.logical_replication = 1, and on Cloud SQL cloudsql.logical_decoding = on",
    );
  }
  await refuseSynchronous(client, followed);
  if (settings.otherSlots >= settings.mostSlots) {
    throw refusal(
      "F0421",
      `\`${name}\` has no free replication slot: max_replication_slots is ${settings.mostSlots}`,
      `drop an unused one of pg_replication_slots with pg_drop_replication_slot, or run ALTER SYSTEM SET max_replication_slots = ${settings.mostSlots + 1} and restart the server`,
    );
  }
  await checkConnection(followed, settings);
  if (!settings.mayEmit) {
    throw refusal(
      "F0422",
      `the role of \`${name}\` may not call pg_logical_emit_message, with which ferryc finds the end of the log`,
      `run GRANT EXECUTE ON FUNCTION pg_logical_emit_message(boolean, text, text) TO ${settings.role}; since Postgres 17 it has a fourth argument, a boolean`,
    );
  }
  if (settings.slotLimit !== null && settings.slotLimit !== "-1") return [];
  const limit =
    settings.slotLimit === null ? "Postgres 12 has no max_slot_wal_keep_size" : "set max_slot_wal_keep_size";
  return [`\`${name}\` keeps its log without limit while the follower is stopped, which can fill its disk: ${limit}`];
}

/** Refuses a server that could take ferryc for a synchronous standby. A commit would wait for ferryc, and ferryc for it. */
export async function refuseSynchronous(client: Client, { server }: Followed): Promise<void> {
  const { rows } = await client.query<{ standbys: string; own: string }>(
    "SELECT current_setting('synchronous_standby_names') AS standbys, current_setting('application_name') AS own",
  );
  const { standbys, own } = rows[0]!;
  const names = standbys.toLowerCase().match(/"[^"]*"|[^\s,()]+/g) ?? [];
  if (!names.some((name) => ["*", own.toLowerCase()].includes(name.replaceAll('"', "")))) return;
  throw refusal(
    "F0420",
    `\`${server.name}\` has synchronous_standby_names = '${standbys}', so it could take ferryc for a synchronous standby, and its commits would then hang`,
    "list only the real standbys, by name, in synchronous_standby_names, and reload the server",
  );
}

/** Hosted services grant replication through roles of their own, so only a connection tells. */
async function checkConnection({ server }: Followed, { role, mostSenders, isSlotActive }: Settings): Promise<void> {
  try {
    const client = await server.connectForLog();
    await client.query("IDENTIFY_SYSTEM").finally(() => client.end());
  } catch (error) {
    const cause = error instanceof FerryError ? error.cause : error;
    const state = sqlState(cause);
    if (state === "53300" && errorMessage(cause).includes("max_wal_senders")) {
      // The sender of a follower that was just killed will be free in a moment.
      if (isSlotActive) return;
      throw refusal(
        "F0421",
        `\`${server.name}\` has no free sender for its log: max_wal_senders is ${mostSenders}`,
        `run ALTER SYSTEM SET max_wal_senders = ${mostSenders + 1}, and restart the server`,
      );
    }
    // A pooler turns the connection away as a violation of the protocol.
    if (state === undefined || (state !== "08P01" && classifyError(cause) === "transient")) throw error;
    throw refusal(
      "F0422",
      `\`${server.name}\` refuses a replication connection: ${errorMessage(cause)}`,
      /^(42501|28...)$/.test(state)
        ? `run ALTER ROLE ${role} REPLICATION, or on RDS and Aurora GRANT rds_replication TO ${role}`
        : "give the `url` of the server itself, and not of a pooler or proxy",
    );
  }
}

function refusal(code: string, message: string, help: string): FerryError {
  return new FerryError({ code, exit: EXIT.refused, message, help });
}
