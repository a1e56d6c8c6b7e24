import type { TypedExpression } from "../expressions/index.js";
import type { DateDimension, Exposure, Metric } from "../../read/index.js";
import type { Mart, Rollup } from "./mart.js";

/** The gold layer, resolved as far as it would go: it is whole only if no error came with it. */
export interface Gold {
  /** Built-in ones too. Each comes after those that it is computed from. */
  readonly metrics: ReadonlyMap<string, Metric>;
  /** The expression of each `non_additive` metric, over the aliases of its inputs. */
  readonly formulas: ReadonlyMap<string, TypedExpression>;
  /** By name, the quality mart among them. */
  readonly marts: ReadonlyMap<string, Mart>;
  /** The mart that answers for each measure: of those that list it, the one with the lowest `cost_hint`, then name. */
  readonly owners: ReadonlyMap<string, Mart>;
  readonly rollups: readonly Rollup[];
  readonly exposures: readonly Exposure[];
  readonly calendar?: DateDimension;
}
