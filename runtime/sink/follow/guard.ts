import type { Client, QueryResult } from "pg";
import { EXIT, FerryError } from "../../common/index.js";
import type { PlanFlow } from "../../plan/index.js";
import { quoteText, withClient } from "../../postgres/index.js";
import { pendingChanges } from "../../store/index.js";
import { applyActions, planTriggersToFollow } from "../alter/index.js";
import { describeTargets } from "../inspect/index.js";
import { checkConnectionToFollow } from "../preflight/index.js";
import { suspendForeignKeys } from "../phases/index.js";
import { inSink, type Load, quoteTarget, type Refusal, refuse, type Sink, targetRows } from "../session/index.js";

// A foreign key has internal triggers on both its tables. Of a partition's triggers, only those for each row fire.
const hazardsOf = (targets: readonly string[]): string => `
  WITH RECURSIVE part (id, target, relation, is_only) AS (
    SELECT id, target::oid, target::oid, is_only FROM (VALUES ${targets.join(", ")}) AS listed (id, target, is_only)
    UNION SELECT id, target, inhrelid, false FROM part JOIN pg_inherits ON inhparent = relation AND NOT is_only)
  SELECT DISTINCT format('%s \`%s\`', kind, name) AS hazard, id AS table
  FROM part, LATERAL (
    SELECT 'the foreign key', (SELECT conname FROM pg_constraint WHERE oid = tgconstraint AND contype = 'f'), 'A'
    FROM pg_trigger WHERE tgrelid = relation AND tgisinternal
    UNION ALL
    SELECT 'the trigger', tgname, tgenabled::text FROM pg_trigger
    WHERE tgrelid = relation AND NOT tgisinternal AND (relation = target OR tgtype & 1 = 1)
    UNION ALL
    SELECT 'the rule', rulename, ev_enabled::text FROM pg_rewrite WHERE ev_class = relation AND relation = target
    UNION ALL
    SELECT 'the inheriting table', relname, 'A' FROM pg_class WHERE oid = relation AND oid <> target AND NOT relispartition
  ) AS found (kind, name, state)
  WHERE name IS NOT NULL
    AND state IN ('A', CASE current_setting('session_replication_role') WHEN 'replica' THEN 'R' ELSE 'O' END)
  ORDER BY 2, 1`;

/**
 * For each transaction that applies changes, before it deletes anything. It throws if a target has gained something
 * that a delete or an insert would set off. Its lock, which any write takes, then keeps the target from gaining one.
 */
export async function refuseUnguarded(client: Client, { database }: Sink, flow: PlanFlow): Promise<void> {
  const tables = flow.targets.map((target) => targetRows(database, target));
  const listed = flow.targets.map(
    (target) =>
      `(${quoteText(target.table)}, ${quoteText(quoteTarget(database, target))}::regclass, ${target.only ?? false})`,
  );
  const results: unknown = await client.query(`LOCK ${tables.join(", ")} IN ROW EXCLUSIVE MODE; ${hazardsOf(listed)}`);
  const [, { rows }] = results as [QueryResult, QueryResult<{ hazard: string; table: string }>];
  if (rows.length === 0) return;
  const gains = rows.map(({ hazard, table }) => `${hazard} of \`${table}\``).join(", ");
  throw new FerryError({
    code: "F0636",
    exit: EXIT.unfinished,
    message: `flows[${flow.name}]: a change deletes rows and inserts them again, which would set off what is new since following began: ${gains}`,
    help: "drop or disable it until cutover; or start `ferryc follow` again, which suspends it or says why it cannot",
  });
}

/** For a follower that starts again: suspends what the targets of these loaded flows have gained, or refuses it. */
export async function suspendAgain(sink: Sink, load: Load): Promise<void> {
  refuse(checkConnectionToFollow(sink));
  if (load.flows.length === 0) return;
  await withClient(sink.database, async (client) => {
    refuse(await inSink(client, sink, () => checkSameTables(client, sink, load)));
    const { hasTriggers, notices } = await suspendForeignKeys(client, sink, load);
    for (const { flow } of hasTriggers ? load.flows : []) {
      await inSink(client, sink, async () =>
        applyActions(client, sink, await planTriggersToFollow(client, sink, [flow])),
      );
    }
    for (const notice of notices) sink.notify?.(notice);
  });
}

/** A table that was made anew under a target's name, as an ORM's reset does, has none of the rows that were loaded. */
export async function checkSameTables(
  client: Client,
  sink: Sink,
  load: { readonly flows: readonly { readonly flow: PlanFlow }[] },
): Promise<Refusal[]> {
  const followed = new Set(
    (await pendingChanges(client, sink, { kind: "followed table" })).map(({ relation }) => relation),
  );
  const tables = await describeTargets(
    client,
    sink,
    load.flows.map(({ flow }) => flow),
  );
  return load.flows.flatMap(({ flow }) =>
    flow.targets
      .filter(({ table }) => !followed.has(tables.get(table)?.oid ?? 0))
      .map(({ table }) => ({
        message: `flows[${flow.name}].to.${table}: the table that was loaded has been dropped or renamed`,
        help: `\`ferryc follow --fresh --flow ${flow.name}\` loads it again`,
      })),
  );
}
