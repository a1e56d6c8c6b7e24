import type { Client } from "pg";
import { forgetGoneTables } from "../../store/index.js";
import {
  type Action,
  applyActions,
  planDrops,
  planEnumLabels,
  planTriggers,
  planTriggersToFollow,
  planTruncations,
  refuseSuspendedByOthers,
  sortForFresh,
} from "../alter/index.js";
import { describeTargets, type Table } from "../inspect/index.js";
import { inSink, type Load, type Sink } from "../session/index.js";

/** Each takes about ten locks, of the few thousand that a server has by default for all its sessions. */
const ACTIONS_PER_TRANSACTION = 50;

/**
 * Empties the load's targets. `first` joins the first transaction, which for a few tables is the only one.
 * After a stop in between, it is all done again.
 */
export async function emptyTargets(client: Client, sink: Sink, load: Load, first: () => Promise<void>): Promise<void> {
  const actions = await planFresh(client, sink, load);
  for (let at = 0; at === 0 || at < actions.length; at += ACTIONS_PER_TRANSACTION) {
    const end = at + ACTIONS_PER_TRANSACTION;
    await inSink(client, sink, async () => {
      if (at === 0) await first();
      await applyActions(client, sink, actions.slice(at, end));
      if (end >= actions.length) await forgetGoneTables(client);
    });
  }
}

async function planFresh(client: Client, sink: Sink, load: Load): Promise<readonly Action[]> {
  const dropped: Table[] = [];
  const truncated: Table[] = [];
  const preparations: Action[] = [];
  for (const { flow } of load.flows) {
    const found = await inSink(client, sink, async () => {
      const tables = await describeTargets(client, sink, [flow]);
      await refuseSuspendedByOthers(client, sink, tables);
      const labels = await planEnumLabels(client, flow, tables);
      const triggers = load.follows
        ? await planTriggersToFollow(client, sink, [flow])
        : await planTriggers(client, sink, flow, tables, true);
      return { ...(await sortForFresh(client, sink, flow, tables)), labels, triggers };
    });
    const isNew = ({ oid }: Table): boolean =>
      ![dropped, truncated].some((some) => some.some((table) => table.oid === oid));
    dropped.push(...found.dropped.filter(isNew));
    truncated.push(...found.truncated.filter(isNew));
    preparations.push(...found.labels, ...found.triggers);
  }
  if (truncated.length === 0) return [...preparations, ...planDrops(dropped)];
  const { keyDrops, truncations } = await inSink(client, sink, () =>
    planTruncations(client, sink, { dropped, truncated }),
  );
  return [...preparations, ...keyDrops, ...planDrops(dropped), ...truncations];
}
