import type { Client } from "pg";
import type { PlanFlow } from "../../plan/index.js";
import { withClient } from "../../postgres/index.js";
import type { Check } from "../../results/index.js";
import { pendingChanges, type RecordedChange, recordHandedOver } from "../../store/index.js";
import { applyActions, planOriginDrops } from "../alter/index.js";
import { describeRelation, describeTargets, originReaders, targetOids } from "../inspect/index.js";
import {
  addForeignKeys,
  buildIndexes,
  buildKey,
  byTable,
  checkForeignKeys,
  moveSequences,
  onePerTable,
  recordOutcome,
  restore,
} from "../phases/index.js";
import { inMaintenance, inParallel, inSink, type LoadedFlow, refuse, type Sink } from "../session/index.js";
import { checkSameTables } from "./guard.js";

/** Foreign keys come back later, once the indexes that they need are there. */
const UNDONE_FIRST: readonly RecordedChange["kind"][] = [
  "followed table",
  "disabled trigger",
  "dropped check",
  "added index",
  "added cast",
  "paused autovacuum",
  "dropped index",
];

/**
 * Leaves the targets as a finished run would, but for their origins and work tables. All of it is done in the caller's
 * transaction, which must roll back if a check has failed. Without `validate`, `validateForeignKeys` must come after.
 */
export async function finishFollowing(
  client: Client,
  sink: Sink,
  flows: readonly Pick<LoadedFlow, "flow" | "sourceSequences">[],
  { validate }: { readonly validate: boolean },
): Promise<{ readonly checks: readonly Check[]; readonly sequencesMoved: number }> {
  refuse(await checkSameTables(client, sink, { flows }));
  const planFlows = flows.map(({ flow }) => flow);
  const checks = await undoChanges(client, sink, planFlows);
  const tables = await describeTargets(client, sink, planFlows);
  const targets = flows.flatMap((loaded) =>
    loaded.flow.targets.flatMap((target) => {
      const table = tables.get(target.table);
      return table ? { loaded, target, table } : [];
    }),
  );
  const readers = await originReaders(client, [...tables.values()]);
  for (const { loaded, target, table } of onePerTable(targets)) {
    for (const { reader } of readers.filter(({ oid }) => oid === table.oid)) {
      const message = `${reader} reads the \`_ferry_origin_\` columns of \`${table.name}\`, which cutover drops: drop it, or define it without them`;
      checks.push({ kind: "reader", flow: loaded.flow.name, name: table.name, status: "failed", message });
    }
    checks.push(...(await buildKey(client, sink, loaded.flow, target, table)));
    checks.push(...(await buildIndexes(client, sink, loaded.flow, target, table)));
  }
  const keys = await addForeignKeys(client, sink, planFlows, (work) => work());
  // A key that could not be put back at all fails even a quick cutover.
  const putOff = keys.filter(
    ({ proof, restores }) => !validate && !(restores && "absent" in proof) && !("differs" in proof),
  );
  const checkedNow = keys.filter((key) => !putOff.includes(key));
  checks.push(...(await checkForeignKeys(client, checkedNow, true)));
  // No rollback takes a sequence back.
  if (checks.some(({ status }) => status === "failed")) return { checks, sequencesMoved: 0 };

  const moved: string[] = [];
  for (const { loaded, target, table } of targets) {
    const result = await moveSequences(client, sink, loaded, target, table);
    moved.push(...result.moved);
    checks.push(...result.checks);
  }
  const finished = planFlows.filter(({ name }) => !putOff.some(({ flow }) => flow === name));
  await recordOutcome(client, sink, finished, checks);
  return { checks, sequencesMoved: new Set(moved).size };
}

async function undoChanges(client: Client, sink: Sink, flows: readonly PlanFlow[]): Promise<Check[]> {
  const changes = await pendingChanges(client, sink);
  const followed = changes.filter(({ kind }) => kind === "followed table").map(({ relation }) => relation);
  await recordHandedOver(client, sink, followed);
  const checks: Check[] = [];
  for (const change of UNDONE_FIRST.flatMap((kind) => changes.filter((each) => each.kind === kind))) {
    checks.push(...(await restore(client, sink, change)));
  }
  const targets = await targetOids(client, sink, flows);
  // No `end` program is left for a flow or a target that has been taken out of the config.
  for (const change of changes) {
    const flow = flows.find(({ name }) => name === change.name);
    if (change.kind === "work table" && flow === undefined) checks.push(...(await restore(client, sink, change)));
    if (change.kind !== "followed table" || targets.includes(change.relation)) continue;
    const table = await describeRelation(client, sink, change.relation);
    if (table) await applyActions(client, sink, await planOriginDrops(client, sink, [table]));
  }
  return checks;
}

/** Validates the foreign keys that a quick cutover left `NOT VALID`, which blocks no write. It can be repeated. */
export async function validateForeignKeys(sink: Sink, flows: readonly PlanFlow[]): Promise<readonly Check[]> {
  const keys = await withClient(sink.database, (client) => addForeignKeys(client, sink, flows));
  const checks = await inParallel(sink, byTable(keys), (client, some) =>
    inMaintenance(client, sink, () => checkForeignKeys(client, some)),
  );
  await withClient(sink.database, (client) =>
    inSink(client, sink, () => recordOutcome(client, sink, flows, checks.flat())),
  );
  return checks.flat();
}
