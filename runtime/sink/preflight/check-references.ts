import type { Client } from "pg";
import type { PlanFlow, PlanTarget } from "../../plan/index.js";
import { createEnums } from "../alter/index.js";
import { baseType, describeTargets, type Table, wantedForeignKeys } from "../inspect/index.js";
import { attempt, type Load, type Refusal, type Sink, targetsOf, writersOf } from "../session/index.js";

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

/** A table in which `on_missing` looks must exist, unless the run creates it, and compare keys as the flow's SQL will. */
export async function checkLookedIn(client: Client, sink: Sink, load: Load, flow: PlanFlow): Promise<Refusal[]> {
  const refusals: Refusal[] = [];
  for (const name of flow.looksIn ?? []) {
    const writers = writersOf(sink, name);
    const table = (await describeTargets(client, sink, writers)).get(name);
    if (table) refusals.push(...(await checkCaseBlind(client, flow, targetsOf(writers), name, table)));
    if (table || load.flows.some((each) => writers.some((writer) => writer.name === each.flow.name))) continue;
    refusals.push({
      message: `flows[${flow.name}]: \`on_missing\` looks for keys in \`${name}\`, which does not exist`,
      help: `add \`${writers.map((writer) => `--flow ${writer.name}`).join(" ")}\``,
    });
  }
  return refusals;
}

/** Postgres compares `citext` with text as text, so a key in another letter case would be taken for missing. */
async function checkCaseBlind(
  client: Client,
  flow: PlanFlow,
  targets: readonly PlanTarget[],
  name: string,
  table: Table,
): Promise<Refusal[]> {
  const key = table.columns.find((column) => column.name === targets.find((target) => target.table === name)?.key[0]);
  if (!key || (await baseType(client, key.typeOid, key.typeModifier)).name !== "citext") return [];
  return flow.targets.flatMap((target) =>
    target.columns
      .filter(({ looksIn, type }) => looksIn === name && type.kind !== "native")
      .map((column) => ({
        message: `flows[${flow.name}].to.${target.table}.columns.${column.name}: the key of \`${name}\` is ${key.declared}, so as text, \`on_missing\` would miss one in another letter case`,
        help: `write \`type: "native(${key.declared})"\` on this column and on that key`,
      })),
  );
}
