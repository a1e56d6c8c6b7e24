// A source of plain rows gives cells, and each column's type says how to tally them.
import type { DataType, EntitySchema, SourceIndex, SurveyedTable, ValueKind } from "../plan/index.js";
import type { Source } from "../records/index.js";
import { type Cell, cellJson, dayAt, Misfit } from "../records/rows/index.js";
import { addDate, addJson, addPrinted, addText, type PrintedTally } from "./add-printed.js";
import { KindTally } from "./kind-tally.js";
import { shortened } from "./scalar.js";
import type { ScanOptions } from "./scan-documents.js";
import type { ScannedEntity } from "./scanned-entity.js";
import { fieldName, Tally } from "./tally.js";

/** With `isText`, its cells are as a file wrote them, whatever their columns' types. */
type Table = Partial<SurveyedTable> & { readonly schema: EntitySchema; readonly isText?: boolean };

const CONVERTED_KINDS: Partial<Record<DataType["kind"], ValueKind>> = {
  int: "number",
  decimal: "number",
  date: "date",
  timestamp: "date",
  bool: "bool",
  uuid: "uuid",
};

const SIZES: Partial<Record<ValueKind, (text: string) => number>> = { number: Number, date: Date.parse };

/** Reads a table once. A view has only its schema. `prefix` comes before the names of the tables that it refers to. */
export async function scanRows(
  batches: ReturnType<NonNullable<Source["rows"]>>,
  { schema, indexes = [], unique = [], foreignKeys = [], conversions, isText }: Table,
  prefix: string,
  { log, sample, signal }: ScanOptions,
): Promise<Omit<ScannedEntity, "name" | "ownName">> {
  const context = { log, enums: new Map(), fields: 0, hasMoreFields: false };
  const root = new Tally(context);
  const converted = new Map<Tally, KindTally>();
  const columns = schema.fields.map(({ name, type, format }) => {
    const [tally, kind] = [root.addField(name), isText && CONVERTED_KINDS[type.kind]];
    const zeroed = conversions?.find(({ column, zero }) => column === name && zero !== undefined);
    if (!kind) return { tally, add: cellTally(zeroed?.gives ?? type, zeroed?.zero) };
    converted.set(tally, new KindTally(kind));
    return { tally, add: convertedTally(converted.get(tally)!, format) };
  });
  let [sampled, unreadable] = [false, 0];
  let firstUnreadable: string | undefined;
  for await (const rows of batches) {
    signal?.throwIfAborted();
    for (const row of rows) {
      sampled = root.objects + unreadable === sample;
      if (sampled) break;
      if (row instanceof Misfit) {
        unreadable += 1;
        firstUnreadable ??= row.reason;
        continue;
      }
      root.objects += 1;
      for (const [at, { tally, add }] of columns.entries()) add(tally, row[at] ?? null);
    }
  }
  return {
    shape: "rows",
    schema,
    records: root.objects,
    sampled,
    unreadable,
    firstUnreadable,
    root,
    converted,
    hasMoreFields: context.hasMoreFields,
    indexes: [...unique.map((each) => indexOf(each, true)), ...indexes.map((each) => indexOf(each, false))],
    foreignKeys: foreignKeys
      .filter(({ columns }) => columns.length === 1)
      .map(({ columns: [column = ""], table, toColumns, orphans }) => ({
        field: root.field(column)!,
        entity: prefix + table,
        key: fieldName(toColumns),
        validated: orphans === 0,
      })),
  };
}

function indexOf(columns: readonly string[], unique: boolean): { readonly index: SourceIndex } {
  const keys = columns.map((written) => ({ written, field: fieldName([written]), descending: false }));
  const traits = { kind: "plain", unique, sparse: false, caseBlind: false, ...(unique && { duplicates: 0 }) } as const;
  return { index: { name: columns.join("_"), keys, ...traits } };
}

function cellTally(type: DataType, zeroDate: string | undefined): (tally: Tally, cell: Cell) => void {
  const add = textTally(type, zeroDate);
  return (tally, cell) => {
    if (cell === null) tally.addNull();
    else if (cell instanceof Misfit) tally.addUncounted("other");
    else if (type.kind === "binary" && Buffer.isBuffer(cell)) tally.addUncounted("binary").measure(cell.length);
    // A string would hide bytes that are not UTF-8.
    else if (type.kind === "utf8" && Buffer.isBuffer(cell)) tally.addText(cell, 0, cell.length);
    else add(tally, String(cell));
  };
}

/** The values are compared as text, so that they match those of a column that stays text. A `format` has no range. */
function convertedTally(converted: KindTally, format: string | undefined): (tally: Tally, cell: Cell) => void {
  const sizeOf = format ? undefined : SIZES[converted.kind];
  return (tally, cell) => {
    const text = typeof cell === "string" ? cell.trim() : "";
    if (text === "") return tally.addNull();
    addText(tally, converted.kind === "bool" ? text.toLowerCase() : text);
    converted.count += 1;
    converted.example ??= shortened(text);
    if (sizeOf) converted.measure(sizeOf(text), text);
  };
}

/** What is no number or bool, though its type is, counts as text. */
function textTally(type: DataType, zeroDate: string | undefined): PrintedTally {
  const add = addPrinted(type);
  if (type.kind === "bool") {
    return (tally, text) => (/^[01]$/.test(text) ? add(tally, text === "1" ? "t" : "f") : addText(tally, text));
  }
  if (type.kind === "date" || type.kind === "timestamp") {
    return (tally, text) => {
      const time = Date.parse(text.length > 10 ? `${text.replace(" ", "T")}Z` : text);
      if (!Number.isNaN(time) && dayAt(Buffer.from(text), 0) !== undefined)
        return addDate(tally, `${time / 1000} ${text}`);
      tally.addUncounted("date");
      tally.addFault(text === zeroDate ? "is a zero date, and `init` makes it null" : "is no date of the calendar");
    };
  }
  if (type.kind === "enum") {
    return (tally, text) => {
      addText(tally, text);
      if (!type.labels.includes(text)) tally.addFault("is no label of its enum");
    };
  }
  if (type.kind === "float" && type.bits === 32) return (tally, text) => tally.addNumber(shortestFloat(Number(text)));
  if (type.kind === "int" || type.kind === "decimal" || type.kind === "float") {
    return (tally, text) => (text === "" || Number.isNaN(Number(text)) ? addText(tally, text) : add(tally, text));
  }
  if (type.kind === "list") return (tally, text) => addJson(tally, cellJson(text, type));
  return type.kind === "binary" ? addText : add;
}

/** The number of the fewest digits that is the same 4-byte float: 0.1 for 0.10000000149011612. */
function shortestFloat(value: number): number {
  for (let digits = 6; digits <= 9; digits += 1) {
    const short = Number(value.toPrecision(digits));
    if (Math.fround(short) === value) return short;
  }
  return value;
}
