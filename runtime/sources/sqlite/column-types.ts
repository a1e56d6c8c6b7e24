// A declared type binds nothing in SQLite, so a column's type is decided by its declaration and its values together.
import { counted } from "../../common/index.js";
import type { DataType, EntitySchema, ProposedConversion } from "../../plan/index.js";
import { type Counts, digitsOf, FALSE_WORDS, purposeOf, TRUE_WORDS } from "./count-values.js";
import type { Column, Table } from "./tables.js";

export interface TypedColumn {
  /** For the lock. */
  readonly type: DataType;
  readonly conversion?: Omit<ProposedConversion, "column" | "nullable">;
  /** What the user should look at. */
  readonly remark?: string;
}

const INT: DataType = { kind: "int", bits: 64, signed: true };
const FLOAT: DataType = { kind: "float", bits: 64 };
const DECIMAL: DataType = { kind: "decimal" };
const TEXT: DataType = { kind: "utf8" };
const BINARY: DataType = { kind: "binary" };
const INSTANT: DataType = { kind: "timestamp", zone: "UTC" };

const UNITS = {
  seconds: { name: "Unix seconds", symbol: "s" },
  milliseconds: { name: "Unix milliseconds", symbol: "ms" },
  julian: { name: "Julian days", symbol: "julian" },
} as const;

/** The Unix time at which 2001 began, from which Apple's Core Data counts its seconds. */
const CORE_DATA_EPOCH = 978_307_200;

const CORE_DATA_TIME: TypedColumn = {
  type: DECIMAL,
  conversion: {
    expr: (x) => `from_epoch(${x} + ${CORE_DATA_EPOCH}, 's')`,
    gives: INSTANT,
    note: "Core Data counts seconds since 2001.",
  },
  remark: "its table is Core Data's, so its numbers are read as seconds since 2001",
};

export function schemaOf(table: Table, counts: readonly Counts[], locked?: EntitySchema): EntitySchema {
  const typeOf = (column: Column, at: number): DataType => {
    const found = typeColumn(table, column, counts[at]!).type;
    const before = locked?.fields.find(({ name }) => name === column.name)?.type;
    // One value decides between these two, and flows are written for the one that is locked.
    const isEither = ({ kind }: DataType): boolean => kind === "bool" || kind === "int";
    return before && purposeOf(column) === "bool" && isEither(before) && isEither(found) ? before : found;
  };
  const fields = table.columns.map((column, at) => ({
    name: column.name,
    type: typeOf(column, at),
    nullable: !column.notNull && !table.key.includes(column),
  }));
  // A lock in which the user has widened a type keeps it.
  const plainFields = fields.map((field, at) =>
    misfitsOf(field.type, counts[at]!) > 0 ? { ...field, type: widestType(counts[at]!) } : field,
  );
  return {
    fields,
    ...(plainFields.some((field, at) => field !== fields[at]) && { plainFields }),
    key: table.key.map(({ name }) => name),
    relation: { name: table.name },
  };
}

export function typeColumn(table: Table, column: Column, counts: Counts): TypedColumn {
  const typed = declaredType(table, column, counts);
  if (!isMostly(totalOf(counts) - misfitsOf(typed.type, counts), counts)) {
    return {
      type: widestType(counts),
      remark: `most of its values are not ${column.declared}, so they decide its type`,
    };
  }
  const misfits = misfitsOf(typed.type, counts);
  if (misfits === 0) return typed;
  const advice = "`try(…)` makes them null, and a wider type in sources.lock.yaml keeps them";
  const remark = `values of another type will reject ${counted(misfits, "row")}; ${advice}`;
  return { ...typed, remark: typed.remark ? `${typed.remark}; ${remark}` : remark };
}

function declaredType(table: Table, column: Column, counts: Counts): TypedColumn {
  switch (purposeOf(column)) {
    case "bool":
      return typeBool(counts);
    case "time":
      return isCoreData(table) && counts.text === 0 ? CORE_DATA_TIME : typeTime(column, counts);
    case "decimal":
      return typeDecimal(column, counts);
    case "json":
      if (counts.json < totalOf(counts)) return { type: widestType(counts), remark: "not all of it is JSON text" };
      return { type: TEXT, conversion: { gives: { kind: "json" }, exact: true, note: "SQLite holds JSON as text." } };
    case undefined: {
      if (column.declared.includes("BLOB") && counts.blob === totalOf(counts)) return { type: BINARY };
      const byAffinity = { integer: INT, real: FLOAT, text: TEXT, blob: undefined, numeric: undefined };
      return { type: byAffinity[column.affinity] ?? widestType(counts) };
    }
  }
}

function isCoreData({ key }: Table): boolean {
  return key[0]?.name === "Z_PK";
}

function totalOf({ integer, real, text, blob }: Counts): number {
  return integer + real + text + blob;
}

function isMostly(count: number, counts: Counts): boolean {
  return 2 * count >= totalOf(counts);
}

/** The type that holds the most of these values. Text holds numbers, and bytes hold text. */
function widestType({ integer, real, text, blob, beyondFloat }: Counts): DataType {
  if (blob > integer + real) return BINARY;
  if (text > 0 || integer + real === 0) return TEXT;
  return real === 0 ? INT : beyondFloat > 0 ? DECIMAL : FLOAT;
}

function misfitsOf({ kind }: DataType, { integer, real, text, blob }: Counts): number {
  if (kind === "binary") return integer + real;
  if (kind === "utf8") return blob;
  return text + blob + (kind === "int" || kind === "bool" ? real : 0);
}

function typeBool(counts: Counts): TypedColumn {
  if (counts.integer > counts.bit) return { type: widestType(counts), remark: "it holds other numbers than 0 and 1" };
  if (counts.word === 0 || !isMostly(counts.word + counts.bit, counts)) return { type: { kind: "bool" } };
  return {
    type: TEXT,
    conversion: {
      expr: (x) =>
        `case when lower(${x}) in (${TRUE_WORDS}) then true when lower(${x}) in (${FALSE_WORDS}) then false else ${x}::bool end`,
      gives: { kind: "bool" },
      note: "It holds booleans as words. Any other word rejects its row.",
    },
  };
}

function typeDecimal(column: Column, counts: Counts): TypedColumn {
  const digits = digitsOf(column);
  const floats = "SQLite holds a decimal as a float, which is read as its shortest digits.";
  if (digits && counts.withinDigits === counts.integer + counts.real) {
    return { type: DECIMAL, conversion: { gives: { kind: "decimal", digits }, exact: true, note: floats } };
  }
  const note = digits ? `${floats} Some have more digits than were declared, and keep them.` : floats;
  return { type: DECIMAL, conversion: { gives: DECIMAL, note } };
}

function typeTime(column: Column, counts: Counts): TypedColumn {
  const [numbers, texts] = [counts.integer + counts.real, counts.day + counts.clock];
  const kept = (why: string): TypedColumn => ({
    type: widestType(counts),
    remark: `it is copied as it is, since ${why}`,
  });
  if (!isMostly(numbers + texts, counts)) return kept("its times are not written as SQLite writes them");
  if (counts.tooFine > 0) return kept("Postgres would round its times to microseconds");
  const closed = (x: string): string => (counts.spacedZone > 0 ? `replace(replace(${x}, ' +', '+'), ' -', '-')` : x);
  if (numbers === 0) {
    const isDate = column.declared === "DATE" && counts.clock === 0;
    const gives: DataType = isDate ? { kind: "date" } : counts.zoned > 0 ? INSTANT : { kind: "timestamp" };
    const zone = counts.zoned > 0 ? " One without an offset is in UTC, as SQLite takes it." : "";
    const note = `SQLite holds ${isDate ? "dates" : "times"} as text.${zone} Other text rejects its row.`;
    const reading = counts.spacedZone > 0 ? { expr: (x: string) => `${closed(x)}::timestamptz` } : { exact: true };
    return { type: TEXT, conversion: { ...reading, gives, note } };
  }

  const [unit, other] = (["seconds", "milliseconds", "julian"] as const).filter((name) => counts[name] > 0);
  if (!unit || other || counts.tooLarge > 0 || (unit === "julian" && counts.julian < numbers)) {
    return kept("the size of its numbers does not settle their unit; `from_epoch` converts them");
  }
  const { name, symbol } = UNITS[unit];
  const instant = (x: string): string => `parse_epoch(${x}, '${symbol}')`;
  const remark = `its numbers are read as ${name}, by their size alone: check a time that you know`;
  if (counts.text === 0) {
    const note = `By their size, its numbers are ${name}. One of another size rejects its row.`;
    return { type: counts.real > 0 ? DECIMAL : INT, conversion: { expr: instant, gives: INSTANT, note }, remark };
  }
  return {
    type: TEXT,
    remark,
    conversion: {
      expr: (x) =>
        `case when regexp_like(${x}, '^-?[0-9.]+$') then ${instant(`decimal(${x})`)} else ${closed(x)}::timestamptz end`,
      gives: INSTANT,
      note: `By their size, its numbers are ${name}. Its text is in UTC unless it has an offset.`,
    },
  };
}
