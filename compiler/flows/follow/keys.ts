// Between the keys of the queue, which are text, and the typed columns that hold origins.
import {
  call,
  code,
  type Code,
  column,
  ident,
  insert,
  integer,
  type Relation,
  select,
  type Select,
  sql,
  type Statement,
  table,
  type TableName,
} from "../../sql/index.js";
import { type StagedColumn, type Target, withoutLength } from "../ir/index.js";
import { amongKeys, definitionOf, namesOf } from "../lower/index.js";

/** A temporary table of the origins that a batch is about. */
export interface Listed {
  readonly table: string;
  readonly origin: readonly StagedColumn[];
}

export const KEYS_GIVEN: Code = sql`json_array_elements_text($1)`;

/** The parts of the origin that the text `key` stands for. */
export function parsedKey(origin: readonly StagedColumn[]): readonly Code[] {
  return origin.map(({ postgresType }, nth) =>
    origin.length === 1 ? sql`key::${postgresType}` : sql`(key::json ->> ${integer(nth)})::${postgresType}`,
  );
}

/** A query for each key that these values make. Unlike a cast, `concat` gives a value as Postgres prints it. */
export function keysFrom(values: readonly Code[], rows: Omit<Select, "kind" | "columns">): Select {
  const texts = values.map((value) => call(sql`concat`, value));
  const [only] = texts;
  const key = only && texts.length === 1 ? only : code`${call(sql`json_build_array`, ...texts)}::text`;
  return select({ distinct: true, columns: [{ name: "key", value: key }], ...rows });
}

/** The key of a target's row, called `stored`, in the target's own types. */
export function storedKey({ key }: Target): readonly Code[] {
  return key.map((one) => code`${column("stored", one.name)}::${withoutLength(one.postgresType)}`);
}

export function createListed({ table: name, origin }: Listed): Statement {
  return { kind: "create table", table: name, temporary: true, columns: origin.map(definitionOf) };
}

export function listKeys({ table: name, origin }: Listed): Statement {
  const keys: Relation = { kind: "function", call: KEYS_GIVEN, alias: "key" };
  return insert({
    with: [{ name: "cleared", statement: { kind: "delete", table: name, where: [] } }],
    table: name,
    rows: select({ columns: parsedKey(origin), from: keys }),
  });
}

/** The conditions under which a row of a table, called `stored`, has a listed origin in these columns. */
export function isListed(
  { table: name, origin }: Listed,
  holder: TableName,
  columns: readonly string[] = namesOf(origin),
): readonly Code[] {
  return amongKeys(holder, columns, select({ columns: namesOf(origin).map(ident), from: table(name) }), origin);
}
