// An incremental table keeps the rows that leave bronze, because they may only have aged out of it. A source that holds
// every row loses one only when it is deleted, so the tables that are made from it must lose that row too.
import { bracketed, code, exists, type Select, select, type Sql, sql, tableAt, union } from "../../../sql/index.js";
import type { RelationName } from "../../core/index.js";
import { type Gold, martTable } from "../../resolve/gold/index.js";
import {
  type BronzeTable,
  type Feed,
  holdsAllRows,
  holdsWholePartitions,
  type Silver,
} from "../../resolve/silver/index.js";
import type { QueryContext, Relation } from "../index.js";
import { evaluatedRows, type MappedEntity, mappedEntities, sameKey } from "../silver/index.js";

interface Models {
  readonly bronze: ReadonlyMap<string, BronzeTable>;
  readonly silver: Silver;
  readonly gold: Gold;
}

/** The relations, changed so that none keeps a row which has been deleted from a source that holds every row. */
export function mirrorSources(relations: readonly Relation[], { bronze, silver, gold }: Models): Relation[] {
  const mapped = new Map(mappedEntities(silver).map((entity) => [entity.name, entity]));
  const bases = new Map([
    ...[...gold.marts.values()].map(({ name, base }) => [martTable(name).name, base] as const),
    ...gold.rollups.map(({ name, of }) => [martTable(name).name, of.base] as const),
  ]);
  /** Whether every source that a table is made from `holds` so much. A followed one holds everything. */
  function isMadeFrom({ layer, name }: RelationName, holds: (feed: Feed) => boolean): boolean {
    if (layer === "bronze") return bronze.get(name)?.isFollowed === true;
    if (layer === "gold") {
      const base = bases.get(name);
      return base !== undefined && isMadeFrom({ layer: "silver", name: base.name }, holds);
    }
    const entity = mapped.get(name);
    if (entity) return entity.feeds.every(holds);
    const step = silver.steps.find(({ outputs }) => outputs.some((output) => output.entity === name));
    return (
      step !== undefined && step.inputs.length > 0 && step.inputs.every(({ relation }) => isMadeFrom(relation, holds))
    );
  }

  return relations.map((relation): Relation => {
    if (relation.materialization === "full") return relation;
    if (isMadeFrom(relation.name, holdsAllRows)) {
      const materialization = relation.materialization === "history" ? "history" : "full";
      const ofStoredRows = {
        outdated: undefined,
        moved: undefined,
        selectOver: undefined,
        givenAgain: undefined,
        rollsUp: undefined,
      };
      return { ...relation, ...ofStoredRows, materialization, mirrors: true };
    }
    const trustsPartitions = isMadeFrom(relation.name, holdsWholePartitions);
    const entity = relation.role === "entity" ? mapped.get(relation.name.name) : undefined;
    if (!entity?.feeds.some(holdsAllRows) || relation.materialization === "history")
      return { ...relation, trustsPartitions };
    return {
      ...relation,
      trustsPartitions,
      outdated(context, self) {
        const others = relation.outdated?.(context, self);
        return union([
          deletedRows(entity, context, self),
          ...(others?.kind === "select" ? [others] : (others?.queries ?? [])),
        ]);
      },
    };
  });
}

/** For an entity that merges both kinds of source: the keys of its stored rows that a whole one no longer has. */
function deletedRows(entity: MappedEntity, context: QueryContext, self: Sql): Select {
  const { dialect } = context;
  const sources = entity.feeds.filter(holdsAllRows).map(({ source }) => dialect.string(source));
  const isInBronze = exists(
    context.shared(evaluatedRows(entity), "delivered"),
    sameKey(entity, sql`delivered`, sql`stored`, dialect),
  );
  return select({
    columns: entity.key.map((name) => sql`stored.${dialect.ident(name)}`),
    from: tableAt(self, "stored"),
    where: [code`stored._source IN ${bracketed(sources)}`, code`NOT ${isInBronze}`],
  });
}
