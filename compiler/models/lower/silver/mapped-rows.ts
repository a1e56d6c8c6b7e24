import { sameType } from "../../../core/types/index.js";
import {
  aliased,
  anyOf,
  type Code,
  code,
  type CommonTable,
  generatedName,
  type Relation as Source,
  select,
  type Sql,
  sql,
  tableAt,
  unionAll,
} from "../../../sql/index.js";
import { type Column, UniqueNames } from "../../core/index.js";
import { type FieldMapping, type FxRates, pathsOf } from "../../read/index.js";
import {
  directFields,
  directName,
  type Entity,
  type Feed,
  hasCast,
  isMerged,
  mayGiveNull,
  pathsRead,
  pathType,
  type Rule,
  sortsOn,
} from "../../resolve/silver/index.js";
import type { QueryContext } from "../index.js";
import { FeedValues } from "./feed-values.js";
import { fenceOf, Layers } from "./layers.js";

/** An entity, with all else that its rows' SQL depends on. */
export interface MappedEntity extends Entity {
  readonly fx?: FxRates;
}

export interface MappingOptions {
  /** Only these fields, for a query that needs no more. */
  readonly fields?: readonly Column[];
  /** In place of a feed's bronze table: a relation with its columns, and with `carried`. */
  readonly from?: (feed: Feed) => Source;
  readonly carried?: readonly string[];
}

export interface MappedRows {
  /** The last is `MAPPED`: every source's rows in the entity's columns, before dedupe. */
  readonly queries: readonly CommonTable[];
  /** For each field that a failed cast could make null, the column that says whether it should have a value. */
  readonly given: ReadonlyMap<string, Sql>;
}

export const MAPPED = "_mapped";

/** The bronze columns that an entity's rows are made from, sorted. */
export function columnsRead(entity: Entity, feed: Feed): string[] {
  return [
    ...new Set([...pathsRead(feed.mapping).map(({ column }) => column), ...entity.ingestion.map(({ name }) => name)]),
  ].sort();
}

/** A name for a working column, which is none of the entity's. */
export function workingName(entity: Entity, wanted: string): string {
  return generatedName(new UniqueNames(entity.columns.map(({ name }) => name)).take(wanted));
}

/** Extracts, transforms and unites an entity's sources. */
export function mappedRows(entity: MappedEntity, context: QueryContext, options: MappingOptions = {}): MappedRows {
  const { dialect } = context;
  const { fields = entity.columns, carried = [] } = options;
  const isWhole = options.fields === undefined;
  const watched = isWhole
    ? fields.filter((field) => entity.feeds.some((feed) => canLoseValue(entity, feed, field)))
    : [];
  const given = new Map(watched.map(({ name }) => [name, dialect.ident(workingName(entity, `_${name}_given`))]));
  const layerNames = new UniqueNames();
  const queries: CommonTable[] = [];

  const branches = entity.feeds.map((feed) => {
    const layers = new Layers(dialect, [...columnsRead(entity, feed), ...carried]);
    const values = new FeedValues(entity, feed, entity.fx, layers, context);
    const mappingOf = ({ name }: Column) => feed.mapping.fields.find((field) => field.name === name);
    const as = (value: Code, name: string): Code => aliased(value, dialect.ident(name));
    const columns = [
      ...fields.map((field) => as(values.field(field), field.name)),
      ...(isWhole ? directFields(entity) : []).map((field) => {
        const mapped = mappingOf(field);
        const direct = mapped?.kind === "recipe" ? mapped.direct : undefined;
        return as(direct ? values.cast(direct, field) : values.field(field), directName(field.name));
      }),
      // An audit has its own words for these, so a bad one must not stop the query first.
      ...entity.ingestion.map((column) =>
        as(values.cast({ column: column.name, inside: [] }, column, { layer: 0 }, true), column.name),
      ),
      ...(isMerged(entity) ? [as(dialect.string(feed.source), "_source")] : []),
      ...watched.map((field) => {
        const mapped = canLoseValue(entity, feed, field) ? mappingOf(field) : undefined;
        return code`${mapped ? expectsValue(mapped, field, values) : sql`false`} AS ${given.get(field.name) ?? sql``}`;
      }),
      ...carried.map((name) => dialect.ident(name)),
    ];
    const source = options.from?.(feed) ?? tableAt(context.ref({ layer: "bronze", name: feed.source }));
    const layered = layers.over(source, (layer) => generatedName(layerNames.take(`_${feed.source}_${layer}`)));
    queries.push(...layered.queries);
    return select({ columns, from: layered.last, layout: "listed" });
  });
  const statement = { ...unionAll(branches), fenced: fenceOf(dialect) };
  return { queries: [...queries, { name: MAPPED, statement }], given };
}

/** Whether a null in this field can only come from a failed cast. */
function expectsValue(mapped: FieldMapping, field: Column, values: FeedValues): Code {
  const failed = values.failed(field);
  if (mayGiveNull(mapped) && !sortsOn(values.entity.dedupe, field.name)) return code`(${failed ?? sql`false`})`;
  const given = values.given(pathsOf(mapped), field.name);
  return failed && mapped.kind !== "chain" ? anyOf([given, failed]) : given;
}

/** False for the `coercible` of a field that no source has to cast, which is most of a typed table's. */
export function canViolate(entity: Entity, rule: Rule): boolean {
  if (rule.kind !== "coercible") return true;
  const field = entity.columns.find(({ name }) => name === rule.field);
  return field !== undefined && entity.feeds.some((feed) => canLoseValue(entity, feed, field));
}

/** Whether `coercible` applies to this source's mapping of a field, and could ever be violated there. */
function canLoseValue(entity: Entity, feed: Feed, field: Column): boolean {
  const [value, mapped] = [feed.values.get(field.name), feed.mapping.fields.find(({ name }) => name === field.name)];
  const hasRule = entity.rules.some((rule) => rule.kind === "coercible" && rule.field === field.name);
  if (!value || !mapped || !hasRule) return false;
  if (mayGiveNull(mapped)) return hasCast(mapped) || sortsOn(entity.dedupe, field.name);
  if (value.kind === "computed" || value.path.inside.length > 0) return true;
  if (value.steps.length > 0) return value.steps.some((step) => step.name === "step" || step.result.kind !== "utf8");
  return field.type.kind !== "utf8" && !sameType(pathType(feed.table, value.path), field.type);
}
