import { failures, type Typed } from "../../core/typed/index.js";
import { postgresType } from "../../core/types/index.js";
import {
  type Code,
  columnsIn,
  digestedName,
  type Namer,
  namer,
  select,
  type Select,
  sql,
  statementCode,
} from "../../sql/index.js";
import { expressionsOf, layoutOf, type WorkedOut, workedOutIn } from "../analyse/index.js";
import {
  type Column,
  type Flow,
  type Join,
  type Mapping,
  type Nest,
  rowAlias,
  type Rows,
  type Staging,
  type Target,
  withoutLength,
} from "../ir/index.js";
import { directNests } from "./direct-nests.js";
import { qualified } from "./expressions.js";
import {
  type ColumnGroups,
  JOINED_RECORD,
  partsOf,
  positionOf,
  type RowTable,
  relationOf,
  rowTable,
  splitColumns,
} from "./row-table.js";

export function nestsOf({ columns }: Mapping): readonly Nest[] {
  return columns.flatMap((column) => column.nest ?? []);
}

/** A mapping, and then the nests within it at any depth. */
export function withNests(mapping: Mapping): readonly Mapping[] {
  return [mapping, ...nestsOf(mapping).flatMap(withNests)];
}

function dropsInChunk({ reference }: Column): boolean {
  return reference?.onMissing === "drop_row" && reference.missing !== undefined;
}

function losesRows(mapping: Mapping | undefined): boolean {
  return mapping !== undefined && (mapping.where.length > 0 || mapping.columns.some(dropsInChunk));
}

/** A table that a query may join by position, and what expressions call it. */
interface Reachable {
  readonly kind: "inner" | "left";
  readonly table: RowTable;
  readonly alias: string;
}

/** What a flow's steps need to know of the rest of the project. */
export interface Project {
  readonly migration: string;
  /** Names tables and indexes that share the sink's schema with other flows'. */
  readonly permanent: Namer;
  /** The target, on the flow's sink, that a column refers to. */
  readonly referenced: (table: string) => Pick<Target, "sqlName" | "key">;
}

/** Decides which table holds the rows of each target and nest, and how a statement reaches the rest from there. */
export class Tables {
  readonly record: RowTable;
  /** What the executor copies into: the record's table, and one for each staged array. */
  readonly staged = new Map<Staging, RowTable>();
  /** The rows that each join matched in this chunk. */
  readonly matched = new Map<Join, RowTable>();
  /** The joins that have no such table, and the nest that reads each one's rows where they are. */
  readonly direct: ReadonlyMap<Join, Nest>;
  /** Rows that a target or nest has to itself, because it filters or computes them. */
  readonly own = new Map<Rows, RowTable>();
  /** The arrays that nests build. */
  readonly arrays = new Map<Nest, RowTable>();
  /** The values that steps work out for expressions, by the alias that those read them under. */
  readonly workedOut = new Map<string, { readonly rows: string; readonly table: RowTable }>();
  /** The keys of the rows that `drop_row` has dropped, where an upsert may have stored such a row before. */
  readonly dropped = new Map<Target, RowTable>();
  readonly permanent: Project["permanent"];
  readonly referenced: Project["referenced"];
  readonly #migration: string;
  readonly #rows = new Map<Rows, RowTable>();
  readonly #mappings: ReadonlyMap<Rows, Mapping>;
  readonly #temporary = namer();

  constructor(
    readonly flow: Flow,
    { migration, permanent, referenced }: Project,
  ) {
    [this.#migration, this.permanent, this.referenced] = [migration, permanent, referenced];
    this.record = this.#stage(flow.driver.staging, flow.driver.alias, 0);
    this.#mappings = new Map(flow.targets.flatMap(withNests).map((mapping) => [mapping.rows, mapping]));
    this.direct = directNests(flow, [...this.#mappings.values()], (rows) => this.isFiltered(rows));
    for (const one of flow.joins.filter((join) => !this.direct.has(join))) {
      const depth = one.config.cardinality === "many" ? 1 : (one.rows?.path.length ?? 0);
      const groups = splitColumns(layoutOf(flow).columns(one.input.staging));
      const [first = [], ...overflow] = groups;
      const matched = overflow.length > 0 ? [[...first, JOINED_RECORD], ...overflow] : groups;
      this.matched.set(one, this.#table(`matched_${one.input.alias}`, one.config.path, depth, matched));
    }
    for (const mapping of this.#mappings.values()) if (!this.directJoin(mapping)) this.#place(mapping);
    for (const each of workedOutIn(expressionsOf(flow).map(({ value }) => value))) this.#placeWorkedOut(each);
    for (const target of flow.config.mode === "upsert" ? flow.targets : []) {
      const { config, columns, key, parentKey } = target;
      // A child goes when its parent is replaced, and a lookup table's row may be another record's too.
      if (parentKey || config.distinct || !columns.some(dropsInChunk)) continue;
      const held = key.map(({ postgresType: type }, nth) => ({
        name: `key_${nth + 1}`,
        postgresType: withoutLength(type),
      }));
      this.dropped.set(target, this.#table(`dropped_${config.name}`, `dropped ${config.path}`, 0, [held]));
    }
  }

  /** The join whose rows a nest reads where they are, if it does. */
  directJoin({ rows: { origin } }: Mapping): Join | undefined {
    return origin.kind === "joined" && this.direct.has(origin.join) ? origin.join : undefined;
  }

  /** The table of a direct nest's arrays, whose `size` is the number of each record's matches. */
  sizes(join: Join): RowTable | undefined {
    const nest = this.direct.get(join);
    return nest && this.arrays.get(nest);
  }

  /** Undefined for the record, whose name is empty. */
  rowsNamed(name: string): Rows | undefined {
    return [...this.#mappings.keys()].find((rows) => rows.name === name);
  }

  /** All rows that a `many` join matched, for a total over them. */
  rowsOfJoin(join: Join): Rows {
    const { alias, staging } = join.input;
    const rows: Rows = {
      name: alias,
      table: "",
      place: join.config,
      origin: { kind: "joined", join },
      staging,
      path: [alias],
      reads: [],
    };
    this.#rows.set(rows, this.matched.get(join) ?? this.record);
    return rows;
  }

  workedOutTable(alias: string): RowTable {
    const found = this.workedOut.get(alias);
    if (!found) throw new Error(`nothing is worked out as ${alias}`);
    return found.table;
  }

  /** Lists the rows whose key is missing, given a reference's `missing`. */
  missingTable(missing: Typed): RowTable {
    // It comes after whatever its key needs worked out.
    return this.workedOutTable(workedOutIn([missing]).at(-1)?.alias ?? "");
  }

  /** The temporary function that gives a column's default in place of null. */
  orDefault({ name, place }: Column): string {
    return this.#temporary(`${name}_or_default`, `default ${place.path}`);
  }

  of(rows: Rows | undefined): RowTable {
    return (rows && this.#rows.get(rows)) ?? this.record;
  }

  /** The table that these rows are taken from, before any filter of theirs; none if they are computed. */
  source(rows: Rows): RowTable | undefined {
    const { origin } = rows;
    switch (origin.kind) {
      case "same":
        return this.of(rows.above);
      case "staged":
        return this.staged.get(rows.staging);
      case "joined":
        return this.matched.get(origin.join);
      case "computed":
        return undefined;
    }
  }

  /** Whether they, or those of a target above them, lose rows to a `where:` or a `drop_row`. */
  isFiltered(rows: Rows | undefined): boolean {
    return rows !== undefined && (losesRows(this.#mappings.get(rows)) || this.isFiltered(rows.above));
  }

  /** Where the executor copies a joined entity. A mirror is filled from there. */
  copied(join: Join): RowTable {
    if (!this.flow.follows) return this.joined(join);
    const groups = splitColumns(layoutOf(this.flow).columns(join.input.staging));
    return this.#table(`copied_${join.input.alias}`, `copied ${join.config.path}`, 0, groups);
  }

  /** What each record of a followed driver sought in a join. */
  links({ input }: Join): string {
    return this.workTable(`links_${input.alias}`);
  }

  /** The keys that each record of a followed driver refers to by a column. */
  referenceLinks(target: Target, { name }: Column): string {
    return this.workTable(`refers_${name}`, target);
  }

  /** Where a batch lists the changed records of the entity that is joined under this alias. */
  changed(alias: string): string {
    return this.#temporary(`_ferry_changed_${alias}`, `changed ${alias}`);
  }

  /** Where a join finds its matches. */
  joined({ strategy, input, config }: Join): RowTable {
    const groups = splitColumns(layoutOf(this.flow).columns(input.staging));
    if (strategy === "co_partition") return this.#table(`range_${input.alias}`, `range ${config.path}`, 0, groups);
    return rowTable(0, groups, (part) => this.workTable(`joined${part}_${input.alias}`));
  }

  /** Where the candidates of a lookup table are tried. */
  trial({ config }: Target): string {
    return this.#temporary(`_ferry_trial_${config.name}`, `trial ${config.path}`);
  }

  /** A logged table that lives as long as the run. It is named for a target, and its digest keeps it to one migration. */
  workTable(purpose: string, target: Target | undefined = this.flow.targets[0]): string {
    const meaning = JSON.stringify([this.#migration, target?.config.path, purpose]);
    return this.permanent(digestedName(`_ferry_${purpose}_${target?.config.name}`, meaning), meaning);
  }

  /** A query over these rows, joined to what it reads and does not join itself: rows above, and values beside them. */
  select(rows: Rows | undefined, parts: Omit<Select, "kind" | "from">): Select {
    const own = this.of(rows);
    const reachable = this.#reachableFrom(rows);
    const hasMoreToJoin = reachable.length > 0 || own.overflow.length > 0;
    const read = hasMoreToJoin ? columnsIn([statementCode(select(parts))]) : [];
    const aliases = new Set(read.map(({ alias }) => alias));
    for (const { relation } of parts.joins ?? [])
      if (typeof relation.alias === "string") aliases.delete(relation.alias);
    const joins = reachable
      .filter(({ alias }) => aliases.has(alias))
      .map(({ kind, table, alias }) => ({
        kind,
        relation: relationOf(table, alias, read),
        using: positionOf(table.depth),
      }));
    const from = relationOf(own, rowAlias(own.depth), read);
    return select({ ...parts, from, joins: [...joins, ...(parts.joins ?? [])] });
  }

  /** The columns of a row's position, for a query made by `select`. */
  position(rows: Rows | undefined): readonly Code[] {
    const { depth } = this.of(rows);
    return qualified(rowAlias(depth), positionOf(depth));
  }

  #reachableFrom(rows: Rows | undefined): readonly Reachable[] {
    const upwards: Rows[] = [];
    for (let at = rows; at; at = at.above) upwards.push(at);
    const reachable: Reachable[] = [];
    for (let depth = this.of(rows).depth - 1; depth >= 0; depth -= 1) {
      const table = this.of(upwards.find((at) => at.path.length === depth));
      reachable.push({ kind: "inner", table, alias: rowAlias(depth) });
    }
    for (const [{ config, alias, rows: joined }, table] of this.matched) {
      if (config.cardinality === "one" && (!joined || upwards.includes(joined)))
        reachable.push({ kind: "left", table, alias });
    }
    for (const [alias, { rows: name, table }] of this.workedOut) {
      if (name === "" || upwards.some((at) => at.name === name)) reachable.push({ kind: "left", table, alias });
    }
    for (const [{ rows: nested, alias }, table] of this.arrays) {
      if (nested.above && upwards.includes(nested.above)) reachable.push({ kind: "left", table, alias });
    }
    return reachable;
  }

  #stage(staging: Staging, name: string, depth: number): RowTable {
    const layout = layoutOf(this.flow);
    const table = this.#table(`in_${name}`, staging.label, depth, splitColumns(layout.columns(staging)));
    this.staged.set(staging, table);
    for (const array of layout.arrays(staging)) {
      const field = array.label
        .slice(staging.label.length)
        .replace(/[^\p{L}\p{N}]+/gu, "_")
        .replace(/_$/, "");
      this.#stage(array, `${name}${field}`, depth + 1);
    }
    return table;
  }

  #place(mapping: Mapping): void {
    const { rows } = mapping;
    const depth = rows.path.length;
    const source = this.source(rows);
    const readers = [...this.#mappings.keys()].filter(
      (other) => other.origin.kind !== "same" && other.staging === rows.staging,
    );
    // All that a join matched is counted, and may be totalled.
    const isReadByOthers = readers.length > 1 || rows.origin.kind === "joined";
    const disturbsOthers = rows.origin.kind === "same" ? losesRows(mapping) : this.isFiltered(rows) && isReadByOthers;
    const shared = source?.depth === depth && !disturbsOthers ? source : undefined;
    const groups = source ? partsOf(source).map(({ columns }) => columns) : [layoutOf(this.flow).columns(rows.staging)];
    const table = shared ?? this.#table(`rows_${rows.name.replaceAll(".", "_")}`, rows.place.path, depth, groups);
    this.#rows.set(rows, table);
    if (!shared) this.own.set(rows, table);
    for (const nest of nestsOf(mapping)) {
      const size = this.directJoin(nest) ? [{ name: "size", postgresType: sql`integer` }] : [];
      const columns = [{ name: "value", postgresType: sql`jsonb` }, ...size];
      this.arrays.set(nest, this.#table(nest.alias, `array ${nest.rows.place.path}`, depth, [columns]));
    }
  }

  #placeWorkedOut({ kind, alias, rows, type, input }: WorkedOut): void {
    const problem = kind === "list" && failures(input).length > 0 ? [{ name: "problem", postgresType: sql`text` }] : [];
    const columns = [{ name: "value", postgresType: postgresType(type) }, ...problem];
    const table = this.#table(alias, `worked out ${alias}`, this.of(this.rowsNamed(rows)).depth, [columns]);
    this.workedOut.set(alias, { rows, table });
  }

  #table(name: string, meaning: string, depth: number, groups: ColumnGroups): RowTable {
    return rowTable(depth, groups, (part) => this.#temporary(`_ferry_${name}${part}`, `${part}${meaning}`));
  }
}
