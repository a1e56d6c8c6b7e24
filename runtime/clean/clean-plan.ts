import type { Client } from "pg";
import { counted, EXIT, FerryError } from "../common/index.js";
import { beforeAnyWrite, type RunOptions } from "../execute/index.js";
import type { LoadedPlan } from "../plan/index.js";
import { withClient } from "../postgres/index.js";
import { type Confirm, lockMigration, type MigrationLock, ownProvenance } from "../run/start/index.js";
import { inSink, type Sink } from "../sink/index.js";
import { Connections } from "../sources/index.js";
import {
  allChanges,
  begunFlows,
  countIrreplaceable,
  forgetMigration,
  inspectStore,
  type Irreplaceable,
  openState,
  removeFileState,
} from "../store/index.js";
import { databaseOf, type RunContext, sinkNames, sinkOf } from "../work/index.js";
import { notFinished, refuseFollowedSink, refuseUnfinishedRuns, refuseUnrestored } from "./refuse-unfinished.js";

export interface CleanRequest {
  /** Lets dead letters and ids go. */
  readonly yes?: boolean;
}

export type CleanOptions = Pick<RunOptions, "workDir" | "env" | "signal" | "onEvent" | "confirm">;

/** What was removed. Plain JSON. */
export interface Cleaned extends Irreplaceable {
  readonly runs: number;
  /** Each schema that had ferryc's tables. They were dropped, unless they are `keptFor` other migrations. */
  readonly schemas: readonly { readonly connection: string; readonly keptFor: readonly string[] }[];
}

/** Removes what ferryc keeps of a migration. It throws a `FerryError`, having removed nothing, unless that is finished. */
export async function cleanPlan(loaded: LoadedPlan, { yes }: CleanRequest, options: CleanOptions): Promise<Cleaned> {
  const { plan, directory } = loaded;
  const { workDir, env = process.env } = options;
  const notify = (message: string): void => options.onEvent?.({ kind: "notice", message });
  const lockLost = new AbortController();
  const signal = AbortSignal.any([lockLost.signal, ...(options.signal ? [options.signal] : [])]);
  const connections = new Connections(plan.connections, { directory, env, notify });
  const context: RunContext = { loaded, connections, signal, notify };
  const step = <T>(work: () => Promise<T>): Promise<T> => beforeAnyWrite(context, work);
  const locks: MigrationLock[] = [];
  try {
    const names = await step(() => keepers(context));
    for (const name of sinkNames(context, plan.flows)) await step(() => ownProvenance(context, name));
    for (const name of names) await inStore(context, name, (client) => refuseFollowedSink(client, plan, name));
    for (const name of names) {
      const database = await connections.database(name);
      if (!database.embedded)
        locks.push(await step(() => lockMigration(database, plan.name, (error) => lockLost.abort(error), notify)));
    }
    const where = { connections, workDir, env };
    const runs = await step(async () => (await openState(loaded, where)).runs());
    refuseUnfinishedRuns(plan, runs);
    const lost = { deadLetters: 0, ids: 0, scripts: 0 };
    for (const name of names) {
      const found = await inspect(context, name);
      for (const kind of ["deadLetters", "ids", "scripts"] as const) lost[kind] += found[kind];
    }
    if (!yes) await confirmLoss(lost, options.confirm);

    const schemas: Cleaned["schemas"][number][] = [];
    for (const connection of names) {
      const keptFor = await inStore(context, connection, async (client, tables) => {
        for (const { statement } of await allChanges(client, { migration: plan.name, kind: "work table" }))
          await client.query(statement);
        return (
          tables.length > 0 &&
          forgetMigration(
            client,
            tables,
            plan.name,
            runs.map(({ id }) => id),
          )
        );
      });
      if (keptFor) schemas.push({ connection, keptFor });
    }
    // The runs would speak of dead letters and done-records that are gone.
    await removeFileState(loaded, where);
    return { ...lost, runs: runs.length, schemas };
  } finally {
    await Promise.all(locks.map((lock) => lock.release()));
    await connections.close();
  }
}

/** A connection for each schema in which the migration may have tables of ferryc's. */
async function keepers(context: RunContext): Promise<string[]> {
  const { flows, models, runtime } = context.loaded.plan;
  const state = "connection" in runtime.state ? runtime.state.connection : undefined;
  const places = new Map<unknown, string>();
  for (const name of [...sinkNames(context, flows), models?.connection, state].filter((each) => each !== undefined)) {
    const database = await context.connections.database(name);
    // Two embedded databases may have one identity.
    const place = database.embedded ? name : JSON.stringify([await database.identity(), database.schema]);
    if (!places.has(place)) places.set(place, name);
  }
  return [...places.values()];
}

/** Runs `work` in a transaction, with the names of the store's tables that the connection's schema has. */
function inStore<T>(
  context: RunContext,
  name: string,
  work: (client: Client, tables: string[], sink: Sink) => Promise<T>,
): Promise<T> {
  return beforeAnyWrite(context, async () => {
    const sink = await sinkOf(context, name, { id: "clean", startedAt: new Date().toISOString() });
    return withClient(sink.database, (client) =>
      inSink(client, sink, async () => {
        const { tables } = await inspectStore(client, sink.database);
        return work(
          client,
          tables.map((table) => table.name),
          sink,
        );
      }),
    );
  });
}

/** Refuses what a sink knows to be unfinished, which file state on another machine may not have told. Gives what would be lost. */
async function inspect(context: RunContext, name: string): Promise<Irreplaceable> {
  const { plan } = context.loaded;
  const begun = await beforeAnyWrite(context, async () => begunFlows(await databaseOf(context, name), plan.name));
  const half = begun.find(({ flow, finished }) => !finished && plan.flows.some((each) => each.name === flow));
  if (half) {
    const help = `finish it where its state is, or load it again with \`ferryc run --fresh --flow ${half.flow}\``;
    throw notFinished(plan, `run ${half.run} left the flow \`${half.flow}\` unfinished`, help);
  }
  return inStore(context, name, async (client, tables, sink) => {
    await refuseFollowedSink(client, plan, name);
    await refuseUnrestored(client, sink, tables);
    return countIrreplaceable(client, tables, plan.name);
  });
}

async function confirmLoss({ deadLetters, ids }: Irreplaceable, confirm: Confirm | undefined): Promise<void> {
  const lines = [
    ...(deadLetters > 0
      ? [`  - ${counted(deadLetters, "dead letter")} in _ferry_dlq: the records that were not loaded`]
      : []),
    ...(ids > 0 ? [`  - ${counted(ids, "id")} in _ferry_ids: which number \`id_of\` gave each value`] : []),
  ];
  if (lines.length === 0) return;
  const message = ["cleaning would delete what is kept nowhere else:", ...lines].join("\n");
  if (await confirm?.(`${message}\nDelete them?`)) return;
  throw new FerryError({
    code: "F0665",
    exit: EXIT.refused,
    message: confirm ? "cleaning was not confirmed, and nothing was changed" : message,
    help: "copy what you want to keep into a table of your own; to delete it without being asked, add `--yes`",
  });
}
