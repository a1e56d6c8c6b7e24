// `on_missing` within a chunk, for tables that are complete before the flow begins. finish/settle-steps.ts has the others.
import { code, ident, insert, sql, type Statement } from "../../sql/index.js";
import type { Column, Rows, Target } from "../ir/index.js";
import { codeOf, operandOf } from "./expressions.js";
import type { FlowStep } from "./flow-files.js";
import { keyDigest, originOf, SOUGHT } from "./origins.js";
import { positionOf } from "./row-table.js";
import { type Tables, withNests } from "./tables.js";
import { isAmong, tally } from "./tally-steps.js";
import type { Preparations } from "./worked-out-steps.js";

/** Before a target's columns are checked: links what they refer to, and drops the rows that `drop_row` does. */
export function referenceSteps(tables: Tables, prepared: Preparations, target: Target): readonly FlowStep[] {
  const referring = target.columns.filter(({ reference }) => reference);
  return [
    ...(tables.flow.driver.followed ? referring.flatMap((column) => linkSteps(tables, prepared, target, column)) : []),
    ...referring.flatMap((column) => dropSteps(tables, prepared, target, column)),
  ];
}

function linkSteps(tables: Tables, prepared: Preparations, target: Target, column: Column): readonly FlowStep[] {
  if (!column.reference) return [];
  const { sought, table } = column.reference;
  const rows = tables.select(target.rows, {
    distinct: true,
    columns: [
      ...originOf(tables.flow.driver),
      { ...SOUGHT, value: keyDigest(operandOf(sought), tables.referenced(table)) },
    ],
    where: [code`${operandOf(sought)} IS NOT NULL`],
    layout: "listed",
  });
  const step: FlowStep = {
    file: "load",
    name: `link ${target.config.table}.${column.name}`,
    note: `The keys of ${table} that each record refers to, so that it is loaded again if one comes or goes.`,
    statements: [insert({ table: tables.referenceLinks(target, column), rows })],
  };
  return [...prepared.for([sought]), step];
}

function dropSteps(
  tables: Tables,
  prepared: Preparations,
  target: Target,
  { name, reference, place }: Column,
): readonly FlowStep[] {
  if (reference?.onMissing !== "drop_row" || !reference.missing) return [];
  const missing = tables.missingTable(reference.missing);
  const isBelow = (rows: Rows | undefined): boolean =>
    rows !== undefined && (rows === target.rows || isBelow(rows.above));
  const targets = tables.flow.targets.filter(({ rows }) => isBelow(rows));
  const subject = `${target.config.table}.${name}`;
  const tallies = targets.map(({ rows }) =>
    tally(
      tables,
      rows,
      rows === target.rows ? ["dropped", name] : ["dropped below", subject],
      isAmong(missing, tables.position(rows)),
    ),
  );
  const holders = new Set(targets.flatMap(withNests).map(({ rows }) => tables.of(rows)));
  const removals = [...holders].map(
    (holder): Statement => ({
      kind: "delete",
      table: holder.name,
      where: [isAmong(missing, positionOf(holder.depth).map(ident))],
    }),
  );
  const [dropped, key] = [tables.dropped.get(target), target.key.map(({ stored }) => stored)];
  const [record = sql`_record`, ...indexes] = tables.position(target.rows);
  const keys = { columns: [record, ...key.map(codeOf)], where: [isAmong(missing, [record, ...indexes])] };
  const noted = dropped ? [insert({ table: dropped.name, rows: tables.select(target.rows, keys) })] : [];
  return [
    ...prepared.for([reference.missing, ...(dropped ? key : [])]),
    { file: "count", name: `dropped by ${subject}`, statements: tallies },
    {
      file: "load",
      name: `drop rows by ${subject}`,
      note: `${place.path}.on_missing`,
      target: target.config.table,
      statements: [...noted, ...removals],
    },
  ];
}
