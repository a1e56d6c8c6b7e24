import type { Dialect } from "../../../core/dialects/index.js";
import { generatedName, type Sql, sql } from "../../../sql/index.js";
import { lines, select, UniqueNames } from "../../core/index.js";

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
  readonly #layers: Sql[][] = [];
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
  once(value: Sql, label: string, depth: Depth): Sql {
    if (CHEAP.test(value)) return value;
    let known = this.#known.get(value);
    if (!known) {
      known = { name: this.dialect.ident(generatedName(this.#names.take(`_${label}`))), layer: depth.layer };
      this.#known.set(value, known);
      (this.#layers[known.layer] ??= []).push(sql`${value} AS ${known.name}`);
    }
    depth.layer = Math.max(depth.layer, known.layer + 1);
    return known.name;
  }

  /** The subqueries, and what to select from after them. */
  over(source: Sql, name: (layer: number) => Sql): { queries: [name: Sql, select: Sql][]; last: Sql } {
    let last = source;
    const queries = this.#layers.map((added, layer): [Sql, Sql] => {
      const passed = layer === 0 ? this.columns.map((column) => this.dialect.ident(column)) : [sql`*`];
      const query = lines(select({ columns: [...passed, ...added], from: [last] }), this.dialect.fence);
      last = name(layer + 1);
      return [last, query];
    });
    return { queries, last };
  }
}
