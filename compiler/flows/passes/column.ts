import type { DataType, Field } from "../../../runtime/plan/data-type.js";
import type { ExpressionColumnConfig } from "../../config/flow-config.js";
import { error, warning } from "../../diagnostics/diagnostic.js";
import { compileExpression } from "../../expression/compile-expression.js";
import { convertValue } from "../../expression/convert-value.js";
import { literalValue } from "../../expression/literal-value.js";
import { operandSql } from "../../expression/operand-sql.js";
import type { Expr } from "../../expression/syntax.js";
import type { Check, Value } from "../../expression/value.js";
import { ident, type Sql, sql, trusted } from "../../sql/sql.js";
import { formatType } from "../../types/format-type.js";
import { postgresType } from "../../types/postgres-type.js";
import type { Column } from "../ir.js";
import { soleName } from "../names.js";
import { compileIn, type FieldAccess, type Surroundings } from "../scope/row-scope.js";
import { RowStaging } from "../scope/row-staging.js";
import { fieldNamed } from "../scope/staging.js";
import { type Context, valueOf } from "./context.js";
import { identityOf } from "./key-proof.js";

type Storage = Pick<Column, "postgresType" | "stored" | "copies"> & { readonly notNull?: boolean };

/** Types a column. With `required` it rejects null, whatever it says itself. */
export function checkColumn(
  context: Context,
  config: ExpressionColumnConfig,
  around: Surroundings,
  required: boolean,
): Column | undefined {
  const { expr, name } = config;
  const { scope, ...compiled } = compileIn(around, (names) => compileExpression(expr, names));
  const computed = valueOf(context, compiled);
  if (!computed) return undefined;
  const unseen = scope.readsUnseen && computed.type.kind === "json";
  const value = converted(context, config, computed, unseen);
  if (!value) return undefined;

  const access = expr.kind === "path" ? scope.locate(expr) : undefined;
  const field = access && !("diagnostics" in access) ? access : undefined;
  const ofParent = config.allowLossy ? undefined : soleName(expr, "parent");
  const inherited = ofParent === undefined ? undefined : around.parent?.columns.get(ofParent);
  const copied = field && copiedColumn(context, field);
  const unchanged = value === computed ? (copied ?? inheritedColumn(inherited)) : undefined;
  const widened = value.type.kind === "int" && !config.allowLossy;
  const { notNull, ...storage } = unchanged ?? computedColumn(value);
  // `type: utf8` is how a `varchar(45)` is widened.
  if (config.type && storage.postgresType.startsWith("character varying"))
    storage.postgresType = postgresType(value.type);
  const nullable = !required && !config.identity && (config.nullable ?? !notNull);
  if (field && !config.type) warnOfMixedKinds(context, config, field);
  if (config.identity && (value.type.kind !== "int" || storage.postgresType.startsWith("numeric"))) {
    const message = `an identity column is an integer, and this is ${formatType(value.type)}`;
    context.diagnostics.push(error("F0111", config, message, "convert it with `int(…)`, or drop `identity:`"));
  }
  return {
    name,
    place: config,
    config,
    expression: expr.text,
    type: value.type,
    ...storage,
    copies: unchanged || widened ? copied?.copies : undefined,
    value: nullable || !value.nullable ? value : { ...value, checks: [...value.checks, nullCheck(value, required)] },
    nullable,
    reads: [...scope.reads].sort(),
    untyped: !config.type && (unseen || computed.type.kind === "null"),
    // Two texts may be one value of a native type, as '::1' and '0::1' are.
    identity: config.allowLossy || value.type.kind === "native" ? undefined : identityOf(expr, around),
    inherits: inherited?.name,
    default: config.default && defaultOf(context, config.default, value.type, storage.postgresType),
  };
}

// What is `json` only for being `unseen` fits any type, and leaving `json` never rounds.
function converted(context: Context, config: ExpressionColumnConfig, from: Value, unseen: boolean): Value | undefined {
  const { expr, type, allowLossy } = config;
  const to: DataType = type?.value ?? (from.type.kind === "null" ? { kind: "json" } : from.type);
  if (formatType(to) === formatType(from.type)) return from;
  return valueOf(
    context,
    convertValue(from, to, { allowLossy: allowLossy || unseen, place: type ?? config, text: expr.text }),
  );
}

function copiedColumn({ driver }: Context, { staging, rows, steps }: FieldAccess): Storage | undefined {
  const field = steps.length === 1 ? fieldNamed(staging.type, steps[0]) : undefined;
  if (!field || !(staging instanceof RowStaging)) return undefined;
  const column = staging.column(rows, field);
  const enumType = enumTypeOf(field.type);
  return {
    postgresType: enumType ?? (field.declared === undefined ? postgresType(field.type) : trusted(field.declared)),
    stored: enumType ? sql`${column}::${enumType}` : column,
    notNull: !field.nullable && !rows.optional,
    copies: staging === driver.staging ? field.name : undefined,
  };
}

function inheritedColumn(column: Column | undefined): Storage | undefined {
  return column && { postgresType: column.postgresType, stored: column.stored };
}

function computedColumn(value: Value): Storage {
  const enumType = enumTypeOf(value.type);
  if (enumType) return { postgresType: enumType, stored: sql`${operandSql(value)}::${enumType}` };
  return { postgresType: postgresType(value.type), stored: value.sql };
}

function enumTypeOf(type: DataType): Sql | undefined {
  if (type.kind === "enum") return ident(type.name);
  return type.kind === "list" && type.element.kind === "enum" ? sql`${ident(type.element.name)}[]` : undefined;
}

function nullCheck(value: Value, isKey: boolean): Check {
  return {
    when: sql`${operandSql(value)} IS NULL`,
    reason: isKey ? "a key cannot be null" : "cannot be null",
    value: sql`NULL`,
  };
}

function defaultOf(context: Context, expr: Expr, type: DataType, stored: Sql): Sql | undefined {
  if (expr.kind !== "call") {
    const value = valueOf(context, literalValue(expr, type));
    // A copied `jsonb[]` stays an array, though expressions hold it as `jsonb`. A list's only literal is the empty one.
    if (value && expr.kind === "string" && /^jsonb?\[\]$/.test(stored)) return sql`'{}'`;
    return value && computedColumn({ ...value, type }).stored;
  }
  if (type.kind === "timestamp" || type.kind === "date") return sql`now()`;
  const message = `\`now()\` is a time, and this column is ${formatType(type)}`;
  context.diagnostics.push(error("F0111", expr, message, "give the column a date or timestamp type"));
  return undefined;
}

function warnOfMixedKinds(context: Context, config: ExpressionColumnConfig, { staging, steps }: FieldAccess): void {
  let field: Pick<Field, "type" | "kinds"> | undefined = staging;
  for (const step of steps) field = field && fieldNamed(field.type, step);
  if (!field?.kinds) return;
  const message = `is \`json\`, because \`${config.expr.text}\` holds a mix of ${field.kinds.join(", ")}`;
  const help = `convert it, as with \`string(${config.expr.text})\`, or say \`type: json\``;
  context.diagnostics.push(warning("W0401", config, message, help));
}
