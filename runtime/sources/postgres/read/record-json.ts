import { isUtf8 } from "node:buffer";
import type { DataType, Field } from "../../../plan/index.js";
import { quoteText } from "../../../postgres/index.js";

// A dead letter holds a row as a JSON object. A value that JSON would change (a `jsonb` null, `json` text, negative
// zero, an array with bounds or dimensions) is held as `{"$text": …}`, as Postgres prints it. A value
// that a letter cannot hold has a stand-in, `{"$text": null, …}`, which is never loaded.

/** The most bytes of a row's values that a dead letter holds. */
export const LETTER_BYTES = 16 * 2 ** 20;

export function tooLarge(bytes: number): object {
  return { $text: null, $bytes: bytes };
}

/** SQL for `json`, or for a stand-in if the `text` or `bytea` that it is made from is too large. */
function unlessTooLarge(value: string, json: string): string {
  const standIn = `jsonb_build_object('$text', NULL, '$bytes', octet_length(${value}))`;
  return `CASE WHEN octet_length(${value}) > ${LETTER_BYTES} THEN ${standIn} ELSE ${json} END`;
}

/** SQL for the stand-in of a text that has no form in UTF-8: its bytes in the database's encoding. */
export function bytesJson(text: string): string {
  const base64 = `translate(encode(convert_to(${text}, getdatabaseencoding()), 'base64'), chr(10), '')`;
  return unlessTooLarge(text, `jsonb_build_object('$text', NULL, '$base64', ${base64})`);
}

/** As `toJson`, for a value whose size is not known. */
export function toBoundedJson(value: string, field: Field): string {
  return unlessTooLarge(field.type.kind === "binary" ? value : `${value}::text`, toJson(value, field));
}

/** SQL for whether a letter's `json` is a stand-in. */
export function isStandIn(json: string): string {
  return `${json} -> '$text' = 'null'`;
}

/** SQL for a column's `value` as `jsonb`, from which `fromJson` gives the same value back. */
export function toJson(value: string, { type, declared }: Field): string {
  const tagged = `jsonb_build_object('$text', ${value}::text)`;
  const unless = (changed: string, plain: string) => `CASE WHEN ${changed} THEN ${tagged} ELSE to_jsonb(${plain}) END`;
  const always = unless(`${value} IS NOT NULL`, "NULL::text");
  if (type.kind === "json") {
    return declared === "json" ? always : unless(`${value} = 'null' OR ${value} ? '$text'`, value);
  }
  if (type.kind === "float") return unless(`${value}::text = '-0'`, value);
  if (type.kind !== "list") return `to_jsonb(${value}${isPrinted(type, declared) ? "::text" : ""})`;
  if (type.element.kind === "json" || type.element.kind === "float") return always;
  const elements = isPrinted(type.element, declared) ? `${value}::text[]` : value;
  return unless(`array_ndims(${value}) > 1 OR array_lower(${value}, 1) <> 1`, elements);
}

/** Types that `to_jsonb` might take apart, as it does a composite, or hand to an extension's own cast. */
function isPrinted(type: DataType, declared: string | undefined): boolean {
  return type.kind === "native" || (type.kind === "utf8" && declared === undefined);
}

/** SQL for the value of Postgres type `type` that `toJson` made `json` of. */
export function fromJson(json: string, type: string): string {
  const tagged = `WHEN jsonb_typeof(${json}) = 'object' AND ${json} ? '$text' THEN (${json} ->> '$text')::${type}`;
  const elements = `ARRAY(SELECT jsonb_array_elements_text(${json}))::${type}`;
  const plain = /^jsonb?$/.test(type) ? `${json}::text::${type}` : `(${json} #>> '{}')::${type}`;
  // A fixture may give an array as Postgres prints it.
  const listed = type.endsWith("[]") ? `WHEN jsonb_typeof(${json}) = 'array' THEN ${elements}` : "";
  return `CASE WHEN ${json} IS NULL OR ${json} = 'null' THEN NULL ${tagged} ${listed} ELSE ${plain} END`;
}

/** Only a `SQL_ASCII` database can hold text that is not UTF-8, and such a row is kept as its bytes. */
export function storedRecord(json: Buffer): string {
  return isUtf8(json) ? json.toString() : JSON.stringify({ $base64: json.toString("base64") });
}

/** SQL for the `jsonb` that `storedRecord` was given. */
export function recordLiteral(record: string): string {
  const base64 = /^\{\s*"\$base64":\s*"([\w+/=]*)"\s*\}$/.exec(record)?.[1];
  return `${base64 ? `convert_from(decode('${base64}', 'base64'), 'SQL_ASCII')` : quoteText(record)}::jsonb`;
}
