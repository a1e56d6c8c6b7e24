// An incremental table keeps the rows that leave bronze, because they may only have aged out of it. A source that holds
// every row loses one only when it is deleted, so the tables that are made from it must lose that row too.
import {
  bracketed,
  code,
  exists,
  type Select,
  select,
  type Sql,
  sql,
  subquery,
  tableAt,
  union,
} from "../../../sql/index.js";
import type { RelationName } from "../../core/index.js";
import { type Gold, martTable } from "../../resolve/gold/index.js";
import {
  type BronzeTable,
  type Feed,
  holdsAllRows,
  holdsWholePartitions,
  isMerged,
  mayDeleteRows,
  type Silver,
} from "../../resolve/silver/index.js";
import type { Audit, QueryContext, Relation } from "../index.js";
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
    const entity = relation.role === "entity" ? mapped.get(relation.name.name) : undefined;
    const origin = entity ?? (relation.name.layer === "gold" && mapped.get(bases.get(relation.name.name)?.name ?? ""));
    const audits = origin && origin.feeds.some(mayDeleteRows) ? departedAudits(relation, origin) : [];
    const keeping = {
      ...relation,
      trustsPartitions: isMadeFrom(relation.name, holdsWholePartitions),
      audits: [...relation.audits, ...audits],
    };
    if (!entity?.feeds.some(holdsAllRows) || relation.materialization === "history") return keeping;
    return {
      ...keeping,
      outdated(context, self) {
        const others = relation.outdated?.(context, self);
        return union([
          departedRows(entity, holdsAllRows, context, self),
          ...(others?.kind === "select" ? [others] : (others?.queries ?? [])),
        ]);
      },
    };
  });
}

/** Stops a table from keeping a row that an upsert may have deleted. Over an entity that keeps rows, its own audit does. */
function departedAudits(relation: Relation, origin: MappedEntity): Audit[] {
  const isEntity = relation.role === "entity";
  if (!isEntity && (origin.materialization !== "full" || origin.scd === "type2")) return [];
  return [
    {
      name: `${relation.name.name}_departed`,
      blocking: true,
      description: departedAdvice(relation, origin),
      violations(context, self) {
        if (isEntity) return departedRows(origin, mayDeleteRows, context, self);
        const isGiven = sameKey(relation, sql`fresh`, sql`stored`, context.dialect);
        return select({
          columns: relation.key.map((name) => sql`stored.${context.dialect.ident(name)}`),
          from: tableAt(self, "stored"),
          where: [code`NOT ${exists(subquery(relation.select(context), "fresh"), isGiven)}`],
        });
      },
    },
  ];
}

function departedAdvice({ role, materialization }: Relation, { feeds }: MappedEntity): string {
  const sourcesThat = (test: (feed: Feed) => boolean): string =>
    feeds.flatMap((feed) => (test(feed) ? feed.source : [])).join(" or ");
  const [deleting, ageing] = [
    sourcesThat(mayDeleteRows),
    sourcesThat((feed) => !mayDeleteRows(feed) && !holdsAllRows(feed)),
  ];
  const isHistory = materialization === "history";
  // Of the tables of a merged entity, only its own can lose the rows of one source and keep those of another.
  if (ageing && (role !== "entity" || isHistory))
    return `Stored rows that have left bronze. An upsert deletes from ${deleting}, but this table cannot lose such rows and keep those that leave ${ageing}. To keep both, write \`source_holds: latest_rows\` in the mapping of ${deleting}. To lose both, write \`all_rows\` in every mapping.`;
  return `Stored rows that have left ${deleting}, from which an upsert deletes. To have them leave, write \`source_holds: all_rows\` in the mapping${ageing || isHistory ? "" : ", and empty this table"}. To keep them, as after a \`--fresh\` that loads only recent records, write \`latest_rows\`.`;
}

/** The keys of an entity's current rows that came from a source of this kind, and that bronze no longer has. */
function departedRows(
  entity: MappedEntity,
  isOfKind: (feed: Feed) => boolean,
  context: QueryContext,
  self: Sql,
): Select {
  const { dialect } = context;
  const sources = entity.feeds.filter(isOfKind).map(({ source }) => dialect.string(source));
  const isInBronze = exists(
    context.shared(evaluatedRows(entity), "delivered"),
    sameKey(entity, sql`delivered`, sql`stored`, dialect),
  );
  return select({
    columns: entity.key.map((name) => sql`stored.${dialect.ident(name)}`),
    from: tableAt(self, "stored"),
    where: [
      ...(isMerged(entity) ? [code`stored._source IN ${bracketed(sources)}`] : []),
      ...(entity.scd === "type2" ? [sql`stored.valid_to IS NULL`] : []),
      code`NOT ${isInBronze}`,
    ],
  });
}
