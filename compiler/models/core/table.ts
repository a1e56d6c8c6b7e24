import type { DataType } from "../../../runtime/plan/index.js";
import type { Located } from "../../syntax/diagnostics/index.js";

export interface Column {
  readonly name: string;
  readonly type: DataType;
  readonly renamedFrom?: Located<string>;
}

export interface RelationName {
  readonly layer: "bronze" | "silver" | "gold";
  /** The table's own name: `mart_sales`, `order__reject`. */
  readonly name: string;
}

export function schemaOf(layer: "silver" | "gold", prefix: string | undefined): string {
  return prefix === undefined ? layer : `${prefix}_${layer}`;
}
