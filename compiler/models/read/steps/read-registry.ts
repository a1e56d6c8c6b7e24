import { DECIMAL, modelTypeName, storableText } from "../../../core/types/index.js";
import { type Diagnostic, hasErrors } from "../../../syntax/diagnostics/index.js";
import {
  boolAt,
  checkSchema,
  numberAt,
  readYaml,
  stringAt,
  withoutBom,
  type YamlNode,
} from "../../../syntax/yaml/index.js";
import { DocumentReader, namesAt, nodeAt, optional, sortedEntries, textAt, wordAt } from "../index.js";
import { manifestProblems } from "./manifest-problems.js";
import { type StepManifest, stepName, type StepOutput, type StepParameter, type StepRegistry } from "./step.js";
import * as is from "../schema-parts.js";

const NAME = is.matching("^[A-Za-z_][A-Za-z0-9_]*$", "a name of letters, digits and `_`");

const OUTPUT = is.record(
  {
    grain: is.TEXT,
    key: is.setOf(is.TEXT, 1),
    produces: is.mapOf(is.MEMBER, is.record({ type: is.TYPE }, { required: is.BOOLEAN }), 1),
  },
  { references: is.mapOf(is.TEXT, is.TEXT) },
);

const MANIFEST = is.record(
  {
    ref: is.IDENT,
    version: is.wholeNumber(1),
    kind: is.oneWordOf(["sql_macro", "sql_model", "python_model"]),
    determinism: is.oneWordOf(["pure", "seeded", "nondeterministic"]),
    runtime_lock: is.TEXT,
    outputs: is.mapOf(NAME, OUTPUT, 1),
  },
  {
    inputs: is.mapOf(NAME, is.record({ grain: is.TEXT }, { requires: is.setOf(is.TEXT) })),
    parameters: is.mapOf(NAME, is.record({ type: is.TYPE }, { default: is.SCALAR, min: is.SCALAR, max: is.SCALAR })),
    accepts: is.mapOf(NAME, is.TYPE),
    entrypoint: is.matching("^[A-Za-z_]\\w*(\\.[A-Za-z_]\\w*)*:[A-Za-z_]\\w*$", "`package.module:function`"),
    lineage: is.oneWordOf(["column", "coarse"]),
  },
);

export interface RegistryReading {
  /** Empty if there is an error. */
  readonly registry: StepRegistry;
  readonly diagnostics: readonly Diagnostic[];
}

/** Reads a registry from files by path: each `x.yaml` is a manifest, and `x.sql` beside it is that step's SQL. */
export function readStepRegistry(files: ReadonlyMap<string, string>): RegistryReading {
  const reader = new DocumentReader();
  const manifests = [...files.keys()].sort().flatMap((path) => {
    if (!/\.ya?ml$/i.test(path)) return [];
    const { root, diagnostics } = readYaml(path, files.get(path) ?? "");
    const problems = root && diagnostics.length === 0 ? checkSchema(root, MANIFEST) : diagnostics;
    reader.diagnostics.push(...problems);
    if (!root || problems.length > 0) return [];
    const bodyPath = path.replace(/\.ya?ml$/i, ".sql");
    const body = [...files].find(([other]) => other.replace(/\.sql$/i, ".sql") === bodyPath)?.[1];
    const [manifest, place] = [readManifest(root, body && withoutBom(body), reader), nodeAt(root, "ref")];
    for (const problem of manifestProblems(manifest)) reader.refuse(place, `\`${stepName(manifest)}\`: ${problem}`);
    return [{ ...place, value: stepName(manifest), manifest }];
  });
  reader.distinct(manifests, "step");
  const diagnostics = reader.diagnostics.map((found) => ({ ...found, code: "StepError" }));
  return { registry: hasErrors(diagnostics) ? [] : manifests.map(({ manifest }) => manifest), diagnostics };
}

function readManifest(root: YamlNode, body: string | undefined, reader: DocumentReader): StepManifest {
  return {
    ref: textAt(root, "ref").value,
    version: numberAt(root, "version") ?? 1,
    kind: wordAt(root, "kind"),
    determinism: wordAt(root, "determinism"),
    runtimeLock: textAt(root, "runtime_lock").value,
    lineage: wordAt<StepManifest["lineage"]>(root, "lineage", "column"),
    outputs: sortedEntries(root, "outputs").map(([name, node]) => readOutput(name.value, node, reader)),
    inputs: sortedEntries(root, "inputs").map(([name, node]) => ({
      name: name.value,
      grain: textAt(node, "grain").value,
      requires: namesAt(node, "requires").map(({ value }) => value),
    })),
    parameters: sortedEntries(root, "parameters").map(([name, node]) => readParameter(name.value, node, reader)),
    accepts: sortedEntries(root, "accepts").map(([{ value }]) => ({
      name: value,
      type: reader.type(textAt(nodeAt(root, "accepts"), value)),
    })),
    entrypoint: stringAt(root, "entrypoint")?.value,
    body,
  };
}

function readOutput(name: string, node: YamlNode, reader: DocumentReader): StepOutput {
  return {
    name,
    grain: textAt(node, "grain").value,
    key: namesAt(node, "key").map(({ value }) => value),
    produces: sortedEntries(node, "produces").map(([column, declared]) => ({
      name: reader.identifier(column),
      type: reader.type(textAt(declared, "type")),
      required: boolAt(declared, "required") ?? false,
    })),
    references: sortedEntries(node, "references").map(([{ value }]) => ({
      column: value,
      output: textAt(nodeAt(node, "references"), value).value,
    })),
  };
}

function readParameter(name: string, node: YamlNode, reader: DocumentReader): StepParameter {
  const written = textAt(node, "type");
  const type = written.value === "decimal" ? DECIMAL : reader.type(written);
  const value = (key: string): string | undefined =>
    optional(node, key, (given) => {
      const text = storableText(reader.scalar(given).text, type);
      if (text === undefined) reader.refuse(given, `this is not a value of ${modelTypeName(type)}`);
      return text;
    });
  return { name, type, default: value("default"), min: value("min"), max: value("max") };
}
