import { child, itemsOf, stringAt, stringsOf, type YamlNode } from "../syntax/yaml/index.js";
import type { NewTablesConfig } from "./config.js";
import type { Problems } from "./problems.js";
import type { ConnectionTable } from "./read-connections.js";

/** `refuse_new_tables` in ferry.yaml. */
export function readNewTables(
  manifest: YamlNode | undefined,
  table: ConnectionTable,
  problems: Problems,
): NewTablesConfig[] {
  return itemsOf(child(manifest, "refuse_new_tables")).flatMap((node) => {
    const from = stringAt(node, "from");
    if (!from) return [];
    table.require(from, "source", "new tables are looked for in");
    const [connector, schemas] = [table.find(from)?.connector, child(node, "schemas")];
    if (schemas && connector && !connector.hasPostgresCatalog) {
      const message = `\`schemas\` is for Postgres, and \`${from.value}\` has type \`${connector.type}\``;
      problems.error("F0303", schemas, message, "take it out");
    }
    const textsOf = (list: YamlNode | undefined): string[] => stringsOf(list).map(({ value }) => value);
    return {
      connection: from.value,
      schemas: schemas && (schemas.kind === "list" ? textsOf(schemas) : "*"),
      except: textsOf(child(node, "except")),
    };
  });
}
