import { code, type DialectName, separated, sql, trusted } from "../../sql/index.js";
import { commaList } from "../dialects/index.js";
import type { Standalone } from "./function-spec.js";

/** A standalone call of the engine's function of this name, or of the name given for that engine. */
export function named(name: string, others: Partial<Record<DialectName, string>> = {}): Standalone {
  return (args, dialect) => code`${trusted(others[dialect.name] ?? name)}(${commaList(args)})`;
}

/** Standalone SQL from a pattern in which `$1` is the first argument. */
export function spelled(pattern: string, others: Partial<Record<DialectName, string>> = {}): Standalone {
  return (args, dialect) => {
    const parts = (others[dialect.name] ?? pattern).split(/\$(\d)/);
    return separated(
      parts.map((part, at) => (at % 2 === 0 ? trusted(part) : (args[Number(part) - 1] ?? sql`NULL`))),
      sql``,
    );
  };
}
