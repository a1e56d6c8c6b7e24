import type { ColumnConfig, FlowConfig, JoinConfig, NamedExpression, NestColumnConfig } from "../../config/index.js";
import type { Checked } from "../../core/check/index.js";
import { type Namer, namer } from "../../sql/index.js";
import type { Diagnostic } from "../../syntax/diagnostics/index.js";
import { type Input, isOwnAlias, type Join } from "../ir/index.js";

/** What every pass over a flow can see. */
export interface Context {
  readonly driver: Input;
  /** The flow's, and those of the target at hand and its parents. While a join is resolved, those before it. */
  readonly joins: readonly Join[];
  /** What each join's rows and each nest's arrays are called in SQL. */
  readonly aliases: ReadonlyMap<JoinConfig | NestColumnConfig, string>;
  /** Hands out more such aliases. */
  readonly name: Namer;
  readonly lets: readonly NamedExpression[];
  /** While one of those is resolved: its own name, and those after it. */
  readonly laterLets?: readonly string[];
  /** Whether this table is complete only after the flow has loaded. */
  readonly isSettledLate: (table: string) => boolean;
}

/** What a pass gives if it has a result even after an error. */
export interface Resolved<T> extends Checked<T> {
  readonly value: T;
}

/** The value of a step within a pass. Its diagnostics are added to the pass's own. */
export function take<Result extends Checked<unknown>>(diagnostics: Diagnostic[], result: Result): Result["value"] {
  diagnostics.push(...result.diagnostics);
  return result.value;
}

export function aliasesOf({ joins, targets }: FlowConfig): Pick<Context, "aliases" | "name"> {
  const name = namer();
  const aliases = new Map<JoinConfig | NestColumnConfig, string>();
  for (const join of joins) {
    aliases.set(join, name(isOwnAlias(join.alias) ? `joined_${join.alias}` : join.alias, `join ${join.alias}`));
  }
  const nameNests = (columns: readonly ColumnConfig[]): void => {
    for (const column of columns) {
      if (column.kind !== "nest") continue;
      nameNests(column.columns);
      aliases.set(column, name(`nest_${column.name}`, column.path));
    }
  };
  for (const { columns } of targets) nameNests(columns);
  return { aliases, name };
}

export function aliasOf({ aliases }: Context, config: JoinConfig | NestColumnConfig): string {
  const alias = aliases.get(config);
  if (alias === undefined) throw new Error(`${config.path} is not of this flow`);
  return alias;
}
