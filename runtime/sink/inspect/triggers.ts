import type { Client } from "pg";
import type { PlanFlow, PlanTarget } from "../../plan/index.js";
import { transaction, withClient } from "../../postgres/index.js";
import type { Check } from "../../results/index.js";
import type { Database } from "../../sources/index.js";
import type { WorkResult } from "../../store/index.js";
import { flowsOn, LISTED, listTargets, type Sink, targetsOf, writersOf } from "../session/index.js";
import { settlingOf } from "./settling.js";

/** A user's trigger or rule that a load sets off. */
export interface Trigger {
  readonly kind: "trigger" | "rule";
  readonly name: string;
  /** The target. */
  readonly table: string;
  /** What it is on, as SQL: the target or one of its partitions. */
  readonly relation: string;
  /** As `pg_trigger.tgenabled` has it. */
  readonly state: "O" | "A" | "R";
  /** It can change a row on its way in. */
  readonly rewrites: boolean;
  /** The role may disable it. */
  readonly owned: boolean;
}

/** The bits of `pg_trigger.tgtype`. */
const [ROW, BEFORE, INSERT, DELETE, UPDATE, TRUNCATE] = [1, 2, 4, 8, 16, 32];

// Unlike `pg_partition_tree`, this locks no table.
const PARTS = `
  WITH RECURSIVE ${LISTED},
  part (target, relation, root, is_only) AS (
    SELECT name, relation, true, is_only FROM listed
    UNION SELECT target, inhrelid, false, false FROM part JOIN pg_inherits ON inhparent = relation AND NOT is_only)`;

const FIRING = `${PARTS}
  SELECT kind, name, target AS table, relation::regclass::text, state, rewrites,
    (SELECT pg_has_role(relowner, 'USAGE') FROM pg_class WHERE oid = relation) AS owned
  FROM part JOIN unnest($2::text[], $3::integer[]) AS write (target, events) USING (target), LATERAL (
    SELECT 'trigger', tgname, tgenabled,
      tgtype & ${ROW | BEFORE} = ${ROW | BEFORE} AND tgtype & events & ${INSERT | UPDATE} <> 0
    FROM pg_trigger WHERE tgrelid = relation AND NOT tgisinternal AND tgtype & events <> 0
      AND (root OR tgtype & ${ROW | TRUNCATE} <> 0)
    UNION ALL
    SELECT 'rule', rulename, ev_enabled, true FROM pg_rewrite WHERE ev_class = relation AND root
      AND CASE ev_type WHEN '2' THEN ${UPDATE} WHEN '3' THEN ${INSERT} WHEN '4' THEN ${DELETE} END & events <> 0
  ) AS found (kind, name, state, rewrites)
  WHERE state::text IN ('A', CASE current_setting('session_replication_role') WHEN 'replica' THEN 'R' ELSE 'O' END)
  ORDER BY target COLLATE "C", kind DESC, name, 4`;

const CHANGED_ROWS = `${PARTS}
  SELECT target AS table, sum(pg_stat_get_xact_tuples_updated(relation))::float8 AS updated,
    sum(pg_stat_get_xact_tuples_deleted(relation))::float8 AS deleted
  FROM part GROUP BY target ORDER BY target`;

/** Whether the flow's own SQL may update or delete the target's rows. */
function replacesRows(flow: PlanFlow, target: PlanTarget): boolean {
  return flow.mode === "upsert" || target.distinct !== undefined;
}

/** The triggers and rules that the flow's writes set off, as the tables stand. `fresh` adds those of a truncation. */
export async function firingTriggers(
  client: Client,
  database: Pick<Database, "schema">,
  flow: PlanFlow,
  fresh = false,
): Promise<readonly Trigger[]> {
  return triggersOn(
    client,
    database,
    flow.targets,
    (target) =>
      INSERT |
      (replacesRows(flow, target) ? UPDATE | DELETE : 0) |
      settlingEvents(flow, target) |
      (fresh ? TRUNCATE : 0),
  );
}

/** Those that would fire when the flow's rows are changed or deleted for a missing reference, after they were written. */
export async function settlingTriggers(
  client: Client,
  database: Pick<Database, "schema">,
  flow: PlanFlow,
): Promise<readonly Trigger[]> {
  return flow.cycle ? triggersOn(client, database, flow.targets, (target) => settlingEvents(flow, target)) : [];
}

function settlingEvents(flow: PlanFlow, target: PlanTarget): number {
  const { updates, deletes } = settlingOf(flow, target);
  return (updates ? UPDATE : 0) | (deletes ? DELETE : 0);
}

async function triggersOn(
  client: Client,
  database: Pick<Database, "schema">,
  targets: readonly PlanTarget[],
  eventsOf: (target: PlanTarget) => number,
): Promise<readonly Trigger[]> {
  const events = new Map(targets.map((target) => [target.table, eventsOf(target)]));
  const values = [listTargets(database, targets), [...events.keys()], [...events.values()]];
  return (await client.query<Trigger>(FIRING, values)).rows;
}

/** The triggers and rules that any write to these flows' targets sets off. */
export async function everyTrigger(
  client: Client,
  database: Pick<Database, "schema">,
  flows: readonly PlanFlow[],
): Promise<readonly Trigger[]> {
  return triggersOn(client, database, targetsOf(flows), () => INSERT | UPDATE | DELETE | TRUNCATE);
}

/** Such as "trigger `audit` on `orders`". */
export function triggerNames(triggers: readonly Trigger[]): string[] {
  return [...new Set(triggers.map(({ kind, name, table }) => `${kind} \`${name}\` on \`${table}\``))];
}

/** What to tell the user of a flow's triggers before it runs. */
export function triggerNotice({ name, triggers }: Database, flow: PlanFlow, firing: readonly Trigger[]): string[] {
  if (firing.length === 0) return [];
  const names = triggerNames(firing).join(", ");
  if (triggers === "disable") return [`flows[${flow.name}]: disabled for the load: ${names}`];
  return [`flows[${flow.name}] will fire ${names}; \`triggers: disable\` on \`${name}\` suspends them for the load`];
}

/** The notices of those of these flows that write to this database. It only reads the catalog. */
export function triggerNotices(database: Database, flows: readonly PlanFlow[]): Promise<string[]> {
  const read = async (client: Client): Promise<string[]> => {
    const notices: string[] = [];
    for (const flow of flows.filter(({ sink }) => sink === database.name)) {
      const suspended = flow.follow ? triggerNames(await everyTrigger(client, database, [flow])) : [];
      if (suspended.length > 0)
        notices.push(`flows[${flow.name}]: \`ferryc follow\` suspends until cutover: ${suspended.join(", ")}`);
      else notices.push(...triggerNotice(database, flow, await firingTriggers(client, database, flow)));
    }
    return notices;
  };
  return withClient(database, (client) => transaction(client, database.schema, () => read(client), { readOnly: true }));
}

/** Those of a flow's triggers whose changes to its own rows `watchingTriggers` cannot see. */
export function unwatchable(flow: PlanFlow, firing: readonly Trigger[]): readonly Trigger[] {
  return flow.targets.some((target) => replacesRows(flow, target)) ? firing : firing.filter(({ rewrites }) => rewrites);
}

/**
 * Does a flow's work inside its transaction. It adds a failed check for each of the plan's targets whose rows the
 * flow's triggers have updated or deleted, which Postgres's counters for the transaction tell.
 */
export async function watchingTriggers(
  client: Client,
  sink: Sink,
  flow: PlanFlow,
  work: () => Promise<WorkResult>,
): Promise<WorkResult> {
  const firing = await firingTriggers(client, sink.database, flow);
  if (firing.length === 0) return work();
  const before = await changedRows(client, sink);
  const result = await work();
  await client.query("SET CONSTRAINTS ALL IMMEDIATE");
  const checks: Check[] = [];
  for (const [table, after] of await changedRows(client, sink)) {
    const own = ownChanges(flow, table, result);
    const changes = (["updated", "deleted"] as const).filter(
      (change) => after[change] - (before.get(table)?.[change] ?? 0) > own[change],
    );
    const cause = `${triggerNames(firing).join(" or ")}, which the flow \`${flow.name}\` set off`;
    const [owner] = writersOf(sink, table);
    for (const change of changes) {
      const message = `rows of \`${table}\` were ${change} by ${cause}; \`triggers: disable\` on \`${flow.sink}\` suspends triggers for the load`;
      checks.push({ kind: "trigger", flow: owner?.name, name: table, status: "failed", message });
    }
  }
  return checks.length === 0 ? result : { ...result, checks: [...(result.checks ?? []), ...checks] };
}

type Changes = Readonly<Record<"updated" | "deleted", number>>;

async function changedRows(client: Client, sink: Sink): Promise<ReadonlyMap<string, Changes>> {
  const targets = listTargets(sink.database, targetsOf(flowsOn(sink)));
  const { rows } = await client.query<Changes & { table: string }>(CHANGED_ROWS, [targets]);
  return new Map(rows.map((row) => [row.table, row]));
}

/** The most that the flow's own SQL may have added to the counters, which also count what a savepoint rolled back. */
function ownChanges(flow: PlanFlow, table: string, { counts }: WorkResult): Changes {
  const target = flow.targets.find((each) => each.table === table);
  if (target === undefined || !replacesRows(flow, target)) return { updated: 0, deleted: 0 };
  const exact = target.distinct === undefined && counts?.rejected === 0;
  const updated = counts?.targets.find((each) => each.target === table)?.updated ?? 0;
  return { updated: exact ? updated : Infinity, deleted: Infinity };
}
