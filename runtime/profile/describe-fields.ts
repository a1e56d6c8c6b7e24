import { holdsSecrets } from "../common/index.js";
import type { FieldProfile, KindProfile, ValueCount, ValueKind } from "../plan/index.js";
import type { Comparison } from "./compare-values.js";
import { type FoundReference, isDbRef, type Referrer } from "./references.js";
import type { KindTally } from "./kind-tally.js";
import { dateText, shortened, textOf } from "./scalar.js";
import type { ScannedEntity } from "./scanned-entity.js";
import type { Tally } from "./tally.js";

/** The fields that an entity's profile lists, in its order. */
export function listFields(entity: ScannedEntity, parent = entity.root): Referrer[] {
  const named = geoJsonTypes(parent) ? [] : [...(parent.fields?.entries ?? [])];
  if (entity.shape === "documents" || parent !== entity.root) {
    const isId = ({ name }: (typeof named)[number]): number => Number(name.toString() === "_id");
    named.sort((a, b) => isId(b) - isId(a) || Buffer.compare(a.name, b.name));
  }
  return [...named.map(({ value }) => value), ...(parent.element ? [parent.element] : [])].flatMap((field) => [
    { entity, field, parent },
    ...listFields(entity, field),
  ]);
}

const GEOJSON_TYPE = /^((Multi)?(Point|LineString|Polygon)|GeometryCollection|Feature(Collection)?)$/;
const GEOJSON_CONTENT = ["coordinates", "geometries", "geometry", "features"];

/** The types of a field's objects, if all but the empty ones are GeoJSON. */
export function geoJsonTypes(tally: Tally): string[] | undefined {
  const type = tally.path.length > 0 ? tally.field("type") : undefined;
  if (!type?.few || type.countOf("string") !== tally.objects) return undefined;
  const types = type.few.map(({ bytes }) => textOf(bytes.toString("latin1"))).sort();
  const hasContent = GEOJSON_CONTENT.some((name) => tally.field(name) !== undefined);
  return hasContent && types.every((name) => GEOJSON_TYPE.test(name)) ? types : undefined;
}

export function describeField(
  { entity, field, parent }: Referrer,
  { distinct }: Comparison,
  found?: FoundReference,
): FieldProfile {
  const total = field === parent.element ? field.present : parent.objects;
  const isSecret = holdsSecrets(field.path);
  const converted = entity.converted?.get(field);
  const [values, geoJson] = [isSecret ? undefined : fewValues(field, converted?.kind), geoJsonTypes(field)];
  return {
    path: field.path,
    name: field.name,
    total,
    absent: total - field.present,
    nulls: field.nulls,
    undefineds: field.undefineds,
    empty: field.empty,
    kinds: (converted?.count ? [converted] : field.kinds)
      .toSorted((a, b) => b.count - a.count)
      .map((each) => (isSecret ? { kind: each.kind, count: each.count } : describeKind(each))),
    ...(field.blankObjects > 0 && { blankObjects: field.blankObjects }),
    ...(field.texts.longestText > 0 && { longestText: field.texts.longestText }),
    ...(field.texts.numerals > 0 && { numerals: field.texts.numerals }),
    hexIds: field.texts.hexIds,
    textDates: field.texts.isoDates,
    ...(distinct > 0 && !field.hasUncounted && { distinct }),
    ...(values && { values }),
    ...(field.map && { map: isSecret ? { ...field.map, example: "…" } : field.map }),
    ...(geoJson && { geoJson }),
    ...(isDbRef(field) && { isDbRef: true }),
    ...(found && { reference: isSecret ? { ...found.reference, example: undefined } : found.reference }),
  };
}

function describeKind({ kind, count, example, min, max, minText, maxText }: KindTally): KindProfile {
  const counted = { kind, count, ...(example !== undefined && { example }) };
  if (Number.isNaN(min)) return counted;
  if (kind !== "number" && kind !== "date") return { ...counted, lengths: { min, max } };
  const text = kind === "date" ? dateText : String;
  return { ...counted, range: { min: shortened(minText ?? text(min)), max: shortened(maxText ?? text(max)) } };
}

function fewValues({ few, hasUncounted, texts }: Tally, as?: ValueKind): ValueCount[] | undefined {
  if (!few?.length || hasUncounted || texts.longStrings > 0) return undefined;
  const values = few.map(({ kind, bytes, count }) => ({
    kind: as ?? kind,
    value: textOf(bytes.toString("latin1")),
    count,
  }));
  return values.every(({ value }) => shortened(value) === value) ? values.sort((a, b) => b.count - a.count) : undefined;
}
