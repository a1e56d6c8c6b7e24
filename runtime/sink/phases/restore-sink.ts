import { withClient } from "../../postgres/index.js";
import { pendingChanges, type RecordedChange } from "../../store/index.js";
import { undo } from "../alter/index.js";
import { inSink, type Sink } from "../session/index.js";

const UNDONE_AT_ONCE: readonly RecordedChange["kind"][] = [
  "disabled trigger",
  "dropped check",
  "dropped foreign key",
  "added cast",
  "paused autovacuum",
];

/**
 * For a run that stops short. Dropped foreign keys come back `NOT VALID`, which takes no time and guards new rows;
 * they stay on record until a run validates them. Indexes wait for the run that finishes.
 */
export function restoreSink(sink: Sink): Promise<void> {
  return withClient(sink.database, async (client) => {
    const changes = await inSink(client, sink, () => pendingChanges(client, sink));
    for (const change of UNDONE_AT_ONCE.flatMap((kind) => changes.filter((each) => each.kind === kind))) {
      await inSink(client, sink, () => undo(client, sink, change));
    }
  });
}
