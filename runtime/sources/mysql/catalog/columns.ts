import { type DataType, type Field, sha256 } from "../../../plan/index.js";
import { quoteName } from "../connect/index.js";

/** A column as the catalog lists it. */
export interface ListedColumn {
  readonly name: string;
  /** Such as `int`. MariaDB's `longtext` that must be valid JSON is `json` here. */
  readonly dataType: string;
  /** Such as `int(10) unsigned`. */
  readonly columnType: string;
  readonly nullable: boolean;
  readonly charset: string | null;
  readonly collation: string | null;
  readonly default: string | null;
  /** Such as `auto_increment`. */
  readonly extra: string;
  readonly hasComment: boolean;
  /** The connection's role may select it. */
  readonly readable: boolean;
  /** It is declared latin1, and the connection says that its bytes are UTF-8. */
  readonly holdsUtf8: boolean;
}

export interface Column extends ListedColumn {
  /** By its declaration alone. */
  readonly field: Field;
  /** Its quoted name. */
  readonly sql: string;
  /** What to select for its exact value, as a `Cell`'s text. */
  readonly selected: string;
  /** Each of its values has a text of its own, which can be written back as a literal. */
  readonly printsExactly: boolean;
}

const MAX_NAME_BYTES = 63;
const INTEGER_BITS: Readonly<Record<string, 8 | 16 | 32 | 64>> = { tinyint: 8, smallint: 16, int: 32, bigint: 64 };
const PLAIN_TYPES: Readonly<Record<string, DataType>> = {
  mediumint: { kind: "int", bits: 32, signed: true },
  year: { kind: "int", bits: 16, signed: true },
  float: { kind: "float", bits: 32 },
  double: { kind: "float", bits: 64 },
  date: { kind: "date" },
  datetime: { kind: "timestamp" },
  timestamp: { kind: "timestamp", zone: "UTC" },
  time: { kind: "native", name: "interval" },
  set: { kind: "list", element: { kind: "utf8" } },
  json: { kind: "json" },
  uuid: { kind: "uuid" },
  inet4: { kind: "utf8" },
  inet6: { kind: "utf8" },
};
/** Every character of these has its own in Unicode. The server's latin1 is Windows-1252, with nothing left out. */
const WITHIN_UNICODE = /^(utf8(mb[34])?|utf16(le)?|utf32|ucs2|latin1|binary)$/;
const ESCAPES: Readonly<Record<string, string>> = { "0": "\0", n: "\n", r: "\r", Z: "\x1a" };

export function describeColumn(table: string, listed: ListedColumn): Column {
  const { name, nullable, dataType, charset } = listed;
  const [length = 0] = sizesOf(listed);
  const declared = /^(var)?char$/.test(dataType) && length > 0 ? `character varying(${length})` : undefined;
  const field = { name, type: typeOf(table, listed), nullable, ...(declared && { declared }) };
  const printsExactly = charset === null || WITHIN_UNICODE.test(charset);
  return { ...listed, field, sql: quoteName(name), selected: selectedOf(listed, printsExactly), printsExactly };
}

/** A `CHAR` is padded with spaces in an index, although its collation may be one that tells `a` from `a `. */
export function isPaddedInIndexOnly({ dataType, collation }: ListedColumn): boolean {
  return dataType === "char" && /_(nopad|0900)_/.test(collation ?? "");
}

/** The numbers in a type such as `decimal(12,2)`. */
export function sizesOf({ columnType }: ListedColumn): readonly number[] {
  return /^\w+\(([\d,]+)\)/.exec(columnType)?.[1]?.split(",").map(Number) ?? [];
}

/** The text between the quotes of a string that the catalog prints. */
export function unquoted(text: string): string {
  return text.replace(/''|\\(.)/gs, (_, escaped?: string) => (escaped ? (ESCAPES[escaped] ?? escaped) : "'"));
}

function typeOf(table: string, column: ListedColumn): DataType {
  const { dataType, columnType, charset } = column;
  const [size = 1, scale = 0] = sizesOf(column);
  const bits = INTEGER_BITS[dataType];
  if (bits) return { kind: "int", bits, signed: !columnType.includes("unsigned") };
  if (dataType === "decimal") return { kind: "decimal", digits: { precision: size, scale } };
  if (dataType === "bit") return size === 1 ? { kind: "bool" } : { kind: "native", name: `bit(${size})` };
  if (dataType === "enum") return enumOf(table, column);
  return PLAIN_TYPES[dataType] ?? { kind: charset === null || charset === "binary" ? "binary" : "utf8" };
}

/** It is text where Postgres could not have its labels. The catalog shows a character beyond 16 bits as `?`. */
function enumOf(table: string, { name, columnType, holdsUtf8 }: ListedColumn): DataType {
  const labels = [...columnType.matchAll(/'((?:[^'\\]|''|\\.)*)'/gs)].map(([, label = ""]) => unquoted(label));
  const isLabel = (label: string): boolean => Buffer.byteLength(label) <= MAX_NAME_BYTES && !/[?\0]/.test(label);
  if (holdsUtf8 || labels.length === 0 || !labels.every(isLabel)) return { kind: "utf8" };
  // Without its ending, the type of `order.status` would have the name of the table `order_status`.
  const wanted = `${table}_${name}_enum`;
  const isPlain = /^\w+$/.test(wanted) && wanted.length <= MAX_NAME_BYTES;
  const digested = `${wanted.replace(/\W/g, "_").slice(0, MAX_NAME_BYTES - 9)}_${sha256(wanted).slice(-8)}`;
  return { kind: "enum", name: isPlain ? wanted : digested, labels: [...new Set(labels)] };
}

function selectedOf(column: ListedColumn, printsExactly: boolean): string {
  const sql = quoteName(column.name);
  // As it is, a FLOAT prints only six digits, and a DOUBLE(10,2) only two decimals.
  if (column.dataType === "float" || column.dataType === "double") return `${sql} * 1e0`;
  if (column.dataType === "bit") return `LPAD(BIN(${sql} + 0), ${sizesOf(column)[0] ?? 1}, '0')`;
  // A cast would give null for a value that is longer than `max_allowed_packet`.
  if (column.holdsUtf8) return `CONVERT(${sql} USING binary)`;
  if (printsExactly) return sql;
  // The server puts `?` for a character that Unicode lacks. Such a value comes as bytes that are not UTF-8, and is rejected.
  const converted = `CONVERT(${sql} USING utf8mb4)`;
  const marks = (text: string): string => `CHAR_LENGTH(${text}) - CHAR_LENGTH(REPLACE(${text}, '?', ''))`;
  const marked = `IFNULL(CONCAT(X'FF', CONVERT(${sql} USING binary)), X'FF')`;
  return `IF(${sql} IS NULL OR ${marks(converted)} = ${marks(sql)}, CONVERT(${converted} USING binary), ${marked})`;
}
