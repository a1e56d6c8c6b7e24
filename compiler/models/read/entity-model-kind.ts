import { scanRegex } from "../../core/dialects/index.js";
import type { Located } from "../../syntax/diagnostics/index.js";
import { boolAt, child, itemsOf, stringAt, type YamlNode } from "../../syntax/yaml/index.js";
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
  readPartitioning,
  readPath,
  requiredName,
  sortedEntries,
  textAt,
  wordAt,
} from "./document-reader.js";
import { ENTITY_MODEL_SCHEMA } from "./entity-model-schema.js";
import type {
  AssertClause,
  EntityDeclaration,
  EntityModel,
  ExpressionRuleDeclaration,
  FieldDeclaration,
  ReconcileDeclaration,
  Relationship,
  RowRuleDeclaration,
} from "./entity-model.js";

export const ENTITY_MODEL: DocumentKind<EntityModel> = {
  versionKey: "spec_version",
  title: "entity model",
  schema: ENTITY_MODEL_SCHEMA,
  read(root, reader) {
    const relationships = itemsOf(child(root, "relationships"));
    reader.distinct(
      relationships.map((node) => textAt(node, "name")),
      "relationship",
    );
    return {
      ...placeOf(nodeAt(root, "spec_version")),
      entities: sortedEntries(root, "entities").map(([name, node]) => readEntity(name, node, reader)),
      relationships: relationships.map(readRelationship),
      reconciles: itemsOf(child(root, "reconcile")).map((node) => readReconcile(node, reader)),
    };
  },
};

function readEntity(name: Located<string>, node: YamlNode, reader: DocumentReader): EntityDeclaration {
  const arrivalLag = nameAt(node, "arrival_lag");
  return {
    ...placeOf(name),
    name: reader.identifier(name, child(node, "quarantine") ? "__reject" : ""),
    grain: textAt(node, "grain").value,
    key: namesAt(node, "key"),
    fields: sortedEntries(node, "fields").map(([field, value]) => readField(field, value, reader)),
    scd: wordAt<EntityDeclaration["scd"]>(node, "scd", "type1"),
    ...readPartitioning(node),
    arrivalLag: arrivalLag && located(arrivalLag, readDuration(arrivalLag)),
    quality: itemsOf(child(node, "quality")).map((rule) => readRowRule(rule, reader)),
    dedupe: optional(node, "dedupe", (dedupe) => ({
      ...placeOf(dedupe),
      field: requiredName(dedupe, "field"),
      tieBreak: namesAt(dedupe, "tie_break"),
    })),
    quarantine: optional(node, "quarantine", (quarantine) => ({
      ...placeOf(quarantine),
      retention: readDuration(textAt(quarantine, "retention")),
      redact: namesAt(quarantine, "redact").map(readPath),
    })),
  };
}

function readField(name: Located<string>, node: YamlNode, reader: DocumentReader): FieldDeclaration {
  return {
    ...placeOf(name),
    name: reader.identifier(name),
    type: reader.type(textAt(node, "type")),
    required: boolAt(node, "required") ?? false,
    canonical: nameAt(node, "canonical"),
    renamedFrom: nameAt(node, "renamed_from"),
    assert: optional(node, "assert", (clause) => readAssert(clause, reader)),
  };
}

function readAssert(node: YamlNode, reader: DocumentReader): AssertClause {
  const regex = nameAt(node, "regex");
  const problem = regex && scanRegex(regex.value, { anchored: false, captures: true }).problem;
  if (regex && problem) reader.refuse(regex, problem);
  return {
    ...placeOf(node),
    min: optional(node, "min", (bound) => reader.scalar(bound)),
    max: optional(node, "max", (bound) => reader.scalar(bound)),
    notNull: boolAt(node, "not_null") ?? false,
    enum: optional(node, "enum", (values) => itemsOf(values).map((value) => reader.scalar(value))),
    regex,
  };
}

export function readExpressionRule(node: YamlNode, reader: DocumentReader): ExpressionRuleDeclaration {
  const name = textAt(node, "name");
  const expr = reader.expression(textAt(node, "expr"));
  return {
    span: name.span,
    path: node.path,
    rule: "expression",
    name: name.value,
    expr,
    onFail: wordAt(node, "on_fail"),
  };
}

function readRowRule(node: YamlNode, reader: DocumentReader): RowRuleDeclaration {
  if (stringAt(node, "rule")?.value === "expression") return readExpressionRule(node, reader);
  return {
    ...placeOf(node),
    rule: "referential",
    via: requiredName(node, "via"),
    onMissing: wordAt(node, "on_missing"),
  };
}

function readRelationship(node: YamlNode): Relationship {
  const name = textAt(node, "name");
  return {
    span: name.span,
    path: node.path,
    name: name.value,
    from: requiredName(node, "from"),
    to: requiredName(node, "to"),
    via: sortedEntries(node, "via").map(([from]) => ({ from, to: requiredName(nodeAt(node, "via"), from.value) })),
    cardinality: wordAt(node, "cardinality"),
  };
}

function readReconcile(node: YamlNode, reader: DocumentReader): ReconcileDeclaration {
  const name = textAt(node, "name");
  const tolerance = reader.scalar(nodeAt(node, "tolerance"), { quotedFractions: true });
  if (!/^\d+(\.\d+)?$/.test(tolerance.text)) {
    reader.refuse(tolerance, "expected a decimal that is not negative", 'such as `"0.01"`');
  }
  return {
    span: name.span,
    path: node.path,
    name: reader.identifier(name, "__reconcile"),
    left: requiredName(node, "left"),
    right: requiredName(node, "right"),
    tolerance: tolerance.text,
    onFail: wordAt(node, "on_fail"),
  };
}
