import type { ExpectedColumn, PlanModelSource } from "../../../runtime/plan/index.js";
import type { RelationName } from "../core/index.js";
import { type ModelProject, relationsRead } from "../lower/index.js";
import { columnsRead } from "../lower/silver/index.js";
import type { PlanContext } from "./plan-context.js";

/**
 * The tables that mappings and steps read, with the columns that the SQL was compiled for. A shared one is
 * listed for each writer, since the models depend on them all.
 */
export function bronzeSources({ bronze, silver }: ModelProject): PlanModelSource[] {
  const read = new Map([...bronze.keys()].map((source) => [source, new Set<string>()]));
  for (const entity of silver.entities.values()) {
    for (const feed of entity.feeds) {
      const kept = entity.quarantine ? feed.mapping.unmapped.map(({ column }) => column) : [];
      for (const column of [...columnsRead(entity, feed), ...kept]) read.get(feed.source)?.add(column);
    }
  }
  return [...bronze].flatMap(([source, { relation, flows = [undefined], columns }]) => {
    const expected = (name: string): ExpectedColumn => ({ name, kind: columns.get(name)?.kind });
    const names = [...(read.get(source) ?? [])].sort();
    return flows.map((flow) => ({ relation, flow, columns: names.map(expected) }));
  });
}

/** The silver tables that the plan reads and others must have made: the exchange rates, and imported entities. */
export function suppliedSources({ silver, imports, relations }: ModelProject, context: PlanContext): PlanModelSource[] {
  const fx = silver.catalog?.fxRates;
  const supplied = [
    ...(fx ? [{ name: fx.relation, columns: [fx.from, fx.to, fx.rate, fx.validFrom, fx.validTo] }] : []),
    ...imports.flatMap(({ entities }) =>
      entities.map(({ name, columns }) => ({ name, columns: columns.map((column) => column.name) })),
    ),
  ];
  const read = supplied.length > 0 ? relations.flatMap(({ select }) => relationsRead(select)) : [];
  return supplied.flatMap(({ name, columns }) => {
    const isIt = (relation: RelationName): boolean => relation.layer === "silver" && relation.name === name;
    const relation = read.find(isIt);
    return relation
      ? [{ relation: context.placeOf(relation), columns: columns.map((column) => ({ name: column })) }]
      : [];
  });
}
