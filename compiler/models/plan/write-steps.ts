import {
  call,
  caseOf,
  chain,
  type Code,
  code,
  command,
  deleteFrom,
  exists,
  ident,
  insert,
  leftJoinOn,
  type Query,
  select,
  type Sql,
  sql,
  type Statement,
  subquery,
  table,
  tableName,
} from "../../sql/index.js";
import { RESERVED_MEMBERS } from "../core/index.js";
import type { Audit, Relation } from "../lower/index.js";
import { type Delivered, keyParts, sameKey, sameParts, strayAuditOfTable } from "../lower/silver/index.js";
import type { ModelStep, PlanContext } from "./plan-context.js";
import { deliveredRows } from "./replayed-rows.js";

type Table = Pick<
  Relation,
  "name" | "columns" | "key" | "materialization" | "partitionBy" | "keepStored" | "sharing" | "mirrors"
>;

/** The step that brings a table up to date with `rows`, as its materialization says, and the audit to pass before it. */
export function writeStep(
  relation: Relation,
  rows: Query,
  context: PlanContext,
): ModelStep & { readonly guard?: Audit } {
  const { materialization, key, keepStored, sharing } = relation;
  const place = context.placeOf(relation.name);
  const columns = relation.columns.map(({ name }) => name);
  const write = insert({ table: place, columns, rows });
  if (sharing) {
    const isOwn = sql`${sharing.partOfRow} <> ALL (CAST(current_setting('ferry.parts_of_others') AS text[]))`;
    const note = "The rows of other projects on this warehouse stay.";
    return { name: "replace", note, statements: [deleteFrom(place, [isOwn]), write] };
  }
  if (materialization === "full")
    return { name: "replace", statements: [command(sql`TRUNCATE ${tableName(place)}`), write] };
  if (!keepStored) {
    const fresh = context.temporary(`${relation.name.name}_fresh`, "The rows to write.", rows);
    const isDelivered = deliveredRows(relation, context);
    const guard = strayAuditOfTable(
      relation,
      { before: (alias) => table(place, alias), after: (alias) => table(fresh, alias), isDelivered },
      context.dialect,
    );
    return { ...mergeStep(relation, fresh, context, isDelivered), guard };
  }
  const update = columns.filter((name) => ![...key, ...keepStored].includes(name));
  return {
    name: "upsert",
    note: `A row that is already there keeps its ${keepStored.join(" and ")}.`,
    statements: [{ ...write, onConflict: { key, update } }],
  };
}

/** The step that changes stored rows to `rows` in place, so that a column which is no longer mapped keeps its values. */
export function moveStep(relation: Table, rows: Query, context: PlanContext): ModelStep {
  const moved = context.temporary(`${relation.name.name}_moved`, "The kept rows whose joined date has changed.", rows);
  const changing = relation.columns.filter(({ name }) => !relation.key.includes(name));
  const update: Statement = {
    kind: "update",
    table: context.placeOf(relation.name),
    alias: "stored",
    set: changing.map(({ name }) => ({ name, value: sql`fresh.${ident(name)}` })),
    from: table(moved, "fresh"),
    where: sameKey(relation, sql`stored`, sql`fresh`, context.dialect),
  };
  return { name: "move rows", statements: [update] };
}

/** The step that writes the work table `fresh` into a table that keeps its other rows. */
export function mergeStep(relation: Table, fresh: string, context: PlanContext, isDelivered?: Delivered): ModelStep {
  if (relation.materialization === "history") return versionsStep(relation, fresh, context);
  const place = context.placeOf(relation.name);
  const byPartition = relation.materialization === "incremental_by_partition";
  const deleteSame = (parts: Relation["partitionBy"], conditions: readonly Code[] = []): Statement => {
    const isSame = sameParts(relation.columns, parts, sql`stored`, sql`fresh`, context.dialect);
    return deleteFrom(place, [exists(table(fresh, "fresh"), [...isSame, ...conditions])], "stored");
  };
  const deletes = [
    ...(byPartition ? [deleteSame(relation.partitionBy, isDelivered?.(sql`fresh`))] : []),
    deleteSame(keyParts(relation)),
  ];
  const columns = relation.columns.map(({ name }) => name);
  return {
    name: byPartition ? "replace partitions" : "replace keys",
    note: "Other stored rows stay.",
    statements: [
      ...deletes,
      insert({ table: place, columns, rows: select({ columns: [sql`*`], from: table(fresh) }) }),
    ],
  };
}

function versionsStep(relation: Table, fresh: string, context: PlanContext): ModelStep {
  const place = context.placeOf(relation.name);
  const columns = relation.columns.map(({ name }) => name);
  const fields = columns.filter((name) => !RESERVED_MEMBERS.includes(name));
  const rowOf = (alias: Sql): Code => call(sql`ROW`, ...fields.map((field) => sql`${alias}.${ident(field)}`));
  const hasFreshKey = (other: Sql): Code[] => sameKey(relation, other, sql`fresh`, context.dialect);
  const close: Statement = {
    kind: "update",
    table: place,
    alias: "stored",
    set: [{ name: "valid_to", value: context.runTime }],
    from: table(fresh, "fresh"),
    where: [
      sql`stored.valid_to IS NULL`,
      ...hasFreshKey(sql`stored`),
      chain([rowOf(sql`stored`), rowOf(sql`fresh`)], sql`IS DISTINCT FROM`),
    ],
  };
  const closeDeleted: Statement = {
    kind: "update",
    table: place,
    alias: "stored",
    set: [{ name: "valid_to", value: context.runTime }],
    where: [sql`stored.valid_to IS NULL`, code`NOT ${exists(table(fresh, "fresh"), hasFreshKey(sql`stored`))}`],
  };
  const key = relation.key.map(ident);
  const known = select({
    columns: [...key, sql`bool_or(valid_to IS NULL) AS _is_open`],
    from: table(place),
    groupBy: key,
  });
  const isFirst = { when: sql`known._is_open IS NULL`, result: sql`timestamp '1970-01-01'` };
  const opened = select({
    columns: [sql`fresh.*`, caseOf([isFirst], { otherwise: context.runTime })],
    from: table(fresh, "fresh"),
    joins: [leftJoinOn(subquery(known, "known"), hasFreshKey(sql`known`))],
    where: [sql`known._is_open IS NOT TRUE`],
  });
  return {
    name: "add versions",
    note: `Closes each current row that has changed${relation.mirrors ? " or has left bronze" : ""}, and opens one for each key that has none.`,
    statements: [
      close,
      ...(relation.mirrors ? [closeDeleted] : []),
      insert({ table: place, columns: [...columns, "valid_from"], rows: opened }),
    ],
  };
}
