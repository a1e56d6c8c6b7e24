import type { DataType, Field as LockedField } from "../../../runtime/plan/index.js";
import type { ExpressionColumnConfig } from "../../config/index.js";
import { checkDefault, type Checked, checkedAt, checkExpression } from "../../core/check/index.js";
import { convertValue } from "../../core/coercions/index.js";
import { alsoFailing, literalOf, operation, type Typed } from "../../core/typed/index.js";
import { enumTypeOf, formatType, postgresType } from "../../core/types/index.js";
import type { Sql } from "../../sql/index.js";
import { type Diagnostic, error, warning } from "../../syntax/diagnostics/index.js";
import type { Expr } from "../../syntax/grammar/index.js";
import { type Column, fieldNamed, type Input, soleName, stagedType } from "../ir/index.js";
import { take } from "./context.js";
import { identityOf } from "./key-proof.js";
import { lineageOf } from "./lineage.js";
import { withOnMissing } from "./on-missing.js";
import { type FieldAccess, stagedColumn } from "./read-field.js";
import { checkIn, locate, type Surroundings } from "./row-scope.js";

type Storage = Pick<Column, "postgresType" | "stored" | "copies"> & { readonly notNull?: boolean };

/** Types a column. With `required` it rejects null, whatever it says itself. */
export function resolveColumn(
  around: Surroundings,
  config: ExpressionColumnConfig,
  required: boolean,
): Checked<Column> {
  const diagnostics: Diagnostic[] = [];
  const { expr, name } = config;
  const checked = checkIn(around, (scope) => checkExpression(expr, scope));
  const computed = take(diagnostics, checked);
  if (!computed) return { diagnostics };
  const unseen = checked.readsUnseen && computed.type.kind === "json";
  const value = take(diagnostics, converted(config, computed, unseen));
  if (!value) return { diagnostics };

  const field = locate(around, expr).value;
  // Two texts may be exactly one number, as '7' and '07' are.
  const mayMerge = config.allowLossy || (config.exact && ["utf8", "json"].includes(computed.type.kind));
  const ofParent = mayMerge ? undefined : soleName(expr, "parent");
  const inherited = ofParent === undefined ? undefined : around.parent?.columns.get(ofParent);
  const copied = field && copiedColumn(around.driver, field);
  const unchanged = value === computed ? (copied ?? inheritedColumn(inherited)) : undefined;
  const widened = value.type.kind === "int" && !config.allowLossy && (!config.exact || computed.type.kind === "int");
  const storage = unchanged ?? computedColumn(value);
  // `type: utf8` is how a `varchar(45)` is widened.
  const widensText = config.type && storage.postgresType.startsWith("character varying");
  const storedAs = widensText ? postgresType(value.type) : storage.postgresType;
  const becomesNull = [config.onMissing, config.onDelete].some((rule) => rule?.value === "set_null");
  const takesDefault = config.ifNull !== undefined;
  // Without a `default:` the table is the user's, and it alone says whether the column may be null.
  const mayBeNull = (takesDefault && !config.default) || (config.nullable ?? (becomesNull || !storage.notNull));
  const nullable = !required && !config.identity && mayBeNull;
  if (config.ifNull && (required || config.identity)) {
    const message = "a key or an identity comes from the record, so that it is the same in every run";
    diagnostics.push(error("F0112", config.ifNull, message, "leave `if_null` out; `id_of` and `$key` make keys"));
  }
  if (field && !config.type) diagnostics.push(...mixedKinds(config, field));
  if (config.identity && (value.type.kind !== "int" || storedAs.startsWith("numeric"))) {
    const message = `an identity column is an integer, and this is ${formatType(value.type)}`;
    diagnostics.push(error("F0111", config, message, "convert it with `int(…)`, or drop `identity:`"));
  }
  const column: Column = {
    name,
    place: config,
    config,
    expression: expr.text,
    type: value.type,
    postgresType: storedAs,
    stored: storage.stored,
    copies: (unchanged || widened) && !takesDefault ? copied?.copies : undefined,
    value: nullable || takesDefault || !value.nullable ? value : notNullable(value, required),
    nullable,
    reads: lineageOf([value]),
    untyped: !config.type && (unseen || computed.type.kind === "null"),
    // Two texts may be one value of a native type, as '::1' and '0::1' are.
    identity: mayMerge || value.type.kind === "native" ? undefined : identityOf(expr, around),
    inherits: inherited?.name,
    default: config.default && take(diagnostics, defaultOf(config.default, value.type, storedAs)),
    takesDefault,
  };
  return { value: take(diagnostics, withOnMissing(around, column)), diagnostics };
}

// What is `json` only for being `unseen` fits any type, and leaving `json` never rounds.
function converted(config: ExpressionColumnConfig, from: Typed, unseen: boolean): Checked {
  const { expr, type, allowLossy, exact } = config;
  const to: DataType = type?.value ?? (from.type.kind === "null" ? { kind: "json" } : from.type);
  if (formatType(to) === formatType(from.type)) return { value: from, diagnostics: [] };
  return checkedAt(type ?? config, convertValue(from, to, expr.text, exact ? "exactly" : allowLossy || unseen));
}

function copiedColumn(driver: Input, access: FieldAccess): Storage | undefined {
  const { staging, steps, optional } = access;
  const field = steps.length === 1 ? fieldNamed(staging.type, steps[0]) : undefined;
  if (!field || staging.shape !== "rows") return undefined;
  return {
    postgresType: enumTypeOf(field.type) ?? stagedType(field),
    stored: asStored(stagedColumn(access, field)),
    notNull: !field.nullable && !optional,
    copies: staging === driver.staging ? field.name : undefined,
  };
}

function inheritedColumn(column: Column | undefined): Storage | undefined {
  return column && { postgresType: column.postgresType, stored: column.stored };
}

function computedColumn(value: Typed): Storage {
  return { postgresType: enumTypeOf(value.type) ?? postgresType(value.type), stored: asStored(value) };
}

function asStored(value: Typed): Typed {
  return enumTypeOf(value.type) ? operation("to_enum", value.type, [value]) : value;
}

function notNullable(value: Typed, isKey: boolean): Typed {
  return alsoFailing(value, { kind: "null", of: value, reason: isKey ? "a key cannot be null" : "cannot be null" });
}

function defaultOf(expr: Expr, type: DataType, stored: Sql): Checked {
  if (expr.kind !== "call") {
    const { value, diagnostics } = checkDefault(expr, type);
    // A copied `jsonb[]` stays an array, though expressions hold it as `jsonb`. A list's only literal is the empty one.
    const isEmptyArray = expr.kind === "string" && /^jsonb?\[\]$/.test(stored);
    return { value: value && (isEmptyArray ? literalOf("{}", type) : asStored(value)), diagnostics };
  }
  if (type.kind === "timestamp" || type.kind === "date") return { value: operation("now", type, []), diagnostics: [] };
  const message = `\`now()\` is a time, and this column is ${formatType(type)}`;
  return { diagnostics: [error("F0111", expr, message, "give the column a date or timestamp type")] };
}

function mixedKinds(config: ExpressionColumnConfig, { staging, steps }: FieldAccess): readonly Diagnostic[] {
  let field: Pick<LockedField, "type" | "kinds"> | undefined = staging;
  for (const step of steps) field = field && fieldNamed(field.type, step);
  if (!field?.kinds) return [];
  const message = `is \`json\`, because \`${config.expr.text}\` holds a mix of ${field.kinds.join(", ")}`;
  const help = `convert it, as with \`string(${config.expr.text})\`, or say \`type: json\``;
  return [warning("W0401", config, message, help)];
}
