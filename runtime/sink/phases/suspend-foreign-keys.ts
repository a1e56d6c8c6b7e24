import type { Client } from "pg";
import {
  applyActions,
  type Hazards,
  planForeignKeyDrop,
  planHazards,
  refuseSuspendedByOthers,
} from "../alter/index.js";
import { inSink, type Load, refuse, type Sink } from "../session/index.js";

/** Drops the foreign keys to and from the targets of a load that is followed, and gives all that it found. */
export async function suspendForeignKeys(client: Client, sink: Sink, load: Load): Promise<Hazards> {
  const hazards = await inSink(client, sink, () => planHazards(client, sink, load));
  refuse(hazards.refusals);
  // Each in a transaction of its own, since it locks even the readers out of the table that it refers to.
  for (const { table, key } of hazards.foreignKeys) {
    await inSink(client, sink, async () => {
      await refuseSuspendedByOthers(client, sink, new Map([[table.name, table]]));
      await applyActions(client, sink, [await planForeignKeyDrop(client, table, key)]);
    });
  }
  return hazards;
}
