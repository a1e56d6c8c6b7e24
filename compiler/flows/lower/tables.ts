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
import { layoutOf } from "../analyse/index.js";
import {
  type Flow,
  type Join,
  type Mapping,
  type Nest,
  rowAlias,
  type Rows,
  type Staging,
  type Target,
} from "../ir/index.js";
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

/** A table that a query may join by position, and what expressions call it. */
interface Reachable {
  readonly kind: "inner" | "left";
  readonly table: RowTable;
  readonly alias: string;
}

/** Decides which table holds the rows of each target and nest, and how a statement reaches the rest from there. */
export class Tables {
  readonly record: RowTable;
  /** What the executor copies into: the record's table, and one for each staged array. */
  readonly staged = new Map<Staging, RowTable>();
  /** The rows that each join matched in this chunk. */
  readonly matched = new Map<Join, RowTable>();
  /** Rows that a target or nest has to itself, because it filters or computes them. */
  readonly own = new Map<Rows, RowTable>();
  /** The arrays that nests build. */
  readonly arrays = new Map<Nest, RowTable>();
  readonly #rows = new Map<Rows, RowTable>();
  readonly #mappings: ReadonlyMap<Rows, Mapping>;
  readonly #temporary = namer();

  /** `permanent` names tables and indexes that share the sink's schema with other flows'. */
  constructor(
    readonly flow: Flow,
    readonly permanent: Namer,
    private readonly migration: string,
  ) {
    this.record = this.#stage(flow.driver.staging, flow.driver.alias, 0);
    for (const one of flow.joins) {
      const depth = one.config.cardinality === "many" ? 1 : 0;
      const groups = splitColumns(layoutOf(flow).columns(one.input.staging));
      const [first = [], ...overflow] = groups;
      const matched = overflow.length > 0 ? [[...first, JOINED_RECORD], ...overflow] : groups;
      this.matched.set(one, this.#table(`matched_${one.input.alias}`, one.config.path, depth, matched));
    }
    this.#mappings = new Map(flow.targets.flatMap(withNests).map((mapping) => [mapping.rows, mapping]));
    for (const mapping of this.#mappings.values()) this.#place(mapping);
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

  /** Whether a `where:` of theirs, or of a target above them, takes rows away. */
  isFiltered(rows: Rows | undefined): boolean {
    return rows !== undefined && (Boolean(this.#mappings.get(rows)?.where.length) || this.isFiltered(rows.above));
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
    return this.#temporary(`_ferry_trial_${config.table}`, `trial ${config.path}`);
  }

  /** A logged table that lives as long as the run. It is named for a target, and its digest keeps it to one migration. */
  workTable(purpose: string, target: Target | undefined = this.flow.targets[0]): string {
    const meaning = JSON.stringify([this.migration, target?.config.path, purpose]);
    return this.permanent(digestedName(`_ferry_${purpose}_${target?.config.table}`, meaning), meaning);
  }

  /** A query over these rows, joined to what it reads and does not join itself: rows above, `one` joins and nests. */
  select(rows: Rows | undefined, parts: Omit<Select, "kind" | "from">): Select {
    const own = this.of(rows);
    const reachable = this.#reachableFrom(rows);
    const hasMoreToJoin = reachable.length > 0 || own.overflow.length > 0;
    const read = hasMoreToJoin ? columnsIn([statementCode(select(parts))]) : [];
    const aliases = new Set(read.map(({ alias }) => alias));
    for (const { relation } of parts.joins ?? []) if (relation.alias !== undefined) aliases.delete(relation.alias);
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
    for (const [{ config, alias }, table] of this.matched) {
      if (config.cardinality === "one") reachable.push({ kind: "left", table, alias });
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
    const { rows, where } = mapping;
    const depth = rows.path.length;
    const source = this.source(rows);
    const readers = [...this.#mappings.keys()].filter(
      (other) => other.origin.kind !== "same" && other.staging === rows.staging,
    );
    const disturbsOthers = rows.origin.kind === "same" ? where.length > 0 : this.isFiltered(rows) && readers.length > 1;
    const shared = source?.depth === depth && !disturbsOthers ? source : undefined;
    const groups = source ? partsOf(source).map(({ columns }) => columns) : [layoutOf(this.flow).columns(rows.staging)];
    const table = shared ?? this.#table(`rows_${rows.name.replaceAll(".", "_")}`, rows.place.path, depth, groups);
    this.#rows.set(rows, table);
    if (!shared) this.own.set(rows, table);
    for (const nest of nestsOf(mapping)) {
      this.arrays.set(
        nest,
        this.#table(nest.alias, `array ${nest.rows.place.path}`, depth, [
          [{ name: "value", postgresType: sql`jsonb` }],
        ]),
      );
    }
  }

  #table(name: string, meaning: string, depth: number, groups: ColumnGroups): RowTable {
    return rowTable(depth, groups, (part) => this.#temporary(`_ferry_${name}${part}`, `${part}${meaning}`));
  }
}
