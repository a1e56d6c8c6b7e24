import { sortedBy } from "../config/index.js";
import type { Diagnostic } from "../syntax/diagnostics/index.js";
import { checkCalendar, checkExposures, checkMetric, ratiosOverNulls } from "./check/index.js";
import { calendarRelation, describeQualityMart, martRelation, rollupRelation } from "./lower/gold/index.js";
import type { Relation } from "./lower/index.js";
import { mappedEntities } from "./lower/silver/index.js";
import type { ModelDocuments } from "./read/index.js";
import {
  type Gold,
  type Mart,
  qualityMetrics,
  resolveMart,
  resolveMetrics,
  resolveRollup,
  typeMetrics,
} from "./resolve/gold/index.js";
import type { ResolvedImport } from "./resolve/imports/index.js";
import type { Silver } from "./resolve/silver/index.js";

export interface CompiledGold {
  readonly gold: Gold;
  /** The calendar, the marts and their rollups. */
  readonly relations: readonly Relation[];
  readonly diagnostics: readonly Diagnostic[];
}

/** Resolves and checks metrics, marts and exposures on top of the entities. `quality` is the quality mart's table. */
export function compileGold(
  documents: ModelDocuments,
  silver: Silver,
  quality: Relation | undefined,
  imports: readonly ResolvedImport[],
): CompiledGold {
  const { metrics: declaredMetrics = [], marts: martSet = { marts: [], rollups: [] }, exposures = [] } = documents;
  const builtIn = quality ? qualityMetrics(quality) : [];
  const given = [...builtIn, ...imports.flatMap((each) => each.metrics)];
  const { metrics, diagnostics: resolving } = resolveMetrics(declaredMetrics, given, silver);

  const resolvedMarts = martSet.marts.map((mart) => resolveMart(mart, silver, metrics));
  const declaredMarts = resolvedMarts.flatMap(({ mart }) => mart ?? []);
  const importedMarts = imports.flatMap((each) =>
    each.marts.flatMap((mart) => resolveMart(mart, each.silver, metrics).mart ?? []),
  );
  const all = [...declaredMarts, ...importedMarts, ...(quality ? [describeQualityMart(quality, builtIn)] : [])];
  const marts = new Map(sortedBy(all, ({ name }) => name).map((mart) => [mart.name, mart]));
  const resolvedRollups = martSet.rollups.flatMap((rollup) => {
    const mart = marts.get(rollup.of.value);
    return mart ? [resolveRollup(rollup, mart, metrics)] : [];
  });
  const rollups = resolvedRollups.map(({ rollup }) => rollup);

  const owners = ownersOf([...marts.values()]);
  const { formulas, diagnostics: typing } = typeMetrics(metrics.values(), (name) =>
    owners.get(name)?.measures.get(name),
  );
  const mapped = new Map(mappedEntities(silver).map((entity) => [entity.name, entity]));
  const ratios = ratiosOverNulls(metrics, silver.entities);
  const calendar = silver.catalog?.dateDimension;
  const tables = new Set([...marts.keys(), ...[...martSet.marts, ...martSet.rollups].map(({ name }) => name)]);
  return {
    gold: { metrics, formulas, marts, owners, rollups, exposures, calendar },
    relations: [
      ...(calendar ? [calendarRelation(calendar)] : []),
      ...declaredMarts.map((mart) => martRelation(mart, mapped.get(mart.base.name), ratios)),
      ...rollups.map((rollup) => rollupRelation(rollup, rollup.of.base && mapped.get(rollup.of.base.name))),
    ],
    diagnostics: [
      ...resolving,
      ...[...metrics.values()].flatMap((metric) =>
        given.includes(metric) ? [] : checkMetric(metric, metrics, silver),
      ),
      ...[...resolvedMarts, ...resolvedRollups].flatMap(({ diagnostics }) => diagnostics),
      ...typing,
      ...(calendar ? checkCalendar(calendar, tables) : []),
      ...checkExposures(exposures, { metrics: new Set(metrics.keys()), marts: tables }),
    ],
  };
}

function ownersOf(martsByName: readonly Mart[]): ReadonlyMap<string, Mart> {
  const owners = new Map<string, Mart>();
  for (const mart of martsByName.toSorted((a, b) => a.costHint - b.costHint)) {
    for (const measure of mart.measures.keys()) if (!owners.has(measure)) owners.set(measure, mart);
  }
  return owners;
}
