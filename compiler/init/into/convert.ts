import type { DataType, ExistingColumn } from "../../../runtime/plan/index.js";
import { findConversion } from "../../core/conversions/index.js";
import { formatType, isHeldAsJsonb, isNumber, isText, isTime, sameType, UTF8 } from "../../core/types/index.js";
import { shownWords } from "../shown-values.js";
import type { SourceValue } from "./source-values.js";

/** An expression, and what is known of its values. */
export type Operand = { readonly expr: string } & Pick<SourceValue, "type"> &
  Partial<Pick<SourceValue, "declared" | "inDocument" | "names" | "profile">>;

/** What to write for a column, so that it gets each value unchanged or the record is rejected. */
export interface Converted {
  readonly expr: string;
  readonly type?: string;
  readonly exact?: true;
  /** What the user should check. */
  readonly note?: string;
}

const BSON_SECOND_DIGITS = 3;
const MOST_SECOND_DIGITS = 6;

/** A column's type as a flow writes it. An enum is read by Postgres, which any role may have it do. */
export function typeToWrite(type: DataType): DataType {
  if (type.kind === "list") return { kind: "list", element: typeToWrite(type.element) };
  return type.kind === "enum" ? { kind: "native", name: type.name } : type;
}

/** Nothing, if no value of the operand could be one of the column. */
export function convert(operand: Operand, column: ExistingColumn): Converted | undefined {
  const { expr, type: from } = operand;
  const to = typeToWrite(column.type);
  const type = formatType(to);
  if (from.kind === "null") return to.kind === "json" ? { expr } : { expr, type };
  if (to.kind === "json" && isHeldAsJsonb(from)) {
    const isText = operand.declared === "json" && column.declared !== "json";
    return isText ? { expr: `string(${expr})`, type, exact: true } : { expr };
  }
  const isNested = from.kind === "struct" || from.kind === "list";
  if ((isNested && to.kind !== "list" && to.kind !== "json") || cannotBeRead(operand, to)) return undefined;
  if (to.kind === "utf8" && from.kind !== "binary") return { expr: isText(from) ? expr : `string(${expr})` };
  if (column.type.kind === "enum" && isText(from))
    return { ...withLabels(operand, column.name, column.type.labels), type };
  if (to.kind === "native" && !isText(from) && !sameType(from, to)) {
    return from.kind === "binary" ? undefined : convert({ expr: `string(${expr})`, type: UTF8 }, column);
  }
  // As a decimal, 19.99 is kept if the narrower float reads back as 19.99.
  if (from.kind === "float" && to.kind === "float" && to.bits < from.bits)
    return { expr: `decimal(${expr})`, type, exact: true };
  if (from.kind === "bool" && to.kind === "int") return { expr: `int(${expr})` };
  if (isNumber(from) && to.kind === "bool") {
    // Any other number is no bool as text either, and rejects its record.
    const spelled = `case ${expr} when 1 then 'true' when 0 then 'false' else string(${expr}) end`;
    return convert({ expr: spelled, type: UTF8 }, column);
  }
  if (to.kind === "uuid" && mayBeBareHex(operand)) {
    const hyphenated = String.raw`regexp_replace(${expr}, '^(\w{8})(\w{4})(\w{4})(\w{4})(\w{12})$', '\1-\2-\3-\4-\5')`;
    return { expr: hyphenated, type, exact: true };
  }

  const conversion = findConversion(from, to);
  if (!conversion || (from.kind === "binary" && to.kind === "uuid" && operand.inDocument)) return undefined;
  const note = zoneNote(from, to) ?? wideningNote(operand, to);
  if (to.kind === "timestamp" && secondDigits(column.declared) < digitsOf(operand)) {
    const time = sameType(from, to) ? expr : `cast(${expr} as ${to.zone ? "timestamptz" : "timestamp"})`;
    const unit = secondDigits(column.declared) < BSON_SECOND_DIGITS ? "second" : "millisecond";
    const cut = `A time finer than ${column.declared} rejects its record. To cut it, write: date_trunc('${unit}', ${time})`;
    return {
      expr: `string(${time})`,
      type: `native(${column.declared})`,
      exact: true,
      note: note ? `${note} ${cut}` : cut,
    };
  }
  if (sameType(from, to) || (from.kind === "int" && to.kind === "int" && !conversion.loss)) return { expr };
  return conversion.loss || to.kind === "native" ? { expr, type, exact: true, note } : { expr, type, note };
}

/** Whether the text is known to be words or ObjectIds, which are no number, time or UUID. */
function cannotBeRead({ type, profile }: Operand, to: DataType): boolean {
  if (!isText(type) || !profile || !(isNumber(to) || isTime(to) || to.kind === "uuid")) return false;
  const isWord = ({ value }: { readonly value: string }): boolean => !/\d/.test(value);
  return profile.kinds.every(({ kind }) => kind === "objectid") || (profile.values?.every(isWord) ?? false);
}

/** Where a database has no type for UUIDs, Django and others keep their 32 digits without hyphens. */
function mayBeBareHex({ type, declared, inDocument }: Operand): boolean {
  return isText(type) && inDocument === false && (declared?.endsWith("(32)") ?? true);
}

function zoneNote(from: DataType, to: DataType): string | undefined {
  const isWallClock = from.kind === "date" || (from.kind === "timestamp" && from.zone === undefined);
  return isWallClock && to.kind === "timestamp" && to.zone ? "It has no time zone, and is taken as UTC." : undefined;
}

function wideningNote({ expr, type }: Operand, to: DataType): string | undefined {
  if (type.kind !== "float" || to.kind !== "float" || to.bits <= type.bits) return undefined;
  return `It is a 4-byte float, whose 0.1 arrives as 0.10000000149011612. For 0.1, write: float(decimal(${expr}))`;
}

function secondDigits(declared: string | undefined): number {
  return Number(/\((\d)\)/.exec(declared ?? "")?.[1] ?? MOST_SECOND_DIGITS);
}

function digitsOf({ type, declared, inDocument }: Operand): number {
  if (type.kind !== "timestamp") return type.kind === "date" ? 0 : MOST_SECOND_DIGITS;
  return inDocument ? BSON_SECOND_DIGITS : secondDigits(declared);
}

/** Respells the values that differ from one label only in case. */
function withLabels(
  { expr, type, names = [], profile }: Operand,
  column: string,
  labels: readonly string[],
): Converted {
  const values = type.kind === "enum" ? type.labels : (profile?.values?.map(({ value }) => value) ?? []);
  const alike = (value: string, among: readonly string[]): readonly string[] =>
    among.filter((other) => other.toLowerCase() === value.toLowerCase());
  const strays = values.filter((value) => !labels.includes(value));
  const respelled = strays.filter((value) => /^[\p{L}\d_ -]+$/u.test(value) && alike(value, labels).length === 1);
  const arms = respelled.toSorted().map((value) => `when '${value}' then '${alike(value, labels).join()}'`);
  const merged = labels.filter((label) => alike(label, respelled).length > 0 && alike(label, values).length > 1);
  const unknown = strays.filter((value) => !respelled.includes(value));
  // The labels of the source's own enum are its schema, and not its data.
  const shown = type.kind === "enum" ? unknown : shownWords([column, ...names], unknown);
  const others =
    shown.length < unknown.length
      ? [`${shown.length > 0 ? "other" : "some"} values that \`ferryc profile\` shows`]
      : [];
  const notes = [
    ...(merged.length > 0 ? [`Several spellings become one in ${merged.join(", ")}.`] : []),
    ...(unknown.length > 0
      ? [`The enum has no label for ${[...shown, ...others].join(", ")}, which rejects a record.`]
      : []),
  ];
  return {
    expr: arms.length > 0 ? `case ${expr} ${arms.join(" ")} else ${expr} end` : expr,
    note: notes.join(" ") || undefined,
  };
}
