import type { Client } from "pg";
import { hasTable, withClient } from "../../postgres/index.js";
import { forgetChange, loadedTables, pendingChanges, type RecordedChange } from "../../store/index.js";
import { applyActions, planOriginDrops, printAction, undo } from "../alter/index.js";
import { describeRelation, hasRows } from "../inspect/index.js";
import { attempt, inMaintenance, inSink, type Sink } from "../session/index.js";

/** A table stops counting as followed last, so that one which is only half given back is still kept from others. */
const ORDER: readonly RecordedChange["kind"][] = [
  "work table",
  "added index",
  "added cast",
  "paused autovacuum",
  "disabled trigger",
  "dropped check",
  "dropped index",
  "dropped foreign key",
  "followed table",
];

/**
 * Gives the targets back as a stopped run would, with the rows that they have, and drops all that following kept. It
 * goes by the sink's records alone, since the config may have changed. The user is told of what cannot be undone.
 */
export function abandonSink(sink: Sink): Promise<void> {
  return withClient(sink.database, async (client) => {
    const { loaded, changes } = await inSink(client, sink, async () => ({
      loaded: (await hasTable(client, "_ferry_loaded")) ? [...(await loadedTables(client, sink)).keys()] : [],
      changes: await pendingChanges(client, sink),
    }));
    for (const oid of loaded) {
      const notice = await inSink(client, sink, async () => {
        const table = await describeRelation(client, sink, oid);
        const drops = await planOriginDrops(client, sink, table ? [table] : []);
        const failure = drops.length > 0 && (await attempt(client, () => applyActions(client, sink, drops)));
        return failure && `\`${table?.name}\` keeps its \`_ferry_origin_\` columns: ${failure.message}`;
      });
      if (notice) sink.notify?.(notice);
    }
    for (const change of ORDER.flatMap((kind) => changes.filter((each) => each.kind === kind))) {
      const failure = await inMaintenance(
        client,
        sink,
        async () => (await undo(client, sink, change)) ?? validateIfEmpty(client, sink, change),
      );
      if (failure === undefined) continue;
      sink.notify?.(
        `the ${change.kind} \`${change.name}\` of \`${change.table}\` could not be undone, and its statement is in _ferry_restore: ${failure}`,
      );
    }
  });
}

/** Any other foreign key stays `NOT VALID`, and on record, until a run validates it. */
async function validateIfEmpty(client: Client, sink: Sink, change: RecordedChange): Promise<undefined> {
  const table = change.kind === "dropped foreign key" && (await describeRelation(client, sink, change.relation));
  if (!table || (await hasRows(client, table))) return;
  const wasValid = change.detail?.orphansBefore === undefined;
  if (wasValid) await client.query(printAction({ kind: "validate foreign key", table, name: change.name }));
  await forgetChange(client, change);
}
