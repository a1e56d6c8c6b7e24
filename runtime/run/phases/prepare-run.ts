import type { Client } from "pg";
import { withheldPaths } from "../../letters/index.js";
import { together, transaction, withClient } from "../../postgres/index.js";
import { prepareSink } from "../../sink/index.js";
import {
  DeadLetters,
  endOtherRuns,
  type Provenance,
  type RunRecord,
  readProvenance,
  readDoneRecords,
  recordBegun,
  type WorkRecord,
} from "../../store/index.js";
import { databaseOf, flowOf, type RunContext, sinkNames, sinkOf } from "../../work/index.js";
import { loadOf, mappedTables, traceOf } from "../start/index.js";

/** Makes every sink ready for a run's works. Each attempt calls it. */
export async function prepareRun(context: RunContext, run: RunRecord): Promise<void> {
  for (const name of sinkNames(context, run.flows)) {
    const sink = await sinkOf(context, name, run);
    const load = loadOf(context, run, name);
    const flows = load.flows.map(({ flow }) => flow.name);
    const lettersOf = (client: Client, flow: string) =>
      new DeadLetters(client, { migration: sink.plan.name, flow, run: run.id });
    const prepared = await prepareSink(sink, load, async (client) => {
      await endOtherRuns(client, sink, flows);
      await together(client, flows, (flow) => lettersOf(client, flow).forgetAll());
    });
    await withClient(sink.database, (client) =>
      transaction(client, sink.database.schema, async () => {
        const before = await readProvenance(client, sink.plan.name);
        await endOtherRuns(client, sink, flows);
        // Earlier letters have no origins, so no change would ever close them.
        await together(client, run.follows ? flows : [], (flow) => lettersOf(client, flow).forgetAll());
        for (const { flow } of load.flows)
          await lettersOf(client, flow.name).withhold(flow.driver, withheldPaths(flow));
        const begun = await together(client, prepared, async ({ flow, targets }) => {
          const earlierLetters = await lettersOf(client, flow).earlier();
          const provenance = provenanceOf(context, run, flow, before.get(flow), earlierLetters.keyed);
          return { flow, result: { created: targets.every(({ created }) => created), earlierLetters, provenance } };
        });
        await recordBegun(client, sink, begun);
      }),
    );
  }
}

/** A replay's letters are still those of the load, so it passes on what that recorded. */
function provenanceOf(
  context: RunContext,
  run: RunRecord,
  name: string,
  before: Provenance | undefined,
  hasLetters: boolean,
): Provenance {
  const flow = flowOf(context, name);
  const own = { project: run.project, tables: mappedTables(flow) };
  if (run.kind === "replay") return { ...own, ...before };
  const isInDoubt = hasLetters && run.flows.find((each) => each.name === name)?.mayBeOtherSource;
  return {
    ...own,
    source: traceOf(run, context.loaded.plan, flow.driver),
    onlyLettersOf: isInDoubt ? run.id : undefined,
  };
}

/** What a run has committed, on all its sinks. */
export async function committedWorks(context: RunContext, run: RunRecord): Promise<WorkRecord[]> {
  const works = [];
  for (const name of sinkNames(context, run.flows))
    works.push(await readDoneRecords(await databaseOf(context, name), run.id));
  return works.flat();
}
