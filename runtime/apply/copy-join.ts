import { EXIT, holdsSecrets } from "../common/index.js";
import type { PlanJoin, Step } from "../plan/index.js";
import { classifyError } from "../postgres/index.js";
import type { EncodedTable } from "../records/documents/index.js";
import type { Chunk } from "../records/index.js";
import { StepError } from "../work/index.js";
import { shorten } from "./rejections.js";
import type { Staging } from "./staging.js";

/** Copies a joined entity's records into the join's table, and then runs `steps`, which by default index it. */
export async function copyJoin(
  staging: Staging,
  join: PlanJoin,
  chunks: AsyncIterable<Chunk>,
  steps: readonly (Step | string)[] = [join.index],
): Promise<void> {
  let copied = 0;
  try {
    for await (const chunk of chunks) {
      // Without its key, nobody can say which driver records would have matched it, so none can take the blame.
      const [unreadable] = chunk.unreadable;
      if (unreadable) throw unusable(join, unreadable.reason);
      const encoded = chunk.encode(0, chunk.size);
      await refuseUnfitKey(join, chunk, encoded, copied);
      await staging.copy(encoded, copied);
      copied += chunk.size;
    }
    await staging.send(steps);
  } catch (error) {
    // Postgres's detail is not shown, since it may hold any field of the record.
    throw classifyError(error) === "data" ? unusable(join, (error as Error).message) : error;
  }
}

/** A join key that does not fit the lock is staged as null, which would match nothing. */
async function refuseUnfitKey(
  join: PlanJoin,
  chunk: Chunk,
  [own]: readonly Omit<EncodedTable, "data">[],
  before: number,
): Promise<void> {
  for (const { record, unfit } of own?.misfits ?? []) {
    const key = join.keys.find(({ column, staged }) => Object.hasOwn(unfit, staged ?? column));
    if (!key) continue;
    const sourceId = holdsSecrets(join.input.key) ? undefined : (await chunk.sourceIds())[record];
    const name = shorten(sourceId ?? `number ${before + record + 1}`);
    throw stop(
      `record ${name} of ${describe(join)}, cannot be matched: its \`${key.column}\` does not fit the locked type`,
      "mend or remove that record; if the field has changed its type, run `ferryc discover` and `ferryc run --fresh`",
    );
  }
}

function unusable(join: PlanJoin, reason: string): StepError {
  const help = "mend or remove that record: loading without it would silently lose its matches";
  return stop(`a record of ${describe(join)}, cannot be read: ${reason}`, help);
}

function describe({ input, alias }: PlanJoin): string {
  return `\`${input.connection}.${input.entity}\`, joined as \`${alias}\``;
}

function stop(message: string, help: string): StepError {
  return new StepError({
    problem: { code: "F0605", exit: EXIT.unfinished, message, help },
    cause: "environment",
    stops: "flow",
  });
}
