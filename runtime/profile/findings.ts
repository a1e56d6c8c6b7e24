import { counted, grouped, holdsSecrets, printable } from "../common/index.js";
import type { EntityProfile, FieldProfile, Finding, FindingKind } from "../plan/index.js";
import type { Comparison } from "./compare-values.js";
import { geoJsonTypes } from "./describe-fields.js";
import { type FoundReference, keyOf, type Referrer } from "./references.js";
import { KEPT_BYTES, shortened } from "./scalar.js";
import type { ScannedEntity } from "./scanned-entity.js";
import { fieldName, type Tally } from "./tally.js";
import { shownStored, shownValue } from "./wording.js";

/** All that is known of a field. */
export interface Examined extends Referrer {
  readonly profile: FieldProfile;
  readonly comparison: Comparison;
  readonly found: FoundReference | undefined;
}

type Remark = Pick<Finding, "count" | "message"> & Partial<Pick<Finding, "severity" | "exact" | "field">>;

const OF_A_FIELD: readonly (readonly [FindingKind, (field: Examined) => Remark | Remark[] | undefined])[] = [
  ["mixed-kinds", mixedKinds],
  ["reference", reference],
  ["duplicates", duplicates],
  ["variants", variants],
  ["text-dates", textDates],
  ["unstorable", ({ entity, field }) => unstorable(entity, geoJsonTypes(field) ? field.family : [field])],
  ["map", map],
];

/** The findings that show no value but those in the field's profile. */
const QUOTING_NOTHING: readonly FindingKind[] = ["mixed-kinds", "unstorable"];

export function findingsOf(entity: ScannedEntity, profile: EntityProfile, fields: readonly Examined[]): Finding[] {
  const as = (kind: FindingKind, remarks: Remark | Remark[] | undefined, field?: string): Finding[] =>
    [remarks ?? []].flat().map((remark) => ({
      kind,
      severity: "warning",
      entity: entity.name,
      ...(field !== undefined && { field }),
      ...remark,
      exact: !entity.sampled && remark.exact !== false,
      message: printable(remark.message + (entity.sampled ? " (in the sample)" : "")),
    }));
  const secret = fields.filter(({ profile }) => holdsSecrets(profile.path)).map(({ profile }) => profile.name);
  const remarks = (entity.remarks ?? []).filter(({ field }) => field === undefined || !secret.includes(field));
  return [
    ...remarks.flatMap((remark) => as("csv", { ...remark, count: 0, severity: "note" })),
    ...as("unreadable", unreadable(entity)),
    ...as("unstorable", unstorable(entity, [entity.root])),
    ...as("map", dataKeys(entity)),
    ...fields.flatMap((field) =>
      OF_A_FIELD.filter(([kind]) => QUOTING_NOTHING.includes(kind) || !holdsSecrets(field.profile.path)).flatMap(
        ([kind, find]) => as(kind, find(field), field.profile.name),
      ),
    ),
    ...as("duplicates", brokenIndexes(profile)),
    ...as("validator", brokenRules(profile)),
  ];
}

/** `1 value is`, `2 values are`. */
function values(count: number, one: string, several: string, noun = "value"): string {
  return `${counted(count, noun)} ${count === 1 ? one : several}`;
}

function mixedKinds({ profile: { kinds, undefineds, hexIds }, field }: Examined): Remark | undefined {
  if (kinds.length + Number(undefineds > 0) < 2) return undefined;
  const count = field.count + undefineds - kinds[0]!.count;
  if (undefineds === 0 && field.countOf("objectid") + hexIds === field.count) {
    return {
      count: hexIds,
      severity: "note",
      message: `${values(hexIds, "is", "are")} the hex of an ObjectId, among ObjectIds`,
    };
  }
  const parts = kinds.map(
    ({ kind, count, example }) =>
      `${grouped(count)} ${kind}${example === undefined ? "" : ` (such as ${shownValue(kind, example)})`}`,
  );
  if (undefineds > 0) parts.push(`${grouped(undefineds)} undefined`);
  return { count, message: `mixes kinds: ${parts.join(", ")}` };
}

function reference({ found }: Examined): Remark | undefined {
  if (!found) return undefined;
  const { entity, count, dangling, example } = found.reference;
  const [start, exact] = [`refers to ${entity}`, found.isExact];
  if (dangling === 0) {
    return { count: 0, exact, severity: "note", message: `${start}, and 0 of ${counted(count, "value")} dangle` };
  }
  const share = `${grouped(dangling)} of ${counted(count, "value")}`;
  if (!exact) {
    return {
      count: dangling,
      exact,
      severity: "note",
      message: `${start}, and up to ${share} may dangle: not all was read`,
    };
  }
  const suchAs = example === undefined ? "" : `, such as ${example}`;
  const elsewhere = found.elsewhere > 0 ? `; other entities have keys for ${grouped(found.elsewhere)} of those` : "";
  return {
    count: dangling,
    message: `${start}, and ${share} ${dangling === 1 ? "dangles" : "dangle"}${suchAs}${elsewhere}`,
  };
}

const NAME_OF_A_KEY = /(mail|user_?name|login|slug|sku|isbn|uuid|guid|^id|^code|^key|^number)$/i;

/** A field looks meant as a key if this share of its values differ, or the smaller share if it is named as one. */
const NEARLY_DISTINCT = 0.95;
const MOSTLY_DISTINCT = 0.5;

function duplicates({ entity, field, profile, comparison, found }: Examined): Remark | undefined {
  const { duplicates: count, distinct, commonest } = comparison;
  if (!commonest || profile.distinct === undefined) return undefined;
  const example = `${shownStored(commonest.stored)} is there ${grouped(commonest.count)} times`;
  const repeat = `${values(count, "repeats", "repeat")} an earlier one`;
  if (field === keyOf(entity)) return { count, message: `${repeat}, though it is the key: ${example}` };
  const isNamed = field.path.length === 1 && NAME_OF_A_KEY.test(field.name);
  const couldBeKey =
    !found &&
    !isPartOfKey(entity, field) &&
    field.path.every((step) => typeof step === "string") &&
    (isNamed || !profile.kinds.some(({ kind }) => kind === "number"));
  if (!couldBeKey || distinct < field.count * (isNamed ? MOSTLY_DISTINCT : NEARLY_DISTINCT)) return undefined;
  return { count, message: `${repeat}, so it cannot be a key: ${example}` };
}

/** A field of a key or a unique index that has several is meant to repeat. */
function isPartOfKey({ schema, indexes }: ScannedEntity, { name }: Tally): boolean {
  const unique = indexes.filter(({ index }) => index.unique).map(({ index }) => index.keys.map(({ field }) => field));
  const keys = [schema.key.map((column) => fieldName([column])), ...unique];
  return keys.some((key) => key.length > 1 && key.includes(name));
}

function variants({ entity, field, comparison: { variants: count, variant } }: Examined): Remark | undefined {
  if (!variant || entity.converted?.has(field)) return undefined;
  const [odd, usual] = variant.map(({ stored, count }) => `${shownStored(stored)} (${grouped(count)})`);
  const exact = field.texts.longStrings === 0;
  const message = `${values(count, "differs", "differ")} from another only in case or spacing, such as ${odd} and ${usual}`;
  return {
    count,
    exact,
    message: exact ? message : `at least ${message}; texts over ${KEPT_BYTES} bytes were not compared`,
  };
}

function textDates({ entity, field }: Examined): Remark | undefined {
  const count = field.texts.isoDates + field.texts.otherDates;
  if (count === 0 || entity.converted?.has(field)) return undefined;
  const share = `${grouped(count)} of ${counted(field.countOf("string"), "string")}`;
  const others = field.texts.otherDates > 0 ? `; ${grouped(field.texts.otherDates)} not in ISO 8601` : "";
  const example = shownValue("string", field.texts.dateExample ?? "");
  return {
    count,
    message: `${share} ${count === 1 ? "is a date" : "are dates"} held as text, such as ${example}${others}`,
  };
}

function unstorable({ isPostgres }: ScannedEntity, tallies: readonly Tally[]): Remark[] {
  if (isPostgres) return [];
  return tallies
    .flatMap(({ faults, datesOutOfRange }) => [
      ...faults,
      ["is a date outside Postgres's years", datesOutOfRange] as const,
    ])
    .filter(([, count]) => count > 0)
    .map(([reason, count]) => ({
      count,
      message: `Postgres cannot hold ${counted(count, "value")}: ${count === 1 ? "it" : "each"} ${reason.replace(/, which.*/, "")}`,
    }));
}

function map({ field }: Examined): Remark | undefined {
  if (!field.map) return undefined;
  const { keys, example } = field.map;
  const what = keys === "many" ? "too many different keys to be fields" : `${keys} for keys`;
  const message = `is a map in ${counted(field.objects, "value")}, with ${what}, such as ${shownValue("string", example)}`;
  return { count: field.objects, severity: "note", message };
}

function dataKeys({ name, root: { dataKey, objects } }: ScannedEntity): Remark | undefined {
  if (!dataKey) return undefined;
  const suchAs = holdsSecrets([name]) ? "" : `, such as ${shownValue("string", dataKey.example)}`;
  return { count: objects, severity: "note", message: `its documents have ${dataKey.keys} for keys${suchAs}` };
}

function unreadable({ unreadable: count, firstUnreadable }: ScannedEntity): Remark | undefined {
  if (count === 0) return undefined;
  return {
    count,
    message: `${counted(count, "record")} cannot be read; the first is ${firstUnreadable?.slice(0, 200)}`,
  };
}

function brokenIndexes({ indexes }: EntityProfile): Remark[] {
  return indexes.flatMap(({ name, keys, duplicates: count }) => {
    if (!count) return [];
    const field = keys.map((key) => key.field ?? key.written).join(", ");
    return {
      field,
      count,
      message: `${values(count, "breaks", "break", "record")} the unique index ${shortened(name)}`,
    };
  });
}

function brokenRules({ validator }: EntityProfile): Remark[] {
  return (validator?.rules ?? []).flatMap(({ kind, field, violations: count }) => {
    if (count === 0) return [];
    const how =
      kind === "enum" ? "not in the validator's `enum`" : "absent or null, though the validator requires the field";
    return { field, count, message: `${values(count, "is", "are")} ${how}` };
  });
}
