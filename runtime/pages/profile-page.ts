import { templates } from "#generated/templates-report.js";
import { counted, grouped, printable, redactedJson } from "../common/index.js";
import type { EntityProfile, FieldProfile, Finding, KindProfile, Profile, SourceIndex } from "../plan/index.js";
import { type Box, type Diagram, FEW_BOXES, groupedBy, type Link, withFewerRows } from "./diagram.js";
import { drawDiagram, MOST_BOXES } from "./draw-diagram.js";
import { indexTraits } from "./index-traits.js";

/** Further findings are folded away, so that the diagram is near the top. */
const FINDINGS_SHOWN = 15;

/** The findings, a diagram of the entities and their references, and then each field's facts. */
export async function profilePage(profile: Profile): Promise<string> {
  // From a redacted copy: once escaped as HTML, a secret would no longer be recognised.
  const { entities, findings, skipped } = JSON.parse(redactedJson(profile)) as Profile;
  const ids = new Map(entities.map(({ name }, nth) => [name, `e${nth}`]));
  const byEntity = groupedBy(findings, ({ entity }) => entity);
  const warnings = findings.filter(isWarning);
  const listed = [...warnings, ...findings.filter((finding) => !isWarning(finding))].map((finding) => ({
    ...finding,
    id: ids.get(finding.entity) ?? "",
    entity: printable(finding.entity),
    field: printable(finding.field ?? ""),
  }));
  const folded = listed.slice(FINDINGS_SHOWN);
  const isSmall = entities.length <= FEW_BOXES;
  const records = entities.reduce((sum, entity) => sum + entity.records, 0);
  return templates["profile.html"]({
    tone: warnings.length > 0 ? "warning" : "good",
    headline: warnings.length > 0 ? counted(warnings.length, "warning") : "No warnings",
    detail: `${counted(records, "record")} read from ${grouped(entities.length)} ${entities.length === 1 ? "entity" : "entities"}`,
    isSampled: entities.some(({ sampled }) => sampled),
    shown: listed.slice(0, FINDINGS_SHOWN),
    folded,
    foldedSummary: `${counted(folded.filter(isWarning).length, "more warning")} and ${counted(folded.filter((one) => !isWarning(one)).length, "note")}`,
    diagram: await drawDiagram(withFewerRows(diagramOf(entities, ids, byEntity), isSmall ? 12 : 0)),
    isSmall,
    most: MOST_BOXES,
    entities: entities.map((entity) => entityView(entity, ids, byEntity.get(entity.name) ?? [])),
    skipped: skipped.map(({ kind, name, reason }) => printable(`${kind} ${name}${reason ? `: ${reason}` : ""}`)),
  });
}

type Ids = ReadonlyMap<string, string>;

function isWarning({ severity }: Pick<Finding, "severity">): boolean {
  return severity === "warning";
}

function diagramOf(
  entities: readonly EntityProfile[],
  ids: Ids,
  findings: ReadonlyMap<string, readonly Finding[]>,
): Diagram {
  const boxes = entities.map(({ name, records, schema, fields }): Box => {
    const warnings = (findings.get(name) ?? []).filter(isWarning);
    const warned = new Set(warnings.map(({ field }) => field));
    return {
      id: ids.get(name)!,
      kind: "table",
      title: name,
      subtitle: [
        counted(records, "record"),
        ...(warnings.length > 0 ? [counted(warnings.length, "warning")] : []),
      ].join(", "),
      rows: fields
        .filter(({ path, name, reference }) => path.length === 1 || reference || warned.has(name))
        .map(({ path, name, kinds }) => ({
          name,
          note: kinds.length > 1 ? "mixed" : (kinds[0]?.kind ?? "null"),
          isKey: path.length === 1 && schema.key.some((key) => key === path[0]),
          hasWarning: warned.has(name),
        })),
    };
  });
  const links = entities.flatMap((entity) =>
    entity.fields.flatMap(({ name, reference }): Link[] => {
      const to = reference && ids.get(reference.entity);
      if (!to) return [];
      const { dangling, count, certain } = reference;
      const label = `${name}: ${grouped(dangling)} of ${grouped(count)} not found in ${reference.entity}`;
      return [
        { kind: certain && dangling > 0 ? "dangling" : "reference", from: ids.get(entity.name)!, to, row: name, label },
      ];
    }),
  );
  return { boxes, links };
}

function entityView(entity: EntityProfile, ids: Ids, findings: readonly Finding[]): object {
  const { name, records, sampled, fields, hasMoreFields, indexes } = entity;
  const names = new Set(fields.map((field) => field.name));
  const byField = groupedBy(findings, ({ field = "" }) => field);
  const warnings = findings.filter(isWarning).length;
  return {
    id: ids.get(name),
    name: printable(name),
    records: grouped(records),
    size: `${sampled ? "a sample of " : ""}${counted(records, "record")}`,
    warnings: warnings > 0 ? grouped(warnings) : "",
    refersTo: [...new Set(fields.flatMap(({ reference }) => reference?.entity ?? []))].map((other) => ({
      id: ids.get(other) ?? "",
      name: printable(other),
    })),
    findings: findings.filter(({ field }) => field === undefined || !names.has(field)),
    fields: fields.map((field) => ({ ...fieldView(field), findings: byField.get(field.name) ?? [] })),
    hasMoreFields,
    indexes: indexes.map(indexText),
  };
}

function fieldView({
  name,
  total,
  absent,
  nulls,
  undefineds,
  empty,
  kinds,
  distinct,
  values,
  geoJson,
}: FieldProfile): object {
  const gaps = Object.entries({ absent, null: nulls, undefined: undefineds, empty }).filter(([, count]) => count > 0);
  const missing = absent + nulls + undefineds;
  return {
    name: printable(name),
    filled: total - missing,
    missing,
    gaps: gaps.map(([what, count]) => `${grouped(count)} ${what}`).join(", "),
    kinds: kinds.map((kind) => ({
      kind: kind.kind,
      count: grouped(kind.count),
      extent: printable(extentOf(kind)).split(" "),
    })),
    distinct: distinct === undefined ? "" : grouped(distinct),
    values: (values ?? []).map(({ kind, value, count }) => ({ value: shown(kind, value), count: grouped(count) })),
    examples: values
      ? []
      : kinds.flatMap(({ kind, example, range }) => (example === undefined || range ? [] : shown(kind, example))),
    geoJson: printable(geoJson?.join(", ") ?? ""),
  };
}

/** Quotes show a string's spaces, and tell `"3"` from `3`. */
function shown(kind: KindProfile["kind"], value: string): string {
  return printable(kind === "string" ? `"${value}"` : value);
}

function extentOf({ range, lengths }: KindProfile): string {
  const span = (min: string, max: string): string => (min === max ? min : `${min} to ${max}`);
  if (range) return span(range.min, range.max);
  return lengths ? `length ${span(grouped(lengths.min), grouped(lengths.max))}` : "";
}

function indexText(index: SourceIndex): string {
  const { name, keys } = index;
  const fields = keys.map(({ written, descending }) => (descending ? `${written} descending` : written)).join(", ");
  return printable([`${name} (${fields})`, ...indexTraits(index)].join(", "));
}
