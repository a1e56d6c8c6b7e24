// While a flow is followed, the copy of a joined entity is a mirror: it lasts until cutover, and its rows are replaced as
// their records change. Records are copied into a temporary table first, and go from there with all that is worked out.
import { postgresType } from "../../core/types/index.js";
import {
  code,
  columnsIn,
  command,
  type CreateTable,
  ident,
  insert,
  type Insert,
  listClause,
  parenthesized,
  select,
  sql,
  type Statement,
  table,
} from "../../sql/index.js";
import type { Join } from "../ir/index.js";
import { codeOf, namesOf, qualified } from "./expressions.js";
import { matchColumns } from "./match-columns.js";
import { type OriginPart, originOf, SOUGHT, soughtDigest } from "./origins.js";
import { createParts, definitionOf, partsOf, relationOf } from "./row-table.js";
import type { Tables } from "./tables.js";

/** What a mirror has besides the staged columns. */
function workedOut(tables: Tables, join: Join): readonly OriginPart[] {
  const converted = matchColumns(tables, join).flatMap(({ name, computed }) =>
    computed ? { name, postgresType: postgresType(computed.type), value: codeOf(computed) } : [],
  );
  const sought = tables.flow.driver.followed ? [{ ...SOUGHT, value: soughtDigest(join, "own") }] : [];
  return [...converted, ...originOf(join.input, join.alias), ...sought];
}

export function createMirror(tables: Tables, join: Join): readonly CreateTable[] {
  const more = workedOut(tables, join).map(definitionOf);
  return createParts(tables.joined(join), false).map((part, nth) =>
    nth === 0 ? { ...part, columns: [...part.columns, ...more] } : part,
  );
}

/** Moves the copied records into the mirror. `around` may wrap the insert into its first part. */
export function fillMirror(
  tables: Tables,
  join: Join,
  around = (rows: Insert): Statement => rows,
): readonly Statement[] {
  const [mirror, copied] = [tables.joined(join), tables.copied(join)];
  // The parts of a row share its `_record`. The part that tells the next free one is written last.
  const [last] = mirror.overflow;
  const taken = last && select({ columns: [sql`coalesce(max(_record) + 1, 0)`], from: table(last.name) });
  const record = taken ? code`_record + ${parenthesized(taken)}` : sql`_record`;
  const more = workedOut(tables, join);
  const first = select({
    columns: [record, ...qualified(join.alias, namesOf(mirror.columns)), ...more],
    from: relationOf(copied, join.alias, columnsIn(more.map(({ value }) => value))),
    layout: "listed",
  });
  const others = mirror.overflow.map(({ name, columns }, nth) => {
    const from = table(copied.overflow[nth]?.name ?? "");
    return insert({
      table: name,
      rows: select({ columns: [record, ...namesOf(columns).map(ident)], from, layout: "packed" }),
    });
  });
  return [
    around(insert({ table: mirror.name, rows: first })),
    ...others.toReversed(),
    command(listClause(sql`TRUNCATE`, namesOf(partsOf(copied)).map(ident))),
  ];
}
