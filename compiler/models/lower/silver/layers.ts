import type { Dialect } from "../../../core/dialects/index.js";
import {
  type Code,
  code,
  type CommonTable,
  generatedName,
  oneLine,
  type Relation as Source,
  type Select,
  select,
  type Sql,
  sql,
  table,
} from "../../../sql/index.js";
import { UniqueNames } from "../../core/index.js";

const CHEAP = /^(\w+|"[^"]+"|CAST\((\w+|"[^"]+") AS \w+\))$/;

/** The layer in which some SQL can be evaluated: one past the last whose columns it reads. */
export interface Depth {
  layer: number;
}

/**
 * Subqueries over one source, each adding columns to the one before. A guarded cast reads its operand several times,
 * so without them a chain would be computed over and over, and its text would double with every step.
 */
export class Layers {
  readonly #layers: Code[][] = [];
  readonly #known = new Map<Sql, { readonly name: Sql; readonly layer: number }>();
  readonly #names: UniqueNames;

  constructor(
    readonly dialect: Dialect,
    /** Those of the source's columns that anything reads. */
    readonly columns: readonly string[],
  ) {
    this.#names = new UniqueNames(columns);
  }

  /** A name for the value, unless it is no dearer than one. `depth` moves past the layer that computes it. */
  once<Value extends Code>(value: Value, label: string, depth: Depth): Value | Sql {
    const text = oneLine(value);
    if (CHEAP.test(text)) return value;
    let known = this.#known.get(text);
    if (!known) {
      known = { name: this.dialect.ident(generatedName(this.#names.take(`_${label}`))), layer: depth.layer };
      this.#known.set(text, known);
      (this.#layers[known.layer] ??= []).push(code`${value} AS ${known.name}`);
    }
    depth.layer = Math.max(depth.layer, known.layer + 1);
    return known.name;
  }

  /** The subqueries, and what to select from after them. */
  over(source: Source, name: (layer: number) => string): { queries: CommonTable[]; last: Source } {
    let last = source;
    const queries = this.#layers.map((added, layer): CommonTable => {
      const passed = layer === 0 ? this.columns.map((column) => this.dialect.ident(column)) : [sql`*`];
      const statement = select({ columns: [...passed, ...added], from: last, fenced: fenceOf(this.dialect) });
      const own = name(layer + 1);
      last = table(own);
      return { name: own, statement };
    });
    return { queries, last };
  }
}

/** Ends a subquery whose columns Postgres would otherwise compute again at each use. */
export function fenceOf(dialect: Dialect): Select["fenced"] {
  return dialect.name === "postgres" && "parallel";
}
