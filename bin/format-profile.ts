import { counted, grouped, printable } from "../runtime/common/index.js";
import { indexTraits } from "../runtime/pages/index.js";
import type { EntityProfile, FieldProfile, Finding, KindProfile, Profile, SourceIndex } from "../runtime/plan/index.js";
import { shownValue } from "../runtime/profile/index.js";
import type { Paint } from "./paint.js";

const MOST_PADDING = 32;
const NAME_CHARACTERS = 200;

/** Each entity with its fields, and last the findings, which are then what the terminal shows. */
export function profileAsText({ entities, findings, skipped }: Profile, paint: Paint): string {
  const section = (title: string, lines: readonly string[]): string[] =>
    lines.length > 0 ? [[title, ...lines.map((line) => `  ${line}`)].join("\n")] : [];
  const listed = (severity: Finding["severity"]): string[] =>
    findings
      .filter((finding) => finding.severity === severity)
      .map(
        ({ entity, field, message }) => `${paint("bold", shown(field ? `${entity}.${field}` : entity))}: ${message}`,
      );
  const warnings = listed("warning");
  const isSampled = entities.some(({ sampled }) => sampled);
  return [
    ...entities.flatMap((entity) => section(heading(entity, paint), entityLines(entity, paint))),
    ...section(
      "Not read:",
      skipped.map(({ kind, name, reason }) => `${kind} ${shown(name)}${reason ? `: ${printable(reason)}` : ""}`),
    ),
    ...section("Notes:", listed("note")),
    ...section(paint("yellow", "Findings:"), warnings),
    `${counted(warnings.length, "finding")} in ${grouped(entities.length)} ${entities.length === 1 ? "entity" : "entities"}${
      isSampled ? ", from a sample: the source may hold more" : ""
    }`,
  ].join("\n\n");
}

function shown(name: string): string {
  return printable(name.length > NAME_CHARACTERS ? `${name.slice(0, NAME_CHARACTERS)}…` : name);
}

function heading({ name, shape, records, sampled }: EntityProfile, paint: Paint): string {
  const amount = counted(records, shape === "rows" ? "row" : "document");
  return `${paint("bold", shown(name))}: ${sampled ? `a sample of ${amount}` : amount}`;
}

function entityLines({ fields, hasMoreFields, indexes, validator }: EntityProfile, paint: Paint): string[] {
  const width = Math.min(MOST_PADDING, Math.max(0, ...fields.map(({ name }) => shown(name).length)));
  const rules = validator?.rules.map(({ kind, field }) => `${shown(field)} ${kind}`) ?? [];
  const unchecked = validator?.unchecked.length ? [`not checked: ${validator.unchecked.map(shown).join(", ")}`] : [];
  const lines = [
    ...fields.map((field) => `${shown(field.name).padEnd(width)}  ${fieldParts(field).join("; ")}`),
    ...(hasMoreFields ? ["and more fields, which were not counted"] : []),
    ...indexes.map((index) => paint("dim", indexLine(index))),
    ...(validator ? [paint("dim", `validator: ${[...rules, ...unchecked].join("; ")}`)] : []),
  ];
  return lines.length > 0 ? lines : ["no fields"];
}

function fieldParts({
  kinds,
  absent,
  nulls,
  undefineds,
  empty,
  values,
  distinct,
  map,
  geoJson,
}: FieldProfile): string[] {
  const counts = Object.entries({ absent, null: nulls, undefined: undefineds, empty }).filter(([, count]) => count > 0);
  // A list of values that are all different says no more than their number does.
  const few = values?.some(({ count }) => count > 1) ? values : undefined;
  return [
    ...kinds.map((kind) => kindPart(kind, few === undefined)),
    ...counts.map(([name, count]) => `${grouped(count)} ${name}`),
    ...(few ? [few.map(({ kind, value, count }) => `${shownValue(kind, value)} (${grouped(count)})`).join(", ")] : []),
    ...(!few && distinct !== undefined ? [`${grouped(distinct)} different`] : []),
    ...(map ? ["a map"] : []),
    ...(geoJson ? [`GeoJSON ${geoJson.join(", ")}`] : []),
  ];
}

function kindPart({ kind, count, range, lengths }: KindProfile, withExtent: boolean): string {
  const amount = `${grouped(count)} ${kind}`;
  const extent = range ?? lengths;
  if (!extent || !(withExtent || kind === "array")) return amount;
  const span = printable(extent.min === extent.max ? `${extent.min}` : `${extent.min} to ${extent.max}`);
  return `${amount}, ${range ? span : `length ${span}`}`;
}

function indexLine(index: SourceIndex): string {
  const { name, keys } = index;
  const columns = keys.map(({ written, descending }) => shown(written) + (descending ? " descending" : ""));
  return [`index ${shown(name)} (${columns.join(", ")})`, ...indexTraits(index)].join(", ");
}
