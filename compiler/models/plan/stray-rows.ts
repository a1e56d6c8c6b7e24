// A build replaces each partition that it has rows for, on trust that they are all of its rows. Two kinds of row come
// without the others: one whose date has changed, and one that a replay wrote after bronze had moved on.
import {
  allOf,
  type Code,
  code,
  exists,
  ident,
  joinOn,
  type Relation as Source,
  select,
  type Sql,
  sql,
} from "../../sql/index.js";
import type { Partition } from "../core/index.js";
import type { Audit, Relation } from "../lower/index.js";
import { mappedEntities, sameKey, sameParts } from "../lower/silver/index.js";
import { martTable } from "../resolve/gold/index.js";
import type { PlanContext } from "./plan-context.js";
import { isReplayed, replayedList } from "./replayed-rows.js";

/** The conditions under which a row comes from bronze, and so stands for its partition. */
export type Delivered = (alias: Sql) => Code[];

/** Absent where every row does. Only a `full` base has replayed rows without the rest of their partitions. */
export function deliveredRows({ role, name }: Relation, context: PlanContext): Delivered | undefined {
  if (role !== "mart") return undefined;
  const { gold, silver } = context.project;
  const mart = [...gold.marts.values()].find((each) => martTable(each.name).name === name.name);
  const base = mappedEntities(silver).find((entity) => entity.name === mart?.base?.name);
  const list = base?.materialization === "full" ? replayedList(base) : undefined;
  return base && list && ((alias) => [code`NOT ${isReplayed(base, list, alias, context)}`]);
}

/** Rows with the key of `shape`, before and after a build which replaces them by `parts`. */
export interface Replacement {
  readonly shape: Pick<Relation, "columns" | "key">;
  readonly parts: readonly Partition[];
  readonly before: (alias: string) => Source;
  readonly after: (alias: string) => Source;
  readonly isDelivered?: Delivered;
}

/**
 * Stops a build in which a row has moved into a partition, and none of that partition's own rows has come with it.
 * To spare them would only put the loss off, since on the next night the row is one of the partition's own.
 */
export function strayAudit(
  { name, role, materialization }: Relation,
  { shape, parts, before, after, isDelivered = () => [] }: Replacement,
  { dialect }: PlanContext,
): Audit {
  const hasKey = (one: Sql, other: Sql): Code[] => sameKey(shape, one, other, dialect);
  const isBeside = (one: Sql, other: Sql): Code[] => sameParts(shape.columns, parts, one, other, dialect);
  const isInPartition = isBeside(sql`stored`, sql`moved`);
  const comesAgain = hasKey(sql`again`, sql`stored`);
  const staysPut = [...comesAgain, ...isBeside(sql`again`, sql`stored`)];
  const violations = select({
    columns: shape.key.map((column) => sql`moved.${ident(column)}`),
    from: after("moved"),
    joins: [joinOn(before("earlier"), hasKey(sql`earlier`, sql`moved`))],
    where: [
      code`NOT (${allOf(isBeside(sql`earlier`, sql`moved`))})`,
      ...isDelivered(sql`moved`),
      exists(before("stored"), [...isInPartition, code`NOT ${exists(after("again"), comesAgain)}`]),
      code`NOT ${exists(before("stored"), [...isInPartition, ...isDelivered(sql`again`)], [joinOn(after("again"), staysPut)])}`,
    ],
  });
  const unit = materialization === "incremental_by_partition" ? "partition" : "group";
  const otherwise = role === "rollup" ? "" : ", or use `materialization: incremental_by_key`";
  return {
    name: `${name.name}_strays`,
    blocking: true,
    description: `Rows that have moved into a ${unit} whose stored rows have left bronze, and would replace them. Deliver that ${unit} whole${otherwise}. If its rows are gone for good, delete it from the table.`,
    violations: () => violations,
  };
}
