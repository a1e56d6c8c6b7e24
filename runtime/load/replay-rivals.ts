import type { Client } from "pg";
import type { PlanFlow } from "../plan/index.js";
import { quoteName, quoteRelation } from "../postgres/index.js";
import { type Sink, targetRows } from "../sink/index.js";
import { LetterMatcher } from "../store/index.js";
import { ScratchFlow } from "../verify/index.js";
import type { FlowTask, WorkContext } from "../work/index.js";

// A run decides between records that want one key in its work tables. A replay reads only dead letters, and alone they
// would win every key. So the flow's other records are put through its SQL in temporary tables, and what they claim
// there is copied into the replay's own work tables.

interface Replay {
  readonly context: WorkContext;
  readonly task: FlowTask;
  readonly sink: Sink;
  readonly flow: PlanFlow;
}

/** Before an upsert's replay: claims the keys of the records that are loaded, so that no letter replaces their rows. */
export async function claimLoadedKeys(client: Client, replay: Replay): Promise<void> {
  const ledgers = replay.flow.targets.flatMap(({ distinct, keyTables = [] }) => (distinct ? [] : keyTables));
  const copies = ledgers.map(
    (name) => `INSERT INTO ${stored(replay, name)} TABLE pg_temp.${quoteName(name)} ON CONFLICT DO NOTHING`,
  );
  if (copies.length > 0) await withLoadedRecords(client, replay, copies);
}

/**
 * Before a replay gathers its lookup tables: adds the rivals of the rows that it holds, for `order_by` to choose from.
 * With `replace`, an insert's stored rows count as provisional, so that its `correct` step gives their keys to the winners.
 */
export async function holdRivalRows(client: Client, replay: Replay, replace: boolean): Promise<void> {
  const statements: string[] = [];
  for (const target of replay.flow.targets) {
    const { key, columns, distinct, keyTables: [holding, early] = [] } = target;
    if (!distinct?.orderBy || holding === undefined || early === undefined) continue;
    if ((await client.query(`SELECT FROM ${stored(replay, holding)} LIMIT 1`)).rowCount === 0) continue;
    const keys = key.map(quoteName).join(", ");
    const contested = `WHERE (${keys}) IN (SELECT ${keys} FROM ${stored(replay, holding)})`;
    const names = columns.map(({ name }) => quoteName(name)).join(", ");
    statements.push(`INSERT INTO ${stored(replay, holding)} SELECT * FROM pg_temp.${quoteName(holding)} ${contested}`);
    if (!replace) continue;
    statements.push(`INSERT INTO ${stored(replay, early)} (${names})
      SELECT ${names} FROM ${targetRows(replay.sink.database, target)} ${contested} ON CONFLICT DO NOTHING`);
  }
  if (statements.length > 0) await withLoadedRecords(client, replay, statements);
}

/** Runs the statements while temporary tables hold what the records without a dead letter give. */
async function withLoadedRecords(client: Client, replay: Replay, statements: readonly string[]): Promise<void> {
  await loadWithoutLetters(client, replay);
  const reset = ["DISCARD TEMP", `SET LOCAL search_path = ${quoteName(replay.sink.database.schema)}`];
  await client.query([...statements, ...reset].join(";\n"));
}

/** Puts the flow's records that have no dead letter into temporary tables, which hide its targets and work tables. */
export async function loadWithoutLetters(client: Client, { context, task, sink, flow }: Replay): Promise<void> {
  const scratch = new ScratchFlow(client, { ...context, onProgress: undefined }, sink, flow, {
    ...task,
    conditions: ["keys_may_repeat"],
  });
  await scratch.open();
  const matcher = await LetterMatcher.open(client, sink.plan.name, flow, "key");
  await scratch.load({
    async pick(chunk) {
      const letters = await matcher.match(chunk);
      return (position) => !letters.has(position);
    },
    wholeRecords: matcher.needsWholeRecords,
  });
}

function stored({ sink }: Replay, name: string): string {
  return quoteRelation({ schema: sink.database.schema, name });
}
