import { counted } from "../../../common/index.js";
import type { LeftBehind, ProposedConversion, Survey, SurveyedForeignKey, SurveyedTable } from "../../../plan/index.js";
import type { SurveyOptions } from "../../../records/index.js";
import type { Session } from "../connect/index.js";
import { defaultOf, defaultsToZero, withExactDefault } from "./column-default.js";
import { type Column, sizesOf } from "./columns.js";
import { countValues, type Questions, schemaOf, TYPE_QUESTIONS, zeroOf } from "./discover.js";
import { lostCollations, lostLowerBounds, otherObjects } from "./other-objects.js";
import { whyUnreadable } from "./refuse-unfit-table.js";
import { REJECTED } from "./rejected-values.js";
import type { Catalog, Table } from "./tables.js";

/** Postgres refuses an index entry of more than about 2,700 bytes. */
const MOST_INDEXED_BYTES = 2650;
/** In characters. Values of a longer column may well pass that limit. */
const LONGEST_INDEXED = 1000;

const NAME_IS_TAKEN = "a table or another enum has the name that its type would get";
const OVERFLOW = "Postgres refuses a row whose values in it take more than about 2,700 bytes";
const LARGEST_BIGINT = 2n ** 63n - 1n;

type Rejection = keyof typeof REJECTED;
const REJECTIONS = Object.keys(REJECTED) as Rejection[];

const REMARK_QUESTIONS = Object.fromEntries(REJECTIONS.map((name) => [name, REJECTED[name].test]));

const QUESTIONS: Questions<"beyondBool" | "zero" | "utf8"> = {
  ...TYPE_QUESTIONS,
  // Bytes that are not UTF-8 convert to null or to `?`. Of those that are, a character takes several unless it is ASCII.
  utf8({ charset, holdsUtf8, sql }) {
    const text = `CONVERT(CAST(${sql} AS BINARY) USING utf8mb4)`;
    const isUtf8 = `CHAR_LENGTH(${text}) < LENGTH(${sql}) AND CAST(${text} AS BINARY) = CAST(${sql} AS BINARY)`;
    return charset === "latin1" && !holdsUtf8 ? isUtf8 : undefined;
  },
};

type Leave = (kind: string, part: string | undefined, reason?: string) => void;

/** The database's tables as flows can copy them, and all that those would leave behind. */
export async function surveyDatabase(
  session: Session,
  catalog: Catalog,
  { sample, onEntity, withoutRemarks }: SurveyOptions,
): Promise<Survey> {
  const [leftBehind, remarks]: [LeftBehind[], LeftBehind[]] = [[], []];
  const tables = new Map<string, Table>();
  for (const { name, type } of await catalog.list(session)) {
    if (type === "VIEW" || type === "SEQUENCE") {
      leftBehind.push({ kind: type.toLowerCase(), name });
      continue;
    }
    const table = await catalog.table(session, name);
    const reason = await whyUnreadable(session, table, ["*"]);
    if (reason === undefined) tables.set(name, table);
    else leftBehind.push({ kind: "table", name, reason });
  }

  const [ids, clashing] = [unsignedIds(tables), clashingEnums(tables)];
  const questions: Questions<string> = withoutRemarks ? QUESTIONS : { ...QUESTIONS, ...REMARK_QUESTIONS };
  const surveyed: SurveyedTable[] = [];
  for (const table of tables.values()) {
    const { name } = table;
    const leave: Leave = (kind, part, reason) =>
      leftBehind.push({ kind, name: part ? `${name}.${part}` : name, reason });
    onEntity?.(name);
    const count = await countValues(session, table, questions, sample);
    const hasZeros = (column: Column): boolean => getsZeros(table, column, count("zero", column));
    const { plainFields, ...schema } = schemaOf(table, (question, column) =>
      question === "zero" ? Number(hasZeros(column)) : count(question, column),
    );
    const conversions = table.columns.flatMap((column) => {
      if (clashing.has(column)) return asText(column);
      if (hasZeros(column)) return withoutZeros(column, count("zero", column));
      return ids.has(column) ? asSigned(column) : [];
    });
    for (const column of table.columns) {
      if (clashing.has(column)) leave("enum of", column.name, `it becomes text, since ${NAME_IS_TAKEN}`);
      const reasons = remarksOn(table, column, (question) => count(question, column));
      remarks.push(...reasons.map((reason) => ({ kind: "column", name: `${name}.${column.name}`, reason })));
    }
    const exact: Column[] = [];
    for (const column of table.columns) exact.push(await withExactDefault(session, table, column));
    const defaults = exact.flatMap((column, at) => {
      // Null stands for a default of zero.
      if (defaultsToZero(column) && hasZeros(table.columns[at]!)) return [];
      const value = defaultOf(column, schema.fields[at]!.type, session.isMariadb);
      if (value === undefined) leave("default", column.name, column.default ?? undefined);
      return value === undefined || value === "none" ? [] : [{ column: column.name, value }];
    });
    const foreignKeys: SurveyedForeignKey[] = [];
    for (const { database, ...key } of table.foreignKeys) {
      const parent = tables.get(key.table);
      if (database !== undefined) leave("foreign key", key.name, `it refers to the database ${database}`);
      else if (!parent || sample !== undefined) foreignKeys.push(key);
      else foreignKeys.push({ ...key, orphans: await countOrphans(session, table, key, parent) });
    }
    surveyed.push({
      name,
      entity: name,
      schema: { ...schema, fields: plainFields ?? schema.fields },
      references: [],
      foreignKeys,
      ...indexesOf(table, leave),
      identities: countersOf(table).map((column) => column.name),
      defaults,
      conversions,
    });
    listProperties(table, (column) => count("utf8", column), leave);
  }
  const copied = [...tables.values()];
  leftBehind.push(...lostCollations(copied), ...lostLowerBounds(copied), ...(await otherObjects(session)));
  return { schema: "", tables: surveyed, leftBehind, remarks };
}

function remarksOn(table: Table, column: Column, count: (question: "zero" | Rejection) => number): string[] {
  const zeros = getsZeros(table, column, count("zero"))
    ? [`the zero date of ${holdersOfZero(column, count("zero"))} becomes null`]
    : [];
  const rejected = REJECTIONS.filter((name) => count(name) > 0).map((name) => {
    const { what, advice } = REJECTED[name];
    const mend = table.key.includes(column) ? "it is in the key, so mend it in the source" : advice(column);
    return `${what} will reject ${counted(count(name), "row")}; ${mend}`;
  });
  return [...zeros, ...rejected];
}

/** The column that can be an identity, if the table has one. */
function countersOf({ columns, counter = 1n }: Table): Column[] {
  return columns.filter(
    (column) =>
      column.extra.includes("auto_increment") &&
      column.field.type.kind === "int" &&
      !(isUnsigned(column) && counter > LARGEST_BIGINT),
  );
}

function isUnsigned({ field: { type } }: Column): boolean {
  return type.kind === "int" && type.bits === 64 && !type.signed;
}

/** The columns whose enum would have the name of a table, or of an earlier enum, as those of `a_b.c` and `a.b_c` would. */
function clashingEnums(tables: ReadonlyMap<string, Table>): ReadonlySet<Column> {
  const [labels, clashing] = [new Map<string, string>(), new Set<Column>()];
  for (const column of [...tables.values()].flatMap(({ columns }) => columns)) {
    const { type } = column.field;
    if (type.kind !== "enum") continue;
    const own = JSON.stringify(type.labels);
    if (!labels.has(type.name)) labels.set(type.name, own);
    if (tables.has(type.name) || labels.get(type.name) !== own) clashing.add(column);
  }
  return clashing;
}

function asText({ name, nullable }: Column): ProposedConversion {
  const note = `Its enum becomes text, since ${NAME_IS_TAKEN}.`;
  return { column: name, gives: { kind: "utf8" }, exact: true, nullable: nullable ? undefined : false, note };
}

/** An identity cannot be a `numeric`. So an unsigned `bigint` that counts becomes a signed one, as do all that refer to it. */
function unsignedIds(tables: ReadonlyMap<string, Table>): ReadonlySet<Column> {
  const links = [...tables.values()].flatMap((table) =>
    table.foreignKeys.flatMap((key) =>
      key.columns.map(
        (name, at) => [columnOf(table, name), columnOf(tables.get(key.table), key.toColumns[at])] as const,
      ),
    ),
  );
  const ids = new Set([...tables.values()].flatMap(countersOf).filter(isUnsigned));
  // A set visits what is added as it goes.
  for (const id of ids) for (const [own, far] of links) if (own && far === id && isUnsigned(own)) ids.add(own);
  return ids;
}

/** A foreign key may spell a column in another case than its table does. */
function columnOf(table: Table | undefined, name = ""): Column | undefined {
  return table?.columns.find((column) => column.name.toLowerCase() === name.toLowerCase());
}

/** A default of zero will put one into later rows, whatever today's hold. A key cannot be null in its place. */
function getsZeros({ key }: Table, column: Column, rows: number): boolean {
  return rows > 0 || (defaultsToZero(column) && !key.includes(column));
}

function holdersOfZero(column: Column, rows: number): string {
  const holders = [rows > 0 ? counted(rows, "row") : [], defaultsToZero(column) ? "its default" : []];
  return holders.flat().join(" and of ");
}

function withoutZeros(column: Column, rows: number): ProposedConversion {
  return {
    column: column.name,
    expr: (name) => `nullif(${name}, '${zeroOf(column)}')`,
    gives: column.field.type,
    zero: zeroOf(column),
    exact: true,
    note: `The zero date of ${holdersOfZero(column, rows)} becomes null. Any other date that the calendar lacks rejects its row.`,
  };
}

function asSigned(column: Column): ProposedConversion {
  return {
    column: column.name,
    gives: { kind: "int", bits: 64, signed: true },
    exact: true,
    nullable: column.nullable ? undefined : false,
    note: "An unsigned bigint id becomes a bigint, which an identity can be. A value past 2^63 rejects its row.",
  };
}

/** The source matches text by its collation, and may have been written to with its checks switched off. */
async function countOrphans(
  session: Session,
  table: Table,
  key: SurveyedForeignKey,
  parent: Table,
): Promise<number | undefined> {
  const pairs = key.columns.map((name, at) => [columnOf(table, name), columnOf(parent, key.toColumns[at])] as const);
  const bytes = (text: string): string => `CAST(CONVERT(${text} USING utf8mb4) AS BINARY)`;
  const [present, equal]: [string[], string[]] = [[], []];
  for (const [own, far] of pairs) {
    if (!own || !far) return undefined;
    present.push(`child.${own.sql} IS NOT NULL`);
    equal.push(`child.${own.sql} = parent.${far.sql}`);
    if (own.charset !== null) equal.push(`${bytes(`child.${own.sql}`)} = ${bytes(`parent.${far.sql}`)}`);
  }
  const [[count] = []] = await session.query(`SELECT COUNT(*) FROM ${table.sql} AS child WHERE ${present.join(" AND ")}
    AND NOT EXISTS (SELECT 1 FROM ${parent.sql} AS parent WHERE ${equal.join(" AND ")})`);
  return Number(count);
}

function indexesOf(table: Table, leave: Leave): Pick<SurveyedTable, "indexes" | "unique"> {
  const [indexes, unique] = [new Map<string, string[]>(), new Map<string, string[]>()];
  for (const { name, isUnique, method, parts } of table.indexes) {
    const kind = isUnique ? "unique index" : "index";
    const columns = parts.flatMap(({ column }) => column ?? []);
    const mayOverflow = columns.reduce((sum, column) => sum + mostBytes(column), 0) > MOST_INDEXED_BYTES;
    // A prefix says that long values are expected. A unique index is worth more than the rare row that it would refuse.
    const cut = mayOverflow && !isUnique ? parts.find(({ isPrefix }) => isPrefix)?.column : undefined;
    const long = columns.find(mayBeLong) ?? cut;
    if (mayOverflow && name === "PRIMARY") leave("longest values of index", name, OVERFLOW);
    if (name === "PRIMARY") continue;
    if (method !== "BTREE" && method !== "HASH")
      leave(kind, name, `Postgres has no ${method} index of the same meaning`);
    else if (columns.length < parts.length) leave(kind, name, "it is on an expression");
    else if (long) leave(kind, name, `a value of ${long.name} may be too long for an index in Postgres`);
    else {
      const names = columns.map((column) => column.name);
      (isUnique ? unique : indexes).set(JSON.stringify(names), names);
      if (mayOverflow) leave("longest values of index", name, OVERFLOW);
      if (isUnique && parts.some(({ isPrefix }) => isPrefix))
        leave("prefix of index", name, "whole values must now be unique");
      if (new Set(parts.map(({ descending }) => descending)).size > 1)
        leave("order of index", name, "it is copied ascending");
    }
  }
  const key = JSON.stringify(table.key.map(({ name }) => name));
  for (const columns of [key, ...unique.keys()]) indexes.delete(columns);
  unique.delete(key);
  return { indexes: [...indexes.values()], unique: [...unique.values()] };
}

function mayBeLong(column: Column): boolean {
  if (/^(var)?(char|binary)$/.test(column.dataType)) return (sizesOf(column)[0] ?? 0) > LONGEST_INDEXED;
  return /^(medium|long)?(text|blob)$|^json$/.test(column.dataType);
}

/** That a value takes in Postgres, whose text is UTF-8. Those of a fixed size are small enough to leave out. */
function mostBytes(column: Column): number {
  const declared = /^(var)?(char|binary)$/.test(column.dataType) ? sizesOf(column)[0] : undefined;
  const length = declared ?? (/^tiny(text|blob)$/.test(column.dataType) ? 255 : 0);
  if (/^(binary|ascii)$/.test(column.charset ?? "binary")) return length;
  return length * (/^(utf8mb4|utf16|utf32|gb18030)/.test(column.charset!) ? 4 : 3);
}

function listProperties(table: Table, inUtf8: (column: Column) => number, leave: Leave): void {
  for (const column of table.columns) {
    const { name, extra } = column;
    if (/(VIRTUAL|STORED) GENERATED/.test(extra))
      leave("generated column", name, "its values are copied, and its expression is not");
    if (/on update/i.test(extra)) leave("ON UPDATE of", name, "Postgres needs a trigger for it");
    if (extra.includes("auto_increment") && !countersOf(table).includes(column))
      leave(
        "counter",
        name,
        isUnsigned(column) ? "it has passed 2^63, where an identity ends" : "only an integer can be an identity",
      );
    if (inUtf8(column) > 0) {
      const advice = "which will arrive garbled unless you list it under the connection's `holds_utf8`";
      leave(
        "encoding of",
        name,
        `it is latin1, but seems to hold UTF-8 in ${counted(inUtf8(column), "row")}, ${advice}`,
      );
    }
  }
  if (table.areHidden)
    leave(
      "any foreign keys and checks of",
      undefined,
      "the user has SELECT only on its columns, and so cannot see them",
    );
  for (const check of table.checks) leave("check", check);
  for (const period of table.periods)
    leave("period", period, "its columns are copied, and any rule against overlaps is not");
  if (table.isPartitioned) leave("partitioning of", undefined);
  if (table.type === "SYSTEM VERSIONED") leave("history of", undefined, "only its current rows are copied");
  if (table.hasComment || table.columns.some(({ hasComment }) => hasComment)) leave("comments of", undefined);
}
