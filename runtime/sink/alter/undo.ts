import type { Client } from "pg";
import { allChanges, forgetChange, pendingChanges, type RecordedChange } from "../../store/index.js";
import { describeRelation, type Table } from "../inspect/index.js";
import { attempt, type Sink } from "../session/index.js";
import { runAction } from "./apply.js";
import { planOriginDrops } from "./plan-following.js";

const NO_SUCH_OBJECT = ["42704", "42P01"];

/** For a new run, whose flows may have other keys and origins, and whose connection may let triggers fire. */
export async function undoEarlierRuns(
  client: Client,
  sink: Sink,
  tables: ReadonlyMap<string, Table>,
): Promise<boolean> {
  const changes = await pendingChanges(client, sink, { tables: tables.values() });
  const left = changes.filter(
    ({ kind }) =>
      kind === "added index" ||
      kind === "followed table" ||
      (kind === "disabled trigger" && sink.database.triggers === "fire"),
  );
  for (const change of left) await undo(client, sink, change);
  const origins = await planOriginDrops(client, sink, [...tables.values()]);
  for (const action of origins) await runAction(client, action);
  return left.length + origins.length > 0;
}

/** Gives Postgres's reason if the change cannot be undone, which leaves it on record. */
export async function undo(client: Client, sink: Sink, change: RecordedChange): Promise<string | undefined> {
  if (change.kind === "dropped foreign key") {
    const table = await describeRelation(client, sink, change.relation);
    if (table?.foreignKeys.some(({ name }) => name === change.name)) return undefined;
  }
  const users = change.kind === "added cast" ? await allChanges(client, { kind: change.kind, name: change.name }) : [];
  const stillNeeded = users.some(({ migration }) => migration !== sink.plan.name);
  const failure = stillNeeded ? undefined : await attempt(client, change.statement);
  const droppedSince = change.kind === "disabled trigger" && NO_SUCH_OBJECT.includes(failure?.code ?? "");
  if (failure !== undefined && !droppedSince) return failure.message;
  if (change.kind !== "dropped foreign key") await forgetChange(client, change);
  return undefined;
}
