import type { DataType } from "../../../runtime/plan/index.js";
import { modelTypeName, sameType, vector } from "../../core/types/index.js";
import { type Diagnostic, type Located, type Place, suggest } from "../../syntax/diagnostics/index.js";
import { refuse } from "../core/index.js";
import type { RetrievalProfile, TextModel } from "../read/index.js";
import type { Gold } from "../resolve/gold/index.js";
import { isBuilt, type Silver } from "../resolve/silver/index.js";

interface Corpus {
  readonly key: readonly string[];
  readonly columns: ReadonlyMap<string, { readonly type: DataType }>;
}

function violation(place: Place, message: string, help?: string): Diagnostic {
  return refuse("RetrievalViolation", place, message, help);
}

function shown({ family, model }: TextModel): string {
  return `\`${family}\` \`${model}\``;
}

function differ(a: TextModel, b: TextModel): boolean {
  return a.family !== b.family || a.model !== b.model;
}

/** Refuses a profile that a search would answer wrongly, or not at all. */
export function checkProfiles(profiles: readonly RetrievalProfile[], silver: Silver, gold: Gold): Diagnostic[] {
  return profiles.flatMap((profile) => {
    const corpus = corpusOf(profile, silver, gold);
    return [...checkModels(profile), ...("code" in corpus ? [corpus] : checkColumns(profile, corpus))];
  });
}

function corpusOf({ relation: { kind, name } }: RetrievalProfile, silver: Silver, gold: Gold): Corpus | Diagnostic {
  const built = [...silver.entities.values()].filter(isBuilt);
  const entity = kind === "entity" ? built.find((each) => each.name === name.value) : undefined;
  if (entity) return { key: entity.key, columns: new Map(entity.columns.map((column) => [column.name, column])) };
  const mart = kind === "mart" ? gold.marts.get(name.value) : undefined;
  if (mart?.base && !silver.entities.has(mart.base.name)) {
    return violation(
      name,
      `the base of \`${name.value}\`, \`${mart.base.name}\`, is not imported`,
      "import it along with the mart",
    );
  }
  const known = kind === "mart" ? gold.marts.keys() : built.map((each) => each.name);
  return (
    mart ??
    violation(
      name,
      `nothing builds ${kind === "mart" ? "a" : "an"} ${kind} \`${name.value}\``,
      suggest(name.value, known),
    )
  );
}

function checkModels({ producer, space, relation, lexical }: RetrievalProfile): Diagnostic[] {
  const found: Diagnostic[] = [];
  if (producer && (differ(producer.value, space.documentEncoder) || producer.value.inputKind !== "document")) {
    const message = `the vectors come from ${shown(producer.value)} for a ${producer.value.inputKind}, and the documents of \`${space.name}\` from ${shown(space.documentEncoder)}`;
    found.push(
      violation(
        producer,
        message,
        "vectors from two encoders cannot be compared: embed again, or declare another space",
      ),
    );
  }
  if (relation.analyser && lexical?.analyser && differ(relation.analyser, lexical.analyser.value)) {
    const message = `queries would be split by ${shown(lexical.analyser.value)}, and the corpus by ${shown(relation.analyser)}`;
    found.push(violation(lexical.analyser, message, "name one analyser on both sides"));
  }
  return found;
}

function checkColumns(profile: RetrievalProfile, { key, columns }: Corpus): Diagnostic[] {
  const { field, space, grain } = profile;
  const corpus = `\`${profile.relation.name.value}\``;
  const listed: readonly Located<string>[] = [
    field,
    ...grain.value,
    ...(profile.lexical?.fields ?? []),
    ...profile.filterable,
    ...profile.returned,
  ];
  const found = listed
    .filter(({ value }) => !columns.has(value))
    .map((name) => violation(name, `${corpus} has no column \`${name.value}\``, suggest(name.value, columns.keys())));
  const [type, wanted] = [columns.get(field.value)?.type, vector(space.scalar, space.dimensions)];
  if (type && !sameType(type, wanted)) {
    const message = `\`${field.value}\` is ${modelTypeName(type)}, and \`${space.name}\` holds ${modelTypeName(wanted)}`;
    found.push(violation(field, message, "a vector column comes from a step's output, whose manifest gives its type"));
  }
  if (JSON.stringify(grain.value.map(({ value }) => value)) !== JSON.stringify(key)) {
    found.push(
      violation(
        grain,
        `a result is one row of ${corpus}, so the grain must be its key`,
        `write \`[${key.join(", ")}]\``,
      ),
    );
  }
  return found;
}
