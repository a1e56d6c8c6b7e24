import {
  afterName,
  afterValue,
  ARRAY,
  closeOf,
  DOCUMENT,
  MISSING,
  NameTable,
  NULL,
  pathText,
  UNDEFINED,
} from "../bson/index.js";
import type { KnownFields } from "./known-fields.js";
import { misfit } from "./misfit.js";
import { type Fault, REPEATED } from "../json/index.js";

/** A place in a document. After a `scan`, it holds the value found there. */
export class PathNode {
  type = MISSING;
  at = 0;
  /** Its document has two fields of this name, so that neither is the value. */
  repeated = false;
  fields: NameTable<PathNode> | undefined = undefined;
  elements: Map<number, PathNode> | undefined = undefined;
  /** The fields that its value may have, where a scan is to look for others. */
  known: KnownFields | undefined = undefined;
  /** The elements of an array here are scanned as rows of their own. */
  unnested = false;

  constructor(
    readonly parent: PathNode | undefined,
    readonly path: readonly (string | number)[],
  ) {}
}

/** The paths that are read from a value, merged so that one pass over its bytes finds them all. */
export class PathTree {
  readonly #root = new PathNode(undefined, []);
  /** After a `scan` of a closed tree: false if the value surely has only known fields. */
  mayHaveUnknown = false;
  #anyRepeated = false;
  readonly #nodes: PathNode[] = [];

  nodeAt(path: readonly (string | number)[]): PathNode {
    return path.reduce((node, step) => this.#childOf(node, step), this.#root);
  }

  #childOf(parent: PathNode, step: string | number): PathNode {
    const known =
      typeof step === "number" ? parent.elements?.get(step) : parent.fields?.find(Buffer.from(`${step}\0`), 0);
    if (known) return known;
    const node = new PathNode(parent, [...parent.path, step]);
    if (typeof step === "number") (parent.elements ??= new Map()).set(step, node);
    else (parent.fields ??= new NameTable()).add(Buffer.from(step), node);
    this.#nodes.push(node);
    return node;
  }

  /** Has `scan` look out for other fields than these, on the pass that it makes anyway. Call it after `nodeAt`. */
  close(known: KnownFields): void {
    for (const node of [this.#root, ...this.#nodes]) {
      if (node.path.every((step) => typeof step === "string")) node.known = known.at(node.path);
    }
  }

  scan(bytes: Buffer, type: number, at: number): void {
    const nodes = this.#nodes;
    for (let index = 0; index < nodes.length; index += 1) nodes[index]!.type = MISSING;
    if (this.#anyRepeated) for (const node of nodes) node.repeated = false;
    this.#anyRepeated = this.mayHaveUnknown = false;
    this.#visit(this.#root, bytes, type, at);
    // The second field of a name is not visited.
    this.mayHaveUnknown ||= this.#anyRepeated;
  }

  #visit(node: PathNode, bytes: Buffer, type: number, at: number): void {
    node.type = type;
    node.at = at;
    if (type === DOCUMENT && node.fields) return this.#visitFields(node, node.fields, bytes);
    if (type === ARRAY && node.elements) this.#visitElements(node, node.elements, bytes);
    if (node.known && !(type === ARRAY && node.unnested)) this.mayHaveUnknown ||= !node.known.covers(bytes, type, at);
  }

  #visitFields(node: PathNode, fields: NameTable<PathNode>, bytes: Buffer): void {
    const close = closeOf(bytes, node.at);
    for (let next = node.at + 4; next < close; ) {
      const type = bytes[next]!;
      const child = fields.find(bytes, next + 1);
      const at = fields.end;
      if (child === undefined && node.known) this.mayHaveUnknown ||= !node.known.coversField(bytes, next);
      next = afterValue(bytes, type, at, close);
      if (child === undefined) continue;
      if (child.type === MISSING) this.#visit(child, bytes, type, at);
      else child.repeated = this.#anyRepeated = true;
    }
  }

  #visitElements(node: PathNode, elements: ReadonlyMap<number, PathNode>, bytes: Buffer): void {
    const close = closeOf(bytes, node.at);
    for (let next = node.at + 4, index = 0, left = elements.size; next < close && left > 0; index += 1) {
      const type = bytes[next]!;
      const at = afterName(bytes, next + 1);
      next = afterValue(bytes, type, at, close);
      const child = elements.get(index);
      if (child === undefined) continue;
      this.#visit(child, bytes, type, at);
      left -= 1;
    }
  }

  /** Why the way to a node is blocked, from the root: a repeated field, or a misfit within the first `typedSteps`. */
  faultOnWayTo(node: PathNode, typedSteps: number, bytes: Buffer): Fault | undefined {
    if (node.type !== MISSING && !this.#anyRepeated) return undefined;
    for (let child = node; child.parent; child = child.parent) {
      if (child.repeated) return pathText(child.path) + REPEATED;
      const { type, at, path } = child.parent;
      if (type === MISSING || type === NULL || type === UNDEFINED || path.length >= typedSteps) continue;
      const needsArray = typeof child.path[path.length] === "number";
      if (type === (needsArray ? ARRAY : DOCUMENT)) continue;
      return pathText(path) + misfit(bytes, type, at, needsArray ? "an array" : "an object");
    }
    return undefined;
  }
}
