import type { Located, Place, Span } from "../diagnostics/index.js";

/** A YAML value that knows where it was written. Aliases are already expanded. */
export type YamlNode = YamlMap | YamlList | YamlScalar;

export type YamlScalar = YamlString | YamlNumber | YamlBool | YamlNull;

export interface YamlMap extends Place {
  readonly kind: "map";
  /** In written order, by each key's text: the key `1.10` is `"1.10"`. */
  readonly entries: ReadonlyMap<string, YamlEntry>;
}

export interface YamlEntry {
  readonly key: Located<string>;
  readonly value: YamlNode;
}

/** An item's path ends in `[orders]` if it has `name: orders`, and otherwise in its index. */
export interface YamlList extends Place {
  readonly kind: "list";
  readonly items: readonly YamlNode[];
}

export interface YamlString extends Located<string> {
  readonly kind: "string";
  readonly style: "plain" | "single" | "double" | "block";
  /** Where a stretch of `value` stands in the file, through quotes, escapes and folded lines. */
  within(start: number, end: number): Span;
}

export interface YamlNumber extends Located<number> {
  readonly kind: "number";
  /** As written, since `value` may have been rounded. */
  readonly text: string;
}

export interface YamlBool extends Located<boolean> {
  readonly kind: "bool";
}

export interface YamlNull extends Located<null> {
  readonly kind: "null";
}

// These accessors give nothing for a node of another kind, so that a reader carries on past what a schema refused.

export function child(node: YamlNode | undefined, key: string): YamlNode | undefined {
  return entryOf(node, key)?.value;
}

export function entryOf(node: YamlNode | undefined, key: string): YamlEntry | undefined {
  return node?.kind === "map" ? node.entries.get(key) : undefined;
}

export function entriesOf(node: YamlNode | undefined): readonly YamlEntry[] {
  return node?.kind === "map" ? [...node.entries.values()] : [];
}

export function itemsOf(node: YamlNode | undefined): readonly YamlNode[] {
  return node?.kind === "list" ? node.items : [];
}

export function stringsOf(node: YamlNode | undefined): readonly YamlString[] {
  return itemsOf(node).filter((item) => item.kind === "string");
}

export function stringAt(node: YamlNode | undefined, key: string): YamlString | undefined {
  const found = child(node, key);
  return found?.kind === "string" ? found : undefined;
}

export function numberAt(node: YamlNode | undefined, key: string): number | undefined {
  const found = child(node, key);
  return found?.kind === "number" ? found.value : undefined;
}

export function boolAt(node: YamlNode | undefined, key: string): boolean | undefined {
  const found = child(node, key);
  return found?.kind === "bool" ? found.value : undefined;
}

/** The node as plain JSON, which loses the order of keys that look like numbers, and the digits of long numbers. */
export function plainValue(node: YamlNode): unknown {
  if (node.kind === "list") return node.items.map(plainValue);
  if (node.kind !== "map") return node.value;
  const members: [string, unknown][] = [];
  node.entries.forEach((entry, key) => members.push([key, plainValue(entry.value)]));
  return Object.fromEntries(members);
}

/** Every string value at or below a node. */
export function stringsUnder(node: YamlNode): readonly YamlString[] {
  const strings: YamlString[] = [];
  const visit = (inner: YamlNode): void => {
    if (inner.kind === "string") strings.push(inner);
    else if (inner.kind === "list") inner.items.forEach(visit);
    else if (inner.kind === "map") inner.entries.forEach(({ value }) => visit(value));
  };
  visit(node);
  return strings;
}
