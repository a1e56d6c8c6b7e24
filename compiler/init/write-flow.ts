import { Document, Pair, Scalar, YAMLMap, visit } from "yaml";
import { escapeUnits } from "../syntax/yaml/index.js";
import type { ColumnDraft, FlowDraft, TargetDraft } from "./draft.js";

const HINT = "# yaml-language-server: $schema=../schemas/flows.schema.json\n";
const NEW_FIELDS = "A field that the lock lacks rejects its record. Run `ferryc discover`, and give it a column.";
/** Only a document can make nodes. */
const nodes = new Document();

/** A name from the source as it can stand in a comment or a line of output. */
export function escapeControls(text: string): string {
  return escapeUnits(text, /[\p{Cc}\p{Zl}\p{Zp}]/gu);
}

/** The text of a file that holds one flow. */
export function writeFlow(name: string, { entity, only, rejectsNewFields, targets }: FlowDraft): string {
  const to = mapOf(targets.map((target, index) => entry(target.table, targetNode(target), target.notes, index > 0)));
  const flow = mapOf([
    entry("name", name),
    entry("from", only ? [{ entity: `source.${entity}`, only }] : `source.${entity}`),
    entry("sink", "warehouse"),
    ...(rejectsNewFields ? [entry("new_fields", "reject", [NEW_FIELDS])] : []),
    entry("to", to),
  ]);
  return HINT + textOf({ flows: [flow] });
}

function textOf(content: object): string {
  const document = new Document(content, { aliasDuplicateObjects: false });
  visit(document, {
    Scalar(_, node) {
      if (typeof node.value === "string" && escapeControls(node.value) !== node.value) node.type = Scalar.QUOTE_DOUBLE;
    },
    Seq(_, node, above) {
      node.flow = above.length > 3; // all but the list of flows
    },
  });
  return document.toString({ lineWidth: 0, flowCollectionPadding: false, doubleQuotedAsJSON: true });
}

function targetNode({
  schema,
  parent,
  unnest,
  where,
  key,
  indexes,
  unique,
  star,
  except,
  columns,
}: TargetDraft): object {
  const listed = <T>(list: readonly T[] | undefined): readonly T[] | undefined => (list?.length ? list : undefined);
  const entries = columns.map(columnEntry);
  return {
    schema,
    parent,
    unnest,
    where,
    key: listed(key),
    indexes: listed(indexes),
    unique: listed(unique),
    except: listed(except),
    columns: star && columns.length === 0 ? "*" : mapOf(star ? [entry("*", "*"), ...entries] : entries),
  };
}

function columnEntry(column: ColumnDraft): Pair {
  const { name, notes = [], instead } = column;
  const pair = entry(name, columnNode(column), notes);
  if (!instead) return pair;
  const line = textOf(mapOf([entry(name, columnNode(instead))])).trimEnd();
  pair.key.commentBefore = `${pair.key.commentBefore ?? ""}\n For ${instead.gives}, write:\n ${escapeControls(line)}`;
  return pair;
}

function columnNode({ expr, more }: Pick<ColumnDraft, "expr" | "more">): unknown {
  return more ? nodes.createNode({ expr, ...more }, { flow: true }) : expr;
}

function entry(name: string, value: unknown, notes: readonly string[] = [], spaced = false): Pair<Scalar> {
  const key = new Scalar(name);
  key.commentBefore = notes.length > 0 ? ` ${escapeControls(notes.join(" "))}` : undefined;
  key.spaceBefore = spaced;
  return new Pair(key, nodes.createNode(value));
}

function mapOf(entries: Pair[]): YAMLMap {
  const map = new YAMLMap();
  map.items = entries;
  return map;
}
