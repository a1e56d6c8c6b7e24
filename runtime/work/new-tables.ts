// Under `refuse_new_tables`, the targets are not all of the source while it has a table that nobody has decided about.
import { EXIT, FerryError } from "../common/index.js";
import { type NewTablesRule, newTablesAmong } from "../plan/index.js";
import type { Source } from "../records/index.js";
import { askSource } from "./ask-source.js";
import type { RunContext } from "./run-context.js";

const MOST_NAMED = 10;

/** Asks one source. A view holds no rows of its own, so it is never one of them. */
export async function newTablesIn(source: Source, rule: NewTablesRule): Promise<string[]> {
  const entities = (await source.entities?.(rule.schemas)) ?? [];
  const tables = entities.filter(({ isView, kind }) => !isView || kind !== undefined).map(({ name }) => name);
  return newTablesAmong(rule, tables);
}

/** Those of all the plan's sources, as `<connection>.<entity>`, in one question to each that has the rule. */
export async function findNewTables(context: RunContext): Promise<string[]> {
  const found = (context.loaded.plan.newTables ?? []).map((rule) =>
    askSource(context, rule.connection, (source) => newTablesIn(source, rule)),
  );
  return (await Promise.all(found)).flat();
}

export async function refuseNewTables(context: RunContext, { following = false } = {}): Promise<void> {
  const tables = await findNewTables(context);
  if (tables.length > 0)
    throw new FerryError({ code: "F0417", exit: EXIT.refused, ...aboutNewTables(tables, following) });
}

/** What is wrong, and what to do. */
export function aboutNewTables(tables: readonly string[], following: boolean): { message: string; help: string } {
  const named = tables.slice(0, MOST_NAMED).map((name) => `\`${name}\``);
  if (tables.length > MOST_NAMED) named.push(`and ${tables.length - MOST_NAMED} more`);
  const [is, it, each] = tables.length === 1 ? ["is", "it", "it"] : ["are", "them", "each"];
  const load = following ? ", and load that with `ferryc follow --fresh --flow NAME`" : "";
  const example = tables[0]?.replace(/^[^.]*\./, "");
  return {
    message: `${named.join(", ")} ${is} new, and no flow reads ${it}`,
    help: `give ${each} a flow${load}; or, to leave ${it} behind, add ${each === "it" ? "" : "names such as "}\`${example}\` to \`except:\` under \`refuse_new_tables\` in ferry.yaml`,
  };
}
