// The SQL that tests a whole chunk against its targets' constraints. It only picks suspects: Postgres judges them.
import { quoteName } from "../../postgres/index.js";
import type { ForeignKey, UniqueIndex } from "./table-rules.js";
import type { TriedTarget } from "./tried-targets.js";

/** The records that a constraint may refuse, and those that decide whether it does. */
export const SUSPECTS = "_ferry_suspects";

/** The temporary table of the rows that the flow's `nth` tried target is to gain, each with its `_ferry_record`. */
export function proposedRows(nth: number): string {
  return `_ferry_proposed_${nth}`;
}

/** Works out the rows in the table's own types, with its defaults and generated columns, but under no constraint. */
export function proposeRows(tried: TriedTarget, proposed: string): string[] {
  const { columns, rows } = tried.insert;
  const definitions = tried.rules.columns.map(({ name, definition }) => `${quoteName(name)} ${definition}`);
  return [
    `CREATE TEMP TABLE ${proposed} (_ferry_record integer, ${definitions.join(", ")})`,
    `INSERT INTO ${proposed} (_ferry_record, ${columns}) SELECT _record, ${rows}`,
    ...keepStoredValues(tried, proposed),
  ];
}

/** An upsert leaves the columns that the flow does not write as they are. */
function keepStoredValues({ target, insert, rules }: TriedTarget, proposed: string): string[] {
  const written = new Set(target.columns.map(({ name }) => name));
  const kept = rules.columns.filter(({ name, isGenerated }) => !isGenerated && !written.has(name));
  if (!insert.onConflict || kept.length === 0) return [];
  const names = kept.map(({ name }) => name);
  const stored = `FROM ${target.only ? "ONLY " : ""}${insert.table} AS stored
    WHERE (${listed(target.key, "stored.")}) = (${listed(target.key, "proposed.")}) LIMIT 1`;
  return [
    `UPDATE ${proposed} AS proposed SET (${listed(names)}) = (SELECT ${listed(names, "stored.")} ${stored})
     WHERE (SELECT true ${stored})`,
  ];
}

/** Adds a target's suspects to the list. */
export function listSuspects(tried: TriedTarget, proposed: string): string[] {
  const violations = [...tried.rules.violations, ...tried.outwardKeys.flatMap(isOrphan)];
  const alone = `SELECT _ferry_record FROM ${proposed} AS proposed WHERE ${violations.join(" OR ") || "false"}`;
  const clashing = tried.rules.uniqueIndexes
    .filter((index) => !isKeyOfFlow(tried, index))
    .flatMap((index) => clashes(tried, index, proposed));
  return [alone, ...clashing].map((query) => `INSERT INTO ${SUSPECTS} ${query}`);
}

/** Whether the suspects include every record that may free a unique value for a later one, as an upsert can. */
export function findsEveryRelease({ insert, rules }: TriedTarget): boolean {
  return (
    !insert.onConflict || rules.uniqueIndexes.every(({ nullsClash, isDeferrable }) => !nullsClash && !isDeferrable)
  );
}

function isOrphan({ rows, keys, matchesFull }: ForeignKey): string[] {
  if (rows === null) return [];
  const own = keys.map(({ column }) => `proposed.${quoteName(column)}`);
  const equal = keys.map(({ referenced, equals }, nth) => `stored.${quoteName(referenced)} ${equals} ${own[nth]}`);
  const isChecked = matchesFull ? `num_nonnulls(${own.join(", ")}) > 0` : `num_nulls(${own.join(", ")}) = 0`;
  return [`${isChecked} AND (SELECT true FROM ${rows} AS stored WHERE ${equal.join(" AND ")} LIMIT 1) IS NULL`];
}

/** The flow's own SQL has already rejected the records that repeat its `key:`. */
function isKeyOfFlow({ target, rules }: TriedTarget, { keys }: UniqueIndex): boolean {
  const isIndexed = (name: string): boolean =>
    keys.some(({ column }) => column === name) && rules.columns.some((one) => one.name === name && one.isPlain);
  return target.key.length > 0 && target.key.every(isIndexed);
}

/** Queries for the records whose value in the index a stored row has, or another row of the chunk. */
function clashes({ target, insert }: TriedTarget, index: UniqueIndex, proposed: string): string[] {
  const { rows, keys, predicate, nullsClash } = index;
  const values = keys.map(({ value }) => value).join(", ");
  const names = keys.map((_, nth) => `_ferry_value_${nth}`);
  const isIndexed = predicate ?? "true";
  const flowKey = insert.onConflict ? target.key : [];
  const entries = `(
    SELECT _ferry_record, ${values}, ROW(${listed(flowKey)}) FROM ${proposed} WHERE ${isIndexed} AND num_nulls(${values}) = 0
  ) AS entry (_ferry_record, ${names.join(", ")}, _ferry_key)`;
  const equal = keys.map(({ value, equals }, nth) => `${value} ${equals} entry.${names[nth]}`);
  const holder = `FROM ${rows} AS stored WHERE ${isIndexed} AND ${equal.join(" AND ")}`;

  const repeated = `SELECT unnest(array_agg(_ferry_record)) FROM ${entries} GROUP BY ${names.join(", ")} HAVING count(*) > 1`;
  // No index finds a null by `=`.
  const nulls = nullsClash
    ? [`SELECT _ferry_record FROM ${proposed} WHERE ${isIndexed} AND num_nulls(${values}) > 0`]
    : [];
  if (flowKey.length === 0) {
    return [repeated, ...nulls, `SELECT _ferry_record FROM ${entries} WHERE (SELECT true ${holder} LIMIT 1)`];
  }
  // A row does not clash with the one that it replaces. Whoever replaces any other holder may free the value in time.
  const holderKey = flowKey.map((_, nth) => `_ferry_key_${nth}`).join(", ");
  const taken = `WITH taken (_ferry_record, ${holderKey}) AS (
      SELECT _ferry_record, holder.* FROM ${entries}, LATERAL (SELECT ${listed(flowKey)} ${holder} LIMIT 1) AS holder
      WHERE ROW(holder.*)::text COLLATE "C" <> entry._ferry_key::text
    )
    SELECT _ferry_record FROM taken
    UNION ALL SELECT _ferry_record FROM ${proposed} WHERE (${listed(flowKey)}) IN (SELECT ${holderKey} FROM taken)`;
  return [repeated, ...nulls, taken];
}

function listed(names: readonly string[], prefix = ""): string {
  return names.map((name) => prefix + quoteName(name)).join(", ");
}
