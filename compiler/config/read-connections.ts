import type { ConnectorDescription, Role } from "../../runtime/plan/index.js";
import { error, type Located, nearest, warning } from "../syntax/diagnostics/index.js";
import {
  checkSchema,
  child,
  entriesOf,
  entryOf,
  itemsOf,
  plainValue,
  stringAt,
  stringsUnder,
  type YamlNode,
  type YamlString,
} from "../syntax/yaml/index.js";
import { checkVariables, type Environment, forbidVariables, VARIABLE, variablesOf } from "./check-variables.js";
import type { ConnectionConfig } from "./config.js";
import type { Problems } from "./problems.js";
import type { Layout } from "./read-layout.js";
import { CONNECTION_LIST_SCHEMA, connectionSchema } from "./schemas/index.js";
import { sortedBy } from "./sorted-by.js";

/** A password written out inside a URL, whatever variables stand elsewhere in it. */
const WRITTEN_PASSWORD = /:\/\/[^:/@]*:(?!\$\{)[^@]+@|password=(?!\$\{)[^&\s]/;

/** The connections of a config, and the checks of what refers to them. */
export class ConnectionTable {
  /** By name. */
  readonly connections: readonly ConnectionConfig[];
  /** From the variable that stands for each literal secret to its text. */
  readonly secrets = new Map<string, string>();
  /** A connection whose entry is faulty is known by name alone. */
  readonly #named = new Map<string, ConnectionConfig | undefined>();
  readonly #variables: Set<string>;
  readonly #complete: boolean;

  constructor(
    layout: Layout,
    private readonly connectors: readonly ConnectorDescription[],
    private readonly env: Environment | undefined,
    private readonly problems: Problems,
  ) {
    const nodes = layout.connections.flatMap((root) => itemsOf(child(root, "connections")));
    for (const node of nodes) {
      for (const key of ["name", "type"]) forbidVariables(child(node, key), `a connection's \`${key}\``, problems);
    }
    for (const root of layout.connections) problems.add(checkSchema(root, CONNECTION_LIST_SCHEMA));
    this.#variables = new Set(nodes.flatMap(stringsUnder).flatMap(({ value }) => variablesOf(value)));
    const entries = nodes.flatMap((node) => [stringAt(node, "name") ?? []].flat().map((name) => ({ node, name })));
    const firsts = problems.unique(
      entries,
      ({ name }) => name,
      (name) => `there are two connections named \`${name}\``,
    );
    for (const { node, name } of firsts) this.#named.set(name.value, this.#read(node, name));
    this.connections = sortedBy(
      [...this.#named.values()].flatMap((known) => known ?? []),
      ({ name }) => name,
    );
    const lists = layout.connections.every((root) => child(root, "connections")?.kind === "list");
    this.#complete = layout.complete && layout.hasConnectionsFile && lists && entries.length === nodes.length;
  }

  /** The connection that `name` refers to. It is an error if there is none. */
  find(name: Located<string>): ConnectionConfig | undefined {
    if (this.#complete && !this.#named.has(name.value)) {
      const message = `there is no connection \`${name.value}\``;
      this.problems.unknown("F0107", name, message, () => this.#named.keys(), "add it to connections.yaml");
    }
    return this.#named.get(name.value);
  }

  /** Checks that `name` can play a role. `use` says who needs it to, as in "flow `a` writes to". */
  require(name: Located<string>, role: Role, use: string): void {
    const connector = this.find(name)?.connector;
    if (!connector || connector.roles.includes(role)) return;
    const message = `${use} connection \`${name.value}\`, but the \`${connector.type}\` connector has no ${role}`;
    this.problems.error("F0303", name, message, `\`${connector.type}\` provides: ${connector.roles.join(", ")}`);
  }

  #read(node: YamlNode, name: YamlString): ConnectionConfig | undefined {
    const type = stringAt(node, "type");
    const connector = this.connectors.find((each) => each.type === type?.value);
    if (type && !connector) {
      const types = this.connectors.map((each) => each.type);
      const near = nearest(type.value, types) ?? types.find((known) => type.value.startsWith(known));
      const help = `${near ? `did you mean \`${near}\`? The` : "the"} types are ${types.join(", ")}`;
      this.problems.error("F0302", type, `unknown connection type \`${type.value}\``, help);
    }
    if (!connector) return undefined;
    const reserved = entryOf(node, "description")?.key;
    if (reserved)
      this.problems.explain("F0105", reserved, "unknown key `description`", "it is reserved; use a comment");

    const { properties } = connector.options;
    // What follows a comma in an unquoted secret becomes a key without a value, which no message may name.
    const cut = entriesOf(node).find(({ key }, at, entries) => {
      const next = entries[at + 1];
      const isSecret = properties[key.value]?.["x-ferry-secret"] === true;
      return isSecret && next && !(next.key.value in properties) && plainValue(next.value) === null;
    });
    if (cut) {
      this.problems.error(
        "F0301",
        cut.value,
        "a key without a value follows it",
        "inside `{…}`, quote a value that has a comma",
      );
      return undefined;
    }

    const options = new Map<string, unknown>();
    for (const [key, property] of Object.entries(properties))
      if ("default" in property) options.set(key, property.default);
    const open = new Set<string | undefined>();
    for (const { key, value } of entriesOf(node)) {
      if (key.value === "name" || key.value === "type") continue;
      for (const text of stringsUnder(value)) checkVariables(text, this.env, this.problems);
      const property = properties[key.value];
      if (value.kind === "string" && property && this.#isLeftOpen(value, property)) open.add(value.path);
      const isLiteral = property?.["x-ferry-secret"] === true && value.kind === "string" && holdsLiteral(value.value);
      options.set(key.value, isLiteral ? this.#standIn(`${name.value}_${key.value}`, value) : plainValue(value));
    }
    this.problems.add(checkSchema(node, connectionSchema(connector), "F0301").filter(({ path }) => !open.has(path)));
    const sorted = Object.fromEntries(sortedBy(options, ([key]) => key));
    const stated = Object.keys(sorted).filter((key) => entryOf(node, key) && sorted[key] === properties[key]?.default);
    const connection = {
      name: name.value,
      type: connector.type,
      options: sorted,
      ...(stated.length > 0 && { stated }),
    };
    return { ...connection, connector, span: name.span, path: node.path };
  }

  /** Whether a text option takes its value from a variable, so that its schema cannot judge it as written. */
  #isLeftOpen(value: YamlString, property: Readonly<Record<string, unknown>>): boolean {
    if (variablesOf(value.value).length === 0 || (property.type ?? "string") !== "string") return false;
    const substituted = value.value.replace(VARIABLE, (whole, name: string) => this.env?.[name] ?? whole);
    if (Array.isArray(property.enum) && !substituted.includes("${") && !property.enum.includes(substituted)) {
      this.problems.error("F0301", value, `the variable must hold one of: ${property.enum.join(", ")}`);
    }
    return true;
  }

  #standIn(field: string, value: YamlString): string {
    const variable = `FERRY_${field.toUpperCase().replace(/\W/g, "_")}`;
    const help = "write `${NAME}` and export the value in the environment instead";
    this.problems.add([
      this.#variables.has(variable)
        ? error("F0108", value, `this literal secret would be passed as ${variable}, which is already in use`, help)
        : warning("W0301", value, "holds a secret as a literal value, and config directories get committed", help),
    ]);
    this.#variables.add(variable);
    this.secrets.set(variable, value.value);
    return `\${${variable}}`;
  }
}

function holdsLiteral(text: string): boolean {
  return variablesOf(text).length === 0 || WRITTEN_PASSWORD.test(text);
}
