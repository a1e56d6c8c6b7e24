import type { Client } from "pg";
import { EXIT } from "../common/index.js";
import { transaction, withClient } from "../postgres/index.js";
import { runSettings, type Sink } from "../sink/index.js";
import { claimWork, recordResult, storedResult, type WorkId, type WorkResult } from "../store/index.js";
import { StepError, worksKey } from "../work/index.js";

/**
 * Runs `work` in one transaction with its done-record, unless that exists already: then it gives the stored result.
 * A second attempt waits at the claim until the first has ended, so there are no leases.
 */
export async function exactlyOnce(
  sink: Sink,
  id: WorkId,
  work: (client: Client) => Promise<WorkResult>,
): Promise<WorkResult> {
  const settings = runSettings(sink);
  const claimed = async (client: Client): Promise<WorkResult> => {
    if (!(await claimWork(client, sink, id, worksKey(sink.database, sink.plan.name)))) {
      return (await storedResult(client, sink.run.id, id.flow, id.work)) ?? superseded(id.flow);
    }
    const result = await work(client);
    await recordResult(client, sink.run.id, id, result);
    return result;
  };
  return withClient(sink.database, (client) =>
    transaction(client, sink.database.schema, () => claimed(client), { settings }),
  );
}

function superseded(flow: string): never {
  const message = `a later run has taken over the flow \`${flow}\``;
  throw new StepError({
    problem: { code: "F0803", exit: EXIT.resumeRefused, message },
    cause: "environment",
    stops: "run",
  });
}
