import { type Code, code, oneLine, sql } from "../../sql/index.js";
import type { Dialect } from "../dialects/index.js";
import { FUNCTIONS, worksOn } from "../functions/index.js";
import type { Call } from "../typed/index.js";
import { decimal, INT64, UTF8 } from "../types/index.js";

/** A call of the table's function on text. */
export function call(dialect: Dialect, name: string, ...args: readonly Code[]): Code {
  return standaloneCall({ fn: name, type: UTF8, args: [] }, args, dialect);
}

/** `values` are the SQL of the call's arguments. Where the dialect lacks the function, it is told so, and the SQL is null. */
export function standaloneCall(
  typed: Pick<Call, "fn" | "type" | "args" | "options" | "place">,
  values: readonly Code[],
  dialect: Dialect,
): Code {
  const { fn, type, args, place } = typed;
  const spec = FUNCTIONS.get(fn);
  if (!spec?.standalone) throw new Error(`\`${fn}\` is not a function of models`);
  if (!worksOn(spec, dialect.name)) {
    if (!dialect.lacks || !place) throw new Error(`\`${fn}\` has no ${dialect.name} form`);
    dialect.lacks({ name: fn, place, isThroughFloat: spec.postgresOnly === "through a float" });
    if (spec.postgresOnly === "no form") return sql`NULL`;
  }
  const kinds = Object.values(spec.parameters);
  const fitted = values.map((value, at) => {
    // Postgres would round or raise an int through a float, and counts characters in 32 bits.
    if (kinds[at] === "number" && args[at]?.type.kind === "int") return dialect.cast(value, decimal(19, 0));
    return kinds[at] === "count" && !/^\d{1,9}$/.test(oneLine(value)) ? code`CAST(${value} AS integer)` : value;
  });
  const result = spec.standalone(fitted, dialect, typed);
  return type.kind === "int" && !spec.givesAnArgument ? dialect.cast(result, INT64) : result;
}
