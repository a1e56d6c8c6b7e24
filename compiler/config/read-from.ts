import type { Located } from "../syntax/diagnostics/index.js";
import { parseExpression } from "../syntax/grammar/index.js";
import {
  boolAt,
  child,
  entriesOf,
  entryOf,
  itemsOf,
  stringAt,
  type YamlNode,
  type YamlString,
} from "../syntax/yaml/index.js";
import type { EntityConfig, JoinConfig, JoinKeyConfig } from "./flow-config.js";
import type { Problems } from "./problems.js";
import { readExpression, wholeSource } from "./read-expression.js";
import { sortedBy } from "./sorted-by.js";

/** What each alias stands for. `faulty` is an entry whose fault has been reported. */
export type Aliases = ReadonlyMap<string, "driver" | "one" | "many" | "faulty">;

export interface From {
  readonly driver?: EntityConfig;
  readonly joins: readonly JoinConfig[];
  readonly aliases: Aliases;
}

/** A flow's `from:`, in either form. */
export function readFrom(node: YamlNode | undefined, problems: Problems): From {
  const entries = node?.kind === "string" ? [node] : itemsOf(node);
  const aliases = new Map<string, "driver" | "one" | "many" | "faulty">();
  const written: Located<string>[] = [];
  const joins: JoinConfig[] = [];
  let driver: EntityConfig | undefined;
  for (const [position, entry] of entries.entries()) {
    const [name, as] = [entry.kind === "string" ? entry : stringAt(entry, "entity"), stringAt(entry, "as")];
    const entity = name && readEntity(name, entry);
    const alias = as ?? (entity && { ...entity, value: entity.alias });
    const join = entryOf(entry, "join");
    if (position === 0 && join) {
      problems.error("F0105", join.key, "the first entry is the driver, and takes no `join:`");
    } else if (position > 0 && !join && entry.kind === "map") {
      const help = "add `join: {cardinality: one, keys: {<column>: <alias>.<column>}}`, or `many`";
      problems.error("F0105", name ?? entry, "every entry after the driver needs a `join:`", help);
    }
    const joined = entity && join && position > 0 ? readJoin(entity, join.value, aliases, problems) : undefined;
    if (position === 0) driver = entity;
    if (joined) joins.push(joined);
    if (!alias) continue;
    written.push(alias);
    if (!aliases.has(alias.value))
      aliases.set(alias.value, position === 0 ? "driver" : (joined?.cardinality ?? "faulty"));
  }
  problems.unique(
    written,
    (alias) => alias,
    (alias) => `two entries have the alias \`${alias}\`: give one another with \`as:\``,
  );
  return { driver, joins, aliases };
}

function readEntity({ value, span, path }: YamlString, entry: YamlNode): EntityConfig | undefined {
  const dot = value.indexOf(".");
  if (dot < 1) return undefined;
  const last = value.slice(value.lastIndexOf(".") + 1);
  const alias = stringAt(entry, "as")?.value ?? last;
  const only = boolAt(entry, "only") ? entryOf(entry, "only")?.key : undefined;
  return { connection: value.slice(0, dot), entity: value.slice(dot + 1), alias, only, span, path };
}

function readJoin(entity: EntityConfig, node: YamlNode, earlier: Aliases, problems: Problems): JoinConfig | undefined {
  const keys = readKeys(node, earlier, problems);
  const cardinality = stringAt(node, "cardinality")?.value;
  if (cardinality !== "one" && cardinality !== "many") return undefined;
  const { value = "auto", span, path } = stringAt(node, "strategy") ?? { ...entity, value: undefined };
  return { ...entity, cardinality, keys, strategy: { value: value as JoinConfig["strategy"]["value"], span, path } };
}

function readKeys(node: YamlNode, earlier: Aliases, problems: Problems): readonly JoinKeyConfig[] {
  return sortedBy(entriesOf(child(node, "keys")), ({ key }) => key.value).flatMap(({ key, value: other }) => {
    if (other.kind !== "string") return [];
    const [alias = "", ...path] = namesOf(other);
    const role = path.length > 0 ? earlier.get(alias) : undefined;
    const column = role === undefined || role === "many" ? undefined : { alias, path };
    // A column's name need not be an expression.
    const expr = column ? parseExpression(other, { anySigil: true }).expr : readExpression(other, problems);
    return column || expr ? { path: { ...key, value: namesOf(key) }, other, column, expr } : [];
  });
}

/** A target's `join:`. `taken` has the flow's aliases so far, and gains these. */
export function readTargetJoins(
  node: YamlNode | undefined,
  target: string,
  taken: Set<string>,
  problems: Problems,
): readonly JoinConfig[] {
  return itemsOf(child(node, "join")).flatMap((entry) => {
    const [name, as] = [stringAt(entry, "entity"), stringAt(entry, "as")];
    const entity = name && readEntity(name, entry);
    if (!entity) return [];
    if (taken.has(entity.alias)) {
      problems.error(
        "F0106",
        as ?? name,
        `two entries have the alias \`${entity.alias}\`: give one another with \`as:\``,
      );
    }
    taken.add(entity.alias);
    const strategy = { value: "stage", span: entity.span, path: entity.path } as const;
    return { ...entity, cardinality: "one", strategy, target, keys: readKeys(entry, new Map(), problems) };
  });
}

/** A path as an expression writes it, or failing that, the text between its dots. */
function namesOf(text: Located<string>): readonly string[] {
  const { expr } = parseExpression(wholeSource(text.value, text), { reserveSigilWords: false });
  if (expr?.kind === "path" && !expr.sigil && expr.steps.every((step) => typeof step === "string")) return expr.steps;
  return expr?.kind === "call" ? [text.value] : text.value.split(".");
}
