// YAML as `init` writes it, in which no name from a source can leave its string or its comment.
import { Document, type Node, Pair, Scalar, visit, YAMLMap } from "yaml";
import { escapeUnits } from "../syntax/yaml/index.js";

/** Only a document can make nodes. */
const nodes = new Document();

/** A name from the source as it can stand in a comment or a line of output. */
export function escapeControls(text: string): string {
  return escapeUnits(text, /[\p{Cc}\p{Zl}\p{Zp}]/gu);
}

export function yamlText(content: object): string {
  const document = new Document(content, { aliasDuplicateObjects: false });
  visit(document, {
    Scalar(_, node) {
      if (typeof node.value === "string" && escapeControls(node.value) !== node.value) node.type = Scalar.QUOTE_DOUBLE;
    },
    Seq(_, node, above) {
      node.flow ||= above.length > 3; // all but a list at the top
    },
  });
  return document.toString({ lineWidth: 0, flowCollectionPadding: false, doubleQuotedAsJSON: true });
}

/** A list or a map on one line. */
export function inline(value: object): Node {
  return nodes.createNode(value, { flow: true });
}

/** `notes` become a comment above it. */
export function entry(name: string, value: unknown, notes: readonly string[] = [], spaced = false): Pair<Scalar> {
  const key = new Scalar(name);
  key.commentBefore = notes.length > 0 ? ` ${escapeControls(notes.join(" "))}` : undefined;
  key.spaceBefore = spaced;
  return new Pair(key, nodes.createNode(value));
}

export function mapOf(entries: Pair[]): YAMLMap {
  const map = new YAMLMap();
  map.items = entries;
  return map;
}
