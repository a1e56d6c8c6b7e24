import { sameType } from "../../../core/types/index.js";
import { type Located, type Place, suggest } from "../../../syntax/diagnostics/index.js";
import type { RelationName } from "../../core/index.js";
import { type EntityDeclaration, located, placeOf, type StepWiring } from "../../read/index.js";
import { stepName, type StepOutput } from "../../read/steps/index.js";
import { bindStep } from "./bind-step.js";
import type { Entity } from "./entity.js";
import { resolveField } from "./resolve-field.js";
import type { Resolver } from "./resolver.js";
import { expressionRule } from "./row-rules.js";
import type { WiredOutput, WiredStep } from "./wired-step.js";

/** `bronze.x`, `silver.x`, or a bare `x`, which is in silver. */
export function boundRelation(text: string): RelationName | undefined {
  const [, layer = "silver", name] = /^(?:(bronze|silver)\.)?(\w+)$/.exec(text) ?? [];
  return name === undefined ? undefined : { layer: layer === "bronze" ? "bronze" : "silver", name };
}

/** A wiring checked against its manifest, with the entity that each of its outputs becomes. */
export function wireStep(wiring: StepWiring, resolver: Resolver): { step: WiredStep; entities: Entity[] } | undefined {
  const name = stepName(wiring);
  const bound = bindStep({ ...wiring, step: located(wiring, name), as: "wiring" }, resolver);
  if (!bound) return undefined;
  const { manifest } = bound;
  checkBindings(wiring, "input", manifest.inputs, resolver);
  checkBindings(wiring, "output", manifest.outputs, resolver);
  const inputs = [...wiring.inputs].flatMap(([input, text]) => {
    const relation = boundRelation(text.value);
    if (!relation) resolver.refuse("StepError", text, "a step reads `bronze.<table>` or `silver.<entity>`");
    return relation ? [{ ...placeOf(text), name: input, relation }] : [];
  });
  const [outputs, entities]: [WiredOutput[], Entity[]] = [[], []];
  for (const output of manifest.outputs) {
    const text = wiring.outputs.get(output.name);
    const relation = text && boundRelation(text.value);
    if (!text) continue;
    if (relation?.layer !== "silver" || !/^[a-z][a-z0-9_]{0,62}$/.test(relation.name)) {
      resolver.refuse("StepError", text, "an output becomes an entity, so it is bound to `silver.<lowercase name>`");
      continue;
    }
    const entity = outputEntity(located(text, relation.name), output, wiring, resolver);
    const rules = wiring.quality
      .filter((rule) => rule.output === output.name && allowsDisposition(rule, manifest.kind, resolver))
      .flatMap((rule) => expressionRule(rule, entity.name, entity.columns, resolver) ?? []);
    outputs.push({ ...output, entity: entity.name, rules });
    // A Python step's table has no columns to keep flags in.
    entities.push(manifest.kind === "sql_model" ? { ...entity, rules } : entity);
  }
  return { step: { ...placeOf(wiring), ...bound, inputs, outputs }, entities };
}

function checkBindings(
  wiring: StepWiring,
  side: "input" | "output",
  declared: readonly { name: string }[],
  resolver: Resolver,
): void {
  const [given, names] = [wiring[`${side}s`], declared.map(({ name }) => name)];
  for (const [name, text] of given) {
    if (names.includes(name)) continue;
    resolver.refuse("StepError", text, `\`${stepName(wiring)}\` has no ${side} \`${name}\``, suggest(name, names));
  }
  for (const name of names.filter((wanted) => !given.has(wanted))) {
    resolver.refuse(
      "StepError",
      wiring,
      `the ${side} \`${name}\` is not bound`,
      `give it a relation under \`${side}s\``,
    );
  }
}

function allowsDisposition(rule: Place & { onFail: string }, kind: string, resolver: Resolver): boolean {
  if (rule.onFail === "fail" || (rule.onFail === "flag" && kind === "sql_model")) return true;
  const why =
    rule.onFail === "flag"
      ? "only a sql_model's rows can be flagged"
      : "a step's rows have no source row to quarantine";
  resolver.refuse("StepError", rule, why, "use `on_fail: fail`");
  return false;
}

function outputEntity(name: Located<string>, output: StepOutput, wiring: StepWiring, resolver: Resolver): Entity {
  const links = wiring.canonical.get(output.name) ?? new Map<string, Located<string>>();
  const produced = output.produces.map((column) => column.name);
  for (const [column, canonical] of links) {
    if (produced.includes(column)) continue;
    resolver.refuse(
      "StepError",
      canonical,
      `\`${output.name}\` does not produce \`${column}\``,
      suggest(column, produced),
    );
  }
  const declared = resolver.documents.entities.entities.find((entity) => entity.name === name.value);
  if (declared) checkDeclaration(declared, output, resolver);
  const fields = output.produces.map((column) => {
    const field = declared?.fields.find((other) => other.name === column.name);
    return resolveField(
      { ...placeOf(name), ...field, ...column, canonical: links.get(column.name) ?? field?.canonical },
      resolver,
    );
  });
  return {
    ...placeOf(name),
    name: name.value,
    grain: output.grain,
    key: output.key,
    scd: "type1",
    partitionBy: [],
    materialization: "full",
    fields,
    columns: fields,
    origin: "step",
    mappings: [],
    feeds: [],
    inQualitySystem: false,
    ingestion: [],
    rules: [],
  };
}

/** The entity model may declare an output too, to add asserts and canonical links, but may not contradict it. */
function checkDeclaration(declared: EntityDeclaration, output: StepOutput, resolver: Resolver): void {
  const sameKey = declared.key.map(({ value }) => value).join() === output.key.join();
  const sameFields = declared.fields.every((field) =>
    output.produces.some(({ name, type }) => name === field.name && sameType(type, field.type)),
  );
  const isPlain = declared.scd === "type1" && declared.materialization === "full" && declared.quality.length === 0;
  if (sameKey && sameFields && isPlain && !declared.dedupe && !declared.quarantine) return;
  const help =
    "remove the declaration, or keep to the output's key and columns, with no rules, dedupe or materialization";
  resolver.refuse("StepError", declared, `a step produces \`${declared.name}\`, and not as it is declared here`, help);
}
