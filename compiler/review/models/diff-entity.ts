import { isAssignable, parseModelType } from "../../core/types/index.js";
import type { EntityOutline, FieldOutline, MappingOutline } from "../../models/outline/index.js";
import { diffRules } from "./diff-rules.js";
import { type About, compareFacts, compareNamed, type Finding, finding } from "./finding.js";

export function entityAbout({ name }: EntityOutline): About {
  return { subject: `entity:${name}`, entity: name, touches: [`${name}.*`] };
}

export function fieldAbout(entity: string, field: string): About {
  return { subject: `field:${field}`, entity, label: `${entity}.${field}`, touches: [`${entity}.${field}`] };
}

/** Whether some value of the old field has no place in the new one. */
export function isNarrowed(before: FieldOutline, after: FieldOutline): boolean {
  const [from, to] = [parseModelType(before.type), parseModelType(after.type)];
  return !from || !to || !isAssignable(from, to);
}

/** What follows when a field's values change: its rules may judge otherwise, and its key or dedupe keep other rows. */
export function restatedField(entity: EntityOutline, field: string): Pick<Finding, "touches" | "backfills" | "admits"> {
  const admits = entity.rules.some((rule) => rule.disposition === "quarantine" && rule.fields.includes(field));
  const choosesRows = admits || entity.key.includes(field) || entity.dedupe.includes(field);
  return { touches: [`${entity.name}.${choosesRows ? "*" : field}`], backfills: true, admits };
}

export function diffEntity(before: EntityOutline, after: EntityOutline): readonly Finding[] {
  const about = entityAbout(after);
  const redactsMore = after.redact.some((path) => !before.redact.includes(path));
  const restating = compareFacts(about, before, after, {
    grain: "BREAKING",
    key: "BREAKING",
    scd: "BREAKING",
    materialization: "BREAKING",
    dedupe: "RESTATING",
  });
  return [
    ...restating.map((found) => ({ ...found, backfills: true })),
    ...compareFacts({ ...about, touches: [] }, before, after, {
      partition_by: "ADDITIVE",
      arrival_lag: "ADDITIVE",
      retention: after.retention === undefined ? "BREAKING" : "ADDITIVE",
      redact: redactsMore ? "RESTATING" : "ADDITIVE",
    }),
    ...diffFields(before, after),
    ...diffMappings(before, after),
    ...diffRules(before, after),
  ];
}

function diffFields(before: EntityOutline, after: EntityOutline): readonly Finding[] {
  const about = ({ name }: FieldOutline): About => fieldAbout(after.name, name);
  return compareNamed(before.fields, after.fields, {
    added: (field) => [
      field.required
        ? finding(about(field), "BREAKING", "added, and required")
        : finding(about(field), "ADDITIVE", "added"),
    ],
    dropped: (field) => [finding(about(field), "BREAKING", "dropped")],
    kept(old, now) {
      const narrowed = isNarrowed(old, now);
      const types = { old: old.type, new: now.type, backfills: narrowed };
      const found = [
        old.type !== now.type &&
          finding(about(now), narrowed ? "BREAKING" : "WIDENING", narrowed ? "narrowed" : "widened", types),
        old.required !== now.required &&
          finding(
            about(now),
            now.required ? "BREAKING" : "WIDENING",
            `is now ${now.required ? "required" : "optional"}`,
          ),
        old.stored !== now.stored &&
          finding(
            about(now),
            now.stored ? "ADDITIVE" : "BREAKING",
            now.stored ? "is now mapped" : "is no longer mapped",
          ),
      ];
      return [
        ...found.filter((one) => one !== false),
        ...compareFacts(about(now), old, now, { canonical: "RESTATING" }).map((one) => ({ ...one, backfills: true })),
        ...compareFacts(about(now), old, now, { description: "ADDITIVE", assert: "ADDITIVE" }),
      ];
    },
  });
}

function diffMappings(before: EntityOutline, after: EntityOutline): readonly Finding[] {
  const about = ({ name }: MappingOutline): About => ({
    ...entityAbout(after),
    subject: `mapping:${name}`,
    label: `${name} -> ${after.name}`,
  });
  const only = (one: EntityOutline, other: EntityOutline) =>
    one.mappings.filter(({ name }) => !other.mappings.some((twin) => twin.name === name));
  const [[gone, ...moreGone], [come, ...moreCome]] = [only(before, after), only(after, before)];
  const swapped = gone && come && moreGone.length + moreCome.length === 0;
  const kept = (old: MappingOutline, now: MappingOutline): Finding[] => [
    ...compareFacts(about(now), old, now, { unmapped: "ADDITIVE", source_holds: "BREAKING", freshness: "ADDITIVE" }),
    ...diffValues(old, now, before, after),
  ];
  return compareNamed(before.mappings, after.mappings, {
    kept,
    added: (mapping) =>
      swapped
        ? [
            finding(about(mapping), "RESTATING", "source swapped", { old: gone.name, new: come.name, backfills: true }),
            ...kept(gone, come),
          ]
        : [finding(about(mapping), "ADDITIVE", "added")],
    dropped: (mapping) =>
      swapped ? [] : [finding(about(mapping), "RESTATING", "source removed", { backfills: true })],
  });
}

/** How one source fills the fields that have a column on both sides. Other fields are reported as added or dropped. */
function diffValues(old: MappingOutline, now: MappingOutline, before: EntityOutline, after: EntityOutline): Finding[] {
  const wasStored = new Set(before.fields.filter(({ stored }) => stored).map(({ name }) => name));
  const definitions = (mapping: MappingOutline) =>
    new Map(mapping.fields.map(({ name, definition }) => [name, definition]));
  const [was, is] = [definitions(old), definitions(now)];
  return after.fields
    .filter(({ name, stored }) => stored && wasStored.has(name) && was.get(name) !== is.get(name))
    .map(({ name }) =>
      finding(
        fieldAbout(after.name, name),
        after.key.includes(name) ? "BREAKING" : "RESTATING",
        `is mapped differently from ${now.name}`,
        {
          old: was.get(name),
          new: is.get(name),
          ...restatedField(before, name),
        },
      ),
    );
}
