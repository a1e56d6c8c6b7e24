// What following adds to the sink until cutover.
import type { OriginTable } from "../../../runtime/plan/index.js";
import {
  clauses,
  code,
  type Code,
  commas,
  command,
  type CreateTable,
  digestedName,
  ident,
  nameList,
  namer,
  sql,
  type Statement,
  tableName,
} from "../../sql/index.js";
import type { Target } from "../ir/index.js";
import {
  addedOrigin,
  copiedOrigin,
  definitionOf,
  holdingTable,
  namesOf,
  originOf,
  type OriginPart,
  SOUGHT,
  type Tables,
  touchedTable,
} from "../lower/index.js";

export function lookupsOf({ flow }: Tables): readonly Target[] {
  return flow.targets.filter(({ config }) => config.distinct);
}

export function lettersTable(tables: Tables): string {
  return tables.workTable("letters");
}

/** The tables that say what each record sought: in each join, and by each column with `on_missing`. */
export function linkTables(tables: Tables): readonly string[] {
  const { joins, targets } = tables.flow;
  const ofReferences = targets.flatMap((target) =>
    target.columns.filter(({ reference }) => reference).map((column) => tables.referenceLinks(target, column)),
  );
  return [...joins.map((join) => tables.links(join)), ...ofReferences];
}

/** The columns in which a target, unless it is a lookup table, has its rows' origins. */
export function originIn({ flow }: Tables, target: Target): readonly string[] {
  return namesOf(copiedOrigin(flow, target) ?? addedOrigin(flow, target));
}

/** The work tables that only a followed driver has. */
export function followWorkTables(tables: Tables): readonly CreateTable[] {
  const { driver } = tables.flow;
  if (!driver.followed) return [];
  const origin = originOf(driver).map(definitionOf);
  const letter = [
    { name: "letter", type: sql`bigint`, comment: "its id in _ferry_dlq" },
    { name: "clash", type: sql`boolean`, comment: "its key is another record's, or a table refused it" },
  ];
  return [
    ...linkTables(tables).map(
      (table): CreateTable => ({ kind: "create table", table, columns: [...origin, definitionOf(SOUGHT)] }),
    ),
    ...lookupsOf(tables).map((target): CreateTable => {
      const id = { name: touchedId(target), type: sql`bigint`, identity: true };
      return {
        kind: "create table",
        table: touchedTable(tables, target),
        columns: [id, ...target.key.map(definitionOf)],
        primaryKey: [id.name],
      };
    }),
    { kind: "create table", table: lettersTable(tables), columns: [...origin, ...letter] },
  ];
}

export function touchedId({ key }: Target): string {
  return namer(namesOf(key))("_entry");
}

/** The statements that give the targets their origin columns, and those that drop them, which rewrites no table. */
export function originColumns({ flow }: Tables): {
  readonly add: readonly Statement[];
  readonly drop: readonly Statement[];
} {
  const alter = (table: Code, action: (part: OriginPart) => Code): readonly Statement[] =>
    flow.targets.flatMap((target) => {
      const actions = addedOrigin(flow, target).map(action);
      return actions.length > 0 ? command(clauses([code`${table} ${tableName(target.sqlName)}`, commas(actions)])) : [];
    });
  return {
    add: alter(
      sql`ALTER TABLE`,
      ({ name, postgresType }) => sql`ADD COLUMN IF NOT EXISTS ${ident(name)} ${postgresType}`,
    ),
    drop: alter(sql`ALTER TABLE IF EXISTS`, ({ name }) => sql`DROP COLUMN IF EXISTS ${ident(name)}`),
  };
}

/** Every table whose rows have the driver's origins. */
export function originTables(tables: Tables): readonly OriginTable[] {
  const { flow } = tables;
  const origin = namesOf(originOf(flow.driver));
  return [
    ...flow.targets.map((target): OriginTable => {
      if (target.config.distinct) return { table: holdingTable(tables, target), role: "held", origin };
      return {
        table: target.config.table,
        role: "target",
        origin: originIn(tables, target),
      };
    }),
    ...linkTables(tables).map((table): OriginTable => ({ table, role: "links", origin })),
    { table: lettersTable(tables), role: "letters", origin },
  ];
}

/** An index that lasts until cutover. `definition` follows the table's name. */
export function followIndex(tables: Tables, purpose: string, table: string, definition: Code): Statement {
  const target = tables.flow.targets.find(({ config }) => config.table === table);
  const meaning = JSON.stringify([purpose, target?.config.shared ? target.config.path : table]);
  const stem = target?.config.name ?? table.replace(/^_ferry_/, "");
  const name = tables.permanent(digestedName(`_ferry_${purpose}_${stem}`, meaning), meaning);
  return command(
    clauses([
      sql`CREATE INDEX IF NOT EXISTS ${ident(name)}`,
      code`ON ${tableName(target?.sqlName ?? table)} ${definition}`,
    ]),
  );
}

/** A document's `_id` may be longer than a B-tree's entry, so its index is a hash. */
export function originIndex(tables: Tables, table: string, origin: readonly string[], ofDocuments: boolean): Statement {
  return followIndex(tables, "origin", table, ofDocuments ? code`USING hash ${nameList(origin)}` : nameList(origin));
}
