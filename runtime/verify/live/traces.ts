// All that a followed input's records leave on the sink, as queries of one shape, whatever kind of table holds it.
import type { Client } from "pg";
import { followOf } from "../../changes/index.js";
import type { OriginTable, PlanFlow, PlanTarget } from "../../plan/index.js";
import { quoteName, quoteRelation } from "../../postgres/index.js";
import { describeTable, type MappedColumn, mappedColumns, quoteCopy, type Sink, targetRows } from "../../sink/index.js";
import { DRIVER, ExpectedLetters, lettersByOrigin, type QueuedInput, queuedKeys } from "../../store/index.js";
import { comparableText, expectedText, followedLetters, isStamp, takesAnyValue } from "../compare/index.js";

/** A flow's driver, or one of its joined entities. */
export interface TracedInput extends QueuedInput {
  /** The Postgres type of each part of its origins. */
  readonly types: readonly string[];
  readonly traces: readonly Trace[];
}

/** What one table has of an input's records. */
export interface Trace {
  readonly table: string;
  readonly role: OriginTable["role"] | "mirror";
  /** A query for its rows. Each has the columns of `originColumns`, a `digest` of its values, and whether it is a `clash`. */
  readonly stored: string;
  /** The same for its temporary copy. */
  readonly copy: string;
}

/** The copies must exist. Absent if a target, or one of its columns, does not. `ownRows` is from `borrowOthersRows`. */
export async function traceInputs(
  client: Client,
  sink: Sink,
  flow: PlanFlow,
  ownRows: ReadonlyMap<string, string>,
): Promise<TracedInput[] | undefined> {
  const { driver, joins } = followOf(flow);
  if (!driver) throw new Error(`the driver of ${flow.name} is not followed`);
  const inBoth = (rows: (schema: string) => string): Pick<Trace, "stored" | "copy"> => ({
    stored: rows(sink.database.schema),
    copy: rows("pg_temp"),
  });
  const stamps = flow.targets.flatMap(({ columns }) => columns.filter(isStamp)).map(({ name }) => name);

  const traces: Trace[] = [];
  for (const { table, role, origin } of driver.tables) {
    if (role === "letters") {
      traces.push({ table: "_ferry_dlq", role, ...letterRows(sink, flow, origin, driver.originTypes) });
      continue;
    }
    const target = flow.targets.find((each) => role === "target" && each.table === table);
    if (target) {
      const mapped = await comparedColumns(client, sink, target);
      if (!mapped) return undefined;
      const rows = (from: string, textOf: typeof comparableText): string =>
        rowsOf(
          `${from} AS stored WHERE ${ownRows.get(table) ?? "true"}`,
          storedColumns(origin),
          mapped.map((column) => textOf(column, `stored.${quoteName(column.planned.name)}`)),
        );
      traces.push({
        table,
        role,
        stored: rows(targetRows(sink.database, target), comparableText),
        copy: rows(quoteCopy(target), expectedText),
      });
      continue;
    }
    const cells = await workCells(client, table, "stored", stamps);
    const rows = (schema: string): string =>
      rowsOf(`${quoteRelation({ schema, name: table })} AS stored`, storedColumns(origin), cells);
    traces.push({ table, role, ...inBoth(rows) });
  }

  const inputs: TracedInput[] = [{ flow: flow.name, input: DRIVER, types: driver.originTypes, traces }];
  for (const { alias, table, changes } of joins) {
    if (!changes) throw new Error(`the join ${alias} of ${flow.name} is not followed`);
    const parts = laterParts(flow, alias, table);
    const cells = await workCells(client, table, "stored", ["_record"]);
    for (const [nth, part] of parts.entries())
      cells.push(...(await workCells(client, part, `part${nth}`, ["_record"])));
    const rows = (schema: string): string => {
      const joined = parts.map(
        (name, nth) => `LEFT JOIN ${quoteRelation({ schema, name })} AS part${nth} USING (_record)`,
      );
      const from = [`${quoteRelation({ schema, name: table })} AS stored`, ...joined].join(" ");
      return rowsOf(from, storedColumns(changes.origin), cells);
    };
    const mirror: Trace = { table, role: "mirror", ...inBoth(rows) };
    inputs.push({ flow: flow.name, input: alias, types: changes.originTypes, traces: [mirror] });
  }
  return inputs;
}

export function originColumns({ types }: Pick<TracedInput, "types">): string[] {
  return types.map((_, nth) => `origin${nth}`);
}

export function storedColumns(names: readonly string[]): string[] {
  return names.map((name) => `stored.${quoteName(name)}`);
}

/** The parts of the origin that a `ChangeKey` stands for. Two texts may stand for one origin. */
export function parsedKey({ types }: Pick<TracedInput, "types">, key: string): string[] {
  return types.map((type, nth) => (types.length === 1 ? `${key}::${type}` : `(${key}::json ->> ${nth})::${type}`));
}

/** The `ChangeKey` of an origin; null if any part is. Unlike a cast, `concat` gives a value as Postgres prints it. */
export function printedKey(parts: readonly string[]): string {
  const texts = parts.map((part) => `concat(${part})`).join(", ");
  const key = parts.length === 1 ? texts : `json_build_array(${texts})::text`;
  return `CASE WHEN num_nulls(${parts.join(", ")}) = 0 THEN ${key} END`;
}

/** Postgres cannot see how many keys are queued, and a nested loop over them would be quadratic. */
export const BEFORE_QUEUED_AMONG = "SET LOCAL enable_nestloop = off";

/** A query for those of a query's `key`s that have a change queued, on their own or with the whole entity. */
export function queuedAmong(migration: string, input: TracedInput, keys: string): string {
  const parsed = (alias: string): string => parsedKey(input, `${alias}.key`).join(", ");
  return `WITH given AS MATERIALIZED (${keys}), queued AS MATERIALIZED (${queuedKeys(migration, input)})
    SELECT key FROM given WHERE (${parsed("given")}) IN (SELECT ${parsed("queued")} FROM queued)
    UNION SELECT key FROM given WHERE EXISTS (SELECT FROM queued WHERE key IS NULL)`;
}

function rowsOf(from: string, origin: readonly string[], cells: readonly string[], clash = "false"): string {
  const parts = origin.map((part, nth) => `${part} AS origin${nth}`);
  const texts = cells.map((cell) => `(${cell}) COLLATE "C"`);
  const digest = `sha256(textsend((ARRAY[${texts.join(", ")}]::text[])::text))`;
  return `SELECT ${parts.join(", ")}, ${digest} AS digest, ${clash} AS clash FROM ${from}`;
}

/** A letter's words and its copy of the record are left out: `dead_letters:` may have changed since it was made. */
function letterRows(
  sink: Sink,
  flow: PlanFlow,
  origin: readonly string[],
  types: readonly string[],
): Pick<Trace, "stored" | "copy"> {
  const cells = ["source_id::text", "target", "clash::text"];
  const stored = `(${lettersByOrigin(followedLetters(sink, flow)!)}) AS stored`;
  return {
    stored: rowsOf(stored, storedColumns(origin), cells, "clash IS TRUE"),
    copy: rowsOf(`${ExpectedLetters.TABLE} WHERE key IS NOT NULL`, parsedKey({ types }, "key"), cells),
  };
}

/** Those in which rebuilding a record gives the same value again. */
async function comparedColumns(client: Client, sink: Sink, target: PlanTarget): Promise<MappedColumn[] | undefined> {
  const table = await describeTable(client, sink, target);
  const mapped = table ? await mappedColumns(client, target, table) : [];
  if (mapped.length < target.columns.length) return undefined;
  return mapped.filter((column) => !isStamp(column.planned) && !takesAnyValue(column));
}

async function workCells(client: Client, table: string, alias: string, except: readonly string[]): Promise<string[]> {
  const { fields } = await client.query(`TABLE pg_temp.${quoteName(table)} LIMIT 0`);
  return fields.filter(({ name }) => !except.includes(name)).map(({ name }) => `${alias}.${quoteName(name)}::text`);
}

/** A mirror that is too wide for one row has as many parts as the table that fills it. They are made one after another. */
function laterParts({ joins, splitTables, workTables }: PlanFlow, alias: string, mirror: string): readonly string[] {
  const { input } = joins.find((join) => join.alias === alias)!;
  const copied = input.shape === "rows" ? input.table : input.staging.table;
  const count = splitTables?.find(({ parts }) => parts[0]?.table === copied)?.parts.length ?? 1;
  const first = workTables.indexOf(mirror);
  return workTables.slice(first + 1, first + count);
}
