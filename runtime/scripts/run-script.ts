import type { Client, QueryConfig } from "pg";
import { type Script, sha256, splitStatements, type Statement } from "../plan/index.js";
import { isSampling, withClient } from "../postgres/index.js";
import type { Check } from "../results/index.js";
import { inMaintenance, type Sink } from "../sink/index.js";
import { migrateStore, recordingChanges, recordScript } from "../store/index.js";
import { containSession } from "./contain-session.js";
import { isVerdict, ScriptError } from "./script-error.js";

const FOREIGN_KEY_VIOLATION = "23503";

// By name, since `ALL` would also hold for the constraints that a later script in the same transaction makes.
const CHECK_DEFERRED = `DO $$ DECLARE every text; later text; BEGIN
  SELECT string_agg(name, ', '), string_agg(name, ', ') FILTER (WHERE is_deferred) INTO every, later FROM (
    SELECT format('%s.%I', connamespace::regnamespace, conname) AS name, bool_and(condeferred) AS is_deferred
    FROM pg_constraint WHERE has_schema_privilege(connamespace, 'USAGE') AND NOT pg_is_other_temp_schema(connamespace)
    GROUP BY connamespace, conname HAVING bool_or(condeferrable)) AS named;
  IF every IS NOT NULL THEN EXECUTE 'SET CONSTRAINTS ' || every || ' IMMEDIATE'; END IF;
  IF later IS NOT NULL THEN EXECUTE 'SET CONSTRAINTS ' || later || ' DEFERRED'; END IF;
END $$`;

/** Sends a statement of a script, after `prefix` if there is one. It throws a `ScriptError` if the server objects. */
export type Send = (statement: Statement, prefix?: string) => Promise<void>;

/**
 * Runs each script in a transaction of its own, up to the first that fails. It may be repeated with the same scripts.
 * `around` may add to each transaction.
 */
export async function runScripts(
  sink: Sink,
  scripts: readonly Script[],
  around: (client: Client, run: () => Promise<void>) => Promise<void> = (_, run) => run(),
): Promise<Check[]> {
  const checks: Check[] = [];
  if (scripts.length > 0) await withClient(sink.database, (client) => migrateStore(client, sink.database));
  for (const script of scripts) {
    const run = (): Promise<void> =>
      withClient(sink.database, (client) =>
        inMaintenance(client, sink, () => around(client, () => runScript(client, sink, script))),
      );
    const check = await scriptCheck(script, run, () => withClient(sink.database, isSampling));
    checks.push(check);
    if (check.status !== "passed") break;
  }
  return checks;
}

/** How `run` went, as a check. */
export async function scriptCheck(
  script: Script,
  run: () => Promise<void>,
  isSample?: () => Promise<boolean>,
): Promise<Check> {
  try {
    await run();
    return { kind: "script", name: script.path, status: "passed", message: `ran on \`${script.sink}\`` };
  } catch (error) {
    if (!(error instanceof ScriptError)) throw error;
    if (error.state === FOREIGN_KEY_VIOLATION && script.stage !== "before" && (await isSample?.())) {
      const message = "references are not checked in a sample, so this script and those after it were skipped";
      return { kind: "script", name: error.place, status: "skipped", message };
    }
    return { kind: "script", name: error.place, status: "failed", message: error.message };
  }
}

/** Runs a script and records it in the caller's transaction, unless it is on record. It may throw a `ScriptError`. */
export async function runScript(client: Client, sink: Sink, script: Script): Promise<void> {
  const { path, text } = script;
  if (!(await recordScript(client, sink.plan.name, { path, hash: sha256(text) }))) return;
  await recordingChanges(client, sink.plan.name, path, () =>
    eachStatement(client, sink, script, (statement, send) => send(statement)),
  );
}

/** Has `visit` deal with each statement in turn, and then checks and ends what a commit and a new session would. */
export function eachStatement(
  client: Client,
  { plan }: Sink,
  script: Script,
  visit: (statement: Statement, send: Send) => Promise<void>,
): Promise<void> {
  const { statements } = splitStatements(script.text);
  const send: Send = async (statement, prefix = "") => {
    // This protocol takes a single statement, so the server itself refuses a text that hides a `COMMIT`.
    const query = { text: prefix + statement.sql, queryMode: "extended" } as QueryConfig;
    await client.query(query).catch((error: unknown) => {
      throw isVerdict(error) ? new ScriptError(plan, script, statement, error, prefix) : error;
    });
  };
  return containSession(client, async () => {
    for (const statement of statements) await visit(statement, send);
    const last = statements.at(-1);
    // Which statement broke a deferred constraint cannot be known, so it is put down to the last.
    await client.query(CHECK_DEFERRED).catch((error: unknown) => {
      throw last && isVerdict(error) ? new ScriptError(plan, script, last, error) : error;
    });
  });
}
