import type { ConnectorDescription } from "../../runtime/plan/index.js";
import type { Diagnostic } from "../syntax/diagnostics/index.js";
import { checkSchema, child, itemsOf, stringAt } from "../syntax/yaml/index.js";
import { type Environment, forbidVariables } from "./check-variables.js";
import type { Config } from "./config.js";
import { suspectQuotes } from "./lost-quotes.js";
import { Problems } from "./problems.js";
import { ConnectionTable } from "./read-connections.js";
import { readFlows } from "./read-flows.js";
import { readFollow } from "./read-follow.js";
import { type ConfigFiles, type Layout, readLayout } from "./read-layout.js";
import { readNewTables } from "./read-new-tables.js";
import { readRuntime } from "./read-runtime.js";
import { readSchemaData } from "./read-schema-data.js";
import { FERRY_SCHEMA } from "./schemas/index.js";

export interface LoadOptions {
  readonly connectors: readonly ConnectorDescription[];
  /** From each second path to a file, such as a symbolic link, to the path that it has in `files`. */
  readonly links?: ReadonlyMap<string, string>;
  /** If given, every variable must be set in it. It never changes the config. */
  readonly env?: Environment;
}

export interface ConfigReading {
  /** Absent without a ferry.yaml. After an error it holds only what could be read. */
  readonly config?: Config;
  readonly diagnostics: readonly Diagnostic[];
  /** From the `FERRY_…` variable that stands for each literal secret in the config to its text. */
  readonly secrets: ReadonlyMap<string, string>;
}

/** Reads and checks everything but the models and the source lock, and reports every error at once. */
export function readConfig(files: ConfigFiles, { connectors, links = new Map(), env }: LoadOptions): ConfigReading {
  if (!files.has("ferry.yaml") && !files.has("ferry.yml")) {
    const [message, help] = ["the config has no ferry.yaml", "create one that holds `version: 1` and a `name:`"];
    return { diagnostics: [{ severity: "error", code: "F0103", message, help }], secrets: new Map() };
  }
  const problems = new Problems();
  const layout = readLayout(files, links, problems);
  const { manifest } = layout;
  forbidVariables(manifest, "ferry.yaml", problems);
  if (manifest) problems.add(checkSchema(manifest, FERRY_SCHEMA));

  const table = new ConnectionTable(layout, connectors, env, problems);
  const connection = stringAt(child(manifest, "models"), "connection");
  if (connection) table.require(connection, "sink", "models are built on");
  checkContents(layout, connection !== undefined, problems);
  const runtime = readRuntime(layout.runtime, table, env, problems);
  const flows = readFlows(layout, table, problems);
  const config = {
    name: stringAt(manifest, "name")?.value ?? "",
    connections: table.connections,
    runtime,
    flows,
    follow: readFollow(layout.runtime, flows, problems),
    schemaData: readSchemaData(manifest, table, flows, problems),
    newTables: readNewTables(manifest, table, problems),
    suspectQuotes: suspectQuotes(layout.flows),
    models: {
      connection,
      prefix: stringAt(child(manifest, "models"), "prefix")?.value,
      files: layout.models,
    },
  };
  return { config, diagnostics: problems.sorted(), secrets: table.secrets };
}

function checkContents(layout: Layout, modelsConnect: boolean, problems: Problems): void {
  const lists = layout.flows.map((root) => child(root, "flows"));
  const hasFlows = lists.some((list) => itemsOf(list).length > 0);
  const connects = hasFlows || modelsConnect || child(child(child(layout.runtime, "runtime"), "state"), "connection");
  const fault = (message: string, help: string): void =>
    problems.add([{ severity: "error", code: "F0103", message, help }]);
  if (connects && !layout.hasConnectionsFile) {
    fault(
      "the config has no connections.yaml",
      "create one; if every connection is included, it holds `connections: []`",
    );
  }
  if (!hasFlows && layout.models.size === 0 && layout.complete && lists.every((list) => list?.kind === "list")) {
    fault("the config has no flows", "add a YAML file under flows/, or models under models/");
  }
}
