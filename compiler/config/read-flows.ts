import { dependencyOrder, routeOf } from "../core/graph/index.js";
import { SIGILS } from "../syntax/grammar/index.js";
import { checkSchema, child, entriesOf, itemsOf, stringAt, stringsOf, type YamlNode } from "../syntax/yaml/index.js";
import { checkTables } from "./check-tables.js";
import { forbidVariables } from "./check-variables.js";
import type { FlowConfig, NamedExpression } from "./flow-config.js";
import type { Problems } from "./problems.js";
import type { ConnectionTable } from "./read-connections.js";
import { readNamedExpressions } from "./read-expression.js";
import { readFrom, readTargetJoins } from "./read-from.js";
import type { Layout } from "./read-layout.js";
import { readFlowSettings } from "./read-runtime.js";
import { readTarget } from "./read-target.js";
import { FLOW_SETTINGS, FLOWS_SCHEMA, PROCESS_SETTINGS } from "./schemas/index.js";
import { sortedBy } from "./sorted-by.js";
import { writeOrder } from "./write-order.js";

/** A flow that may lack a part, which has then been reported. The rest of it is still checked. */
type Draft = Omit<FlowConfig, "driver" | "sink"> &
  Partial<Pick<FlowConfig, "driver" | "sink">> & { readonly sinkSchema?: string };

/** Every flow of every file, by name. */
export function readFlows(layout: Layout, table: ConnectionTable, problems: Problems): readonly FlowConfig[] {
  const nodes = layout.flows.flatMap((root) => itemsOf(child(root, "flows")));
  for (const node of nodes) {
    forbidVariables(node, "a flow", problems);
    forbidProcessSettings(child(node, "runtime"), problems);
  }
  for (const root of layout.flows) problems.add(checkSchema(root, FLOWS_SCHEMA));

  const drafts = nodes.flatMap((node) => readFlow(node, table, problems) ?? []);
  const flows = problems.unique(
    drafts,
    ({ name, span, path }) => ({ value: name, span, path: `${path}.name` }),
    (name) => `there are two flows named \`${name}\``,
  );
  const complete = layout.complete && drafts.length === nodes.length;
  checkDependencies(flows, complete, problems);
  const linked = checkTables(flows, complete && flows.length === nodes.length, problems);
  return sortedBy(linked, ({ name }) => name).flatMap(({ driver, sink, ...rest }) =>
    driver && sink ? [{ ...rest, driver, sink }] : [],
  );
}

function forbidProcessSettings(node: YamlNode | undefined, problems: Problems): void {
  for (const { key } of entriesOf(node).filter((entry) => Object.hasOwn(PROCESS_SETTINGS, entry.key.value))) {
    const message = `\`${key.value}\` is process-wide: it sizes or shares what all flows use, so a flow cannot override it`;
    problems.explain(
      "F0105",
      key,
      message,
      `set it in runtime.yaml; a flow may set ${Object.keys(FLOW_SETTINGS).join(", ")}`,
    );
  }
}

function readFlow(node: YamlNode, table: ConnectionTable, problems: Problems): Draft | undefined {
  const [name, sink] = [stringAt(node, "name"), stringAt(node, "sink")];
  const who = name ? `flow \`${name.value}\`` : "this flow";
  const { driver, joins: ofRecord, aliases } = readFrom(child(node, "from"), problems);
  const { schema } = table.connections.find((connection) => connection.name === sink?.value)?.options ?? {};
  const sinkSchema = typeof schema === "string" ? schema : undefined;
  const entries = entriesOf(child(node, "to"));
  const read = entries.map((entry) => readTarget(entry, sinkSchema, aliases, problems));
  const targets = writeOrder(read, problems);
  const taken = new Set(aliases.keys());
  const nodes = new Map(entries.map(({ key, value }) => [key.value, value]));
  const joins = [
    ...ofRecord,
    ...targets.flatMap((target) => readTargetJoins(nodes.get(target.name), target.table, taken, problems)),
  ];
  for (const entity of [driver ?? [], joins].flat()) {
    table.require({ ...entity, value: entity.connection }, "source", `${who} reads from`);
  }
  if (sink) table.require(sink, "sink", `${who} writes to`);

  const mode = stringAt(node, "mode")?.value === "upsert" ? "upsert" : "insert";
  for (const { key, value } of mode === "upsert" ? entries : []) {
    if (child(value, "key")) continue;
    problems.error("F0112", key, `\`mode: upsert\` replaces rows by key, and \`${key.value}\` has no \`key:\``);
  }
  const newFields = stringAt(node, "new_fields")?.value === "reject" ? "reject" : "ignore";
  const parts = {
    driver,
    joins,
    sink,
    sinkSchema,
    lets: readLets(child(node, "let"), problems),
    where: readNamedExpressions(child(node, "where"), problems),
    dependsOn: sortedBy(stringsOf(child(node, "depends_on")), ({ value }) => value),
    runtime: readFlowSettings(child(node, "runtime")),
    targets,
    expect: readNamedExpressions(child(node, "expect"), problems),
  };
  return name && { name: name.value, span: name.span, path: node.path, mode, newFields, ...parts };
}

function checkDependencies(flows: readonly Draft[], complete: boolean, problems: Problems): void {
  const byName = new Map(flows.map((flow) => [flow.name, flow]));
  for (const flow of flows) {
    for (const [position, name] of flow.dependsOn.entries()) {
      if (name.value === flow.dependsOn[position - 1]?.value) {
        problems.error("F0109", name, `\`${name.value}\` is listed twice`);
      } else if (name.value === flow.name) {
        problems.error("F0109", name, "a flow cannot depend on itself");
      } else if (complete && !byName.has(name.value)) {
        const others = (): string[] => [...byName.keys()].filter((other) => other !== flow.name);
        problems.unknown("F0109", name, `there is no flow \`${name.value}\``, others);
      }
    }
  }
  const awaited = (flow: Draft): Draft[] =>
    flow.dependsOn.flatMap(({ value }) => (value === flow.name ? [] : (byName.get(value) ?? [])));
  for (const cycle of dependencyOrder(flows, awaited).cycles) {
    const [first, second] = cycle;
    const route = routeOf(cycle, ({ name }) => name);
    const edge = first.dependsOn.find(({ value }) => value === second?.name);
    problems.error("F0109", edge ?? first, `\`depends_on\` forms a cycle: ${route}`);
  }
}

function readLets(node: YamlNode | undefined, problems: Problems): readonly NamedExpression[] {
  for (const { key } of entriesOf(node)) {
    if (SIGILS.includes(`$${key.value}`)) {
      problems.error("F0106", key, `\`$${key.value}\` has a meaning already`, "choose another name");
    } else if (!/^[A-Za-z_]\w*$/.test(key.value)) {
      problems.error("F0105", key, "a name under `let:` is letters, digits and `_`, and starts with no digit");
    }
  }
  return node?.kind === "map" ? readNamedExpressions(node, problems) : [];
}
