import { scanRegex } from "../../core/dialects/index.js";
import { isoDateTime } from "../../core/types/index.js";
import type { Located } from "../../syntax/diagnostics/index.js";
import { child, entriesOf, itemsOf, type YamlNode } from "../../syntax/yaml/index.js";
import { type Disposition, hoursOf } from "../core/index.js";
import {
  type DocumentKind,
  type DocumentReader,
  located,
  nameAt,
  namesAt,
  nodeAt,
  optional,
  placeOf,
  readDuration,
  readPath,
  requiredName,
  sortedEntries,
  textAt,
  wordAt,
} from "./document-reader.js";
import type { Scalar, SourcePath } from "./entity-model.js";
import { MAPPING_SCHEMA } from "./mapping-schema.js";
import {
  type FieldMapping,
  type FieldRuleDeclaration,
  type Freshness,
  type MappingDocument,
  SOURCE_HOLDS,
  type TransformStep,
} from "./mapping.js";

export const MAPPING: DocumentKind<MappingDocument> = {
  versionKey: "mapping_version",
  title: "mapping",
  schema: MAPPING_SCHEMA,
  read(root, reader) {
    const [keys, others] = [sortedEntries(root, "key"), sortedEntries(root, "fields")];
    reader.distinct(
      [...keys, ...others].map(([name]) => name),
      "field",
    );
    const fields = [
      ...keys.map(([name, node]) => readField(name, node, true, reader)),
      ...others.map(([name, node]) => readField(name, node, false, reader)),
    ];
    return {
      ...placeOf(nodeAt(root, "target")),
      source: requiredName(root, "source"),
      target: requiredName(root, "target"),
      fields: fields.sort((a, b) => (a.name < b.name ? -1 : 1)),
      unmapped: namesAt(root, "unmapped").map(readPath),
      sourceHolds: optional(root, "source_holds", () =>
        SOURCE_HOLDS.find((kind) => kind === nameAt(root, "source_holds")?.value),
      ),
      freshness: optional(root, "freshness", (node) => readFreshness(node, reader)),
    };
  },
};

function readField(name: Located<string>, node: YamlNode, isKey: boolean, reader: DocumentReader): FieldMapping {
  const quality = itemsOf(child(node, "quality")).map((rule) => readRule(rule, reader));
  const base = { ...placeOf(name), name: name.value, isKey, quality };
  const [recipe, step, direct] = [nameAt(node, "recipe"), nameAt(node, "step"), nameAt(node, "direct")];
  if (direct) reader.identifier(name, "__direct");
  if (recipe) return { ...base, kind: "recipe", recipe, from: readBindings(node), direct: direct && readPath(direct) };
  if (step) return { ...base, kind: "macro", step, from: readBindings(node), parameters: readParameters(node, reader) };
  return {
    ...base,
    kind: "chain",
    from: readPath(textAt(node, "from")),
    transform: itemsOf(child(node, "transform")).map((item) => readStep(item, reader)),
    zoneIn: nameAt(node, "zone_in"),
    currencyIn: optional(node, "currency_in", (held) =>
      located(held, held.kind === "string" ? { code: held.value } : { column: textAt(held, "column").value }),
    ),
  };
}

function readBindings(node: YamlNode): Map<string, SourcePath> {
  const paths = (alias: string): SourcePath => readPath(textAt(nodeAt(node, "from"), alias));
  return new Map(sortedEntries(node, "from").map(([alias]) => [alias.value, paths(alias.value)]));
}

export function readParameters(node: YamlNode, reader: DocumentReader): Map<string, Scalar> {
  return new Map(sortedEntries(node, "parameters").map(([name, value]) => [name.value, reader.scalar(value)]));
}

function readStep(node: YamlNode, reader: DocumentReader): TransformStep {
  const [call] = entriesOf(node);
  if (!call) return { ...placeOf(node), name: node.kind === "string" ? node.value : "", args: [] };
  const args = call.value.kind === "list" ? call.value.items : [call.value];
  return {
    span: call.key.span,
    path: node.path,
    name: call.key.value,
    args: args.map((argument) => reader.scalar(argument, { quotedFractions: true })),
  };
}

function readRule(node: YamlNode, reader: DocumentReader): FieldRuleDeclaration {
  const rule = wordAt<FieldRuleDeclaration["rule"]>(node, "rule");
  const base = { ...placeOf(node), onFail: wordAt<Disposition>(node, "on_fail") };
  switch (rule) {
    case "range":
    case "length": {
      const [min, max] = ["min", "max"].map((key) => optional(node, key, (bound) => readBound(bound, reader)));
      if (!min && !max) reader.refuse(node, `\`${rule}\` needs \`min\`, \`max\` or both`);
      if (min && max && Number(min.text) > Number(max.text)) reader.refuse(max, "`max` is less than `min`");
      return { ...base, rule, min, max };
    }
    case "pattern": {
      const regex = textAt(node, "regex");
      const { problem } = scanRegex(regex.value, { anchored: true, captures: false });
      if (problem) reader.refuse(regex, problem);
      return { ...base, rule, regex: regex.value };
    }
    case "in_set":
      return { ...base, rule, values: itemsOf(child(node, "values")).map((value) => reader.scalar(value)) };
    default:
      return { ...base, rule };
  }
}

function readBound(node: YamlNode, reader: DocumentReader): Scalar {
  const bound = reader.scalar(node);
  if (bound.kind === "string" && !/^[+-]?\d+(\.\d+)?$/.test(bound.text) && !isoDateTime(bound.text)) {
    const help = 'write digits without an exponent, such as `"0.01"`, or a date such as `2025-01-31`';
    reader.refuse(bound, `\`${bound.text}\` is neither an exact decimal nor an ISO date or timestamp`, help);
  }
  return bound;
}

function readFreshness(node: YamlNode, reader: DocumentReader): Freshness {
  const [warnAfter, errorAfter] = [readDuration(textAt(node, "warn_after")), readDuration(textAt(node, "error_after"))];
  if (hoursOf(errorAfter) < hoursOf(warnAfter)) {
    reader.refuse(textAt(node, "error_after"), "`error_after` is before `warn_after`, so the warning could never fire");
  }
  return { ...placeOf(node), warnAfter, errorAfter };
}
