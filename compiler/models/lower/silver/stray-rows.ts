// A build replaces each partition that it has rows for, on trust that they are all of its rows. A row that comes late, or
// whose date has changed, comes without the others, and they would be lost.
import type { Dialect } from "../../../core/dialects/index.js";
import {
  type Code,
  code,
  exists,
  joinOn,
  type Relation as Source,
  type Select,
  select,
  type Sql,
  sql,
  subquery,
} from "../../../sql/index.js";
import type { Partition } from "../../core/index.js";
import type { Audit, QueryContext, Relation } from "../index.js";
import { sameKey, sameParts } from "./newer-rows.js";

/** The conditions under which a row comes from bronze, and so stands for its partition. */
export type Delivered = (alias: Sql) => Code[];

/** Rows with the key of `shape`, before and after a build which replaces them by `parts`. */
export interface Replacement {
  readonly shape: Pick<Relation, "columns" | "key">;
  readonly parts: readonly Partition[];
  readonly before: (alias: string) => Source;
  readonly after: (alias: string) => Source;
  readonly isDelivered?: Delivered;
}

/**
 * Stops a build that has rows for a stored partition, none of which is among that partition's own. To spare the stored
 * rows would only put the loss off, since on the next night the stray is one of the partition's own.
 */
export function strayAudit(
  { name, role, materialization, trustsPartitions, givenAgain }: Relation,
  { shape, parts, before, after, isDelivered = () => [] }: Replacement,
  dialect: Dialect,
): Audit | undefined {
  if (trustsPartitions) return undefined;
  const isBeside = (one: Sql, other: Sql): Code[] => sameParts(shape.columns, parts, one, other, dialect);
  const isInPartition = isBeside(sql`stored`, sql`stray`);
  const comesAgain = sameKey(shape, sql`again`, sql`stored`, dialect);
  const staysPut = [...comesAgain, ...isBeside(sql`again`, sql`stored`)];
  function violations(context: QueryContext, self: Sql): Select {
    // A stored row that outranks its copy in bronze is written again, though it has not come again.
    const newer = givenAgain?.(context, self);
    const isOwn = newer
      ? [code`NOT ${exists(subquery(newer, "newer"), sameKey(shape, sql`newer`, sql`stored`, dialect))}`]
      : [];
    const ownRow = [...isInPartition, ...isDelivered(sql`again`), ...isOwn];
    return select({
      columns: shape.key.map((column) => sql`stray.${dialect.ident(column)}`),
      from: after("stray"),
      where: [
        ...isDelivered(sql`stray`),
        exists(before("stored"), [...isInPartition, code`NOT ${exists(after("again"), comesAgain)}`]),
        code`NOT ${exists(before("stored"), ownRow, [joinOn(after("again"), staysPut)])}`,
      ],
    });
  }
  const unit = materialization === "incremental_by_partition" ? "partition" : "group";
  const keeper = role === "rollup" ? "the rollup's mart" : `the ${role}`;
  return {
    name: `${name.name}_strays`,
    blocking: true,
    description: `New or re-dated rows would replace a ${unit} whose stored rows have left bronze. To add them, give ${keeper} \`materialization: incremental_by_key\`. To replace it, deliver the ${unit} whole, or write \`source_holds: whole_partitions\` in the mapping if each delivery has new keys.`,
    violations,
  };
}

/** For a table whose own rows are replaced by partition. A rollup's rows are groups, which never stray. */
export function strayAuditOfTable(
  relation: Relation,
  rows: Omit<Replacement, "shape" | "parts">,
  dialect: Dialect,
): Audit | undefined {
  if (relation.materialization !== "incremental_by_partition" || relation.role === "rollup") return undefined;
  return strayAudit(relation, { ...rows, shape: relation, parts: relation.partitionBy }, dialect);
}
