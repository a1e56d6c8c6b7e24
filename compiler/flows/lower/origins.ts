// A followed flow's rows carry their origin, the key of the record that they were made from, so that they can be taken
// back when it changes. Each join leaves a link from that origin to what the record sought.
import type { Typed } from "../../core/typed/index.js";
import { isText, postgresType } from "../../core/types/index.js";
import { call, code, type Code, column, digestedName, type Sql, sql } from "../../sql/index.js";
import {
  type Column,
  fieldNamed,
  type Flow,
  type Input,
  type Join,
  ORIGIN_COLUMN,
  rowAlias,
  type StagedColumn,
  stagedName,
  stagedType,
  type Target,
  withoutLength,
} from "../ir/index.js";
import { operandOf } from "./expressions.js";

/** A column that holds one part of an origin, and what fills it. */
export interface OriginPart extends StagedColumn {
  readonly value: Code;
}

/** In links and mirrors: a digest of the values that a join compares. */
export const SOUGHT: StagedColumn = { name: "_ferry_sought", postgresType: sql`bigint` };

/** The origin of an input's records, whose staged rows are called `alias`. An input that is not followed has none. */
export function originOf({ followed, schema, staging }: Input, alias: string = rowAlias(0)): readonly OriginPart[] {
  if (!followed) return [];
  const parts = schema.key.flatMap((name) => fieldNamed(staging.type, name) ?? []);
  const staged: readonly (readonly [string, Sql])[] =
    staging.shape === "documents"
      ? [[ORIGIN_COLUMN, sql`bytea`]]
      : parts.map((field) => [stagedName(field.name), withoutLength(stagedType(field))]);
  return staged.map(([name, type], nth) => ({
    name: `_ferry_origin_${nth + 1}`,
    postgresType: type,
    value: column(alias, name),
  }));
}

/**
 * The columns that a target gains until cutover. It needs none if its own copy the whole of the source's key. In a shared
 * table each flow has its own, which are null in the others' rows, and one that is reloaded has a mere mark. Under
 * `only` they are named for the flow too, since the tables that inherit them may be followed by others.
 */
export function addedOrigin(flow: Flow, target: Target): readonly OriginPart[] {
  if (target.config.distinct || copiedOrigin(flow, target)) return [];
  const isNamedForFlow = target.config.shared || (flow.driver.only && flow.driver.followed);
  if (!isNamedForFlow || !flow.follows) return originOf(flow.driver);
  const mark = { name: "_ferry_origin_mark", postgresType: sql`boolean`, value: sql`true` };
  const { name } = flow.config;
  const parts = flow.driver.followed ? originOf(flow.driver) : [mark];
  return parts.map((part) => ({ ...part, name: digestedName(`${part.name}_${name}`, name) }));
}

/** The target's own columns that hold the driver's key unchanged, in that key's order. */
export function copiedOrigin({ driver }: Flow, target: Target): readonly Column[] | undefined {
  if (driver.staging.shape !== "rows" || target.config.shared) return undefined;
  const copies = driver.schema.key.flatMap((name) => {
    const field = fieldNamed(driver.staging.type, name);
    // The key's columns come first, since they have an index already.
    const copy = [...target.key, ...target.columns].find((one) => copiedField(target, one) === name);
    return copy && field && (field.type.kind === "int" || copy.postgresType === stagedType(field)) ? copy : [];
  });
  return copies.length === driver.schema.key.length ? copies : undefined;
}

function copiedField({ parent }: Target, { copies, inherits, postgresType: type }: Column): string | undefined {
  const inherited = parent?.columns.find(({ name }) => name === inherits);
  return copies ?? (parent && inherited?.postgresType === type ? copiedField(parent, inherited) : undefined);
}

const WITHOUT_HASH = /^(money|bit|varbit|tsvector|tsquery)\b/;

/**
 * Equal for a record and each row that it matches, and of one size however long the values are. Two that are equal by
 * chance only have a record read again.
 */
export function soughtDigest({ keys }: Join, side: "own" | "other"): Code {
  const values = keys.map((key) => hashable(key[side], [key.own, key.other]));
  return call(sql`hash_record_extended`, call(sql`ROW`, ...values), sql`0`);
}

/** The same for a value that refers to a table, and for that table's key. An existing one may ignore case and padding. */
export function keyDigest(value: Code, { key: [key] }: Pick<Target, "key">): Code {
  const kind = key?.type.kind ?? "utf8";
  const isHashable = ["int", "float", "bool", "date", "timestamp", "uuid", "binary"].includes(kind);
  const hashed = kind === "decimal" ? code`${value}::numeric` : isHashable ? value : code`lower(rtrim(${value}::text))`;
  return call(sql`hash_record_extended`, call(sql`ROW`, hashed), sql`0`);
}

/** The value in a form that hashes alike for both of a pair, wherever they compare equal. */
function hashable(value: Typed, pair: readonly Typed[]): Code {
  const operand = operandOf(value);
  const types = pair.map(({ type }) => postgresType(type));
  if (isText(value.type)) return call(sql`rtrim`, operand);
  if (types.some((type) => WITHOUT_HASH.test(type))) return code`${operand}::text`;
  return types.some((type) => /^numeric[^[]*$/.test(type)) ? code`${operand}::numeric` : operand;
}
