import type { Client } from "pg";
import type { PlanModelTable } from "../plan/index.js";
import { closeToOthers, quoteName, quoteRelation } from "../postgres/index.js";
import { startsToMirror } from "./kept-rows.js";
import { refusal } from "./refusal.js";
import { ensureReplayedList, hasReplayedRows } from "./replayed-list.js";
import type { Session } from "./session.js";
import { markStatement, readMark, shownName } from "./table-mark.js";

const STORED = `SELECT
  obj_description(attrelid, 'pg_class') AS comment,
  relreplident <> 'd' OR EXISTS (SELECT FROM pg_index WHERE indrelid = attrelid AND indisprimary) AS identified,
  attname AS name,
  replace(format_type(atttypid, atttypmod), ' without time zone', '') AS type
FROM pg_attribute JOIN pg_class ON pg_class.oid = attrelid
WHERE attrelid = to_regclass($1) AND attnum > 0 AND NOT attisdropped ORDER BY attnum`;

interface StoredColumn {
  readonly comment: string | null;
  /** Whether a publication can tell the table's rows apart. */
  readonly identified: boolean;
  readonly name: string;
  readonly type: string;
}

/** A build goes on to replace a `full` table's rows, and a replay adds to them. */
type Purpose = "build" | "replay";

export interface TableChanges {
  /** Whether the table must first be created. */
  readonly create: boolean;
  /** What gives it the plan's shape. */
  readonly statements: readonly string[];
  readonly notices: readonly string[];
}

/**
 * Works out how to bring a stored table to the plan's shape, and refuses if that would lose data. It writes nothing.
 * A table is altered and never made again, so that its grants, indexes, policies and views survive.
 */
export async function planTableChanges(
  client: Client,
  table: PlanModelTable,
  project: string,
  purpose: Purpose = "build",
): Promise<TableChanges> {
  const [quoted, shown] = [quoteRelation(table), `\`${shownName(table)}\``];
  const { rows: stored } = await client.query<StoredColumn>(STORED, [quoted]);
  const [first] = stored;
  const mark = { materialization: table.materialization, project: table.parts ? undefined : project };
  // A publication refuses to delete or update rows that it cannot identify. A key may be null, so it is no primary key.
  const deletes = table.materialization !== "full" || table.parts || table.replayed || purpose === "replay";
  const isIdentified = first?.identified ?? table.role === "rejects";
  const identify = deletes && !isIdentified ? [`ALTER TABLE ${quoted} REPLICA IDENTITY FULL`] : [];
  if (!first) return { create: true, statements: [markStatement(table, mark), ...identify], notices: [] };

  const before = readMark(first.comment);
  if (!before) {
    throw refusal(
      "notBuiltByFerryc",
      `${shown} exists, and ferryc did not build it`,
      `${adviceToDrop(table)}; or build elsewhere, with \`models.prefix\``,
    );
  }
  if (before.materialization === "history" && table.materialization !== "history") {
    throw refusal(
      "wouldLoseRows",
      `${shown} holds history, which its new materialization would lose`,
      adviceToDrop(table),
    );
  }
  const startsHistory = table.materialization === "history" && before.materialization !== "history";
  if (startsHistory && before.materialization !== "full")
    throw refusal(
      "wouldLoseRows",
      `${shown} has rows from earlier runs, and no history to give them`,
      adviceToDrop(table),
    );
  if (startsHistory && purpose === "replay")
    throw refusal("notBuiltYet", `${shown} has no history yet`, "build it with `ferryc run --models`, and then replay");
  if (purpose === "replay" && startsToMirror(table, first.comment))
    throw refusal(
      "notBuiltYet",
      `${shown} does not mirror its source yet`,
      "build it with `ferryc run --models`, and then replay",
    );
  // The plan of a table with history names no list, so this looks for the one that the table had.
  if (startsHistory && (await hasReplayedRows(client, { ...table, replayed: `_ferry_replayed_${table.name}` })))
    throw refusal(
      "wouldLoseRows",
      `${shown} has rows that a replay wrote, and no history to give them`,
      adviceToDrop(table),
    );
  const isReplaced = startsHistory || table.materialization === "full";

  const dropsColumns = isReplaced && purpose === "build";
  const isEmptied = dropsColumns && !(await hasReplayedRows(client, table));
  const { changes, added, unused } = columnChanges(table, stored, isEmptied);
  checkAddedColumns(table, added, purpose);
  const all = [...(dropsColumns ? unused.map((name) => `DROP ${quoteName(name)}`) : []), ...changes];
  const isMarked = before.materialization === mark.materialization && before.project === mark.project;
  return {
    create: false,
    statements: [
      // A mart's rows stay until its build, which tells its rollups which of them have moved.
      ...(isEmptied && table.role !== "mart" && (startsHistory || all.length > 0) ? [`TRUNCATE ${quoted}`] : []),
      ...all.map((change) => `ALTER TABLE ${quoted} ${change}`),
      ...(isMarked ? [] : [markStatement(table, mark)]),
      ...identify,
    ],
    notices: unused.map(
      (name) => `${shown} ${dropsColumns ? "loses" : "keeps"} the column \`${name}\`, which the models no longer write`,
    ),
  };
}

/** Refuses a new column where leaving it null in the stored rows would give a wrong result. */
function checkAddedColumns(table: PlanModelTable, added: readonly string[], purpose: Purpose): void {
  const shown = `\`${shownName(table)}\``;
  if (purpose === "replay" && table.role !== "rejects" && added.length > 0) {
    throw refusal(
      "notBuiltYet",
      `${shown} has no column \`${added[0]}\` yet, and a replay would leave it null in the rows that are there`,
      "build it with `ferryc run --models`, and then replay",
    );
  }
  const grouping = added.find((name) => table.key.includes(name));
  if (table.role === "rollup" && table.materialization === "incremental_by_key" && grouping !== undefined) {
    throw refusal(
      "wouldLoseRows",
      `${shown} has groups from earlier runs without \`${grouping}\`, whose rows the new groups would count again`,
      adviceToDrop(table),
    );
  }
}

/** The clauses of `ALTER TABLE` that give the plan's columns, the new ones, and the stored ones that are left over. */
function columnChanges(
  table: PlanModelTable,
  stored: readonly StoredColumn[],
  isEmptied: boolean,
): { changes: string[]; added: string[]; unused: string[] } {
  const added: string[] = [];
  const left = new Map(stored.map(({ name, type }) => [name, type]));
  const changes = table.columns.flatMap(({ name, type, renamedFrom }) => {
    const isRenamed =
      renamedFrom !== undefined &&
      !stored.some((column) => column.name === name) &&
      !table.columns.some((column) => column.name === renamedFrom);
    const oldName = isRenamed ? renamedFrom : name;
    const [oldType, column] = [left.get(oldName), quoteName(name)];
    left.delete(oldName);
    if (oldType === undefined) {
      added.push(name);
      return [`ADD ${column} ${type}`];
    }
    if (oldType !== type && !isEmptied && !widens(oldType, type)) {
      throw refusal(
        "wouldLoseRows",
        `\`${shownName(table)}\` has rows from earlier runs with \`${oldName}\` as ${oldType}, which ${type} cannot hold`,
        adviceToDrop(table),
      );
    }
    const isLost = isEmptied && (table.role !== "mart" || !widens(oldType, type));
    const value = isLost ? "NULL" : type === "jsonb" ? `to_jsonb(${column})` : column;
    const retype = `ALTER ${column} TYPE ${type} USING ${value}`;
    return [...(isRenamed ? [`RENAME ${quoteName(oldName)} TO ${column}`] : []), ...(oldType === type ? [] : [retype])];
  });
  return { changes, added, unused: [...left.keys()] };
}

function adviceToDrop(table: PlanModelTable): string {
  return `keep a copy if you need one, and drop \`${shownName(table)}\``;
}

/** Makes the table exist, in the plan's shape. */
export async function fitTable(
  { client, project, perform }: Session,
  table: PlanModelTable,
  purpose?: Purpose,
): Promise<readonly string[]> {
  const { statements, create, notices } = await planTableChanges(client, table, project, purpose);
  if (create) {
    // IF NOT EXISTS would need the right to create schemas even where this one exists.
    const { rowCount } = await client.query("SELECT FROM pg_namespace WHERE nspname = $1", [table.schema]);
    if (rowCount === 0) await client.query(`CREATE SCHEMA ${quoteName(table.schema)}`);
  }
  await ensureReplayedList(client, table);
  if (create) await perform(table.create);
  for (const statement of statements) await client.query(statement);
  await fitAgedRows(client, table);
  return notices;
}

/** Makes the table of a rollup's aged rows exist. Its columns follow those of the mart that the rows came from. */
async function fitAgedRows(client: Client, rollup: PlanModelTable): Promise<void> {
  if (!rollup.aged) return;
  const table: PlanModelTable = { ...rollup, ...rollup.aged, role: "mart" };
  const quoted = quoteRelation(table);
  const { rows: stored } = await client.query<StoredColumn>(STORED, [quoted]);
  if (stored.length === 0) {
    await client.query(`CREATE TABLE ${quoted} (); ALTER TABLE ${quoted} REPLICA IDENTITY FULL`);
    await closeToOthers(client, [quoted]);
  }
  const { changes, unused } = columnChanges(table, stored, true);
  const all = [...unused.map((name) => `DROP ${quoteName(name)}`), ...changes];
  if (all.length > 0) await client.query(all.map((change) => `ALTER TABLE ${quoted} ${change}`).join(";\n"));
}

function widens(from: string, to: string): boolean {
  const [old, wanted] = [from, to].map((type) => /^numeric\((\d+),(\d+)\)$/.exec(type)?.slice(1).map(Number));
  if (!old || !wanted) return to === "jsonb" || (old !== undefined && to === "numeric");
  const [[oldPrecision = 0, oldScale = 0], [precision = 0, scale = 0]] = [old, wanted];
  return scale >= oldScale && precision - scale >= oldPrecision - oldScale;
}
