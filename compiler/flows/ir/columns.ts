import type { ExpressionColumnConfig } from "../../config/index.js";
import type { Column } from "./flow.js";

/** What the flow says of a column, unless it is a nest or one that ferryc adds. */
export function settingsOf({ config }: Column): ExpressionColumnConfig | undefined {
  return config?.kind === "expression" ? config : undefined;
}

/** Whether it is written as `null`, as a flow does that has no value for a shared table's column. */
export function isOnlyNull(column: Column): boolean {
  return settingsOf(column)?.expr.kind === "null";
}
