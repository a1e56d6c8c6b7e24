import { boolAt, child, stringsOf, type YamlNode } from "../syntax/yaml/index.js";
import type { FollowConfig } from "./config.js";
import type { FlowConfig } from "./flow-config.js";
import type { Problems } from "./problems.js";

/** `runtime.follow`, if it turns following on. */
export function readFollow(
  root: YamlNode | undefined,
  flows: readonly FlowConfig[],
  problems: Problems,
): FollowConfig | undefined {
  const runtime = child(root, "runtime");
  const node = child(runtime, "follow");
  if (node?.kind !== "map" && boolAt(runtime, "follow") !== true) return undefined;

  const read = new Set(
    flows.flatMap(({ driver, joins }) => [driver, ...joins]).map(({ connection, entity }) => `${connection}.${entity}`),
  );
  const reload = stringsOf(child(node, "reload"));
  for (const name of reload.filter(({ value }) => !read.has(value))) {
    const advice = "write `<connection>.<entity>`, as it stands under a flow's `from:`";
    problems.unknown("F0107", name, `no flow reads \`${name.value}\``, () => read, advice);
  }
  const [first] = flows;
  const other = flows.find(({ sink }) => sink.value !== first?.sink.value);
  if (first && other) {
    const message = `the flows of a followed migration write to one sink, and \`${first.name}\` writes to \`${first.sink.value}\``;
    problems.error("F0105", other.sink, message, "make a project for each sink, each with a `name` of its own");
  }
  return { reload: [...new Set(reload.map(({ value }) => value))].sort() };
}
