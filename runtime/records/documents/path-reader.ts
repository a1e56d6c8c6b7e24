import type { PathStep } from "../../plan/index.js";
import { afterName, afterValue, ARRAY, closeOf, MISSING, NULL, pathText, stepText, UNDEFINED } from "../bson/index.js";
import { ByteWriter } from "../index.js";
import type { Fault } from "../json/index.js";
import { misfit } from "./misfit.js";
import { type PathNode, PathTree } from "./path-tree.js";

/** The value at one path of a scanned tree. Where the path has `[*]`, that is an array gathered from the elements. */
export class PathReader {
  // The value, after `read`.
  bytes: Buffer = Buffer.alloc(0);
  type = MISSING;
  at = 0;

  readonly #node: PathNode;
  /** The rest of the path after the first `[*]`, which is read from each element. */
  readonly #rest: PathReader | undefined;
  #gathered: ByteWriter | undefined;

  constructor(
    private readonly tree: PathTree,
    path: readonly PathStep[],
    private readonly typedSteps: number,
  ) {
    const each = path.findIndex((step) => typeof step === "object");
    this.#node = tree.nodeAt(path.slice(0, each < 0 ? undefined : each).filter((step) => typeof step !== "object"));
    this.#rest = each < 0 ? undefined : new PathReader(new PathTree(), path.slice(each + 1), typedSteps - each - 1);
  }

  /** Gives a fault, from the tree's root, if the way to the value is blocked. */
  read(bytes: Buffer): Fault | undefined {
    const node = this.#node;
    this.bytes = bytes;
    this.type = node.type;
    this.at = node.at;
    const fault = this.tree.faultOnWayTo(node, this.typedSteps, bytes);
    return fault || this.#rest === undefined ? fault : this.#gather(this.#rest);
  }

  #gather(rest: PathReader): Fault | undefined {
    const { bytes, type, at } = this;
    const { path } = this.#node;
    if (type === NULL || type === MISSING || type === UNDEFINED) return undefined;
    this.type = MISSING;
    if (type !== ARRAY) {
      return path.length < this.typedSteps ? pathText(path) + misfit(bytes, type, at, "an array") : undefined;
    }
    const out = (this.#gathered ??= new ByteWriter());
    out.length = 4;
    const close = closeOf(bytes, at);
    for (let next = at + 4, index = 0; next < close; index += 1) {
      const value = afterName(bytes, next + 1);
      const elementType = bytes[next]!;
      next = afterValue(bytes, elementType, value, close);
      rest.tree.scan(bytes, elementType, value);
      const fault = rest.read(bytes);
      if (fault) return pathText(path) + stepText(index) + fault;
      rest.#appendTo(out);
    }
    out.byte(0);
    out.view.setInt32(0, out.length, true);
    this.bytes = out.bytes;
    this.type = ARRAY;
    this.at = 0;
    return undefined;
  }

  /** Appends the value as an element with no name. */
  #appendTo(out: ByteWriter): void {
    const { bytes, type, at } = this;
    out.byte(type === MISSING ? NULL : type);
    out.byte(0);
    if (type !== MISSING) out.copy(bytes, at, afterValue(bytes, type, at, bytes.length));
  }
}
