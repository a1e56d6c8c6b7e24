import type { Client } from "pg";
import type { PlanFlow, PlanTarget } from "../../plan/index.js";
import { settlingTriggers, type Table, triggerNames } from "../inspect/index.js";
import { type Load, type Refusal, type Sink, writersOf } from "../session/index.js";

/**
 * In a cycle, a reference is written as it is, and `on_missing` applies once all rows are in. Gives what would keep it
 * from being written, or from being changed unnoticed. `kept` has the tables that the run will not create.
 */
export async function checkCycle(
  client: Client,
  sink: Sink,
  load: Load,
  flow: PlanFlow,
  kept: ReadonlyMap<string, Table>,
): Promise<Refusal[]> {
  const { database } = sink;
  const refusals: Refusal[] = [];
  for (const target of flow.targets) {
    for (const { name, onMissing, referenced } of settledColumns(sink, flow, target)) {
      const late = `flows[${flow.name}].to.${target.table}.columns.${name}: its \`on_missing\` applies only once \`${referenced}\` is complete`;
      if (database.foreignKeys === "enforce") {
        refusals.push({
          message: `${late}, and \`foreign_keys: enforce\` would refuse the rows before that`,
          help: "set `foreign_keys: defer` on the connection",
        });
      }
      const column = kept.get(target.table)?.columns.find((each) => each.name === name);
      if (onMissing === "set_null" && column?.notNull) {
        refusals.push({
          message: `${late}, and the existing column is NOT NULL`,
          help: "let the column hold null, or write `on_missing: drop_row`",
        });
      }
    }
  }
  if (load.follows || database.triggers === "disable") return refusals;
  const triggers = (await settlingTriggers(client, database, flow)).filter(({ table }) => kept.has(table));
  return [
    ...refusals,
    ...triggerNames(triggers).map((name) => ({
      message: `flows[${flow.name}]: \`on_missing\` changes rows after they are written, which would fire the ${name}`,
      help: "set `triggers: disable` on the connection",
    })),
  ];
}

function settledColumns(sink: Sink, { cycle }: PlanFlow, { columns, foreignKeys }: PlanTarget) {
  const isInCycle = (table: string): boolean => writersOf(sink, table).some(({ name }) => cycle?.flows.includes(name));
  return columns.flatMap(({ name, onMissing }) => {
    const key = foreignKeys.find(
      (each) => onMissing && each.columns.join() === name && isInCycle(each.references.table),
    );
    return key ? { name, onMissing, referenced: key.references.table } : [];
  });
}
