import { postgresType } from "../../core/types/index.js";
import {
  call,
  callHelper,
  code,
  type Code,
  column,
  command,
  type CommonTable,
  type CreateTable,
  ident,
  insert,
  literal,
  namer,
  parenthesized,
  type Relation,
  select,
  sql,
  type Statement,
  subquery,
  table,
  tableName,
} from "../../sql/index.js";
import { type Column, indexColumns, rowAlias, type StagedColumn, type Target } from "../ir/index.js";
import { enumOf } from "../resolve/index.js";
import { array, codeOf, fewSortKeys, namesOf, operandOf, qualified, sortKey, sought } from "./expressions.js";
import type { FlowStep } from "./flow-files.js";
import { probeKey } from "./key-steps.js";
import { originOf } from "./origins.js";
import { definitionOf, splitColumns } from "./row-table.js";
import type { Tables } from "./tables.js";
import { countWritten, insertIntoTarget } from "./target-writes.js";

// A `distinct:` target collects candidates from every partition in a holding table, and chooses when its flow ends.

type Held = StagedColumn & Pick<Column, "type"> & { readonly value: Code };

/** The name of a chunk's rows in a `WITH`, where it would hide a target of the same name. */
const CANDIDATES = "_ferry_candidates";

/** The target's columns, and those that decide between rows which `order_by` leaves tied. */
function heldColumns({ columns, tieBreak, rows }: Target): { mapped: readonly Held[]; ties: readonly Held[] } {
  const name = namer(namesOf(columns));
  const depth = rows.path.length;
  const keys = tieBreak.map((value, nth) => ({
    name: name(`_source_key_${nth + 1}`),
    type: value.type,
    postgresType: postgresType(value.type),
    value: operandOf(value),
  }));
  const indexes = indexColumns(depth).map((index): Held => {
    const value = column(rowAlias(depth), index);
    return { name: name(index), type: { kind: "int", bits: 32, signed: true }, postgresType: sql`integer`, value };
  });
  return { mapped: columns.map((one) => ({ ...one, value: codeOf(one.stored) })), ties: [...keys, ...indexes] };
}

// Plain `json` and some native types, such as `point`, have neither equality nor order.
function comparesAsText({ type, postgresType: stored }: Pick<Column, "type" | "postgresType">): boolean {
  return stored === "json" || stored === "json[]" || (type.kind === "list" ? type.element : type).kind === "native";
}

/** The values in which two rows of one key may differ. Ingestion metadata always does, and is left out. */
export function compared({ columns, key }: Target): readonly Code[] {
  return columns
    .filter(({ config }) => config)
    .map((one) => (comparesAsText(one) && !key.includes(one) ? sql`${ident(one.name)}::text` : ident(one.name)));
}

// An enum is held in its own type, and `json` perhaps verbatim, but each sorts as it does in an expression.
function heldOrder(held: Held, descending: boolean = false): Code {
  const name = ident(held.name);
  const differs = enumOf(held) !== undefined || held.postgresType === "json";
  return sortKey(differs ? sql`${name}::${postgresType(held.type)}` : name, held.type, descending);
}

/** The clauses that keep, of the rows that are alike in these values, the one that the target prefers. */
export function preferred(
  target: Target,
  alike: readonly Code[],
): { distinct: readonly Code[]; orderBy: readonly Code[] } {
  const { mapped, ties } = heldColumns(target);
  const asked = (target.config.distinct?.orderBy ?? []).flatMap(({ by, descending }) =>
    mapped.filter(({ name }) => name === by.value).map((one) => heldOrder(one, descending)),
  );
  const rest = [...ties, ...(target.tieBreak.length === 0 ? mapped : [])].map((one) =>
    comparesAsText(one) ? sql`${ident(one.name)}::text COLLATE "C"` : heldOrder(one),
  );
  return { distinct: alike, orderBy: [...alike, ...asked, ...fewSortKeys(rest)] };
}

const MOST_INDEX_COLUMNS = 32;
const OF_FIXED_SIZE: readonly string[] = ["bool", "int", "float", "date", "timestamp", "uuid"];

/**
 * The key, and then as much of the preferred order as an index is sure to hold. With all of it, choosing a key's row
 * takes no longer for the many records that hold that key.
 */
export function indexedOrder(target: Target): readonly Code[] {
  const { mapped, ties } = heldColumns(target);
  const asked = (target.config.distinct?.orderBy ?? []).flatMap(({ by, descending }) =>
    mapped.filter(({ name }) => name === by.value).map((held) => ({ held, descending })),
  );
  const order = [...asked, ...ties.map((held) => ({ held, descending: false }))];
  // The source has an index on its key, so a text in that is short enough.
  const fits = ({ held }: (typeof order)[number]): boolean =>
    OF_FIXED_SIZE.includes(held.type.kind) || (held.type.kind === "utf8" && ties.includes(held));
  const end = isPacked(target) ? 0 : order.findIndex((each) => !fits(each));
  const sorted = (end < 0 ? order : order.slice(0, end)).map(({ held, descending }) => heldOrder(held, descending));
  return [...namesOf(target.key).map(ident), ...sorted].slice(0, MOST_INDEX_COLUMNS);
}

/** While the flow is followed, lists the keys whose rows must be chosen again. */
export function touchedTable(tables: Tables, target: Target): string {
  return tables.workTable("touched", target);
}

export function holdingTable(tables: Tables, target: Target): string {
  return tables.workTable("held", target);
}

/** A row that fills the target may have no room for its ties. It is then held as one text, beside them and its key. */
function isPacked(target: Target): boolean {
  const { mapped, ties } = heldColumns(target);
  return splitColumns([...mapped, ...ties]).length > 1;
}

function packedColumn({ columns }: Target): string {
  return namer(namesOf(columns))("_row");
}

/** The holding table, with the target's columns and the ties, called `held`. */
export function heldRows(tables: Tables, target: Target): Relation {
  const holding = holdingTable(tables, target);
  if (!isPacked(target)) return table(holding, "held");
  const row = code`${column("packed", packedColumn(target))}::${ident(earlyTable(tables, target))}`;
  const unpacked = select({
    columns: [sql`unpacked.*`, ...qualified("packed", namesOf(heldColumns(target).ties))],
    from: table(holding, "packed"),
    joins: [
      { kind: "lateral", relation: { kind: "function", call: call(sql`unnest`, array([row])), alias: "unpacked" } },
    ],
  });
  return subquery(unpacked, "held");
}

/** Has the rows that partitions wrote themselves, under `strict_lookup` or as the children of an upsert. */
export function earlyTable(tables: Tables, target: Target): string {
  return tables.workTable("early", target);
}

export function lookupWorkTables(tables: Tables, target: Target): readonly CreateTable[] {
  const { mapped, ties } = heldColumns(target);
  const held = isPacked(target) ? [...target.key, { name: packedColumn(target), postgresType: sql`text` }] : mapped;
  return [
    {
      kind: "create table",
      table: holdingTable(tables, target),
      columns: [...held, ...ties, ...originOf(tables.flow.driver)].map(definitionOf),
    },
    {
      kind: "create table",
      table: earlyTable(tables, target),
      columns: mapped.map(definitionOf),
      primaryKey: namesOf(target.key),
    },
  ];
}

/** A temporary table like the target, to refuse a row while its record can still be rejected. */
export function trialStep(tables: Tables, target: Target): FlowStep {
  const { table: name, key, indexes, unique } = target.config;
  const trial = tables.trial(target);
  const kept = array(namesOf(target.columns).map(literal));
  return {
    file: "stage",
    name: `trial table of ${name}`,
    note: "A row that the target would refuse rejects its record here.",
    statements: [
      command(
        sql`CREATE TEMP TABLE ${ident(trial)} (LIKE ${tableName(target.sqlName)} INCLUDING CONSTRAINTS) ON COMMIT DROP`,
      ),
      select({ columns: [callHelper("keep_columns", literal(ident(trial)), kept)] }),
      ...[key, ...indexes, ...unique].map(
        (names): Statement => ({ kind: "create index", table: trial, columns: names.map(({ value }) => value) }),
      ),
    ],
  };
}

function candidateRows(tables: Tables, target: Target): CommonTable {
  const { mapped, ties } = heldColumns(target);
  const columns = [...mapped, ...ties, ...originOf(tables.flow.driver)].map(({ name, value }) => ({ name, value }));
  return { name: CANDIDATES, statement: tables.select(target.rows, { columns, layout: "listed" }) };
}

export function holdStep(tables: Tables, target: Target): FlowStep {
  const { table: name, path, distinct } = target.config;
  const names = namesOf(target.columns);
  const key = namesOf(target.key).map(ident);
  const from = table(CANDIDATES);
  const tried = insert({
    table: tables.trial(target),
    columns: names,
    rows: select({ distinct: compared(target), columns: names.map(ident), from }),
  });
  // Postgres would call it `row`, and `ORDER BY` would take it for a column of that name.
  const packed = { name: packedColumn(target), value: code`${call(sql`ROW`, ...names.map(ident))}::text` };
  // A followed record holds its rows whoever else does, since the others may be deleted.
  const origin = namesOf(originOf(tables.flow.driver)).map(ident);
  const columns = isPacked(target)
    ? [...key, packed, ...namesOf(heldColumns(target).ties).map(ident), ...origin]
    : [sql`*`];
  const hold = insert({
    with: [candidateRows(tables, target), { name: "tried", statement: tried }],
    table: holdingTable(tables, target),
    rows: select({ ...preferred(target, [...origin, ...(distinct?.orderBy ? key : compared(target))]), columns, from }),
  });
  const note = `${path}. The rows wait here until finalize.sql's gather step inserts one for each key.`;
  return { file: "load", name: `hold ${name}`, note, target: name, statements: [hold] };
}

/** Only the table itself can say what its triggers and unique indexes refuse. Of two partitions, one claims a key. */
export function earlyStep(tables: Tables, target: Target): FlowStep {
  const { table: name } = target.config;
  const key = namesOf(target.key);
  const isStored = probeKey(target.sqlName, target, sought(qualified("candidate", key), target.key));
  const claimed = insert({
    table: earlyTable(tables, target),
    rows: select({
      ...preferred(target, key.map(ident)),
      columns: namesOf(target.columns).map(ident),
      from: table(CANDIDATES, "candidate"),
      where: [code`${parenthesized(isStored)} IS NULL`],
    }),
    onConflict: {},
    returning: sql`*`,
  });
  const written = insertIntoTarget(target, select({ columns: [sql`*`], from: table("claimed") }), false);
  const statement: Statement = {
    ...countWritten(target, { inserted: sql`count(*)` }, { from: table("claimed") }),
    with: [
      candidateRows(tables, target),
      { name: "claimed", statement: claimed },
      { name: "written", statement: written },
    ],
  };
  return {
    file: "load",
    name: `new keys of ${name}`,
    ...(target.parentKey
      ? { note: "All rows of a key come from one record, so they replace its old ones in the same transaction." }
      : {
          note: "The first row of a key is written with its record, which the table can then reject.",
          when: ["strict_lookup"],
        }),
    target: name,
    statements: [statement],
  };
}
