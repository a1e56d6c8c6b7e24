import type { Client } from "pg";
import type { PlanFlow } from "../../plan/index.js";
import { quoteName } from "../../postgres/index.js";
import { allChanges, pendingChanges } from "../../store/index.js";
import {
  describeRelation,
  describeTargets,
  everyTrigger,
  type ForeignKey,
  hasRows,
  heirsOf,
  originParts,
  quoteTable,
  type Table,
  type Tie,
  tiesOf,
  triggerNames,
} from "../inspect/index.js";
import { type Load, type Refusal, type Sink, targetsOf } from "../session/index.js";
import type { Action } from "./action.js";
import { suspendedByOthers } from "./other-migrations.js";

// A change is applied by deleting a record's rows and inserting them again, which must set off nothing else. So a
// followed table has no foreign key, trigger or rule until cutover. These functions only read.

/** What the deletes and inserts of following would set off, as the tables stand. */
export interface Hazards {
  /** For those that cannot be suspended. */
  readonly refusals: readonly Refusal[];
  readonly foreignKeys: readonly { readonly table: Table; readonly key: ForeignKey }[];
  readonly hasTriggers: boolean;
  /** What to tell the user of those that will be suspended, apart from the targets' own foreign keys. */
  readonly notices: readonly string[];
}

export async function planHazards(client: Client, sink: Sink, load: Load): Promise<Hazards> {
  const flows = load.flows.map(({ flow }) => flow);
  const targets = targetsOf(flows);
  const triggers = await everyTrigger(client, sink.database, flows);
  const refusals: Refusal[] = [
    ...triggers
      .filter(({ owned }) => !owned)
      .map(({ kind, name, relation }) => ({
        message: `the role may not suspend the ${kind} \`${name}\` on ${relation}, which every change would fire again`,
        help: `make the role the owner of ${relation}, with ALTER TABLE ${relation} OWNER TO …`,
      })),
    ...(await heirsOf(client, sink, targets)).map(({ table, parent, heir }) => ({
      message: `${heir} inherits from \`${table}\`, so following would take its rows for the target's, and delete them`,
      help: `write \`only: true\` in the flow's \`from:\`; or ALTER TABLE ${heir} NO INHERIT ${parent}, until cutover`,
    })),
  ];
  const suspended = triggerNames(triggers);
  const foreignKeys: Hazards["foreignKeys"][number][] = [];
  const followed = (await pendingChanges(client, sink, { kind: "followed table" })).map(({ relation }) => relation);
  for (const tie of await tiesOf(client, sink, targets, followed)) {
    const table = await describeRelation(client, sink, tie.holder);
    const key = table?.foreignKeys.find(({ name }) => name === tie.name);
    if (table === undefined || key === undefined) continue;
    refusals.push(...(await checkTie(client, sink, tie, table, key)));
    foreignKeys.push({ table, key });
    if (!tie.own) suspended.push(`foreign key \`${key.name}\` of the empty table \`${table.name}\``);
  }
  const notices = suspended.length > 0 ? [`suspended until cutover: ${suspended.join(", ")}`] : [];
  return { refusals, foreignKeys, hasTriggers: triggers.length > 0, notices };
}

async function checkTie(client: Client, sink: Sink, tie: Tie, holder: Table, key: ForeignKey): Promise<Refusal[]> {
  const subject = `the foreign key \`${key.name}\` of \`${holder.name}\``;
  const drop = `ALTER TABLE ${quoteTable(holder)} DROP CONSTRAINT ${quoteName(key.name)}, and add it again after cutover`;
  if (!holder.owned) {
    const message = `following \`${tie.table}\` must suspend ${subject}, a table that the role does not own`;
    return [{ message, help: `connect as its owner; or ${drop}` }];
  }
  if (!key.restorable) {
    const message = `following must suspend ${subject}, and the role could not add it again`;
    return [{ message, help: `GRANT REFERENCES ON ${key.references.table} to the role` }];
  }
  if (tie.own) return [];
  if (!(await hasRows(client, holder))) {
    return suspendedByOthers(client, sink, new Map([[holder.name, holder]]));
  }
  const message = `${subject} refers to \`${tie.table}\`, whose rows following deletes and inserts again; it cannot be suspended, since \`${holder.name}\` holds rows`;
  return [{ message, help: `empty \`${holder.name}\`; or ${drop}` }];
}

/** Every trigger and rule on these flows' targets, whatever the connection's `triggers:` says. */
export async function planTriggersToFollow(client: Client, sink: Sink, flows: readonly PlanFlow[]): Promise<Action[]> {
  const triggers = await everyTrigger(client, sink.database, flows);
  if (triggers.length === 0) return [];
  const tables = await describeTargets(client, sink, flows);
  return triggers.flatMap((trigger): Action | [] => {
    const table = tables.get(trigger.table);
    return table ? { kind: "disable trigger", table, trigger, follows: true } : [];
  });
}

/** For the origins that these tables have, unless another migration is at work on one and may rely on them. */
export async function planOriginDrops(client: Client, sink: Sink, tables: readonly Table[]): Promise<Action[]> {
  const found = tables
    .map((table) => ({ kind: "drop origins", table, ...originParts(table) }) as const)
    .filter(({ columns, indexes }) => columns.length + indexes.length > 0);
  const changes = await allChanges(client, { tables: found.map(({ table }) => table) });
  const theirs = changes.filter(({ migration }) => migration !== sink.plan.name).map(({ relation }) => relation);
  return found.filter(({ table }) => !theirs.includes(table.oid));
}
