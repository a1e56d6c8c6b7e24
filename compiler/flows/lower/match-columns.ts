import type { Typed } from "../../core/typed/index.js";
import { isColumn } from "../../sql/index.js";
import type { Join } from "../ir/index.js";
import { codeOf, namesOf } from "./expressions.js";
import type { Tables } from "./tables.js";

/** A column of the joined entity's copy, which must equal `other`. */
export interface MatchColumn {
  readonly name: string;
  readonly other: Typed;
  /** What fills the column, for a key that has to be converted before it is compared, or lies in the overflow. */
  readonly computed?: Typed;
}

// An index on a logged table cannot call a temporary function, so a converted key is stored.
export function matchColumns(tables: Tables, join: Join): readonly MatchColumn[] {
  const staged = namesOf(tables.joined(join).columns);
  return join.keys.map(({ own, other }, nth) => {
    const key = codeOf(own);
    const isStaged = isColumn(key) && staged.includes(key.name);
    return isStaged ? { name: key.name, other } : { name: `_match_${nth + 1}`, other, computed: own };
  });
}
