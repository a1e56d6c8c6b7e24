// A followed lookup table is made of the rows that records hold for it. Whenever a record lets go of a key or takes one,
// that key is listed as touched, and its row is chosen again.
import type { FollowedLookup } from "../../../runtime/plan/index.js";
import {
  bracketed,
  code,
  column,
  type Delete,
  ident,
  insert,
  type Insert,
  select,
  type Select,
  sql,
  type Statement,
  subquery,
  table,
} from "../../sql/index.js";
import { type Target, withoutLength } from "../ir/index.js";
import {
  amongKeys,
  equal,
  exists,
  type FlowFiles,
  heldRows,
  holdingTable,
  indexedOrder,
  insertIntoTarget,
  namesOf,
  preferred,
  qualified,
  sought,
  type Tables,
  touchedTable,
} from "../lower/index.js";
import { followIndex, touchedId } from "./follow-tables.js";
import { isListed, keysFrom, type Listed } from "./keys.js";

function touch(tables: Tables, target: Target, rows: Pick<Select, "from" | "where">): Insert {
  const key = namesOf(target.key);
  return insert({
    table: touchedTable(tables, target),
    columns: key,
    rows: select({ distinct: true, columns: key.map(ident), ...rows }),
  });
}

/** Deletes held rows, and touches their keys. */
export function releaseHeld(tables: Tables, target: Target, removal: Delete): Statement {
  const released = { name: "released", statement: { ...removal, returning: sql`*` } };
  return { ...touch(tables, target, { from: table("released") }), with: [released] };
}

/** After the first load: the index that finds a key's preferred row, and the keys whose rows the table then refused. */
export function readyLookup(tables: Tables, target: Target): readonly Statement[] {
  const key = namesOf(target.key);
  const holding = holdingTable(tables, target);
  const isStored = exists(
    table(target.sqlName, "stored"),
    equal(qualified("stored", key), sought(qualified("held", key), target.key)),
  );
  return [
    followIndex(tables, "choice", holding, bracketed(indexedOrder(target))),
    touch(tables, target, { from: table(holding, "held"), where: [code`NOT ${isStored}`] }),
  ];
}

export function emitLookup(
  tables: Tables,
  target: Target,
  listed: Listed,
  isRead: boolean,
  files: FlowFiles,
): FollowedLookup {
  const { table: name, path } = target.config;
  const key = namesOf(target.key);
  const [holding, touched, id] = [holdingTable(tables, target), touchedTable(tables, target), ident(touchedId(target))];
  const add = (step: string, note: string | undefined, statement: Statement) =>
    files.add({ file: "follow", name: `${step} ${name}`, note, target: name, statements: [statement] });

  const chosen = [code`${id} = ANY ($1)`];
  const keys = select({ columns: sought(key.map(ident), target.key), from: table(touched), where: chosen });
  const best = select({
    columns: [sql`*`],
    from: heldRows(tables, target),
    where: [equal(qualified("held", key), qualified("touched", key))],
    orderBy: preferred(target, []).orderBy,
    limit: 1,
  });
  const rows = select({
    columns: target.columns.map((one) => ({ name: one.name, value: column("best", one.name) })),
    from: subquery(select({ distinct: true, columns: key.map(ident), from: table("taken") }), "touched"),
    joins: [{ kind: "lateral", relation: subquery(best, "best") }],
    layout: "listed",
  });
  const taken = {
    name: "taken",
    statement: { kind: "delete", table: touched, where: chosen, returning: sql`*` },
  } as const;
  const printed = target.key.map((one) => code`${ident(one.name)}::${withoutLength(one.postgresType)}`);
  return {
    table: name,
    touch: add(
      "touch",
      "The keys that the changed records hold now.",
      touch(tables, target, { from: table(holding, "stored"), where: isListed(listed, holding) }),
    ),
    touched: add("touched keys of", undefined, select({ columns: [{ name: "id", value: id }], from: table(touched) })),
    keys: isRead
      ? add("keys in", "For the flows that read it.", keysFrom(printed, { from: table(touched) }))
      : undefined,
    regather: [
      add("drop touched rows of", "`$1` has ids of touched keys.", {
        kind: "delete",
        table: target.sqlName,
        alias: "stored",
        where: amongKeys(target.sqlName, key, keys, target.key),
      }),
      add("choose again in", `${path}.distinct`, { ...insertIntoTarget(target, rows, false), with: [taken] }),
    ],
  };
}
