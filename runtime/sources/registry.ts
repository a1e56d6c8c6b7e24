import type { Role } from "../plan/index.js";
import type { Connector } from "./connector/index.js";
import file from "./file/index.js";
import mongo from "./mongo/index.js";
import mysql from "./mysql/index.js";
import pglite from "./pglite/index.js";
import postgres from "./postgres/index.js";
import sqlite from "./sqlite/index.js";

/** Every thread has these without being told. */
const BUILT_IN: readonly Connector[] = [file, mongo, mysql, pglite, postgres, sqlite];
const RESERVED_KEYS = ["name", "type", "description"];
const OPENERS = {
  source: "openSource",
  sink: "openDatabase",
  state: "openDatabase",
} as const satisfies Record<Role, keyof Connector>;

const registered = new Map<string, Connector>();

/** Makes a connection type available in this thread. It throws a `TypeError` for a connector that breaks the rules. */
export function registerConnector(connector: Connector): void {
  if (registered.get(connector.type) === connector) return;
  const fault = faultOf(connector);
  if (fault) throw new TypeError(`cannot register the connector \`${connector.type}\`: ${fault}`);
  registered.set(connector.type, connector);
}

function faultOf(connector: Connector): string | undefined {
  if (!/^[a-z][a-z0-9_]*$/.test(connector.type)) return "a type is lowercase letters, digits and `_`, from a letter";
  if (registered.has(connector.type)) return "another connector has that type";
  const reserved = RESERVED_KEYS.find((key) => Object.hasOwn(connector.options.properties, key));
  if (reserved) return `\`${reserved}\` is a reserved key of every connection, so it cannot be an option`;
  const unserved = connector.roles.find((role) => !connector[OPENERS[role]]);
  if (unserved) return `the role \`${unserved}\` needs \`${OPENERS[unserved]}\``;
  if (connector.roles.includes("source") && !connector.shape) return "a source needs a `shape`";
  return undefined;
}

/** Every registered connector, by type. None has loaded its driver yet. */
export function connectors(): readonly Connector[] {
  return [...registered.values()].sort((a, b) => (a.type < b.type ? -1 : 1));
}

export function findConnector(type: string): Connector | undefined {
  return registered.get(type);
}

/** What another thread passes to `loadConnectors` to have the same connectors as this one. */
export function connectorModules(): readonly string[] {
  return connectors().flatMap((connector) => connector.module ?? []);
}

export function isBuiltIn(connector: Connector): boolean {
  return BUILT_IN.includes(connector);
}

/** Whether another thread can have this connector. */
export function isPortable(connector: Connector): boolean {
  return isBuiltIn(connector) || connector.module !== undefined;
}

export async function loadConnectors(modules: readonly string[]): Promise<void> {
  for (const module of modules) {
    const loaded: { default?: Connector } = await import(module);
    if (!loaded.default) throw new TypeError(`${module} must have its connector as its default export`);
    registerConnector(loaded.default);
  }
}

for (const connector of BUILT_IN) registerConnector(connector);
