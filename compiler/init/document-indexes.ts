// The source's indexes: `unique:` or `indexes:` where a flow can say it, and otherwise a statement for a script.
import type { EntityProfile, LeftBehind, SourceIndex } from "../../runtime/plan/index.js";
import { comment, ident, join, type Sql, sql } from "../sql/index.js";
import { count } from "../syntax/diagnostics/index.js";
import type { DocumentColumn } from "./document-columns.js";
import { mostBytes } from "./document-facts.js";
import { addIndex, MAX_INDEX_BYTES, type Place } from "./document-tables.js";
import { filterSql } from "./index-filter.js";

/** What a flow cannot say: for a script, or for the list. */
export interface Remainder {
  readonly statements: readonly Sql[];
  readonly leftBehind: readonly LeftBehind[];
}

const UNCOPIED: Readonly<Record<Exclude<SourceIndex["kind"], "plain">, string>> = {
  text: "it is a text index; Postgres searches text with a GIN index of `to_tsvector`",
  geo: "it is a geo index, which needs PostGIS",
  wildcard: "it is a wildcard index",
  other: "Postgres has no index of its kind",
};

export function addIndexes(entity: EntityProfile, places: ReadonlyMap<string, Place>): Remainder {
  // A shorter index is not needed once a longer one starts with its columns.
  const ordered = entity.indexes.toSorted(
    (a, b) => Number(b.unique) - Number(a.unique) || b.keys.length - a.keys.length,
  );
  const outcomes = ordered.map((index) => ({ index, ...carry(entity, index, places) }));
  return {
    statements: outcomes.flatMap(({ statement }) => statement ?? []),
    leftBehind: outcomes.flatMap(({ index, lost }) =>
      lost.length > 0 ? { kind: "index", name: `${entity.name}.${index.name}`, reason: lost.join("; ") } : [],
    ),
  };
}

function carry(
  entity: EntityProfile,
  index: SourceIndex,
  places: ReadonlyMap<string, Place>,
): { readonly statement?: Sql; readonly lost: readonly string[] } {
  if (index.kind !== "plain") return { lost: [UNCOPIED[index.kind]] };
  const { expireAfterSeconds, caseBlind } = index;
  const lost =
    expireAfterSeconds === undefined
      ? []
      : [`its TTL of ${count(expireAfterSeconds, "second")}: in Postgres no row expires`];
  const keys = index.keys.flatMap(({ field, descending }) => {
    const place = field === undefined ? undefined : places.get(field);
    return place ? { ...place, descending } : [];
  });
  const table = keys[0]?.table;
  if (!table || keys.length < index.keys.length) return { lost: [...lost, "one of its fields has no column"] };
  if (keys.some((key) => key.table !== table)) return { lost: [...lost, "its fields are in different tables"] };
  // Lower case can take more bytes than upper.
  const bytes = keys.reduce((sum, { column }) => sum + mostBytes(column.field), 0) * (caseBlind ? 1.5 : 1);
  if (bytes > MAX_INDEX_BYTES) return { lost: [...lost, "a value may be too long for a Postgres index"] };

  const columnAt = (written: string): DocumentColumn | undefined =>
    table.columns.find(
      ({ field }) => field?.path.map((step) => (typeof step === "string" ? step : "[*]")).join(".") === written,
    );
  const where = index.partial && filterSql(index.partial, columnAt);
  const lacksFilter = index.partial !== undefined && where === undefined;
  if (lacksFilter) lost.push("its filter, so the index is of every row");
  const isUnique = index.unique && index.duplicates === 0 && !entity.sampled && !lacksFilter;
  if (index.unique && !isUnique) {
    lost.push(
      `its uniqueness, which ${index.duplicates ? `is broken by ${count(index.duplicates, "document")}` : "is not sure to hold"}`,
    );
  }

  const isLowered = ({ type }: DocumentColumn): boolean => caseBlind && type?.kind === "utf8";
  // Postgres reads an index in either direction, so only a change of direction needs saying.
  const turns = keys.some(({ descending }) => descending !== keys[0]?.descending);
  if (!where && !turns && !keys.some(({ column }) => isLowered(column))) {
    const names = keys.map(({ column }) => column.name);
    const isKnown = [table.key, ...(table.unique ?? [])].some((other) => other.join() === names.join());
    if (!isUnique) addIndex(table, names);
    else if (!isKnown) table.unique = [...(table.unique ?? []), names];
    return { lost };
  }
  const parts = keys.map(({ column, descending }) => {
    const value = isLowered(column) ? sql`lower(${ident(column.name)})` : ident(column.name);
    return descending ? sql`${value} DESC` : value;
  });
  const create = sql`CREATE ${isUnique ? sql`UNIQUE ` : sql``}INDEX ON ${ident(table.table)} (${join(parts)})`;
  const lines = [
    sql`-- ${comment(`${entity.name}: ${index.name}`)}`,
    where ? sql`${create} WHERE ${where};` : sql`${create};`,
  ];
  return { statement: join(lines, "\n"), lost };
}
