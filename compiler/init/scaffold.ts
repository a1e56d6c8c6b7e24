import { stringify } from "yaml";
import { templates } from "#generated/templates-init.js";
import type { ConnectorDescription, Declarations, LeftBehind } from "../../runtime/plan/index.js";
import { LOCK_FILE } from "../config/index.js";
import { listedName, writeLock } from "../lock/index.js";
import type { Draft } from "./draft.js";
import { editorSchemas } from "./editor-schemas.js";
import { configName, Names } from "./names.js";
import { writeFlow } from "./write-flow.js";
import { escapeControls } from "./write-yaml.js";

const HINTED = ["ferry", "connections", "runtime", "flows"].map((kind) => `${kind}.schema.json`);

export interface ScaffoldOptions {
  /** What the project is named after. */
  readonly name: string;
  /** The `type` and options of the connection `source`. */
  readonly source: Readonly<Record<string, string | number | boolean>>;
  /** The names of all that it holds, copied or not. */
  readonly listed: readonly string[];
  /** For Postgres: the schemas that those are in, if not just the connection's own. */
  readonly schemas?: readonly string[] | "*";
  /** What its tables declare, if the project is to copy that. */
  readonly declared?: Declarations;
  readonly connectors: readonly ConnectorDescription[];
}

/** The files of a new config directory, by path. */
export function scaffold(
  { flows, leftBehind, whole, scripts }: Draft,
  { name, source, listed, schemas, declared, connectors }: ScaffoldOptions,
): Map<string, string> {
  const copied = new Set(flows.map(({ entity, schema }) => listedName(entity, schema)));
  const files = new Map([
    [
      "ferry.yaml",
      templates.ferry({
        name: stringify(configName(name, "project")).trim(),
        schemas: schemas && (schemas === "*" ? '"*"' : inlineList(schemas)),
        leftBehind: leftBehind.map(leftBehindLine),
        whole: whole && {
          schemas: inlineList(whole.schemas),
          largeObjects: whole.largeObjects,
          remarks: whole.remarks.map(leftBehindLine),
        },
      }),
    ],
    [
      "connections.yaml",
      templates.connections({
        source: stringify(source, { lineWidth: 0 }).trimEnd().split("\n"),
        hasTriggers: whole !== undefined,
      }),
    ],
    ["runtime.yaml", templates.runtime({ follow: whole && followValue(whole.reload) })],
    ...(whole?.files ?? []),
    [
      LOCK_FILE,
      writeLock(
        new Map(flows.map(({ entity, schema }) => [`source.${entity}`, schema])),
        new Map([["source", listed]]),
        declared && [{ connection: "source", tables: declared.filter(({ table }) => copied.has(table)) }],
      ),
    ],
    ...(scripts ?? []),
  ]);
  const named = flows.map((flow) => {
    const [first] = flow.targets;
    const spelled = first?.schema === undefined ? (first?.table ?? flow.entity) : `${first.schema}_${first.table}`;
    return { flow, spelled, wanted: configName(spelled, "flow") };
  });
  for (const each of new Names().takeAll(named)) files.set(`flows/${each.name}.yaml`, writeFlow(each.name, each.flow));
  for (const [file, schema] of editorSchemas(connectors)) {
    if (HINTED.includes(file)) files.set(`schemas/${file}`, `${JSON.stringify(schema, undefined, 2)}\n`);
  }
  return files;
}

function followValue(reload: readonly string[]): string {
  return reload.length > 0 ? `{reload: ${inlineList(reload.map((entity) => `source.${entity}`))}}` : "true";
}

/** On one line, whatever the names hold. */
function inlineList(names: readonly string[]): string {
  const isPlain = (name: string): boolean => /^[\w.]+$/.test(name) && stringify(name) === `${name}\n`;
  return `[${names.map((name) => (isPlain(name) ? name : escapeControls(JSON.stringify(name)))).join(", ")}]`;
}

export function leftBehindLine({ kind, name, reason }: LeftBehind): string {
  return escapeControls(`${kind} ${name}${reason ? `: ${reason}` : ""}`);
}
