import type { Config } from "../config/index.js";
import { type Diagnostic, hasErrors } from "../syntax/diagnostics/index.js";
import { checkExports, checkProfiles } from "./check/index.js";
import { compileGold } from "./compile-gold.js";
import { firstStageFindings, refuse, UniqueNames } from "./core/index.js";
import { mirrorSources, qualityMart } from "./lower/gold/index.js";
import type { ModelProject, Relation } from "./lower/index.js";
import { silverRelations } from "./lower/silver/index.js";
import type { ModelDocuments } from "./read/index.js";
import type { StepRegistry } from "./read/steps/index.js";
import { resolveImports } from "./resolve/imports/index.js";
import { type BronzeTable, resolveSilver } from "./resolve/silver/index.js";

/** What models may refer to outside their own project. */
export interface ModelInputs {
  readonly steps?: StepRegistry;
  /** By alias, the text of each upstream project's `compiled/models/export.json`. */
  readonly imports?: ReadonlyMap<string, string>;
}

export interface CompiledModels {
  /** Absent if there is an error. */
  readonly project?: ModelProject;
  readonly diagnostics: readonly Diagnostic[];
}

/** Runs every stage but the last, and reports the findings of the first that refuses. */
export function compileModels(
  documents: ModelDocuments,
  config: Pick<Config, "name" | "models">,
  bronze: ReadonlyMap<string, BronzeTable>,
  inputs: ModelInputs,
): CompiledModels {
  const {
    name,
    models: { connection, prefix },
  } = config;
  const { imports, diagnostics: ofImports } = resolveImports(documents, inputs.imports ?? new Map(), prefix);
  // Every use of a name that could not be imported would only say so again.
  if (hasErrors(ofImports)) return { diagnostics: firstStageFindings(ofImports) };
  const imported = imports.flatMap(({ entities }) => entities);
  const { silver, diagnostics: ofSilver } = resolveSilver(documents, { bronze, steps: inputs.steps, imported });
  const quality = qualityMart(silver);
  const { gold, relations: ofGold, diagnostics: upper } = compileGold(documents, silver, quality, imports);
  const relations = withDistinctAudits([...silverRelations(silver), ...(quality ? [quality] : []), ...ofGold]);
  const diagnostics = firstStageFindings([
    ...ofSilver,
    ...upper,
    ...checkProfiles(documents.retrieval ?? [], silver, gold),
    ...checkExports(documents, silver),
    ...clashes(relations, silver.catalog?.fxRates?.relation),
  ]);
  if (hasErrors(diagnostics)) return { diagnostics };
  return {
    project: {
      name,
      documents,
      connection: connection?.value,
      prefix,
      bronze,
      imports,
      silver,
      gold,
      relations: mirrorSources(relations, { bronze, silver, gold }),
    },
    diagnostics,
  };
}

/** An `assert` and a `fail` rule can both ask for `<entity>_<field>_not_null`. */
function withDistinctAudits(relations: readonly Relation[]): Relation[] {
  const names = new UniqueNames();
  return relations.map((relation) => ({
    ...relation,
    audits: relation.audits.map((audit) => ({ ...audit, name: names.take(audit.name) })),
  }));
}

function clashes(relations: readonly Relation[], rates: string | undefined): Diagnostic[] {
  const taken = new Set(rates === undefined ? [] : [rates]);
  return relations.flatMap(({ name, ...place }) => {
    if (name.layer !== "silver") return [];
    const isTaken = taken.has(name.name);
    taken.add(name.name);
    const what = name.name === rates ? "the table of exchange rates" : "another table";
    return isTaken
      ? [refuse("GuardrailError", place, `\`silver.${name.name}\` is also the name of ${what}`, "rename one")]
      : [];
  });
}
