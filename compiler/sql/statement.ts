import type { Code } from "./code.js";
import type { Sql } from "./sql.js";

// Statements as data, for `printStatement` to lay out. A `string` is a name, which the printer quotes as Postgres needs.

export type Statement =
  Query | Insert | Update | Delete | CreateTable<TableName> | CreateTableAs | CreateIndex | Command;

export type Query = Select | SetOperation;

/** With `only`, a statement that reads or changes the table leaves out those that inherit from it. */
export type TableName = string | { readonly schema?: string; readonly name: string; readonly only?: boolean };

/** A name that is SQL already: another dialect has quoted it, or it is a tool's placeholder for a table. */
export interface Quoted {
  readonly quoted: Code;
}

export type Name = string | Quoted;

/**
 * `OFFSET 0`, which keeps Postgres from merging a subquery with the query around it. `parallel` writes `OFFSET '0'`:
 * only with the quotes may several workers run it.
 */
export type Fence = boolean | "parallel";

export interface Select extends Partial<From> {
  readonly kind: "select";
  readonly with?: readonly CommonTable[];
  /** `DISTINCT`, or `DISTINCT ON` these. */
  readonly distinct?: true | readonly Code[];
  readonly columns: readonly (Code | Named)[];
  /** All of them must hold. None may have a bare `OR`. */
  readonly where?: readonly Code[];
  readonly groupBy?: readonly Code[];
  readonly having?: Code;
  readonly orderBy?: readonly Code[];
  readonly limit?: number;
  readonly fenced?: Fence;
  /** It waits for whoever is changing the rows, and keeps others from changing them until it commits. */
  readonly locks?: boolean;
  /**
   * `listed` gives each column a line, so that a change to one changes one line. `packed` fills each line, for what
   * only surrounds the part that is worth reading. By default it takes one line, or else a line for each clause.
   */
  readonly layout?: "listed" | "packed";
}

export interface Named {
  readonly name: string;
  readonly value: Code;
}

export interface SetOperation {
  readonly kind: "set operation";
  readonly operator: "UNION" | "UNION ALL" | "EXCEPT";
  readonly with?: readonly CommonTable[];
  readonly queries: readonly Select[];
  readonly fenced?: Fence;
}

export interface CommonTable {
  readonly name: Name;
  readonly materialized?: boolean;
  readonly statement: Query | Insert | Update | Delete;
}

export interface From {
  readonly from: Relation;
  readonly joins?: readonly Join[];
}

export type Relation =
  | { readonly kind: "table"; readonly name: TableName | Quoted; readonly alias?: Name }
  | { readonly kind: "subquery"; readonly query: Query; readonly alias: string; readonly columns?: readonly string[] }
  | { readonly kind: "function"; readonly call: Code; readonly alias: string; readonly columns?: readonly string[] }
  /** Several relations under one alias. */
  | ({ readonly kind: "joined"; readonly alias: string } & From);

export type Join =
  | { readonly kind: "inner" | "left"; readonly relation: Relation; readonly using: readonly string[] }
  | { readonly kind: "inner" | "left"; readonly relation: Relation; readonly on: readonly Code[] }
  | { readonly kind: "cross" | "lateral" | "left lateral"; readonly relation: Relation };

export interface Insert {
  readonly kind: "insert";
  readonly with?: readonly CommonTable[];
  readonly table: TableName;
  readonly columns?: readonly string[];
  /** `OVERRIDING SYSTEM VALUE`: the table's own identity columns give way. */
  readonly overriding?: boolean;
  readonly rows: Query;
  /** Without columns to `update`, a row that conflicts is left out. Without a `key`, any conflict counts. */
  readonly onConflict?: { readonly key?: readonly string[]; readonly update?: readonly string[] };
  readonly returning?: Code;
}

export type Update = Partial<From> & {
  readonly kind: "update";
  readonly table: TableName | Quoted;
  readonly alias?: string;
  readonly where: readonly Code[];
  readonly returning?: Code;
} & (
    | { readonly set: readonly Named[] }
    /** `values` is a row with a value for each of `columns`, or the one column's value. */
    | { readonly columns: string | readonly string[]; readonly values: Code }
  );

export interface Delete {
  readonly kind: "delete";
  readonly table: TableName | Quoted;
  readonly alias?: string;
  readonly where: readonly Code[];
  readonly returning?: Code;
}

export interface CreateTable<Table extends TableName = string> {
  readonly kind: "create table";
  readonly table: Table;
  /** It lasts until the end of its transaction. */
  readonly temporary?: boolean;
  readonly columns: readonly ColumnDefinition[];
  readonly primaryKey?: readonly string[];
}

export interface CreateTableAs {
  readonly kind: "create table as";
  readonly table: TableName | Quoted;
  /** It lasts until the end of its transaction. */
  readonly temporary?: boolean;
  readonly rows: Query;
}

export interface ColumnDefinition {
  readonly name: string;
  readonly type: Sql;
  readonly identity?: boolean;
  readonly default?: Code;
  readonly notNull?: boolean;
  readonly comment?: string;
}

export interface CreateIndex {
  readonly kind: "create index";
  /** Postgres chooses one if it is absent. */
  readonly name?: string;
  readonly unique?: boolean;
  readonly table: TableName;
  readonly columns: readonly string[];
}

/** A statement with too little structure for a node of its own, such as `TRUNCATE` or `SET`. It has no semicolon. */
export interface Command {
  readonly kind: "command";
  readonly text: Code;
}

export function select(parts: Omit<Select, "kind">): Select {
  return { kind: "select", ...parts };
}

export function insert(parts: Omit<Insert, "kind">): Insert {
  return { kind: "insert", ...parts };
}

export function deleteFrom(name: Delete["table"], where: readonly Code[], alias?: string): Delete {
  return { kind: "delete", table: name, alias, where };
}

export function unionAll(queries: readonly Select[]): Query {
  const [only] = queries;
  return only && queries.length === 1 ? only : { kind: "set operation", operator: "UNION ALL", queries };
}

export function union(queries: readonly Select[]): Query {
  const [only] = queries;
  return only && queries.length === 1 ? only : { kind: "set operation", operator: "UNION", queries };
}

export function command(text: Code): Command {
  return { kind: "command", text };
}

export function table(name: TableName, alias?: string): Relation {
  return { kind: "table", name, alias };
}

export function subquery(query: Query, alias: string, columns?: readonly string[]): Relation {
  return { kind: "subquery", query, alias, columns };
}

export function quoted(name: Code): Quoted {
  return { quoted: name };
}

/** A table whose name is SQL already. */
export function tableAt(name: Code, alias?: Name): Relation {
  return { kind: "table", name: quoted(name), alias };
}

/** All of `on` must hold. None may have a bare `OR`. */
export function joinOn(relation: Relation, on: readonly Code[]): Join {
  return { kind: "inner", relation, on };
}

export function leftJoinOn(relation: Relation, on: readonly Code[]): Join {
  return { kind: "left", relation, on };
}
