// The keys of plain rows while they are followed. The sink casts each to its origin's type, and prints origins back as keys.
import type { DataType, Field, PlanInput } from "../../plan/index.js";
import { type Cell, Misfit } from "../cell.js";
import type { ChangeKey } from "../change-log.js";
import { textFault } from "../text.js";
import { dayAt } from "./time-text.js";

const ZONED = /^(\S+) (\d\d:\d\d:\d\d)(\.\d+)?([+-])(\d\d)(?::(\d\d))?(?::(\d\d))?$/;

/** The locked field of each of the key's columns. */
export function keyFieldsOf(input: PlanInput): readonly Field[] {
  const fields = input.shape === "rows" ? (input.locked?.fields ?? []) : [];
  return input.key.flatMap((name) => fields.find((field) => field.name === name) ?? []);
}

/** Null if one of the cells does not fit its type. It does not take floats, lists or JSON. */
export function changeKeyOf(fields: readonly Field[], cells: readonly Cell[]): ChangeKey | null {
  const texts = fields.map(({ type }, at) => printed(cells[at] ?? null, type));
  if (texts.length === 0 || texts.includes(null)) return null;
  return texts.length === 1 ? texts[0]! : JSON.stringify(texts);
}

export function cellsOfChangeKey(fields: readonly Field[], key: ChangeKey): readonly (string | Buffer)[] {
  const texts = fields.length === 1 ? [key] : (JSON.parse(key) as string[]);
  return fields.map(({ type }, at) => {
    const text = texts[at] ?? "";
    if (type.kind === "binary") return Buffer.from(text.slice(2), "hex");
    if (type.kind === "bool") return text === "t" ? "1" : "0";
    return type.kind === "timestamp" ? inUtc(text) : text;
  });
}

/** As Postgres prints it. */
function printed(cell: Cell, type: DataType): string | null {
  if (cell === null || cell instanceof Misfit) return null;
  const bytes = Buffer.isBuffer(cell) ? cell : Buffer.from(String(cell));
  if (type.kind === "binary") return `\\x${bytes.toString("hex")}`;
  if (textFault(bytes)) return null;
  const text = bytes.toString();
  if (type.kind === "bool") return text === "1" ? "t" : text === "0" ? "f" : null;
  if (type.kind === "enum") return type.labels.includes(text) ? text : null;
  if (type.kind === "int") {
    const value = /^-?\d+$/.test(text) ? BigInt(text) : undefined;
    const fitted =
      value !== undefined && (type.signed ? BigInt.asIntN(type.bits, value) : BigInt.asUintN(type.bits, value));
    return fitted === value ? String(value) : null;
  }
  if (type.kind === "decimal") {
    const [, sign, whole, fraction = ""] = /^(-?)0*(\d+)(?:\.(\d*?)0*)?$/.exec(text) ?? [];
    const decimals = fraction.padEnd(type.digits?.scale ?? 0, "0");
    return whole === undefined ? null : `${sign}${whole}${decimals && `.${decimals}`}`;
  }
  if ((type.kind === "date" || type.kind === "timestamp") && dayAt(bytes, 0) === undefined) return null;
  const isTime = type.kind === "timestamp" || (type.kind === "native" && type.name === "interval");
  const shortest = isTime && text.includes(".") ? text.replace(/\.?0*$/, "") : text;
  return type.kind === "timestamp" && type.zone !== undefined ? `${shortest}+00` : shortest;
}

/** The sink prints an instant in the zone of its session. */
function inUtc(text: string): string {
  const [, day, time, fraction = "", sign, hours, minutes = 0, seconds = 0] = ZONED.exec(text) ?? [];
  if (sign === undefined) return text;
  const offset = (sign === "-" ? -1000 : 1000) * (Number(hours) * 3600 + Number(minutes) * 60 + Number(seconds));
  return new Date(Date.parse(`${day}T${time}Z`) - offset).toISOString().slice(0, 19).replace("T", " ") + fraction;
}
