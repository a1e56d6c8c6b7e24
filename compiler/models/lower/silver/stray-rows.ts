// A build replaces each partition that it has rows for, on trust that they are all of its rows. A row that comes late, or
// whose date has changed, comes without the others, and they would be lost.
import type { Dialect } from "../../../core/dialects/index.js";
import { type Code, code, exists, joinOn, type Relation as Source, select, type Sql, sql } from "../../../sql/index.js";
import type { Partition } from "../../core/index.js";
import type { Audit, Relation } from "../index.js";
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
  { name, role, materialization, trustsPartitions }: Relation,
  { shape, parts, before, after, isDelivered = () => [] }: Replacement,
  dialect: Dialect,
): Audit | undefined {
  if (trustsPartitions) return undefined;
  const isBeside = (one: Sql, other: Sql): Code[] => sameParts(shape.columns, parts, one, other, dialect);
  const isInPartition = isBeside(sql`stored`, sql`stray`);
  const comesAgain = sameKey(shape, sql`again`, sql`stored`, dialect);
  const staysPut = [...comesAgain, ...isBeside(sql`again`, sql`stored`)];
  const violations = select({
    columns: shape.key.map((column) => sql`stray.${dialect.ident(column)}`),
    from: after("stray"),
    where: [
      ...isDelivered(sql`stray`),
      exists(before("stored"), [...isInPartition, code`NOT ${exists(after("again"), comesAgain)}`]),
      code`NOT ${exists(before("stored"), [...isInPartition, ...isDelivered(sql`again`)], [joinOn(after("again"), staysPut)])}`,
    ],
  });
  const unit = materialization === "incremental_by_partition" ? "partition" : "group";
  const otherwise = role === "rollup" ? "" : ", or use `materialization: incremental_by_key`";
  return {
    name: `${name.name}_strays`,
    blocking: true,
    description: `Late or re-dated rows that would replace a ${unit} whose stored rows have all left bronze. Deliver that ${unit} whole${otherwise}. If they are meant to replace it, write \`source_holds: whole_partitions\` in the mapping.`,
    violations: () => violations,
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
