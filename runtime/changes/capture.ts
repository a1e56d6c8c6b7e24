import { setTimeout as sleep } from "node:timers/promises";
import type { Client } from "pg";
import { EXIT } from "../common/index.js";
import type { ChangeLog, Changes, LogPosition } from "../records/index.js";
import { advancePosition, ChangeQueue, recordPause } from "../store/index.js";
import { type RunContext, sourceError, StepError } from "../work/index.js";
import { replaced } from "./fingerprints.js";
import { currentPositions, type FlowInput, loggedInputs, onSink } from "./followed-plan.js";

// Each part costs a commit on the sink. After a small one, changes are left to gather for a moment.
const SMALL_PART_KEYS = 2000;
const GATHER_MS = 40;

/**
 * Queues a source's changes from its stored position on, until the signal or a failure; either throws. Keys and
 * position commit together, and only then may the source forget them. `onStored` is told which flows have any.
 */
export async function capture(
  context: RunContext,
  connection: string,
  log: ChangeLog,
  onStored: (flows: readonly string[]) => void,
): Promise<never> {
  const { plan } = context.loaded;
  const inputs = plan.flows.flatMap(loggedInputs).filter(({ planned }) => planned.connection === connection);
  const positions = await currentPositions(context);
  const stored = positions.find(({ source }) => source === connection)?.position;
  if (!stored) throw new Error(`there is no position for ${connection}`);

  let position = stored;
  for await (const changes of changesOf(context, connection, log, stored)) {
    const writes = await onSink(context, (client) =>
      store(client, { context, migration: plan.name, connection, inputs, position }, changes),
    );
    position = changes.position ?? position;
    const isNamed = ({ planned }: FlowInput): boolean =>
      changes.keys.has(planned.entity) || changes.emptied.has(planned.entity);
    onStored(inputs.filter(isNamed).map(({ flow }) => flow));
    if (writes < SMALL_PART_KEYS) await sleep(GATHER_MS, undefined, { signal: context.signal });
  }
  throw passing(`the log of \`${connection}\` ended`);
}

/** The log's parts, with any error marked as the source's. */
async function* changesOf(
  context: RunContext,
  connection: string,
  log: ChangeLog,
  from: LogPosition,
): AsyncGenerator<Changes> {
  const source = await context.connections.source(connection);
  try {
    yield* log.read(from, context.signal);
  } catch (error) {
    throw sourceError(source, connection, error);
  }
}

interface Captured {
  readonly context: RunContext;
  readonly migration: string;
  readonly connection: string;
  readonly inputs: readonly FlowInput[];
  readonly position: LogPosition;
}

/** Gives the number of keys and entities that the part names. */
async function store(
  client: Client,
  { context, migration, connection, inputs, position }: Captured,
  changes: Changes,
): Promise<number> {
  const { keys, emptied, behindMs } = changes;
  const writes = [...keys.values()].reduce((sum, { size }) => sum + size, emptied.size + changes.replaced.size);
  const advance = { from: position, to: changes.position ?? position, behindMs, writes };
  if (!(await advancePosition(client, migration, connection, advance)))
    throw passing(`the position in the log of \`${connection}\` has moved`);

  const queue = new ChangeQueue(client, migration, behindMs);
  const reading = (entity: string): FlowInput[] => inputs.filter(({ planned }) => planned.entity === entity);
  for (const entity of emptied) await queue.addWhole(reading(entity));
  for (const [entity, changed] of keys) await queue.add(reading(entity), [...changed]);
  for (const [entity, how] of changes.replaced) {
    for (const input of reading(entity))
      await recordPause(client, migration, input.flow, await replaced(context, input, how));
  }
  return writes;
}

function passing(message: string): StepError {
  return new StepError({ problem: { code: "F0602", exit: EXIT.unfinished, message }, cause: "passing", stops: "run" });
}
