import type { Check } from "../../results/index.js";
import { copyLargeObjects, endsOf, positionSequences, refreshViews } from "../../schema-data/index.js";
import { flowsOn, type Sink } from "../../sink/index.js";
import type { RunRecord } from "../../store/index.js";
import { type RunContext, sinkNames, sinkOf } from "../../work/index.js";
import { unloadedFlows } from "./script-stages.js";
import type { SnapshotsOf } from "./verify-run.js";

/** Once a run's rows are in: copies large objects and sequence positions. Gives the sink that knows of the latter. */
export async function copySchemaData(
  context: RunContext,
  run: RunRecord,
  sink: Sink,
  snapshotsOf?: SnapshotsOf,
): Promise<{ readonly checks: readonly Check[]; readonly sink: Sink }> {
  const source = sink.plan.schemaData?.source ?? "";
  const snapshots = run.flows.map((flow) => snapshotsOf?.(flow)).find((held) => held?.[source]);
  const ends = endsOf(context, sink, { snapshots });
  if (!ends) return { checks: [], sink };
  // Otherwise the sink may hold rows that an application has numbered there, or that the source has since deleted.
  const wroteEveryRow =
    run.kind === "run" &&
    run.existingRows !== "append" &&
    flowsOn(sink).every(({ name, mode }) => mode !== "upsert" && run.flows.some((flow) => flow.name === name));
  const copied = await copyLargeObjects(ends, { onlyNew: run.kind === "replay", keepsRows: !wroteEveryRow });
  const { checks, positioned } = await positionSequences(ends, { rewind: wroteEveryRow });
  return { checks: [...copied, ...checks], sink: { ...sink, positioned } };
}

/** After the scripts, and only once all of the sink's flows have been loaded. */
export async function refreshRunViews(context: RunContext, run: RunRecord): Promise<Check[]> {
  const data = context.loaded.plan.schemaData;
  if (!data?.materializedViews || !sinkNames(context, run.flows).includes(data.sink)) return [];
  const sink = await sinkOf(context, data.sink, run);
  const ends = endsOf(context, sink);
  return ends && (await unloadedFlows(sink)).length === 0 ? refreshViews(ends) : [];
}
