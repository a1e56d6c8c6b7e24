// Keeping a mirror up with its entity, and finding the records that a change to it concerns.
import type { Mirror } from "../../../runtime/plan/index.js";
import {
  call,
  code,
  type Code,
  command,
  type CreateTable,
  type Delete,
  ident,
  insert,
  type Insert,
  columnsIn,
  select,
  sql,
  type Statement,
  table,
} from "../../sql/index.js";
import type { Join } from "../ir/index.js";
import {
  amongKeys,
  definitionOf,
  fillMirror,
  type FlowFiles,
  namesOf,
  originOf,
  qualified,
  relationOf,
  SOUGHT,
  type Tables,
} from "../lower/index.js";
import { isListed, keysFrom, type Listed, listKeys } from "./keys.js";

/** Each mirror row that a refresh took away (`side` -1) or added (1). Two that cancel out are no change. */
export const VERSIONS: CreateTable = {
  kind: "create table",
  table: "_ferry_versions",
  temporary: true,
  columns: [definitionOf(SOUGHT), { name: "content", type: sql`bytea` }, { name: "side", type: sql`integer` }],
};

export function listedRows(tables: Tables, { input, alias }: Join): Listed {
  return { table: tables.changed(input.alias), origin: originOf(input, alias) };
}

export function emitMirror(tables: Tables, join: Join, files: FlowFiles): Mirror {
  const { alias, followed, staging } = join.input;
  const listed = listedRows(tables, join);
  const add = (name: string, note: string, statements: readonly Statement[]) =>
    files.add({ file: "follow", name: `${name} ${alias}`, note, statements });

  const origin = originOf(join.input, join.alias);
  const from = relationOf(tables.copied(join), join.alias, columnsIn(origin.map(({ value }) => value)));
  // The source may give a record under a key that is equal to a listed one, and not the same.
  const listCopied = insert({ table: listed.table, rows: select({ columns: origin.map(({ value }) => value), from }) });
  return {
    alias,
    table: tables.joined(join).name,
    changes: followed
      ? {
          list: add("list changed", `\`$1\` has the keys of the records of \`${staging.label}\` that have changed.`, [
            listKeys(listed),
          ]),
          refresh: [
            add("refresh", "Once those records are copied.", [listCopied, ...replaceRows(tables, join, listed)]),
          ],
          origin: namesOf(origin),
          originTypes: origin.map(({ postgresType }) => postgresType),
        }
      : undefined,
    replace: [add("replace", `Once all of \`${staging.label}\` is copied again.`, replaceRows(tables, join))],
    drivers: tables.flow.driver.followed
      ? add("records that join", "Those that sought a row which has come, gone or changed.", [
          linkedRecords(tables, join),
        ])
      : undefined,
  };
}

/** Puts the copied records in place of the listed rows, or of all. */
function replaceRows(tables: Tables, join: Join, listed?: Listed): readonly Statement[] {
  const mirror = tables.joined(join);
  const where = listed ? isListed(listed, mirror.name) : [];
  const records = select({ columns: [sql`_record`], from: table(mirror.name, "stored"), where });
  const parts = mirror.overflow.map(
    ({ name }): Delete => ({
      kind: "delete",
      table: name,
      alias: "stored",
      where: listed ? amongKeys(name, ["_record"], records) : [],
    }),
  );
  const removal: Delete = { kind: "delete", table: mirror.name, alias: "stored", where };
  if (!tables.flow.driver.followed) return [...parts, removal, ...fillMirror(tables, join)];

  const noted = (change: Insert | Delete, side: Code): Statement => {
    // A row that is kept in parts is taken to have changed.
    const text = parts.length > 0 ? side : call(sql`ROW`, ...namesOf(mirror.columns).map(ident));
    const content = call(sql`sha256`, call(sql`textsend`, code`(${text})::text`));
    return insert({
      with: [{ name: "changed", statement: { ...change, returning: sql`*` } }],
      table: VERSIONS.table,
      rows: select({ columns: [ident(SOUGHT.name), content, side], from: table("changed") }),
    });
  };
  return [
    command(sql`TRUNCATE ${ident(VERSIONS.table)}`),
    ...parts,
    noted(removal, sql`-1`),
    ...fillMirror(tables, join, (rows) => noted(rows, sql`1`)),
  ];
}

function linkedRecords(tables: Tables, join: Join): Statement {
  const links = tables.links(join);
  const changed = select({
    columns: [ident(SOUGHT.name)],
    from: table(VERSIONS.table),
    groupBy: [ident(SOUGHT.name), sql`content`],
    having: sql`sum(side) <> 0`,
  });
  const origin = qualified("stored", namesOf(originOf(tables.flow.driver)));
  return keysFrom(origin, { from: table(links, "stored"), where: amongKeys(links, [SOUGHT.name], changed) });
}
