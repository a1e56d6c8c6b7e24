// The checks of a live verification: what is wrong besides the rows that it lists.
import type { Client } from "pg";
import { shorten } from "../../apply/index.js";
import { counted } from "../../common/index.js";
import type { PlanFlow } from "../../plan/index.js";
import type { Check } from "../../results/index.js";
import type { Sink } from "../../sink/index.js";
import type { WrongRecord } from "./second-look.js";
import type { Strays } from "./suspects.js";
import type { Trace, TracedInput } from "./traces.js";

const WHAT_DIFFERS: Readonly<Record<Exclude<Trace["role"], "target">, string>> = {
  letters: "a dead letter is missing, or should not be there",
  held: "the rows that are held for a lookup table are not what the source gives",
  links: "the links to joined rows are not what the source gives",
  mirror: "the copy of a joined entity is not what the source gives",
};

/** For the copies, before they are gathered. The stored rows may disagree while a source's transaction shows in parts. */
export async function conflictChecks(client: Client, { sqlOf }: Sink, flow: PlanFlow): Promise<Check[]> {
  const checks: Check[] = [];
  for (const step of flow.programs.compare) {
    const { rows } = await client.query<{ value: string | null; count: string }>(sqlOf(step));
    if (rows.length === 0) continue;
    checks.push({
      kind: "distinct",
      flow: flow.name,
      name: step.target ?? step.name,
      status: "failed",
      message: "rows of one key differ, which would fail the cutover; `distinct: {order_by: […]}` says which to keep",
      examples: rows.map(({ value, count }) => ({ value: value ?? "null", count: Number(count) })),
    });
  }
  return checks;
}

export function wrongWorkChecks(input: TracedInput, wrong: readonly WrongRecord[], limit: number): Check[] {
  return input.traces.flatMap((trace) => {
    const own = wrong.filter(({ traces }) => traces.includes(trace));
    if (trace.role === "target" || own.length === 0) return [];
    const message = `for ${counted(own.length, "record")}, ${WHAT_DIFFERS[trace.role]}; \`ferryc follow --resync\` mends that`;
    const examples = own.slice(0, limit).map(({ key }) => ({ value: shorten(key), count: 1 }));
    return { ...failed(input.flow, trace, message), examples };
  });
}

export function strayCheck(flow: string, { trace, count }: Strays): Check {
  const message =
    count === undefined
      ? "it has a row whose key no record could have, so it was not compared; delete that row"
      : `it has ${counted(count, "row")} without an origin, which no change will remove; delete the rows in which that is null`;
  return failed(flow, trace, message);
}

function failed(flow: string, { table }: Trace, message: string): Check {
  return { kind: "source", flow, name: table, status: "failed", message };
}
