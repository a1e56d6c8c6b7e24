// A dead letter holds a row as a JSON object, whose values are spelt as Postgres's `to_jsonb` spells them. One that does not
// fit its type is held as its text, and so is rejected again when it is read back. As for a Postgres row, a value that JSON
// would change is `{"$text": …}`, and one that JSON cannot hold has a stand-in, `{"$text": null, …}`.
import type { DataType } from "../../plan/index.js";
import { type Cell, Misfit } from "../cell.js";
import { membersOf } from "../json/index.js";
import { textFault } from "../text.js";
import { FLOAT_TEXT } from "./cell-writer.js";
import { jsonFault } from "./json-fault.js";

/** The most bytes of one value that a dead letter holds. */
const LARGEST_VALUE = 16 * 2 ** 20;
const STAND_IN = '{"$text": null';
const TIMESTAMP = /^(\d{4}-\d\d-\d\d)[ T](\d\d:\d\d:\d\d(?:\.\d+)?)(?:\+00:00)?$/;
/** An exponent that a `numeric` may be too small for. */
const HUGE_EXPONENT = /\de[+-]?\d{4}/i;

/** JSON that `jsonb` can hold, and from which `cellOfJson` gives an equal cell. */
export function cellJson(cell: Cell, type: DataType): string {
  if (cell === null) return "null";
  if (cell instanceof Misfit) return `${STAND_IN}, "$value": ${misfitJson(cell.value)}}`;
  const bytes = Buffer.isBuffer(cell) ? cell : Buffer.from(Object.is(cell, -0) ? "-0" : String(cell));
  if (bytes.length > LARGEST_VALUE) return `${STAND_IN}, "$bytes": ${bytes.length}}`;
  if (type.kind === "binary") return `"\\\\x${bytes.toString("hex")}"`;
  if (textFault(bytes)) return `${STAND_IN}, "$base64": "${bytes.toString("base64")}"}`;
  return textJson(bytes.toString(), type);
}

function misfitJson(value: Misfit["value"]): string {
  if (Buffer.isBuffer(value)) return cellJson(value, { kind: textFault(value) ? "binary" : "utf8" });
  return cellJson(value, { kind: typeof value === "string" ? "utf8" : "decimal" });
}

export function isStandIn(json: string): boolean {
  return json.startsWith(STAND_IN);
}

function textJson(text: string, type: DataType): string {
  const quoted = JSON.stringify(text);
  switch (type.kind) {
    case "bool":
      return text === "0" ? "false" : text === "1" ? "true" : quoted;
    case "int":
    case "decimal":
      return /^-?\d+(\.\d+)?(e[+-]?\d{1,3})?$/i.test(text) ? text.replace(/^(-?)0+(?=\d)/, "$1") : quoted;
    case "float": {
      const value = FLOAT_TEXT.test(text) ? Number(text) : Number.NaN;
      if (Object.is(value, -0)) return '{"$text": "-0"}';
      return Number.isFinite(value) ? String(value) : quoted;
    }
    case "timestamp": {
      const [, day, time] = TIMESTAMP.exec(text) ?? [];
      return time ? `"${day}T${withoutEndZeros(time)}${type.zone === undefined ? "" : "+00:00"}"` : quoted;
    }
    case "native":
      return type.name === "interval" ? JSON.stringify(withoutEndZeros(text)) : quoted;
    case "list": {
      const elements = text === "" ? [] : text.split(",");
      return `[${elements.map((element) => textJson(element, type.element)).join(", ")}]`;
    }
    case "json":
    case "struct":
    case "null": {
      const wouldChange = text.trim() === "null" || text.includes("$text") || HUGE_EXPONENT.test(text);
      return wouldChange || jsonFault(text) ? `{"$text": ${quoted}}` : text.trim();
    }
    case "utf8":
    case "enum":
    case "date":
    case "uuid":
    case "binary":
      return quoted;
  }
}

function withoutEndZeros(time: string): string {
  return time.includes(".") ? time.replace(/\.?0*$/, "") : time;
}

/** The cell that a dead letter holds as this JSON, which its user may have edited. */
export function cellOfJson(json: string, type: DataType): Cell {
  if (json === "null") return null;
  const members = json.startsWith("{") ? (JSON.parse(json) as Record<string, unknown>) : {};
  if (typeof members.$text === "string") return members.$text;
  if (members.$text === null) {
    if (typeof members.$base64 === "string") return Buffer.from(members.$base64, "base64");
    return new Misfit("its dead letter could not keep it, so only the source's own row can be loaded");
  }
  if (type.kind === "json" || type.kind === "struct" || type.kind === "null") return json;
  if (type.kind === "bool" && /^(true|false)$/.test(json)) return Number(json === "true");
  if (type.kind === "list" && json.startsWith("[")) {
    const elements = membersOf(json).map(({ value }) =>
      value.startsWith('"') ? (JSON.parse(value) as string) : value,
    );
    const isPlain = !elements.some((element) => element.includes(","));
    return isPlain ? elements.join(",") : new Misfit("an element holds a comma", json);
  }
  // Postgres prints a `real` with only the digits that tell it from other reals.
  const real = type.kind === "float" && type.bits === 32 ? Math.fround(Number(json)) : 0;
  if (real !== 0 && Number.isFinite(real)) return real;
  if (!json.startsWith('"')) return json;
  const text = JSON.parse(json) as string;
  if (type.kind !== "binary") return text;
  const bytes = Buffer.from(text.slice(2), "hex");
  return text.startsWith("\\x") && text.length === 2 + 2 * bytes.length ? bytes : new Misfit("it is not hex", text);
}
