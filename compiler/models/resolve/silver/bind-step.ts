import { compareLiterals, INT64, modelTypeName, storableText } from "../../../core/types/index.js";
import { type Located, suggest } from "../../../syntax/diagnostics/index.js";
import type { Scalar } from "../../read/index.js";
import {
  type BoundBody,
  type BoundParameter,
  placeholdersOf,
  type StepManifest,
  stepName,
  type StepParameter,
} from "../../read/steps/index.js";
import type { Resolver } from "./resolver.js";

export interface StepUse {
  /** `ref@version`. */
  readonly step: Located<string>;
  readonly as: "macro" | "wiring";
  readonly parameters: ReadonlyMap<string, Scalar>;
  readonly seed?: Scalar;
}

/** Finds a step in the registry, and gives each of its parameters a value. */
export function bindStep(use: StepUse, resolver: Resolver): BoundBody | undefined {
  const { step } = use;
  const manifest = resolver.registry.find((registered) => stepName(registered) === step.value);
  if (!manifest)
    return resolver.refuse(
      "UnknownStep",
      step,
      `\`${step.value}\` is not registered`,
      whatIsRegistered(step.value, resolver),
    );
  if ((manifest.kind === "sql_macro") !== (use.as === "macro")) {
    const help = use.as === "macro" ? "wire it in the `steps_version` document" : "name it under `step:` in a mapping";
    return resolver.refuse(
      "StepError",
      step,
      `\`${step.value}\` is a ${manifest.kind}, which cannot be used here`,
      help,
    );
  }
  checkDeterminism(manifest, use, resolver);
  const declared = manifest.parameters.map(({ name }) => name);
  for (const [name, value] of use.parameters) {
    if (declared.includes(name)) continue;
    resolver.refuse("StepError", value, `\`${step.value}\` has no parameter \`${name}\``, suggest(name, declared));
  }
  checkPlaceholders(manifest, step, resolver);
  const parameters = manifest.parameters.flatMap((parameter) => bindParameter(parameter, use, resolver) ?? []);
  return {
    manifest,
    parameters: use.seed ? [...parameters, { name: "seed", type: INT64, text: use.seed.text }] : parameters,
  };
}

function whatIsRegistered(name: string, { registry }: Resolver): string | undefined {
  if (registry.length === 0) return "no steps are registered: pass their directory with `--steps DIR`";
  const versions = registry.filter(({ ref }) => name.startsWith(`${ref}@`)).map(stepName);
  return versions.length > 0
    ? `the registered versions are ${versions.join(", ")}`
    : suggest(name, registry.map(stepName));
}

function checkDeterminism({ determinism }: StepManifest, { step, seed }: StepUse, resolver: Resolver): void {
  if (determinism === "nondeterministic") {
    const message = `\`${step.value}\` is nondeterministic, so a backfill would not give the same rows`;
    resolver.refuse("StepDeterminismError", step, message, "use a version that is `pure` or `seeded`");
  } else if (determinism === "seeded" && !seed) {
    resolver.refuse("StepDeterminismError", step, `\`${step.value}\` needs a seed`, "wire it with `seed: <an int>`");
  } else if (determinism === "pure" && seed) {
    resolver.refuse(
      "StepDeterminismError",
      seed,
      `\`${step.value}\` is pure, so a seed would do nothing`,
      "remove `seed`",
    );
  }
}

function checkPlaceholders(manifest: StepManifest, step: Located<string>, resolver: Resolver): void {
  if (manifest.body === undefined) return;
  const used = placeholdersOf(manifest.body);
  const declared = [...manifest.parameters, ...manifest.accepts].map(({ name }) => name);
  if (manifest.determinism === "seeded") used.delete("seed");
  const help = "the manifest and the SQL must name the same placeholders";
  for (const name of [...used].filter((name) => !declared.includes(name))) {
    resolver.refuse(
      "StepError",
      step,
      `the SQL of \`${step.value}\` uses \`:${name}\`, which its manifest does not declare`,
      help,
    );
  }
  for (const name of declared.filter((name) => !used.has(name))) {
    resolver.refuse("StepError", step, `the SQL of \`${step.value}\` never uses \`:${name}\``, help);
  }
}

function bindParameter(parameter: StepParameter, use: StepUse, resolver: Resolver): BoundParameter | undefined {
  const { name, type, min, max } = parameter;
  const given = use.parameters.get(name);
  const [place, written] = [given ?? use.step, given?.text ?? parameter.default];
  if (written === undefined) {
    return resolver.refuse("StepError", place, `\`${use.step.value}\` needs \`${name}\``, "give it under `parameters`");
  }
  const text = storableText(written, type);
  if (text === undefined) {
    return resolver.refuse("StepError", place, `\`${name}\` is ${modelTypeName(type)}, and \`${written}\` is not`);
  }
  const isBelow = min !== undefined && compareLiterals(text, min, type) < 0;
  if (isBelow || (max !== undefined && compareLiterals(text, max, type) > 0)) {
    return resolver.refuse(
      "StepError",
      place,
      `\`${name}\` must be at ${isBelow ? `least ${min}` : `most ${max}`}, and is ${written}`,
    );
  }
  return { name, type, text };
}
