import { isDeepStrictEqual } from "node:util";
import { parseDocument } from "yaml";
import { leftBehindLine } from "../scaffold.js";
import { entry, inline, mapOf, yamlText } from "../write-yaml.js";
import type { EntityDraft, FieldDraft, ModelsDraft } from "./draft-models.js";

const HEADING = "# `ferryc init --models` drafted this from the flows' targets, and it is yours to edit.\n";
const ALL_ROWS_NOTE = "A row that leaves it leaves the models too. With `latest_rows`, an incremental table keeps it.";

/** The files under `ferry/`, by path. */
export function writeModels({ entities, relationships, leftBehind }: ModelsDraft): Map<string, string> {
  const model = mapOf([
    entry("spec_version", 1),
    entry("entities", mapOf(entities.map((entity, index) => entry(entity.name, entityNode(entity), [], index > 0)))),
    ...(relationships.length > 0
      ? [
          entry(
            "relationships",
            relationships.map(({ via, ...rest }) => ({ ...rest, via: inline(via) })),
            [],
            true,
          ),
        ]
      : []),
  ]);
  const left = leftBehind.map((each) => `#   ${leftBehindLine(each)}\n`).join("");
  return new Map([
    ["models/entities.yaml", `${HEADING}${left && `# These were left behind:\n${left}`}${yamlText(model)}`],
    ...entities.map((entity) => [`models/mappings/${entity.name}.yaml`, yamlText(mappingNode(entity))] as const),
  ]);
}

function entityNode({ source, key, fields }: EntityDraft): object {
  return {
    grain: `a row of ${source}`,
    key: inline(key.map(({ name }) => name)),
    fields: mapOf(fields.map(({ name, type, note }) => entry(name, inline({ type }), note ? [note] : []))),
  };
}

function mappingNode({ name, source, holdsAllRows, key, fields, unmapped }: EntityDraft): object {
  const chains = (some: readonly FieldDraft[]): object =>
    mapOf(
      some.map((field) =>
        entry(
          field.name,
          inline({ from: pathTo(field.column), transform: field.exact && [{ exact_decimal: [...field.exact] }] }),
        ),
      ),
    );
  const others = fields.filter((field) => !key.includes(field));
  return mapOf([
    entry("mapping_version", 1),
    entry("source", source),
    ...(holdsAllRows ? [entry("source_holds", "all_rows", [ALL_ROWS_NOTE])] : []),
    entry("target", name),
    entry("key", chains(key)),
    ...(others.length > 0 ? [entry("fields", chains(others))] : []),
    ...(unmapped.length > 0 ? [entry("unmapped", inline(unmapped.map(pathTo)))] : []),
  ]);
}

function pathTo(column: string): string {
  return /^[A-Za-z_]\w*$/.test(column) ? `$.${column}` : `$."${column.replaceAll('"', '""')}"`;
}

/** The text of `ferry.yaml` with a line added that names the models' connection. Nothing, if adding one cannot do that. */
export function withModelsConnection(text: string, connection: string): string | undefined {
  const newline = text.includes("\r\n") ? "\r\n" : "\n";
  const line = yamlText({ models: inline({ connection }) }).trimEnd();
  const longer = `${text}${text.endsWith("\n") ? "" : newline}${newline}${line}${newline}`;
  const [before, after] = [parseDocument(text), parseDocument(longer)];
  const isAdded =
    after.errors.length === 0 && isDeepStrictEqual(after.toJS(), { ...before.toJS(), models: { connection } });
  return isAdded ? longer : undefined;
}
