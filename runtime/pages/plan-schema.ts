import {
  type LoadedPlan,
  type PlanFlow,
  type PlanInput,
  type PlanTarget,
  scriptedKeys,
  scriptsOf,
} from "../plan/index.js";
import { type Box, type Diagram, groupedBy, type Link } from "./diagram.js";

/** A plan's tables and sources, each once, however many flows write or read it. */
export interface PlanSchema {
  readonly sources: readonly Source[];
  readonly tables: readonly Table[];
  /** From a source to a table. A table that a later flow reads is that flow's source. */
  readonly loads: readonly (Link & { readonly flow: string })[];
}

interface Source {
  readonly id: string;
  readonly input: PlanInput;
}

export interface Table {
  readonly id: string;
  readonly sink: string;
  readonly name: string;
  /** They agree on its columns and its key. */
  readonly writers: readonly { readonly flow: PlanFlow; readonly target: PlanTarget }[];
  readonly references: readonly { readonly columns: readonly string[]; readonly to: Pick<Table, "id" | "name"> }[];
}

export function schemaOf(loaded: LoadedPlan): PlanSchema {
  const { flows } = loaded.plan;
  const keyOf = (connection: string, name: string): string => JSON.stringify([connection, name]);
  const writers = groupedBy(
    flows.flatMap((flow) => flow.targets.map((target) => ({ flow, target }))),
    ({ flow, target }) => keyOf(flow.sink, target.table),
  );
  const named = new Map(
    [...writers].map(([key, [first]], nth) => [
      key,
      { id: `t${nth}`, sink: first!.flow.sink, name: first!.target.table },
    ]),
  );

  const scripted = groupedBy(scriptedKeys(scriptsOf(loaded), loaded.plan.connections), (key) =>
    keyOf(key.sink, key.table),
  );
  const tables = [...writers].map(([key, all]): Table => {
    const table = named.get(key)!;
    const declared = all[0]!.target.foreignKeys.map(({ columns, references }) => ({ columns, to: references.table }));
    const distinct = groupedBy([...declared, ...(scripted.get(key) ?? [])], (one) =>
      JSON.stringify([one.columns, one.to]),
    );
    const references = [...distinct.values()].flatMap(([first]) => {
      const to = named.get(keyOf(table.sink, first!.to));
      return to ? [{ columns: first!.columns, to }] : [];
    });
    return { ...table, writers: all, references };
  });

  const sources = new Map<string, Source>();
  const idOf = (input: PlanInput): string => {
    const key = keyOf(input.connection, input.entity);
    if (!named.has(key) && !sources.has(key)) sources.set(key, { id: `s${sources.size}`, input });
    return (named.get(key) ?? sources.get(key)!).id;
  };
  const loads = flows.flatMap(({ name: flow, sink, driver, joins, targets }) => {
    const tableId = (table: string): string => named.get(keyOf(sink, table))!.id;
    return [
      ...targets.map(({ table, unnest }) => ({
        kind: "flow" as const,
        flow,
        from: idOf(driver),
        to: tableId(table),
        label: unnest === undefined || unnest.includes("(") ? flow : `each of ${unnest}`,
      })),
      ...joins.map(({ alias, input, target = targets[0]!.table }) => ({
        kind: "join" as const,
        flow,
        from: idOf(input),
        to: tableId(target),
        label: `join ${alias}`,
      })),
    ];
  });
  return { sources: [...sources.values()], tables, loads };
}

/** Sources, tables, and every link between them. */
export function diagramOf({ sources, tables, loads }: PlanSchema): Diagram {
  return {
    boxes: [...sources.map(sourceBox), ...tables.map(tableBox)],
    links: [...loads, ...tables.flatMap(referenceLinks)],
  };
}

function sourceBox({ id, input }: Source): Box {
  return { id, kind: "source", title: input.entity, subtitle: input.connection, rows: [] };
}

export function tableBox({ id, sink, name, writers }: Table): Box {
  const { columns, key } = writers[0]!.target;
  const rows = columns.map(({ name, postgresType }) => ({ name, note: postgresType, isKey: key.includes(name) }));
  return { id, kind: "table", title: name, subtitle: sink, rows };
}

export function referenceLinks({ id, references }: Table): Link[] {
  return references.map(({ columns, to }) => ({
    kind: "reference",
    from: id,
    to: to.id,
    row: columns[0],
    label: columns.join(", "),
  }));
}
