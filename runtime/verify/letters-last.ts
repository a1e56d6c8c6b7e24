import type { Client } from "pg";
import type { Counts } from "../executor/counts.js";
import type { PlanFlow } from "../plan/flow.js";
import { quoteName } from "../postgres/quote.js";
import { describeTargets } from "../sink/describe-tables.js";
import { runSteps } from "../sink/session.js";
import type { Sink } from "../sink/sink.js";
import type { Picker, ScratchFlow } from "./scratch-flow.js";

/** A column of the copies: the row's record is a dead letter that the real table may rightly have refused. */
export const EXCUSED = "_ferry_excused";

const digest = (record: string): string => `sha256(convert_to(${record}::text, 'UTF8'))`;

/** Whether the flow has dead letters that a plain second reading might load, though the run was right not to. */
export async function lettersMatter(
  client: Client,
  sink: Sink,
  flow: PlanFlow,
  distinctKeys: boolean,
): Promise<boolean> {
  const keysMayClash = flow.targets.some(({ key, lateKey }) => key.length > 0 && !(lateKey && distinctKeys));
  const indexed = flow.targets.some(({ indexes }) => indexes.length > 0);
  return (await hasDeadLetters(client, sink, flow)) && (keysMayClash || indexed || refusesMore(client, sink, flow));
}

async function hasDeadLetters(client: Client, sink: Sink, flow: PlanFlow): Promise<boolean> {
  if ((await client.query("SELECT WHERE to_regclass('_ferry_dlq') IS NOT NULL")).rowCount === 0) return false;
  const letters = "SELECT FROM _ferry_dlq WHERE migration = $1 AND flow = $2 LIMIT 1";
  return (await client.query(letters, [sink.plan.name, flow.name])).rowCount === 1;
}

/** Whether a target can refuse a row that its copy takes. */
export async function refusesMore(client: Client, sink: Sink, flow: PlanFlow): Promise<boolean> {
  const tables = await describeTargets(client, sink, [flow]);
  const enforced = sink.database.foreignKeys === "enforce";
  const { rowCount } = await client.query(
    "SELECT FROM pg_constraint WHERE conrelid = ANY ($1::oid[]) AND contype IN ('c', 'x')",
    [[...tables.values()].map(({ oid }) => oid)],
  );
  return (
    rowCount !== 0 ||
    [...tables.values()].some(
      ({ createdByFerryc, hasTriggers, indexes, foreignKeys }) =>
        !createdByFerryc ||
        hasTriggers ||
        indexes.some(({ unique, primary }) => unique && !primary) ||
        (enforced && foreignKeys.length > 0),
    )
  );
}

/**
 * Loads the records that are dead letters after all the others. Of two records with one key, the one that lost in the
 * run then loses again, whichever partition committed first. A record that has changed since counts as any other.
 */
export async function loadLettersLast(
  client: Client,
  sink: Sink,
  flow: PlanFlow,
  scratch: ScratchFlow,
  excuse: boolean,
): Promise<Counts> {
  await client.query("CREATE TEMP TABLE _ferry_letter_digests (digest bytea PRIMARY KEY)");
  await client.query(
    `INSERT INTO _ferry_letter_digests SELECT DISTINCT ${digest("record")} FROM _ferry_dlq WHERE migration = $1 AND flow = $2`,
    [sink.plan.name, flow.name],
  );
  const picking =
    (letters: boolean): Picker =>
    async (chunk) => {
      const records = await chunk.describe([...Array(chunk.size).keys()]);
      const { rows } = await client.query<{ position: number }>(
        `SELECT nth::integer - 1 AS position FROM unnest($1::jsonb[]) WITH ORDINALITY AS source (record, nth)
         WHERE (SELECT true FROM _ferry_letter_digests WHERE digest = ${digest("record")})`,
        [records.map(({ record }) => record)],
      );
      const found = new Set(rows.map(({ position }) => position));
      return (position) => found.has(position) === letters;
    };
  const alterCopies = (action: string): Promise<unknown> =>
    client.query(flow.targets.map(({ table }) => `ALTER TABLE pg_temp.${quoteName(table)} ${action}`).join(";\n"));

  // A value that was too long for one of them is rejected again.
  const indexes = flow.targets.flatMap((target) => target.indexes).filter(({ duplicates }) => duplicates === undefined);
  await runSteps(
    client,
    sink,
    indexes.map(({ create }) => create),
  );
  await alterCopies(`ADD ${EXCUSED} boolean DEFAULT false`);
  await scratch.load(picking(false));
  if (excuse) {
    await scratch.gather();
    await alterCopies(`ALTER ${EXCUSED} SET DEFAULT true`);
  }
  const counts = await scratch.load(picking(true));
  // An upsert's second gather would let a refused record change a row that the first has chosen.
  if (!excuse || flow.mode === "insert") await scratch.gather();
  return counts;
}
