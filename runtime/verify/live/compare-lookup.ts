import type { Client } from "pg";
import { Staging } from "../../apply/index.js";
import { followOf, onSink } from "../../changes/index.js";
import type { PlanFlow, PlanTarget } from "../../plan/index.js";
import { quoteName, quoteRelation } from "../../postgres/index.js";
import type { Check } from "../../results/index.js";
import { createEnums, onCopies, type Sink } from "../../sink/index.js";
import type { RunContext } from "../../work/index.js";
import { compareTable, type TableVerification } from "../compare/index.js";
import { storedColumns } from "./traces.js";

export interface LookupVerification {
  readonly table: TableVerification;
  readonly checks: readonly Check[];
}

/**
 * Compares a lookup table with the rows that records hold for it. A batch changes both together, so in one snapshot
 * they agree whatever is queued.
 */
export function compareLookup(
  context: RunContext,
  sink: Sink,
  flow: PlanFlow,
  target: PlanTarget,
  limit: number,
): Promise<LookupVerification> {
  const { schema } = sink.database;
  const stored = (name: string): string => quoteRelation({ schema, name });
  const hasOrigins = (name: string): boolean => followOf(flow).driver!.tables.some(({ table }) => table === name);
  const others = (target.keyTables ?? []).filter((name) => !hasOrigins(name));
  const touched = others.find((name) => name.startsWith("_ferry_touched_"));
  if (touched === undefined) throw new Error(`the lookup table ${target.table} has no list of touched keys`);

  const compare = async (client: Client): Promise<LookupVerification> => {
    // The flow's `gather` then reads the stored held rows, and fills an empty copy.
    await client.query(`SET LOCAL search_path = pg_temp, ${quoteName(schema)}`);
    await createEnums(client, sink, flow);
    const staging = new Staging(client, { flow, conditions: [], sqlOf: onCopies(sink).sqlOf });
    await staging.send([
      ...flow.targets.map(({ create }) => create),
      ...others.map((name) => `CREATE TEMP TABLE ${quoteName(name)} (LIKE ${stored(name)} INCLUDING INDEXES)`),
    ]);
    await staging.open();
    await staging.send(flow.programs.gather.filter((step) => step.target === target.table));

    // A key whose chosen row the table has refused stays listed, and is tried again.
    const listed = `FROM ${stored(touched)} AS touched`;
    const isRefused = (await client.query(`SELECT ${listed} LIMIT 1`)).rowCount === 1;
    const key = target.key.map((name) => `touched.${quoteName(name)}`).join(", ");
    const only = isRefused
      ? `NOT EXISTS (SELECT ${listed} WHERE (${key}) = (${storedColumns(target.key).join(", ")}))`
      : undefined;
    const message = "the table refuses a row that was chosen for it, which fails the cutover if it lasts";
    return {
      table: await compareTable(client, target, { sink, flow, limit, marked: false, rowsBefore: 0, only }),
      checks: isRefused ? [{ kind: "distinct", flow: flow.name, name: target.table, status: "warned", message }] : [],
    };
  };
  return onSink(context, compare, { snapshot: true, rollBack: true });
}
