import { boolAt, child, stringAt, stringsOf, type YamlNode } from "../syntax/yaml/index.js";
import type { SchemaDataConfig } from "./config.js";
import type { FlowConfig } from "./flow-config.js";
import type { Problems } from "./problems.js";
import type { ConnectionTable } from "./read-connections.js";

/** `schema_data` in ferry.yaml. */
export function readSchemaData(
  manifest: YamlNode | undefined,
  table: ConnectionTable,
  flows: readonly FlowConfig[],
  problems: Problems,
): SchemaDataConfig | undefined {
  const node = child(manifest, "schema_data");
  const [from, sink] = [stringAt(node, "from"), stringAt(node, "sink")];
  if (!from || !sink) return undefined;
  const connector = table.find(from)?.connector;
  if (connector && !connector.hasPostgresCatalog) {
    const { type } = connector;
    problems.error("F0303", from, `\`schema_data\` is read from Postgres, and \`${from.value}\` has type \`${type}\``);
  }
  if (table.find(sink) && flows.length > 0 && !flows.some((flow) => flow.sink.value === sink.value)) {
    problems.error("F0107", sink, `no flow writes to \`${sink.value}\``, "name the sink of the flows");
  }
  return {
    source: from.value,
    sink: sink.value,
    schemas: [...new Set(stringsOf(child(node, "schemas")).map(({ value }) => value))].sort(),
    sequences: boolAt(node, "sequences") === true,
    largeObjects: boolAt(node, "large_objects") === true,
    materializedViews: boolAt(node, "materialized_views") === true,
  };
}
