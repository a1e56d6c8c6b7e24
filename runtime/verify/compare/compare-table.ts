import type { Client } from "pg";
import { MASK } from "../../common/index.js";
import { isSecretColumn } from "../../letters/index.js";
import type { PlanColumn, PlanFlow, PlanTarget } from "../../plan/index.js";
import { quoteName } from "../../postgres/index.js";
import { describeTable, isUniqueOn, mappedColumns, quoteCopy, type Sink, targetRows } from "../../sink/index.js";
import { writtenSinceStart } from "../../store/index.js";
import { comparableText, expectedText, takesAnyValue } from "./comparable-text.js";
import { EXCUSED } from "./letters-last.js";
import type { Differences, RowDifference, TableVerification } from "./flow-verification.js";

const LONGEST_VALUE = 120;
/** How much of what two long values share is shown before the first character in which they differ. */
const LEAD_IN = 30;

export interface CompareOptions {
  readonly sink: Sink;
  /** The most examples of each kind of difference. */
  readonly limit: number;
  /** Whether the copy has the column that marks excused rows. */
  readonly marked: boolean;
  /** So many rows were in the table before the run, and need not be what the source gives. */
  readonly rowsBefore: number;
  readonly flow: PlanFlow;
  /** Only the rows that were written since this run started the flow are compared. */
  readonly writtenSince?: string;
  /** Only the rows that meet this condition are compared. It calls a row of either side `stored`. */
  readonly only?: string;
  /** The same, for the rows of a shared table that are this flow's. */
  readonly own?: string;
  /** A null that `on_missing` may have written is no difference, though the key has come since. */
  readonly forgivesNulled?: boolean;
}

/** `ingestion_metadata:` stamps a row with its run, which no second reading can give. */
export function isStamp({ name, reads }: PlanColumn): boolean {
  return reads.length === 0 && (name === "_load_id" || name === "_ingested_at");
}

/** Compares a target with its temporary copy. Postgres does the work, and spills to disk as it must. */
export async function compareTable(
  client: Client,
  target: PlanTarget,
  options: CompareOptions,
): Promise<TableVerification> {
  const table = await describeTable(client, options.sink, target);
  const mapped = table === undefined ? [] : await mappedColumns(client, target, table);
  const absent = target.columns
    .filter((column) => !mapped.some(({ planned }) => planned === column))
    .map(({ name }) => name);
  const unpaired = table === undefined || target.key.some((name) => absent.includes(name));
  const copy = quoteCopy(target);
  const defaulted: string[] = [];
  for (const { planned } of mapped.filter(takesAnyValue)) {
    const { rowCount } = await client.query(`SELECT FROM ${copy} WHERE ${quoteName(planned.name)} IS NULL LIMIT 1`);
    if (rowCount) defaulted.push(planned.name);
  }
  const columns = target.columns
    // Without a key, rows are paired by all their values, which must then be known.
    .filter(({ name }) => target.key.length > 0 || !defaulted.includes(name))
    .filter((column) => !isStamp(column) && (unpaired || !absent.includes(column.name)))
    .map(({ name }) => name);
  const key = target.key.filter((name) => columns.includes(name));

  const cells = (names: readonly string[], relation: string): string => {
    const texts = names.map((name) => {
      const column = mapped.find(({ planned }) => planned.name === name);
      const value = `stored.${quoteName(name)}`;
      return `(${column ? (relation === copy ? expectedText : comparableText)(column, value) : `${value}::text`}) COLLATE "C"`;
    });
    return `ARRAY[${texts.join(", ")}]::text[]`;
  };
  // Rows that share a key, or that are equal in a table without one, are paired off in turn.
  const rows = (relation: string, distinct: boolean, excused: string): string =>
    `SELECT key, cells, excused, ${distinct ? "1::bigint" : "row_number() OVER (PARTITION BY key ORDER BY excused, cells)"} AS nth
     FROM (SELECT ${cells(key.length > 0 ? key : columns, relation)} AS key, ${cells(key.length > 0 ? columns : [], relation)} AS cells, ${excused} AS excused
       FROM ${relation} AS stored WHERE ${options.only ?? "true"} AND ${options.own ?? "true"}) AS side`;
  const keyed = key.length > 0 && key.length === target.key.length;
  const source = rows(copy, keyed, options.marked ? EXCUSED : "false");
  const stored = unpaired
    ? `${rows(copy, true, "false")} WHERE false`
    : rows(storedRows(target, options), keyed && isUniqueOn(table, key), "false");
  const forgiven = target.columns.flatMap(({ name, onMissing }) =>
    options.forgivesNulled && onMissing === "set_null" ? name : [],
  );
  const filled = columns.map((name, at) => {
    const [ours, theirs] = [`source.cells[${at + 1}]`, `target.cells[${at + 1}]`];
    if (forgiven.includes(name)) return `CASE WHEN ${theirs} IS NOT NULL THEN ${ours} END`;
    return defaulted.includes(name) ? `coalesce(${ours}, ${theirs})` : ours;
  });
  const expectedCells =
    key.length > 0 && defaulted.length + forgiven.length > 0
      ? `CASE WHEN source.cells IS NOT NULL THEN ARRAY[${filled.join(", ")}] END`
      : "source.cells";
  await client.query(`
    DROP TABLE IF EXISTS pg_temp._ferry_differences;
    CREATE TEMP TABLE _ferry_differences AS
    SELECT key, ${expectedCells} AS source, target.cells AS target,
      CASE WHEN source.cells IS NULL THEN 'extra'
        WHEN source.excused AND (target.cells IS NULL OR ${options.rowsBefore > 0}) THEN 'refused'
        WHEN target.cells IS NULL THEN 'missing' ELSE 'different' END AS kind
    FROM (${source}) AS source FULL JOIN (${stored}) AS target USING (key, nth)
    WHERE ${expectedCells} IS DISTINCT FROM target.cells`);

  const [missing, extra, different, refused] = [
    await differences(client, "missing", columns, options.limit),
    await differences(client, "extra", columns, options.limit),
    await differences(client, "different", columns, options.limit),
    await differences(client, "refused", columns, 0),
  ];
  const byColumn = await client.query<{ column: string; count: number }>(
    `SELECT name AS column, count(*)::float8
     FROM _ferry_differences, unnest($1::text[], source, target) WITH ORDINALITY AS cell (name, ours, theirs, place)
     WHERE kind = 'different' AND ours IS DISTINCT FROM theirs GROUP BY place, name ORDER BY place`,
    [columns],
  );
  const expected = await client.query<{ count: number }>(
    `SELECT count(*)::float8 FROM ${copy} AS stored WHERE ${options.own ?? "true"}`,
  );
  const lacking = absent.length > 0 ? `it has no column ${absent.map((name) => `\`${name}\``).join(", ")}` : undefined;
  const fault = table === undefined ? "it does not exist" : lacking;
  // An insert leaves a lookup table's row as it finds it.
  const kept = target.distinct && options.flow.mode === "insert" ? different.count : 0;
  const stale = extra.count > 0 && options.rowsBefore > 0 ? await staleChildren(client, target, options) : 0;
  const unexplained = options.writtenSince
    ? different.count - kept
    : missing.count + different.count - kept + stale + Math.max(0, extra.count + kept - options.rowsBefore);
  const secret = target.columns.filter((column) => isSecretColumn(options.flow, column)).map(({ name }) => name);
  const shown = (found: Differences): Differences => withoutSecrets(found, key.length > 0 ? key : columns, secret);
  return {
    table: target.table,
    matches: fault === undefined && unexplained === 0,
    key,
    columns,
    expected: (expected.rows[0]?.count ?? 0) - refused.count,
    fault,
    refused: refused.count,
    missing: shown(missing),
    extra: shown(extra),
    different: shown(different),
    byColumn: byColumn.rows,
  };
}

/** Masks the values of the `secret` columns. `named` are the columns of an example's `key`. */
function withoutSecrets(found: Differences, named: readonly string[], secret: readonly string[]): Differences {
  const shown = (column: string, value: string | null): string | null =>
    value && secret.includes(column) ? MASK : value;
  const examples = found.examples.map(({ key, columns }) => ({
    key: key.map((value, place) => shown(named[place] ?? "", value)),
    columns: columns.map(({ column, source, target }) => ({
      column,
      source: shown(column, source),
      target: shown(column, target),
    })),
  }));
  return { ...found, examples };
}

function storedRows(target: PlanTarget, { sink, flow, writtenSince }: CompareOptions): string {
  const relation = targetRows(sink.database, target);
  if (writtenSince === undefined) return relation;
  return `(SELECT * FROM ${relation} WHERE ${writtenSinceStart(writtenSince, flow.name)})`;
}

/** An upsert replaces all children of the rows that it writes, so more of those than the source gives were not there before. */
async function staleChildren(client: Client, target: PlanTarget, options: CompareOptions): Promise<number> {
  const link = target.foreignKeys.find(({ references }) => references.table === target.parent);
  if (options.flow.mode !== "upsert" || !link) return 0;
  const texts = (names: readonly string[]): string =>
    names.map((name) => `${quoteName(name)}::text COLLATE "C"`).join(", ");
  const parents = `SELECT ${texts(link.references.columns)} FROM ${quoteCopy(link.references)}
    WHERE NOT ${options.marked ? EXCUSED : "false"}`;
  const count = (relation: string): string =>
    `(SELECT count(*) FROM ${relation} WHERE (${texts(link.columns)}) IN (${parents}))`;
  const stored = targetRows(options.sink.database, target);
  const { rows } = await client.query<{ count: number }>(
    `SELECT greatest(${count(stored)} - ${count(quoteCopy(target))}, 0)::float8 AS count`,
  );
  return rows[0]?.count ?? 0;
}

const shortened = (text: string, from = "1"): string =>
  `CASE WHEN ${from} > 1 THEN '…' ELSE '' END || substr(${text}, ${from}, ${LONGEST_VALUE})
   || CASE WHEN length(${text}) >= ${from} + ${LONGEST_VALUE} THEN '…' ELSE '' END`;

// Whole values stay in Postgres. Shorter keys come first, which puts 9 before 10.
const EXAMPLES = `
  SELECT ARRAY(SELECT ${shortened("part")} FROM unnest(key) AS part) AS key, (
    SELECT coalesce(json_agg(json_build_object(
      'column', name, 'source', ${shortened("ours", "start")}, 'target', ${shortened("theirs", "start")}) ORDER BY place), '[]')
    FROM unnest($2::text[], source, target) WITH ORDINALITY AS cell (name, ours, theirs, place), LATERAL (
      SELECT greatest(min(at) - ${LEAD_IN}, 1) AS start
      FROM generate_series(1, least(length(ours), length(theirs), 100000) + 1, ${LEAD_IN}) AS at
      WHERE greatest(length(ours), length(theirs)) > ${LONGEST_VALUE} AND substr(ours, at, ${LEAD_IN}) <> substr(theirs, at, ${LEAD_IN})
    ) AS parting
    WHERE kind = 'different' AND ours IS DISTINCT FROM theirs) AS columns
  FROM (SELECT * FROM _ferry_differences WHERE kind = $1 ORDER BY length(key[1]), key LIMIT $3) AS example`;

async function differences(
  client: Client,
  kind: string,
  columns: readonly string[],
  limit: number,
): Promise<Differences> {
  const counted = await client.query<{ count: number }>(
    "SELECT count(*)::float8 FROM _ferry_differences WHERE kind = $1",
    [kind],
  );
  const count = counted.rows[0]?.count ?? 0;
  if (count === 0 || limit === 0) return { count, examples: [] };
  return { count, examples: (await client.query<RowDifference>(EXAMPLES, [kind, columns, limit])).rows };
}
