import type { ColumnDefault, DataType } from "../../plan/index.js";

const NOW = /^(current_timestamp|datetime\(\s*'now'\s*\))$/i;
const TODAY = /^(current_date|date\(\s*'now'\s*\))$/i;
const TIME = /^\d{4}-\d\d-\d\d( ([01]\d|2[0-3]):[0-5]\d:[0-5]\d)?$/;

/** What a default, as SQL, is for a target of this type: `none`, or nothing if a flow cannot state it. */
export function defaultOf(written: string | null, type: DataType): ColumnDefault | "none" | undefined {
  if (written === null || /^null$/i.test(written)) return "none";
  if (type.kind === "timestamp" && NOW.test(written)) return { kind: "now" };
  if (type.kind === "date" && TODAY.test(written)) return { kind: "now" };
  const quoted = /^'(?:[^']|'')*'$|^"(?:[^"]|"")*"$/.test(written)
    ? written.slice(1, -1).replaceAll(written[0]!.repeat(2), written[0]!)
    : undefined;
  const text = quoted ?? written.replace(/^true$/i, "1").replace(/^false$/i, "0");
  if (type.kind === "bool") {
    const isTrue = /^(1|t|true)$/i.test(text);
    return isTrue || /^(0|f|false)$/i.test(text) ? { kind: "bool", text: String(isTrue) } : undefined;
  }
  if (type.kind === "int" || type.kind === "float" || type.kind === "decimal") {
    const [, whole, fraction = ""] = /^(-?(?:0|[1-9]\d{0,17}))(?:\.(\d*?)0*)?$/.exec(text) ?? [];
    const { precision = Infinity, scale = fraction.length } =
      type.kind === "int" ? { scale: 0 } : ((type.kind === "decimal" ? type.digits : undefined) ?? {});
    const fits = fraction.length <= scale && Math.abs(Number(whole)) < 10 ** (precision - scale);
    return fits ? { kind: "number", text: fraction ? `${whole}.${fraction}` : whole! } : undefined;
  }
  if (type.kind === "date" || type.kind === "timestamp") {
    const day = text.slice(0, 10);
    const isTime = TIME.test(text) && (type.kind === "timestamp" || text === day) && !day.startsWith("0000");
    return isTime && new Date(day).toJSON()?.startsWith(day) ? { kind: "text", text } : undefined;
  }
  if (type.kind === "json") return /^(\{\}|\[\])$/.test(text) ? { kind: "text", text } : undefined;
  const isText = type.kind === "utf8" && (quoted !== undefined || /^(0|-?[1-9]\d{0,17})$/.test(text));
  return isText ? { kind: "text", text } : undefined;
}
