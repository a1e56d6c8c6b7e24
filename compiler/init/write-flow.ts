import type { Pair } from "yaml";
import type { ColumnDraft, FlowDraft, TargetDraft } from "./draft.js";
import { entry, escapeControls, inline, mapOf, yamlText } from "./write-yaml.js";

const HINT = "# yaml-language-server: $schema=../schemas/flows.schema.json\n";
const NEW_FIELDS = "A field that the lock lacks rejects its record. Run `ferryc discover`, and give it a column.";
const NEW_COLUMNS = "A column that the lock lacks stops the flow. Run `ferryc discover`, and map it below.";

/** The text of a file that holds one flow. */
export function writeFlow(name: string, { entity, schema, only, rejectsNewFields, targets }: FlowDraft): string {
  const to = mapOf(targets.map((target, index) => entry(target.table, targetNode(target), target.notes, index > 0)));
  const flow = mapOf([
    entry("name", name),
    entry("from", only ? [{ entity: `source.${entity}`, only }] : `source.${entity}`),
    entry("sink", "warehouse"),
    ...(rejectsNewFields
      ? [entry("new_fields", "reject", [schema.relation || schema.csv ? NEW_COLUMNS : NEW_FIELDS])]
      : []),
    entry("to", to),
  ]);
  return HINT + yamlText({ flows: [flow] });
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
  const line = yamlText(mapOf([entry(name, columnNode(instead))])).trimEnd();
  pair.key.commentBefore = `${pair.key.commentBefore ?? ""}\n For ${instead.gives}, write:\n ${escapeControls(line)}`;
  return pair;
}

function columnNode({ expr, more }: Pick<ColumnDraft, "expr" | "more">): unknown {
  return more ? inline({ expr, ...more }) : expr;
}
