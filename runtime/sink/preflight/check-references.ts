import type { Client } from "pg";
import type { PlanFlow, PlanTarget } from "../../plan/index.js";
import { createEnums } from "../alter/index.js";
import { describeTargets, type Table, wantedForeignKeys } from "../inspect/index.js";
import { attempt, type Load, type Refusal, type Sink, writersOf } from "../session/index.js";

/** The compiler has matched the types at both ends of each `references:`, but an existing table has its own. */
export async function checkReferences(
  client: Client,
  sink: Sink,
  flow: PlanFlow,
  own: ReadonlyMap<string, Table>,
): Promise<Refusal[]> {
  const named = flow.targets.flatMap(({ foreignKeys }) => foreignKeys.map(({ references }) => references.table));
  const others = sink.plan.flows.filter(
    (other) => other !== flow && other.sink === flow.sink && other.targets.some(({ table }) => named.includes(table)),
  );
  const tables = new Map([...own, ...(others.length > 0 ? await describeTargets(client, sink, others) : [])]);
  const theirs = new Map([...tables].filter(([, { createdByFerryc }]) => !createdByFerryc));
  if (theirs.size === 0) return [];
  for (const other of others) await createEnums(client, sink, other);

  const typesOf = ({ table, columns }: PlanTarget, names: readonly string[]): readonly string[] =>
    names.flatMap(
      (name) =>
        theirs.get(table)?.columns.find((column) => column.name === name)?.declared ??
        columns.filter((column) => column.name === name).map(({ postgresType }) => postgresType),
    );
  const row = (types: readonly string[]): string => `(${types.map((type) => `NULL::${type}`).join(", ")})`;
  const refusals: Refusal[] = [];
  for (const target of flow.targets) {
    const table = theirs.get(target.table);
    for (const { columns, references } of table ? wantedForeignKeys(target, table) : target.foreignKeys) {
      const referenced = [flow, ...others].flatMap(({ targets }) => targets).find((t) => t.table === references.table);
      if (referenced === undefined) continue;
      const [from, to] = [typesOf(target, columns), typesOf(referenced, references.columns)];
      if ((await attempt(client, `SELECT WHERE false AND ${row(from)} = ${row(to)}`)) === undefined) continue;
      refusals.push({
        message: `flows[${flow.name}].to.${target.table}.columns.${columns.join(", ")}: on the sink it is ${from.join(", ")}, which cannot refer to the key of \`${references.table}\`, ${to.join(", ")}`,
        help: "give both columns one type, or take out `references:`",
      });
    }
  }
  return refusals;
}

/** A table in which `on_missing` looks must exist, unless the run creates it. */
export async function checkLookedIn(client: Client, sink: Sink, load: Load, flow: PlanFlow): Promise<Refusal[]> {
  const refusals: Refusal[] = [];
  for (const name of flow.looksIn ?? []) {
    const writers = writersOf(sink, name);
    if (load.flows.some((each) => writers.some((writer) => writer.name === each.flow.name))) continue;
    if ((await describeTargets(client, sink, writers)).has(name)) continue;
    refusals.push({
      message: `flows[${flow.name}]: \`on_missing\` looks for keys in \`${name}\`, which does not exist`,
      help: `add \`${writers.map((writer) => `--flow ${writer.name}`).join(" ")}\``,
    });
  }
  return refusals;
}
